/* A unit's line table, in DWARF 2 to 5.
 *
 * libdw's own reader drops the files' checksums, runs the whole program to name one file, and
 * mixes the rows of functions that the linker discarded into those of real code. */
#pragma once

#include "base/range_table.h"
#include "binary/dwarf/dwarf_file.h"

struct line_file {
    const char *directory; /* may be relative to the unit's */
    const char *name;      /* NULL if the index stands for no file */
    struct bytes md5;      /* may be empty */
    uint32_t id;           /* for the table's user to keep */
};

/* Holds from its address to that of the next row. */
struct line_row {
    uint64_t address;
    uint32_t file, line;
};

struct line_table {
    VECTOR(struct line_file) files;
    VECTOR(struct line_row) rows;
    /* `value` is the index of the sequence's first row in its high half, and of its last below. */
    struct range_table sequences;

    struct bytes program; /* until it has been run */
    struct bytes operand_counts;
    uint8_t instruction_size, line_range, opcode_base;
    int8_t line_base;
};

/* Reads the header at `offset` into a zeroed table. False if it is damaged. */
bool line_table_init(struct line_table *table, const struct dwarf_file *file, uint64_t offset);
void line_table_deinit(struct line_table *table);

/* The row that holds the address, or NULL. `end` is where the answer next changes. */
const struct line_row *line_table_find(struct line_table *table, uint64_t address, uint64_t *end);
