#include "base/buffer.h"

#include "base/memory.h"

enum { LEB128_MAX_SIZE = 10 };

void buffer_deinit(struct buffer *buffer) {
    free(buffer->data);
    *buffer = (struct buffer){0};
}

uint8_t *buffer_reserve(struct buffer *buffer, size_t size) {
    if (!buffer->data || size > buffer->capacity - buffer->size) {
        buffer->capacity = MAX(buffer->size + size, MAX(2 * buffer->capacity, 64));
        buffer->data = memory_resize(buffer->data, buffer->capacity, 1);
    }
    return buffer->data + buffer->size;
}

void buffer_append(struct buffer *buffer, const void *data, size_t size) {
    if (size == 0)
        return;
    memcpy(buffer_reserve(buffer, size), data, size);
    buffer->size += size;
}

void buffer_append_string(struct buffer *buffer, const char *text) {
    buffer_append(buffer, text, strlen(text));
}

void buffer_append_shell_word(struct buffer *buffer, const char *word) {
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                "0123456789%+,-./:=@_";
    if (*word && !word[strspn(word, plain)]) {
        buffer_append_string(buffer, word);
        return;
    }
    buffer_append_string(buffer, "'");
    for (; *word; word++)
        buffer_append_string(buffer, *word == '\'' ? "'\\''" : (char[]){*word, '\0'});
    buffer_append_string(buffer, "'");
}

void buffer_append_uleb128(struct buffer *buffer, uint64_t value) {
    buffer_reserve(buffer, LEB128_MAX_SIZE);
    for (; value >= 0x80; value >>= 7)
        buffer->data[buffer->size++] = value | 0x80;
    buffer->data[buffer->size++] = value;
}

void buffer_append_sleb128(struct buffer *buffer, int64_t value) {
    buffer_reserve(buffer, LEB128_MAX_SIZE);
    for (; value < -0x40 || value >= 0x40; value >>= 7)
        buffer->data[buffer->size++] = value | 0x80;
    buffer->data[buffer->size++] = value & 0x7f;
}

void buffer_printf(struct buffer *buffer, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    AUTO(free) char *text = string_vformat(format, arguments);
    va_end(arguments);
    buffer_append_string(buffer, text);
}

const char *buffer_string(struct buffer *buffer) {
    *buffer_reserve(buffer, 1) = '\0';
    return (const char *)buffer->data;
}

char *buffer_take_string(struct buffer *buffer) {
    char *text = (char *)buffer_string(buffer);
    *buffer = (struct buffer){0};
    return text;
}
