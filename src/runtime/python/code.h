/* What a code object says of its function. Nothing here allocates. */
#pragma once

#include "base/bytes.h"
#include "runtime/python/frames.h"

enum { PYTHON_MAX_TEXT = 1024, PYTHON_MAX_LINE_TABLE = 1 << 20 };

struct python_code {
    uint64_t address;
    uint64_t name, file, line_table; /* the addresses of those objects */
    uint32_t first_line;
    uint32_t version;            /* since 3.12 no two have the same, unless it is 0 */
    uint32_t size, first_traced; /* in bytes of instructions, since 3.11 */
    bool is_alive;               /* it has references, and so its parts exist too */
};

/* False unless there is a code object. */
bool python_read_code(const struct python *python, const struct runtime_memory *memory,
                      uint64_t address, struct python_code *out);

/* Tells the object from any other that has had its address and differs in name, file or lines. It
 * is never 0, unless the memory could not be read. */
uint64_t python_code_identity(const struct python *python, const struct runtime_memory *memory,
                              const struct python_code *code);

enum python_progress {
    PYTHON_RUNS,
    PYTHON_NOT_BEGUN, /* Python's own tracebacks leave such a frame out */
    PYTHON_ASTRAY,    /* the frame is not one of this code */
};

/* Where the frame stands, in bytes of its code's instructions. */
enum python_progress python_code_offset(const struct python *python, const struct python_code *code,
                                        const struct python_frame *frame, uint32_t *offset);

/* A name or a file as UTF-8 with a NUL, cut to fit. */
bool python_read_text(const struct python *python, const struct runtime_memory *memory,
                      uint64_t object, char out[PYTHON_MAX_TEXT]);

/* Where the line table's bytes lie. One beyond the limit is cut. */
bool python_find_line_table(const struct runtime_memory *memory, const struct python_code *code,
                            uint64_t *address, uint32_t *size);

/* The line of an instruction. One that has none, such as a jump that the compiler added, gets that
 * of the last one before it. 0 if the table ends too soon. */
uint32_t python_line_at(unsigned minor, struct bytes line_table, uint32_t first_line,
                        uint32_t offset);
