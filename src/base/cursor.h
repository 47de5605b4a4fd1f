/* The one way to read binary input: little-endian and bounds-checked.
 *
 * A read past the end yields zeros, sets `failed` for good and leaves nothing to read, so a
 * parser reads a whole structure and checks once. Safe in a signal handler. */
#pragma once

#include "base/bytes.h"

struct cursor {
    const uint8_t *data;
    size_t size;
    size_t offset;
    bool failed;
};

static inline struct cursor cursor_over(struct bytes bytes) {
    return (struct cursor){.data = bytes.data, .size = bytes.size};
}

static inline size_t cursor_left(const struct cursor *cursor) {
    return cursor->size - cursor->offset;
}

static inline void cursor_fail(struct cursor *cursor) {
    cursor->failed = true;
    cursor->offset = cursor->size;
}

static inline void cursor_seek(struct cursor *cursor, uint64_t offset) {
    if (cursor->failed || offset > cursor->size)
        cursor_fail(cursor);
    else
        cursor->offset = offset;
}

static inline struct bytes cursor_bytes(struct cursor *cursor, uint64_t size) {
    struct bytes bytes = bytes_slice(bytes_of(cursor->data, cursor->size), cursor->offset, size);
    if (bytes.size != size)
        cursor_fail(cursor);
    cursor->offset += bytes.size;
    return bytes;
}

static inline void cursor_skip(struct cursor *cursor, uint64_t size) { cursor_bytes(cursor, size); }

static inline void cursor_copy(struct cursor *cursor, void *out, size_t size) {
    struct bytes bytes = cursor_bytes(cursor, size);
    if (bytes.data)
        memcpy(out, bytes.data, size);
    else
        memset(out, 0, size);
}

#define DEFINE_CURSOR_READ(name, type)                                                             \
    static inline type cursor_##name(struct cursor *cursor) {                                      \
        type value;                                                                                \
        cursor_copy(cursor, &value, sizeof value);                                                 \
        return value;                                                                              \
    }
DEFINE_CURSOR_READ(u8, uint8_t)
DEFINE_CURSOR_READ(u16, uint16_t)
DEFINE_CURSOR_READ(u32, uint32_t)
DEFINE_CURSOR_READ(u64, uint64_t)
#undef DEFINE_CURSOR_READ

static inline uint64_t cursor_leb128_(struct cursor *cursor, bool is_signed) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && cursor->offset < cursor->size; shift += 7) {
        uint8_t byte = cursor->data[cursor->offset++];
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte & 0x80)
            continue;
        bool negative = is_signed && (byte & 0x40) && shift + 7 < 64;
        return negative ? value | UINT64_MAX << (shift + 7) : value;
    }
    cursor_fail(cursor);
    return 0;
}

static inline uint64_t cursor_uleb128(struct cursor *cursor) {
    return cursor_leb128_(cursor, false);
}

static inline int64_t cursor_sleb128(struct cursor *cursor) {
    return (int64_t)cursor_leb128_(cursor, true);
}

/* A NUL-terminated string in place; "" on failure. */
static inline const char *cursor_string(struct cursor *cursor) {
    size_t left = cursor_left(cursor);
    size_t length =
        cursor->data && left > 0 ? strnlen((const char *)cursor->data + cursor->offset, left) : 0;
    struct bytes bytes = cursor_bytes(cursor, length + 1);
    return bytes.data ? (const char *)bytes.data : "";
}
