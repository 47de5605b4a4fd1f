/* The tables and heaps of ECMA-335, which assemblies and portable PDBs share. Rows count from 1.
 * Whatever lies outside them reads as 0 or as empty. */
#pragma once

#include "base/cursor.h"

enum metadata_table {
    TABLE_MODULE = 0x00,
    TABLE_TYPE_REF = 0x01,
    TABLE_TYPE_DEF = 0x02,
    TABLE_METHOD_POINTER = 0x05,
    TABLE_METHOD = 0x06,
    TABLE_NESTED_CLASS = 0x29,
    TABLE_GENERIC_PARAMETER = 0x2a,
    TABLE_DOCUMENT = 0x30,
    TABLE_METHOD_DEBUG = 0x31,
    METADATA_TABLE_COUNT,
};

enum { METADATA_COLUMN_LIMIT = 9 };

/* It borrows the bytes. */
struct metadata {
    struct bytes strings, blobs, guids, pdb;
    struct metadata_rows {
        struct bytes bytes;
        uint32_t count;
        uint8_t size;
        uint8_t offsets[METADATA_COLUMN_LIMIT + 1]; /* of each column, and of its end */
    } tables[METADATA_TABLE_COUNT];
};

bool metadata_init(struct metadata *metadata, struct bytes bytes);

uint32_t metadata_cell(const struct metadata *metadata, enum metadata_table table, uint32_t row,
                       unsigned column);

/* What a cell refers to. */
const char *metadata_string(const struct metadata *metadata, uint32_t index);
struct bytes metadata_blob(const struct metadata *metadata, uint32_t index);

/* What tells this build of an assembly from every other. */
struct bytes metadata_module_id(const struct metadata *metadata);

/* In a table that is sorted by the column: the first row with at least that value, or one more
 * than the last. */
uint32_t metadata_first_row_from(const struct metadata *metadata, enum metadata_table table,
                                 unsigned column, uint32_t value);

/* The compressed numbers of blobs. */
uint32_t metadata_read_number(struct cursor *cursor);
int32_t metadata_read_signed(struct cursor *cursor);
