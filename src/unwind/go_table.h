/* Go's own table of functions, lines and frame sizes (the "pclntab"), which stripping leaves in
 * place. Reads the layouts of Go 1.18 and later. Addresses are link-time, and strings point into
 * the image. Nothing here allocates. */
#pragma once

#include "unwind/elf_image.h"

struct go_table {
    uint32_t function_count;
    uint8_t instruction_unit; /* in bytes */
    bool has_start_lines;     /* since Go 1.20 */
    uint64_t text_address;
    struct bytes names, units, files, values, functions;
};

struct go_function {
    const char *name;
    uint64_t start, end;
    bool is_outermost; /* Go's own tracebacks end here */
    bool writes_sp;    /* it may switch stacks, which its frame sizes do not show */
    uint32_t frame_sizes, files, lines, first_file; /* positions in the table */
};

/* False, with a table of no functions, unless the image holds Go code. */
bool go_table_init(struct go_table *table, const struct elf_image *image);

/* Functions are in order of address. False if the entry is damaged. */
bool go_table_function(const struct go_table *table, uint32_t index, struct go_function *out);

bool go_table_find(const struct go_table *table, uint64_t address, struct go_function *out);

/* In inlined code, this is the position in the innermost function. */
bool go_table_line(const struct go_table *table, const struct go_function *function,
                   uint64_t address, const char **file, uint32_t *line);

/* How many bytes the function has put on the stack when it reaches `address`. */
bool go_table_frame_size(const struct go_table *table, const struct go_function *function,
                         uint64_t address, uint32_t *size);
