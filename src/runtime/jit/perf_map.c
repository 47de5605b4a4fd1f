#include "base/macros.h"
#include "runtime/jit/formats.h"

#include <ctype.h>

static int peek(const struct cursor *cursor) {
    struct cursor copy = *cursor;
    return cursor_u8(&copy);
}

/* A hexadecimal number, with or without "0x", and the blanks after it. */
static uint64_t read_number(struct cursor *cursor) {
    struct cursor prefix = *cursor;
    if (cursor_u8(&prefix) == '0' && tolower(cursor_u8(&prefix)) == 'x')
        *cursor = prefix;
    uint64_t value = 0;
    int count = 0;
    for (; isxdigit(peek(cursor)); count++) {
        int digit = tolower(cursor_u8(cursor));
        value = value << 4 | (isdigit(digit) ? digit - '0' : digit - 'a' + 10);
    }
    if (count == 0 || count > 16 || !isblank(peek(cursor)))
        cursor_fail(cursor);
    while (isblank(peek(cursor)))
        cursor_skip(cursor, 1);
    return value;
}

enum jit_kind perf_map_read(struct cursor *cursor, struct jit_record *out) {
    struct cursor ahead = *cursor;
    struct bytes rest = cursor_bytes(&ahead, MIN(cursor_left(cursor), JIT_LINE_LIMIT));
    const uint8_t *end = rest.size ? memchr(rest.data, '\n', rest.size) : NULL;
    if (!end)
        return rest.size < JIT_LINE_LIMIT ? JIT_INCOMPLETE : JIT_BROKEN;
    size_t size = end - rest.data;
    cursor_skip(cursor, size + 1);
    size -= size > 0 && end[-1] == '\r';
    if (size == 0)
        return JIT_OTHER;
    struct cursor line = cursor_over(bytes_of(rest.data, size));
    *out = (struct jit_record){.address = read_number(&line)};
    out->size = read_number(&line);
    out->name = cursor_bytes(&line, cursor_left(&line));
    return line.failed || out->name.size == 0 ? JIT_DAMAGED : JIT_LOAD;
}
