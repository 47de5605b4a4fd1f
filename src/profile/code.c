#include "profile/code.h"

#include "base/cursor.h"
#include "binary/demangle.h"
#include "trace/reader.h"

#include <inttypes.h>

enum { TAB_WIDTH = 8 };

static uint32_t index_in(const id_vector *indexes, uint32_t id) {
    return id < indexes->count ? indexes->items[id] : 0;
}

static void read_body(struct code *code, const struct profile *profile,
                      const struct record_body *record) {
    uint32_t scope = index_in(&profile->scope_indexes, record->scope);
    struct code_body body = {
        .module = profile->functions.items[profile->scopes.items[scope].function].module,
        .function = profile->scopes.items[scope].function,
        .address = record->address,
        .bytes = arena_bytes(&code->arena, record->code),
        .block_sizes = arena_bytes(&code->arena, record->block_sizes),
    };
    vector_push(&body.spans, (struct code_span){record->address, scope});
    vector_push(&code->bodies, body);
}

static void read_span(struct code_body *body, const struct profile *profile,
                      const struct record_span *record) {
    body->spans.count -= vector_last(&body->spans)->address == record->address;
    vector_push(&body->spans, (struct code_span){
                                  record->address, index_in(&profile->scope_indexes, record->scope),
                                  index_in(&profile->file_indexes, record->file), record->line});
}

/* Labels follow the bodies of their module. */
static void read_label(struct code *code, struct record_label record) {
    struct record_label *label = ARENA_ARRAY(&code->arena, struct record_label, 1);
    *label = record;
    label->name = arena_string(&code->arena, record.name);
    map_put_pointer(&code->labels.items[vector_last(&code->bodies)->module], label->address, label);
}

static void read_loop(struct code *code, const struct profile *profile, uint32_t loop,
                      const struct record_loop *record) {
    uint32_t module = profile->functions.items[profile->loops.items[loop].function].module;
    for (struct cursor runs = cursor_over(record->runs); cursor_left(&runs) > 0;) {
        uint64_t address = record->address + (uint64_t)cursor_sleb128(&runs);
        vector_push(&code->runs, (struct code_run){module, loop, address, cursor_uleb128(&runs)});
    }
}

static int compare_runs(const void *left, const void *right) {
    const struct code_run *a = left, *b = right;
    return COMPARE(a->module, b->module) ?: COMPARE(a->address, b->address);
}

/* `key` is an address, and `item` may hold it. */
static int compare_with_run(const void *key, const void *item) {
    const struct code_run *a = key, *b = item;
    return a->module == b->module && a->address - b->address < b->size ? 0 : compare_runs(a, b);
}

uint32_t code_loop_at(const struct code *code, uint32_t module, uint64_t address) {
    struct code_run key = {module, .address = address};
    const struct code_run *run =
        code->runs.count > 0
            ? bsearch(&key, code->runs.items, code->runs.count, sizeof key, compare_with_run)
            : NULL;
    return run ? run->loop : 0;
}

void code_init(struct code *code, const struct profile *profile) {
    *code = (struct code){0};
    vector_resize(&code->sources, profile->files.count);
    vector_resize(&code->labels, profile->modules.count);
    AUTO(trace_reader) struct trace_reader *reader = NULL;
    error_free(trace_reader_new(buffer_bytes(&profile->symbols), "", TRACE_EVERYTHING, &reader));
    AUTO(map) struct map body_numbers = {0};
    uint32_t loop = 0;
    for (struct record record; reader && trace_reader_next(reader, &record);) {
        if (record.kind == RECORD_SOURCE_FILE) {
            uint32_t file = index_in(&profile->file_indexes, record.source_file.id);
            if (file && record.source_file.state <= SOURCE_CHANGED)
                code->sources.items[file] = (struct code_source){
                    record.source_file.state, arena_bytes(&code->arena, record.source_file.text)};
        } else if (record.kind == RECORD_BODY) {
            read_body(code, profile, &record.body);
            map_put(&body_numbers, record.body.id, code->bodies.count);
        } else if (record.kind == RECORD_SPAN && code->bodies.count > 0) {
            size_t number = map_get(&body_numbers, record.span.body);
            if (number)
                read_span(&code->bodies.items[number - 1], profile, &record.span);
        } else if (record.kind == RECORD_LABEL && code->bodies.count > 0) {
            read_label(code, record.label);
        } else if (record.kind == RECORD_LOOP && ++loop < profile->loops.count) {
            read_loop(code, profile, loop, &record.loop);
        }
    }
    vector_sort(&code->runs, compare_runs);
}

void code_deinit(struct code *code) {
    vector_each (body, &code->bodies)
        vector_deinit(&body->spans);
    vector_each (source, &code->sources)
        vector_deinit(&source->lines);
    vector_each (labels, &code->labels)
        map_deinit(labels);
    vector_deinit(&code->runs);
    vector_deinit(&code->bodies);
    vector_deinit(&code->sources);
    vector_deinit(&code->labels);
    arena_deinit(&code->arena);
}

/* Lines end as compilers see it: in LF, CR LF or a lone CR. */
static void split_lines(struct code_source *source) {
    const uint8_t *text = source->text.data;
    size_t size = source->text.size;
    size_t begin = size >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    while (begin < size) {
        size_t end = begin;
        while (end < size && text[end] != '\n' && text[end] != '\r')
            end++;
        vector_push(&source->lines, bytes_of(text + begin, end - begin));
        begin = end + 1 + (end + 1 < size && text[end] == '\r' && text[end + 1] == '\n');
    }
}

uint32_t code_line_count(struct code *code, uint32_t file) {
    struct code_source *source = &code->sources.items[file];
    if (source->lines.count == 0)
        split_lines(source);
    return source->lines.count;
}

void code_append_line(struct code *code, uint32_t file, uint32_t line, struct buffer *out) {
    struct bytes text = code->sources.items[file].lines.items[line - 1];
    for (size_t i = 0, column = 0; i < text.size; i++) {
        uint8_t byte = text.data[i];
        size_t width = byte == '\t' ? TAB_WIDTH - column % TAB_WIDTH : (byte & 0xc0) != 0x80;
        if (byte == '\t' || byte == '\f' || byte == '\0')
            buffer_printf(out, "%*s", (int)width, "");
        else
            buffer_append(out, &byte, 1);
        column += width;
    }
}

bool code_append_label(const struct code *code, uint32_t module, uint64_t address,
                       struct buffer *out) {
    const struct record_label *label = map_get_pointer(&code->labels.items[module], address);
    if (!label)
        return false;
    size_t length = strcspn(label->name, "@");
    const char *suffix = label->name + length;
    AUTO(arena) struct arena arena = {0};
    const char *name = arena_copy(&arena, label->name, length);
    buffer_append_string(out, demangle(name, &arena).name);
    if (strstr(name, ".cold"))
        buffer_append_string(out, ".cold");
    if (strcmp(suffix, "@plt") == 0 || strcmp(suffix, "@got") == 0)
        buffer_append_string(out, suffix);
    if (label->offset)
        buffer_printf(out, "+0x%" PRIx64, label->offset);
    return true;
}
