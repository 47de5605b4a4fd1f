/* Reads an input as a .NET assembly with its embedded PDB, or else as a portable PDB. */
#include "fuzz.h"
#include "runtime/dotnet/names.h"
#include "runtime/dotnet/pdb.h"

static void read_lines(struct bytes file) {
    struct metadata pdb;
    if (!metadata_init(&pdb, file))
        return;
    for (uint32_t row = 0; row <= pdb.tables[TABLE_METHOD_DEBUG].count + 1; row++) {
        AUTO(pdb_method) struct pdb_method method = {0};
        pdb_read_method(&pdb, row, &method);
        pdb_line_at(&method, row);
    }
}

static void read_names(struct bytes bytes) {
    struct metadata metadata;
    if (!metadata_init(&metadata, bytes))
        return;
    metadata_module_id(&metadata);
    for (uint32_t row = 0; row <= metadata.tables[TABLE_METHOD].count + 1; row++) {
        AUTO(buffer) struct buffer name = {0};
        dotnet_append_name(&metadata, row, &name);
        dotnet_append_full_name(&metadata, row, &name);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct pe_image image;
    if (!pe_image_init(&image, bytes_of(data, size))) {
        read_lines(bytes_of(data, size));
        return 0;
    }
    read_names(image.metadata);
    AUTO(buffer) struct buffer pdb = {0};
    if (pe_image_pdb_link(&image, &(struct pe_pdb_link){0}) && pe_image_embedded_pdb(&image, &pdb))
        read_lines(buffer_bytes(&pdb));
    return 0;
}
