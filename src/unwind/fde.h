/* Finds the frame description entry (FDE) for an address in `.eh_frame` or `.debug_frame`. */
#pragma once

#include "base/cursor.h"
#include "unwind/elf_image.h"

/* A row of an index, laid out as in `.eh_frame_hdr`. Both fields are relative to `index_base`. */
struct fde_row {
    int32_t code;
    int32_t entry;
};

struct fde_table {
    struct elf_region section;
    bool is_debug_frame;
    struct bytes index; /* rows in order of `code`; empty until built, if the file has none */
    uint64_t index_base;
};

/* An FDE together with what its common entry (CIE) says. */
struct fde {
    uint64_t start, end;
    uint64_t code_unit;
    int64_t data_unit;
    uint64_t return_register;
    uint8_t pointer_encoding;
    bool is_signal_frame;
    struct bytes initial_program, program;
};

/* Both are empty tables if the file lacks the section. */
struct fde_table fde_table_of_eh_frame(const struct elf_image *image);
struct fde_table fde_table_of_debug_frame(const struct elf_image *image);

/* How many rows `fde_table_build_index` may write: 0 if the table has its index. */
size_t fde_table_missing_rows(const struct fde_table *table);
void fde_table_build_index(struct fde_table *table, struct fde_row *rows, size_t capacity);

bool fde_table_find(const struct fde_table *table, uint64_t address, struct fde *out);

/* Reads an address in one of the DW_EH_PE encodings. The cursor is over a part of `region`. */
uint64_t fde_read_pointer(struct cursor *cursor, uint8_t encoding, struct elf_region region);
