#include "collect/process/managed.h"

#include "base/memory.h"

#include <assert.h>
#include <elf.h>

enum {
    REUSE_SHIFT = 48, /* an offset is an address, below the number of its earlier uses */
    REUSE_LIMIT = 1 << 15,
};

/* Above all generated code, each interpreted function has an offset for each line. */
#define FIRST_INTERPRETED (UINT64_C(1) << 63)
#define LINE_COUNT (UINT64_C(1) << 32)

void managed_deinit(struct managed *managed) {
    vector_each (table, &managed->used)
        range_table_deinit(table);
    vector_deinit(&managed->used);
    interner_deinit(&managed->interpreted);
}

struct module *managed_module(struct managed *managed, const char *name, uint32_t uid,
                              uint32_t gid) {
    bool is_new;
    const uint32_t owner[] = {uid, gid};
    struct module *module = modules_intern(managed->modules, MODULE_ANONYMOUS, name,
                                           bytes_of(owner, sizeof owner), &is_new);
    module->record.uid = uid;
    module->record.gid = gid;
    return module;
}

static bool has_room(const struct managed *managed, size_t record_count) {
    return managed->record_count + record_count < RECORD_ID_LIMIT;
}

static void write_method(struct managed *managed, struct record_method method,
                         struct managed_function function) {
    method.id = ++managed->record_count;
    method.name = function.name;
    method.full_name = function.full_name;
    method.file = function.file;
    method.line = function.line;
    method.checksum = function.checksum;
    trace_writer_add(managed->modules->recorder->writer,
                     &(struct record){RECORD_METHOD, .method = method});
}

/* How many methods the module has had at these addresses, which now have one more if that is
 * below the limit. */
static uint64_t take_addresses(struct managed *managed, uint32_t module, uint64_t begin,
                               uint64_t end, uint64_t limit) {
    if (module >= managed->used.count)
        vector_resize(&managed->used, module + 1);
    struct range_table *used = &managed->used.items[module];
    uint64_t reuse = 0;
    for (const struct range *range = range_table_find_from(used, begin);
         range && range->begin < end; range = range_table_find_from(used, range->end))
        reuse = MAX(reuse, range->value);
    if (reuse < limit)
        range_table_put(used, (struct range){begin, end, 0, reuse + 1});
    return reuse;
}

static void encode_spans(const struct managed_code *code, struct buffer *out) {
    uint64_t offset = 0;
    for (size_t i = 0; i < code->span_count; i++) {
        const struct managed_span *span = &code->spans[i];
        uint64_t end = MIN(span->end_offset, code->size);
        if (end <= offset || span->scope >= code->scope_count)
            continue;
        buffer_append_uleb128(out, end - offset);
        buffer_append_uleb128(out, span->scope);
        buffer_append_uleb128(out, span->line);
        offset = end;
    }
}

static bool is_writable(const struct managed *managed, const struct managed_code *code) {
    assert(code->scope_count > 0);
    uint64_t end = code->address + code->size;
    return end > code->address && end >> REUSE_SHIFT == 0 && has_room(managed, code->scope_count);
}

static struct managed_site take_site(struct managed *managed, struct module *module, uint64_t begin,
                                     uint64_t end, uint64_t reuse_limit) {
    uint32_t id = modules_id_of(managed->modules, module);
    uint64_t reuse = take_addresses(managed, id, begin, end, reuse_limit);
    return reuse < reuse_limit ? (struct managed_site){id, reuse << REUSE_SHIFT}
                               : (struct managed_site){0};
}

struct managed_site managed_reserve(struct managed *managed, struct module *module) {
    return take_site(managed, module, 0, UINT64_C(1) << REUSE_SHIFT, REUSE_LIMIT / 2);
}

struct managed_site managed_define(struct managed *managed, const struct managed_code *code) {
    if (!is_writable(managed, code))
        return (struct managed_site){0};
    struct managed_site site =
        take_site(managed, code->module, code->address, code->address + code->size, REUSE_LIMIT);
    managed_define_in(managed, site, code);
    return site;
}

void managed_define_in(struct managed *managed, struct managed_site site,
                       const struct managed_code *code) {
    if (!site.module || !is_writable(managed, code))
        return;
    AUTO(buffer) struct buffer spans = {0};
    encode_spans(code, &spans);
    uint32_t first_id = managed->record_count + 1;
    struct record_method method = {.module = site.module, .address = code->address + site.bias};
    struct record_method outermost = method;
    outermost.size = code->size;
    outermost.spans = buffer_bytes(&spans);
    outermost.code = code->code;
    outermost.machine = CPU_ELF_MACHINE;
    write_method(managed, outermost, code->scopes[0].function);
    for (size_t i = 1; i < code->scope_count; i++) {
        method.parent = first_id + MIN(code->scopes[i].parent, i - 1);
        method.call_line = code->scopes[i].call_line;
        write_method(managed, method, code->scopes[i].function);
    }
}

struct managed_site managed_define_interpreted(struct managed *managed, struct module *module,
                                               struct managed_function function) {
    if (!has_room(managed, 1))
        return (struct managed_site){0};
    const uint32_t numbers[] = {modules_id_of(managed->modules, module), function.line};
    const char *texts[] = {function.name, function.full_name ?: "", function.file ?: ""};
    AUTO(buffer) struct buffer key = {0};
    buffer_append(&key, numbers, sizeof numbers);
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        buffer_append(&key, texts[i], strlen(texts[i]) + 1);
    bool is_new;
    uint32_t index = interner_add(&managed->interpreted, buffer_bytes(&key), &is_new);
    struct managed_site site = {numbers[0], FIRST_INTERPRETED + index * LINE_COUNT};
    if (is_new)
        write_method(managed,
                     (struct record_method){.module = site.module,
                                            .address = site.bias,
                                            .size = LINE_COUNT,
                                            .flags = METHOD_IS_INTERPRETED},
                     function);
    return site;
}

uint32_t managed_push(struct managed *managed, uint32_t stack, struct managed_site site,
                      uint64_t address_or_line) {
    return recorder_push_frame(managed->modules->recorder, stack, site.module,
                               site.module ? site.bias + address_or_line : MARKER_UNKNOWN);
}
