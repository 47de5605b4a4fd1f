#include "runtime/v8/code.h"

#include "base/cursor.h"
#include "base/macros.h"

enum {
    PAGE_SIZE = 4096,
    SEARCH_LIMIT = 2 << 20,
    HEADER_WORDS = 5, /* in which a stream of instructions names its code */
    KIND_MASK = 15,
    INLINING_LIMIT = 1 << 16,
    LAST_PREFIX = 3, /* opcodes up to this one widen the operands of the next */
};

static bool read_head(const struct v8_reader *reader, uint64_t object, struct v8_code *out,
                      uint32_t *kind) {
    const struct v8_fields *at = &reader->layout->at;
    uint8_t head[64];
    if (!v8_read(reader, object, 0, head, sizeof head))
        return false;
    *out = (struct v8_code){.object = object};
    memcpy(&out->address, head + V8_CODE_START, sizeof out->address);
    memcpy(&out->size, head + at->code_size, sizeof(uint32_t));
    memcpy(&out->data, head + at->code_data, sizeof out->data);
    memcpy(&out->positions, head + at->code_positions, sizeof out->positions);
    *kind = head[at->code_flags] & KIND_MASK;
    return true;
}

static void find_owner(const struct v8_reader *reader, uint32_t kind, struct v8_code *code) {
    enum { KIND_BUILTIN = 2 };
    const struct v8_layout *layout = reader->layout;
    if (kind == (uint32_t)layout->baseline_kind) {
        bool is_wrapped = v8_type(reader, code->data) == layout->interpreter_data_type;
        code->tier = V8_TIER_BASELINE;
        code->owner = is_wrapped ? v8_field(reader, code->data, sizeof code->data) : code->data;
    } else if (kind > (uint32_t)layout->baseline_kind) {
        uint64_t shared = v8_item(reader, code->data, layout->at.data_shared);
        bool is_wrapped = v8_type(reader, shared) != layout->shared_type;
        code->tier = V8_TIER_OPTIMIZED;
        code->owner = is_wrapped ? v8_field(reader, shared, sizeof shared) : shared;
    } else if (kind == KIND_BUILTIN) {
        code->tier = V8_TIER_TRAMPOLINE;
    }
}

/* The stream and its code point at each other, which no stray word does. */
static bool read_stream(const struct v8_reader *reader, uint64_t stream, struct v8_code *out) {
    for (size_t i = 1; i < HEADER_WORDS; i++) {
        uint64_t object = v8_field(reader, stream, i * sizeof object);
        uint32_t kind;
        if (v8_type(reader, object) == reader->layout->code_type &&
            v8_field(reader, object, V8_CODE_STREAM) == stream &&
            read_head(reader, object, out, &kind)) {
            find_owner(reader, kind, out);
            return true;
        }
    }
    return false;
}

static bool is_stream_map(const struct v8_reader *reader, uint64_t word) {
    uint16_t type;
    return word >> 47 == 0 && word >> 32 != 0 &&
           v8_read(reader, word, V8_MAP_TYPE, &type, sizeof type) &&
           type == reader->layout->stream_type;
}

bool v8_code_find(const struct v8_reader *reader, uint64_t address, struct v8_code *out) {
    uint64_t words[PAGE_SIZE / sizeof(uint64_t)];
    for (uint64_t page = address & -(uint64_t)PAGE_SIZE;
         address - page < SEARCH_LIMIT && runtime_read(&reader->memory, page, words, sizeof words);
         page -= PAGE_SIZE) {
        for (size_t i = MIN(COUNT_OF(words), (address - page) / sizeof *words); i-- > 0;)
            if (is_stream_map(reader, words[i]) &&
                read_stream(reader, page + i * sizeof *words + 1, out))
                return address - out->address < out->size && out->size <= SEARCH_LIMIT;
    }
    return false;
}

bool v8_code_is_current(const struct v8_reader *reader, const struct v8_code *code) {
    struct v8_code now;
    uint32_t kind;
    uint8_t byte;
    if (!read_head(reader, code->object, &now, &kind))
        return !runtime_read(&reader->memory, code->address, &byte, sizeof byte);
    /* A dead object keeps its fields, so the stream is asked too. */
    uint64_t header[HEADER_WORDS] = {0};
    v8_read(reader, v8_field(reader, code->object, V8_CODE_STREAM), 0, header, sizeof header);
    bool is_named = false;
    for (size_t i = 1; i < HEADER_WORDS; i++)
        is_named |= header[i] == code->object;
    return is_named && now.address == code->address && now.size == code->size &&
           now.data == code->data && now.positions == code->positions;
}

