#include "runtime/dotnet/metadata.h"

#include "base/macros.h"

enum { METADATA_MAGIC = 0x424a5342, HEAPS_HAVE_EXTRA_DATA = 0x40, GUID_SIZE = 16 };

/* A column is a number, an index into a heap, a coded index, or else an index into a table. */
enum column {
    END,
    U16,
    U32,
    STRING,
    GUID,
    BLOB,
    TYPE,
    CONSTANT_OWNER,
    ATTRIBUTE_OWNER,
    MARSHAL_OWNER,
    SECURITY_OWNER,
    MEMBER_PARENT,
    SEMANTICS_OWNER,
    METHOD,
    FORWARDED,
    IMPLEMENTATION,
    ATTRIBUTE_TYPE,
    SCOPE,
    GENERIC_OWNER,
    FIRST_TABLE,
};
#define IN(table) (FIRST_TABLE + (table))

static const struct {
    uint8_t tag_bits, count, tables[22];
} coded_indexes[FIRST_TABLE] = {
    [TYPE] = {2, 3, {0x02, 0x01, 0x1b}},
    [CONSTANT_OWNER] = {2, 3, {0x04, 0x08, 0x17}},
    [ATTRIBUTE_OWNER] = {5, 22, {0x06, 0x04, 0x01, 0x02, 0x08, 0x09, 0x0a, 0x00, 0x0e, 0x17, 0x14,
                                 0x11, 0x1a, 0x1b, 0x20, 0x23, 0x26, 0x27, 0x28, 0x2a, 0x2c, 0x2b}},
    [MARSHAL_OWNER] = {1, 2, {0x04, 0x08}},
    [SECURITY_OWNER] = {2, 3, {0x02, 0x06, 0x20}},
    [MEMBER_PARENT] = {3, 5, {0x02, 0x01, 0x1a, 0x06, 0x1b}},
    [SEMANTICS_OWNER] = {1, 2, {0x14, 0x17}},
    [METHOD] = {1, 2, {0x06, 0x0a}},
    [FORWARDED] = {1, 2, {0x04, 0x06}},
    [IMPLEMENTATION] = {2, 3, {0x26, 0x23, 0x27}},
    [ATTRIBUTE_TYPE] = {3, 2, {0x06, 0x0a}},
    [SCOPE] = {2, 4, {0x00, 0x1a, 0x23, 0x01}},
    [GENERIC_OWNER] = {1, 2, {0x02, 0x06}},
};

/* Tables lie end to end, so each one's layout is needed to find the next. */
static const uint8_t schemas[METADATA_TABLE_COUNT][METADATA_COLUMN_LIMIT] = {
    [TABLE_MODULE] = {U16, STRING, GUID, GUID, GUID},
    [TABLE_TYPE_REF] = {SCOPE, STRING, STRING},
    [TABLE_TYPE_DEF] = {U32, STRING, STRING, TYPE, IN(0x04), IN(0x06)},
    [0x03] = {IN(0x04)},
    [0x04] = {U16, STRING, BLOB},
    [TABLE_METHOD_POINTER] = {IN(0x06)},
    [TABLE_METHOD] = {U32, U16, U16, STRING, BLOB, IN(0x08)},
    [0x07] = {IN(0x08)},
    [0x08] = {U16, U16, STRING},
    [0x09] = {IN(0x02), TYPE},
    [0x0a] = {MEMBER_PARENT, STRING, BLOB},
    [0x0b] = {U16, CONSTANT_OWNER, BLOB},
    [0x0c] = {ATTRIBUTE_OWNER, ATTRIBUTE_TYPE, BLOB},
    [0x0d] = {MARSHAL_OWNER, BLOB},
    [0x0e] = {U16, SECURITY_OWNER, BLOB},
    [0x0f] = {U16, U32, IN(0x02)},
    [0x10] = {U32, IN(0x04)},
    [0x11] = {BLOB},
    [0x12] = {IN(0x02), IN(0x14)},
    [0x13] = {IN(0x14)},
    [0x14] = {U16, STRING, TYPE},
    [0x15] = {IN(0x02), IN(0x17)},
    [0x16] = {IN(0x17)},
    [0x17] = {U16, STRING, BLOB},
    [0x18] = {U16, IN(0x06), SEMANTICS_OWNER},
    [0x19] = {IN(0x02), METHOD, METHOD},
    [0x1a] = {STRING},
    [0x1b] = {BLOB},
    [0x1c] = {U16, FORWARDED, STRING, IN(0x1a)},
    [0x1d] = {U32, IN(0x04)},
    [0x1e] = {U32, U32},
    [0x1f] = {U32},
    [0x20] = {U32, U16, U16, U16, U16, U32, BLOB, STRING, STRING},
    [0x21] = {U32},
    [0x22] = {U32, U32, U32},
    [0x23] = {U16, U16, U16, U16, U32, BLOB, STRING, STRING, BLOB},
    [0x24] = {U32, IN(0x23)},
    [0x25] = {U32, U32, U32, IN(0x23)},
    [0x26] = {U32, STRING, BLOB},
    [0x27] = {U32, U32, STRING, STRING, IMPLEMENTATION},
    [0x28] = {U32, U32, STRING, IMPLEMENTATION},
    [TABLE_NESTED_CLASS] = {IN(0x02), IN(0x02)},
    [TABLE_GENERIC_PARAMETER] = {U16, U16, GENERIC_OWNER, STRING},
    [0x2b] = {METHOD, BLOB},
    [0x2c] = {IN(0x2a), TYPE},
    [TABLE_DOCUMENT] = {BLOB, GUID, BLOB, GUID},
    [TABLE_METHOD_DEBUG] = {IN(0x30), BLOB},
};

