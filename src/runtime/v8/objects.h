/* Reads single objects of V8's heap. An object is given by its tagged pointer, and 0 is none. */
#pragma once

#include "base/buffer.h"
#include "base/vector.h"
#include "runtime/memory.h"
#include "runtime/v8/layout.h"

struct v8_reader {
    struct runtime_memory memory;
    const struct v8_layout *layout;
};

static inline bool v8_is_object(uint64_t word) { return (word & 7) == 1; }
static inline bool v8_is_integer(uint64_t word) { return (uint32_t)word == 0; }
static inline int32_t v8_integer(uint64_t word) { return (int32_t)(word >> 32); }

bool v8_read(const struct v8_reader *reader, uint64_t object, uint64_t offset, void *out,
             size_t size);

/* 0 if it cannot be read. */
uint64_t v8_field(const struct v8_reader *reader, uint64_t object, uint64_t offset);

/* Likewise, of an array of any kind. A weak reference becomes a strong one. */
uint64_t v8_item(const struct v8_reader *reader, uint64_t array, uint32_t index);

/* -1 if it cannot be read. */
int32_t v8_type(const struct v8_reader *reader, uint64_t object);

/* Appends the bytes of an array of up to 64 MiB, which begin at `offset`. */
bool v8_read_bytes(const struct v8_reader *reader, uint64_t array, uint64_t offset,
                   struct buffer *out);

/* Up to 4,096 characters as UTF-8, for the caller to free. NULL if it is empty or no string. */
char *v8_read_string(const struct v8_reader *reader, uint64_t string);

typedef VECTOR(uint32_t) v8_line_ends;

/* The position of each line feed in a string of up to 256 million characters. */
bool v8_read_line_ends(const struct v8_reader *reader, uint64_t string, v8_line_ends *out);

/* An entry of a table of source positions. It holds up to the next one. */
struct v8_position {
    int32_t code_offset;
    int32_t position;  /* in the script; negative if there is none */
    uint32_t inlining; /* counts from 1; 0 in the function itself */
};

typedef VECTOR(struct v8_position) v8_positions;

struct v8_position v8_unpack_position(uint64_t packed);
void v8_read_positions(const struct v8_reader *reader, uint64_t array, v8_positions *out);
