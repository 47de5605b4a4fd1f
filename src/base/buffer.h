/* A growing run of bytes or text. A zeroed buffer is empty. */
#pragma once

#include "base/bytes.h"
#include "base/cleanup.h"
#include "base/macros.h"

struct buffer {
    uint8_t *data;
    size_t size, capacity;
};

void buffer_deinit(struct buffer *buffer);
DEFINE_AUTO_DEINIT(buffer)

/* Room for `size` more bytes. The caller fills it and adds what it used to `buffer->size`. */
uint8_t *buffer_reserve(struct buffer *buffer, size_t size);

void buffer_append(struct buffer *buffer, const void *data, size_t size);
void buffer_append_string(struct buffer *buffer, const char *text);
void buffer_append_shell_word(struct buffer *buffer, const char *word); /* quoted if need be */
void buffer_append_uleb128(struct buffer *buffer, uint64_t value);
void buffer_append_sleb128(struct buffer *buffer, int64_t value);
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2);

/* The contents as a string, valid until the next change. */
const char *buffer_string(struct buffer *buffer);

/* The contents as a string that the caller frees. The buffer is left empty. */
char *buffer_take_string(struct buffer *buffer);

static inline struct bytes buffer_bytes(const struct buffer *buffer) {
    return bytes_of(buffer->data, buffer->size);
}