static bool is_wide(const struct metadata *metadata, unsigned column, uint8_t wide_heaps) {
    if (column <= U32)
        return column == U32;
    if (column <= BLOB)
        return wide_heaps >> (column - STRING) & 1;
    if (column >= FIRST_TABLE)
        return metadata->tables[column - FIRST_TABLE].count > UINT16_MAX;
    uint32_t most = 0;
    for (size_t i = 0; i < coded_indexes[column].count; i++)
        most = MAX(most, metadata->tables[coded_indexes[column].tables[i]].count);
    return most >> (16 - coded_indexes[column].tag_bits);
}

static bool read_tables(struct metadata *metadata, struct bytes stream) {
    struct cursor cursor = cursor_over(stream);
    cursor_skip(&cursor, 6);
    uint8_t wide_heaps = cursor_u16(&cursor);
    uint64_t present = cursor_u64(&cursor);
    cursor_skip(&cursor, 8);
    for (unsigned table = 0; table < 64; table++) {
        uint32_t count = present >> table & 1 ? cursor_u32(&cursor) : 0;
        if (table < METADATA_TABLE_COUNT)
            metadata->tables[table].count = count;
    }
    cursor_skip(&cursor, wide_heaps & HEAPS_HAVE_EXTRA_DATA ? 4 : 0);
    for (unsigned table = 0; table < METADATA_TABLE_COUNT; table++) {
        struct metadata_rows *rows = &metadata->tables[table];
        for (unsigned i = 0; i < METADATA_COLUMN_LIMIT && schemas[table][i] != END; i++) {
            rows->size += is_wide(metadata, schemas[table][i], wide_heaps) ? 4 : 2;
            rows->offsets[i + 1] = rows->size;
        }
        rows->bytes = cursor_bytes(&cursor, (uint64_t)rows->count * rows->size);
    }
    /* With that table, the rows of a type's methods would not be those that the type names. */
    return !cursor.failed && metadata->tables[TABLE_METHOD_POINTER].count == 0;
}

bool metadata_init(struct metadata *metadata, struct bytes bytes) {
    *metadata = (struct metadata){0};
    struct bytes tables = {0};
    const struct {
        const char *name;
        struct bytes *bytes;
    } streams[] = {{"#~", &tables},
                   {"#-", &tables},
                   {"#Strings", &metadata->strings},
                   {"#Blob", &metadata->blobs},
                   {"#GUID", &metadata->guids},
                   {"#Pdb", &metadata->pdb}};
    struct cursor cursor = cursor_over(bytes);
    uint32_t magic = cursor_u32(&cursor);
    cursor_skip(&cursor, 8);
    cursor_skip(&cursor, cursor_u32(&cursor) + 2UL);
    for (unsigned left = cursor_u16(&cursor); left > 0 && !cursor.failed; left--) {
        uint32_t offset = cursor_u32(&cursor), size = cursor_u32(&cursor);
        const char *name = cursor_string(&cursor);
        cursor_skip(&cursor, -cursor.offset % 4);
        for (size_t i = 0; i < COUNT_OF(streams); i++)
            if (strcmp(name, streams[i].name) == 0)
                *streams[i].bytes = bytes_slice(bytes, offset, size);
    }
    if (magic == METADATA_MAGIC && !cursor.failed && read_tables(metadata, tables))
        return true;
    *metadata = (struct metadata){0};
    return false;
}

uint32_t metadata_cell(const struct metadata *metadata, enum metadata_table table, uint32_t row,
                       unsigned column) {
    const struct metadata_rows *rows = &metadata->tables[table];
    struct cursor cursor = cursor_over(rows->bytes);
    cursor_seek(&cursor, (uint64_t)(row - 1) * rows->size + rows->offsets[column]);
    return rows->offsets[column + 1] - rows->offsets[column] == 4 ? cursor_u32(&cursor)
                                                                  : cursor_u16(&cursor);
}

const char *metadata_string(const struct metadata *metadata, uint32_t index) {
    struct cursor cursor = cursor_over(metadata->strings);
    cursor_seek(&cursor, index);
    return cursor_string(&cursor);
}

struct bytes metadata_blob(const struct metadata *metadata, uint32_t index) {
    struct cursor cursor = cursor_over(metadata->blobs);
    cursor_seek(&cursor, index);
    return cursor_bytes(&cursor, metadata_read_number(&cursor));
}

struct bytes metadata_module_id(const struct metadata *metadata) {
    uint64_t index = metadata_cell(metadata, TABLE_MODULE, 1, 2);
    return bytes_slice(metadata->guids, (index - 1) * GUID_SIZE, GUID_SIZE);
}

uint32_t metadata_first_row_from(const struct metadata *metadata, enum metadata_table table,
                                 unsigned column, uint32_t value) {
    uint32_t low = 1, high = metadata->tables[table].count + 1;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (metadata_cell(metadata, table, middle, column) < value)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static uint32_t read_compressed(struct cursor *cursor, unsigned *bits) {
    uint32_t value = cursor_u8(cursor);
    *bits = value < 0x80 ? 7 : value < 0xc0 ? 14 : 29;
    for (unsigned read = 8; read < *bits; read += 8)
        value = value << 8 | cursor_u8(cursor);
    return value & ((1U << *bits) - 1);
}

uint32_t metadata_read_number(struct cursor *cursor) {
    unsigned bits;
    return read_compressed(cursor, &bits);
}

int32_t metadata_read_signed(struct cursor *cursor) {
    unsigned bits;
    int32_t value = (int32_t)read_compressed(cursor, &bits);
    return value / 2 - (value & 1 ? 1 << (bits - 1) : 0);
}
