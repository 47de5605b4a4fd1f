#include "runtime/dotnet/pe.h"

#include "base/cursor.h"

#include <libdeflate.h>

enum {
    DOS_MAGIC = 0x5a4d,
    PE_MAGIC = 0x4550,
    PE32_PLUS = 0x20b,
    SECTION_SIZE = 40,
    SECTION_LIMIT = 96,
    DIRECTORY_DEBUG = 6,
    DIRECTORY_CLI = 14,
    DEBUG_ENTRY_SIZE = 28,
    DEBUG_CODEVIEW = 2,
    DEBUG_EMBEDDED_PDB = 17,
    VERSION_PORTABLE = 0x504d,
    CODEVIEW_MAGIC = 0x53445352,
    EMBEDDED_MAGIC = 0x4244504d,
    GUID_SIZE = 16,
};

struct section {
    uint32_t rva, size, file_offset;
};

static struct section section_at(const struct pe_image *image, size_t index) {
    struct cursor cursor = cursor_over(image->sections);
    cursor_seek(&cursor, index * SECTION_SIZE + 12);
    struct section section;
    cursor_copy(&cursor, &section, sizeof section);
    return section;
}

struct bytes pe_image_bytes_at(const struct pe_image *image, uint32_t rva) {
    for (size_t i = 0; i < image->sections.size / SECTION_SIZE; i++) {
        struct section section = section_at(image, i);
        uint64_t offset = (uint64_t)rva - section.rva;
        if (offset < section.size)
            return bytes_slice(image->file, section.file_offset + offset, section.size - offset);
    }
    return (struct bytes){0};
}

static struct bytes directory_at(const struct pe_image *image, struct bytes header, size_t offset) {
    struct cursor cursor = cursor_over(header);
    cursor_seek(&cursor, offset);
    uint32_t rva = cursor_u32(&cursor), size = cursor_u32(&cursor);
    return bytes_slice(pe_image_bytes_at(image, rva), 0, size);
}

bool pe_image_init(struct pe_image *image, struct bytes file) {
    *image = (struct pe_image){file};
    struct cursor cursor = cursor_over(file);
    if (cursor_u16(&cursor) != DOS_MAGIC)
        return false;
    cursor_seek(&cursor, 0x3c);
    cursor_seek(&cursor, cursor_u32(&cursor));
    uint32_t magic = cursor_u32(&cursor);
    image->machine = cursor_u16(&cursor);
    size_t section_count = cursor_u16(&cursor);
    cursor_skip(&cursor, 12);
    size_t header_size = cursor_u16(&cursor);
    cursor_skip(&cursor, 2);
    struct bytes header = cursor_bytes(&cursor, header_size);
    image->sections = cursor_bytes(&cursor, section_count * SECTION_SIZE);
    if (cursor.failed || magic != PE_MAGIC || section_count > SECTION_LIMIT)
        return false;

    cursor = cursor_over(header);
    size_t directories = cursor_u16(&cursor) == PE32_PLUS ? 112 : 96;
    image->debug_directory = directory_at(image, header, directories + 8UL * DIRECTORY_DEBUG);
    struct bytes cli = directory_at(image, header, directories + 8UL * DIRECTORY_CLI);
    image->metadata = directory_at(image, cli, 8);
    cursor = cursor_over(cli);
    cursor_seek(&cursor, 64);
    image->native_header_rva = cursor_u32(&cursor);
    return image->metadata.size > 0;
}

/* The data of the first such entry; failed if there is none. */
static struct cursor find_debug_entry(const struct pe_image *image, uint32_t wanted_type,
                                      uint32_t *stamp) {
    struct cursor cursor = cursor_over(image->debug_directory);
    while (cursor_left(&cursor) >= DEBUG_ENTRY_SIZE) {
        cursor_skip(&cursor, 4);
        *stamp = cursor_u32(&cursor);
        uint32_t minor_version = cursor_u32(&cursor) >> 16, type = cursor_u32(&cursor);
        uint32_t size = cursor_u32(&cursor), rva = cursor_u32(&cursor);
        cursor_skip(&cursor, 4);
        if (type == wanted_type && (type != DEBUG_CODEVIEW || minor_version == VERSION_PORTABLE))
            return cursor_over(bytes_slice(pe_image_bytes_at(image, rva), 0, size));
    }
    return (struct cursor){.failed = true};
}

bool pe_image_pdb_link(const struct pe_image *image, struct pe_pdb_link *out) {
    uint32_t stamp = 0;
    struct cursor cursor = find_debug_entry(image, DEBUG_CODEVIEW, &stamp);
    uint32_t magic = cursor_u32(&cursor);
    cursor_copy(&cursor, out->id, GUID_SIZE);
    memcpy(out->id + GUID_SIZE, &stamp, sizeof stamp);
    cursor_skip(&cursor, 4);
    out->path = cursor_string(&cursor);
    return !cursor.failed && magic == CODEVIEW_MAGIC;
}

bool pe_image_embedded_pdb(const struct pe_image *image, struct buffer *out) {
    uint32_t stamp;
    struct cursor cursor = find_debug_entry(image, DEBUG_EMBEDDED_PDB, &stamp);
    uint32_t magic = cursor_u32(&cursor), size = cursor_u32(&cursor);
    struct bytes packed = cursor_bytes(&cursor, cursor_left(&cursor));
    if (cursor.failed || magic != EMBEDDED_MAGIC || size == 0 || size > PDB_SIZE_LIMIT)
        return false;
    struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
    bool is_whole =
        decompressor &&
        libdeflate_deflate_decompress(decompressor, packed.data, packed.size,
                                      buffer_reserve(out, size), size, NULL) == LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(decompressor);
    out->size = is_whole ? size : 0;
    return is_whole;
}
