#include "runtime/jit/formats.h"

enum {
    MAGIC = 0x4a695444,
    HEADER_SIZE = 40,
    PREFIX_SIZE = 16,
    COUNTS_TICKS = 1,
};

enum record_type { CODE_LOAD, CODE_MOVE, CODE_DEBUG_INFO, CODE_CLOSE, CODE_UNWINDING_INFO };

enum jit_kind jitdump_read_header(struct cursor *cursor, bool *counts_ticks) {
    struct cursor header = *cursor;
    uint32_t magic = cursor_u32(&header), version = cursor_u32(&header), size = cursor_u32(&header);
    cursor_skip(&header, 20); /* the machine, the pid and the time */
    *counts_ticks = cursor_u64(&header) & COUNTS_TICKS;
    if (header.failed)
        return JIT_INCOMPLETE;
    if (magic != MAGIC || version > 2 || size < HEADER_SIZE || size > JIT_RECORD_LIMIT)
        return JIT_BROKEN;
    if (size > cursor_left(cursor))
        return JIT_INCOMPLETE;
    cursor_skip(cursor, size);
    return JIT_OTHER;
}

static enum jit_kind read_body(uint32_t type, struct cursor *body, struct jit_record *out) {
    enum { IDS_AND_VMA_SIZE = 16 };
    switch (type) {
    case CODE_LOAD:
        cursor_skip(body, IDS_AND_VMA_SIZE);
        out->address = cursor_u64(body);
        out->size = cursor_u64(body);
        cursor_u64(body); /* its serial number */
        out->name = bytes_of_string(cursor_string(body));
        out->data = cursor_bytes(body, out->size);
        return JIT_LOAD;
    case CODE_MOVE:
        cursor_skip(body, IDS_AND_VMA_SIZE);
        out->old_address = cursor_u64(body);
        out->address = cursor_u64(body);
        out->size = cursor_u64(body);
        return JIT_MOVE;
    case CODE_DEBUG_INFO:
        out->address = cursor_u64(body);
        cursor_u64(body); /* the count of lines; padding is shorter than one */
        out->data = cursor_bytes(body, cursor_left(body));
        return JIT_LINES;
    case CODE_UNWINDING_INFO: {
        uint64_t size = cursor_u64(body), index_size = cursor_u64(body);
        cursor_u64(body); /* how much of it is in the process's memory */
        out->data = cursor_bytes(body, size - index_size); /* the index follows */
        return JIT_UNWINDING;
    }
    default:
        return JIT_OTHER;
    }
}

enum jit_kind jitdump_read(struct cursor *cursor, struct jit_record *out) {
    struct cursor record = *cursor;
    uint32_t type = cursor_u32(&record), size = cursor_u32(&record);
    *out = (struct jit_record){.timestamp = cursor_u64(&record)};
    if (!record.failed && (size < PREFIX_SIZE || size > JIT_RECORD_LIMIT))
        return JIT_BROKEN;
    struct cursor body = cursor_over(cursor_bytes(&record, size - PREFIX_SIZE));
    if (record.failed)
        return JIT_INCOMPLETE;
    *cursor = record;
    enum jit_kind kind = read_body(type, &body, out);
    return body.failed ? JIT_DAMAGED : kind;
}

bool jitdump_read_line(struct cursor *cursor, struct jit_line *line) {
    line->address = cursor_u64(cursor);
    line->line = cursor_u32(cursor);
    cursor_u32(cursor); /* a column */
    const char *file = cursor_string(cursor);
    if (strcmp(file, "\xff") != 0 || !line->file) /* that stands for the file before */
        line->file = file;
    return !cursor->failed;
}