static void add_span(struct v8_outline *outline, struct v8_span span) {
    const struct v8_span *spans = outline->spans.items;
    size_t count = outline->spans.count;
    bool continues =
        count > 0 && spans[count - 1].scope == span.scope && spans[count - 1].line == span.line;
    vector_resize(&outline->spans, count + !continues);
    *vector_last(&outline->spans) = span;
}

/* With its prefix; 0 if that is not known. */
static size_t bytecode_size(struct bytes sizes, struct bytes bytecodes, size_t offset) {
    struct cursor cursor = cursor_over(bytecodes);
    cursor_seek(&cursor, offset);
    size_t count = sizes.size / 3, opcode = cursor_u8(&cursor), scale = 0;
    if (opcode <= LAST_PREFIX) {
        scale = 1 + opcode % 2;
        opcode = cursor_u8(&cursor);
    }
    return cursor.failed || opcode >= count ? 0 : (scale > 0) + sizes.data[scale * count + opcode];
}

/* Its table has the size of the prologue's code, and then that of each bytecode's. */
static void outline_baseline(const struct v8_reader *reader, const struct v8_code *code,
                             const struct v8_function *function, struct v8_outline *out) {
    AUTO(buffer) struct buffer table = {0}, bytecodes = {0};
    if (!v8_read_bytes(reader, code->positions, V8_ARRAY_ITEMS, &table) ||
        !v8_read_bytes(reader, code->owner, reader->layout->at.bytecode_start, &bytecodes))
        return;
    struct cursor cursor = cursor_over(buffer_bytes(&table));
    uint32_t end = cursor_uleb128(&cursor);
    add_span(out, (struct v8_span){end, 0, function->line});
    for (size_t offset = 0, size; cursor_left(&cursor) > 0; offset += size) {
        size = bytecode_size(reader->layout->bytecode_sizes, buffer_bytes(&bytecodes), offset);
        if (size == 0)
            return;
        end += cursor_uleb128(&cursor);
        add_span(out, (struct v8_span){end, 0, v8_line_of_bytecode(function, (int32_t)offset)});
    }
}

static uint32_t line_in(const struct v8_outline *outline, struct v8_position at) {
    const struct v8_function *function = outline->scopes.items[at.inlining].function;
    return function ? v8_line_of_position(function, at.position) : 0;
}

static void add_inlined(struct v8_functions *functions, const struct v8_code *code,
                        struct v8_outline *out) {
    const struct v8_reader *reader = &functions->reader;
    const struct v8_fields *at = &reader->layout->at;
    AUTO(buffer) struct buffer table = {0};
    v8_read_bytes(reader, v8_item(reader, code->data, at->data_inlinings), V8_ARRAY_ITEMS, &table);
    uint64_t literals = v8_item(reader, code->data, at->data_literals);
    struct cursor cursor = cursor_over(buffer_bytes(&table));
    while (cursor_left(&cursor) > 0 && out->scopes.count < INLINING_LIMIT) {
        struct v8_position call = v8_unpack_position(cursor_u64(&cursor));
        int32_t index = (int32_t)cursor_u64(&cursor); /* negative for a call of itself */
        if (cursor.failed || call.inlining >= out->scopes.count)
            return;
        const struct v8_function *function =
            index < 0 ? out->scopes.items[0].function
                      : v8_function_at(functions, v8_item(reader, literals, index));
        vector_push(&out->scopes, (struct v8_scope){function, call.inlining, line_in(out, call)});
    }
}

static void outline_optimized(struct v8_functions *functions, const struct v8_code *code,
                              struct v8_outline *out) {
    add_inlined(functions, code, out);
    AUTO(vector) v8_positions positions = {0};
    v8_read_positions(&functions->reader, code->positions, &positions);
    struct v8_span span = {.line = out->scopes.items[0].function->line};
    vector_each (entry, &positions) {
        span.end_offset = MAX(entry->code_offset, 0);
        add_span(out, span);
        bool is_known = entry->inlining < out->scopes.count;
        span.scope = is_known ? entry->inlining : 0;
        span.line = is_known ? line_in(out, *entry) : 0;
    }
    span.end_offset = code->size;
    add_span(out, span);
}

void v8_code_outline(struct v8_functions *functions, const struct v8_code *code,
                     const struct v8_function *function, struct v8_outline *out) {
    vector_push(&out->scopes, (struct v8_scope){function});
    if (code->tier == V8_TIER_BASELINE)
        outline_baseline(&functions->reader, code, function, out);
    else
        outline_optimized(functions, code, out);
}
