#include "runtime/dotnet/pdb.h"

enum { DOCUMENT_NAME = 0, DOCUMENT_HASH = 2 };
enum { DEBUG_DOCUMENT = 0, DEBUG_POINTS = 1 };

bool pdb_init(struct metadata *pdb, struct bytes file, const struct pe_pdb_link *link) {
    if (metadata_init(pdb, file) &&
        bytes_equal(bytes_slice(pdb->pdb, 0, sizeof link->id), bytes_of(link->id, sizeof link->id)))
        return true;
    *pdb = (struct metadata){0};
    return false;
}

void pdb_method_deinit(struct pdb_method *method) {
    buffer_deinit(&method->path);
    vector_deinit(&method->points);
}

static struct bytes blob_of(const struct metadata *pdb, enum metadata_table table, uint32_t row,
                            unsigned column) {
    return metadata_blob(pdb, metadata_cell(pdb, table, row, column));
}

static void read_document(const struct metadata *pdb, uint32_t row, struct pdb_method *out) {
    struct cursor cursor = cursor_over(blob_of(pdb, TABLE_DOCUMENT, row, DOCUMENT_NAME));
    uint8_t separator = cursor_u8(&cursor);
    separator = separator == '\\' ? '/' : separator; /* so that it is found by its last parts */
    for (bool is_first = true; cursor_left(&cursor) > 0; is_first = false) {
        struct bytes part = metadata_blob(pdb, metadata_read_number(&cursor));
        if (out->path.size + part.size >= PDB_PATH_LIMIT)
            break;
        buffer_append(&out->path, &separator, separator && !is_first);
        buffer_append(&out->path, part.data, part.size);
    }
    out->checksum = blob_of(pdb, TABLE_DOCUMENT, row, DOCUMENT_HASH);
}

static uint32_t read_step(struct cursor *cursor, bool is_signed) {
    return is_signed ? (uint32_t)metadata_read_signed(cursor) : metadata_read_number(cursor);
}

void pdb_read_method(const struct metadata *pdb, uint32_t row, struct pdb_method *out) {
    struct cursor cursor = cursor_over(blob_of(pdb, TABLE_METHOD_DEBUG, row, DEBUG_POINTS));
    metadata_read_number(&cursor); /* the signature of its locals */
    uint32_t document = metadata_cell(pdb, TABLE_METHOD_DEBUG, row, DEBUG_DOCUMENT)
                            ?: metadata_read_number(&cursor);
    uint32_t own_document = 0, il_offset = 0, line = 0;
    for (bool is_first = true; cursor_left(&cursor) > 0; is_first = false) {
        uint32_t distance = metadata_read_number(&cursor);
        if (distance == 0 && !is_first) {
            document = metadata_read_number(&cursor);
            continue;
        }
        il_offset += distance;
        uint32_t height = metadata_read_number(&cursor), width = read_step(&cursor, height > 0);
        if (height == 0 && width == 0)
            continue; /* hidden */
        bool is_relative = out->points.count > 0;
        line += read_step(&cursor, is_relative);
        read_step(&cursor, is_relative); /* the column */
        if (cursor.failed)
            break;
        own_document = own_document ?: document;
        vector_push(&out->points,
                    (struct pdb_point){il_offset, document == own_document ? line : 0});
        if (document == own_document && (out->first_line == 0 || line < out->first_line))
            out->first_line = line;
    }
    read_document(pdb, own_document, out);
}

uint32_t pdb_line_at(const struct pdb_method *method, uint32_t il_offset) {
    size_t low = 0, high = method->points.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (method->points.items[middle].il_offset <= il_offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low > 0 ? method->points.items[low - 1].line : method->first_line;
}
