/* libdw would inflate every section, one after another and with zlib, and before version 0.189 it
 * has no zstd. So sections are unpacked here, and libdw is shown them as plain ones. */
#include "binary/dwarf/dwarf_file.h"

#include "base/cursor.h"
#include "base/memory.h"
#include "base/parallel.h"

#include <libdeflate.h>
#include <zstd.h>

enum {
    COMPRESSION_ZSTD = 2,
    /* Deflate cannot pass 1,032 to 1, and debug information is far from that. */
    EXPANSION_LIMIT = 2048,
};

struct packed_section {
    struct elf_section section;
    struct buffer_view {
        void *data;
        size_t size;
    } unpacked; /* `data` is NULL if it is damaged */
};

struct opening {
    struct elf_file *file;
    VECTOR(struct packed_section) packed;
    VECTOR(struct elf_section) changed;
};

static bool is_needed(const char *name) {
    static const char *const needed[] = {
        ".debug_info", ".debug_abbrev",   ".debug_line",   ".debug_line_str",    ".debug_str",
        ".debug_addr", ".debug_rnglists", ".debug_ranges", ".debug_str_offsets",
    };
    for (size_t i = 0; i < COUNT_OF(needed); i++)
        if (strcmp(name, needed[i]) == 0)
            return true;
    return false;
}

static bool inflate_all(struct bytes packed, void *out, size_t size) {
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    bool is_whole = inflater && libdeflate_zlib_decompress(inflater, packed.data, packed.size, out,
                                                           size, NULL) == LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(inflater);
    return is_whole;
}

static void unpack(void *context, size_t index) {
    const struct opening *opening = context;
    struct packed_section *packed = &opening->packed.items[index];
    bool is_64_bit = opening->file->bytes.data[EI_CLASS] == ELFCLASS64;
    struct cursor cursor = cursor_over(packed->section.bytes);
    uint32_t type = cursor_u32(&cursor);
    cursor_skip(&cursor, is_64_bit ? 4 : 0);
    uint64_t size = is_64_bit ? cursor_u64(&cursor) : cursor_u32(&cursor);
    cursor_skip(&cursor, is_64_bit ? 8 : 4);
    struct bytes input = cursor_bytes(&cursor, cursor_left(&cursor));
    if (cursor.failed || size / EXPANSION_LIMIT > input.size)
        return;
    AUTO(free) void *data = malloc(size + 1); /* a damaged size must not end the process */
    if (data &&
        (type == COMPRESSION_ZSTD ? ZSTD_decompress(data, size, input.data, input.size) == size
                                  : type == ELFCOMPRESS_ZLIB && inflate_all(input, data, size)))
        packed->unpacked = (struct buffer_view){MOVE(data), size};
}

static void change_header(struct opening *opening, const struct elf_section *section,
                          uint32_t type) {
    vector_push(&opening->changed, *section);
    GElf_Shdr header = section->header;
    header.sh_type = type;
    header.sh_flags &= ~(uint64_t)SHF_COMPRESSED;
    gelf_update_shdr(section->handle, &header);
}

static int compare_largest_first(const void *a, const void *b) {
    return COMPARE(((const struct packed_section *)b)->section.bytes.size,
                   ((const struct packed_section *)a)->section.bytes.size);
}

static void choose_sections(struct opening *opening, struct dwarf_file *out) {
    for (struct elf_section section = {0}; elf_file_next_section(opening->file, &section);) {
        bool is_packed = section.header.sh_flags & SHF_COMPRESSED;
        if (strcmp(section.name, ".gnu_debugaltlink") == 0) {
            /* Left to itself, libdw would take whatever file is at that path. */
            struct cursor link = cursor_over(section.bytes);
            out->shared_path = cursor_string(&link);
            out->shared_build_id = cursor_bytes(&link, cursor_left(&link));
            change_header(opening, &section, SHT_NOBITS);
        } else if (is_packed && is_needed(section.name)) {
            vector_push(&opening->packed, (struct packed_section){.section = section});
        } else if (is_packed) {
            change_header(opening, &section, SHT_NOBITS);
        }
    }
    vector_sort(&opening->packed, compare_largest_first);
}

/* The name of a section that is damaged, or NULL. */
static const char *show_unpacked(struct opening *opening, struct dwarf_file *out) {
    const char *damaged = NULL;
    vector_each (packed, &opening->packed) {
        vector_push(&out->unpacked, packed->unpacked.data);
        change_header(opening, &packed->section, SHT_PROGBITS);
        Elf_Data *data = elf_getdata(packed->section.handle, NULL);
        if (!data || !packed->unpacked.data) {
            damaged = packed->section.name;
            continue;
        }
        data->d_buf = packed->unpacked.data;
        data->d_size = packed->unpacked.size;
    }
    return damaged;
}

/* libdw has unpacked a section of GNU's older kind in place. */
static struct bytes section_contents(const struct elf_file *file, const char *name,
                                     const char *gnu_name) {
    Elf_Scn *section =
        elf_file_section(file, name).handle ?: elf_file_section(file, gnu_name).handle;
    Elf_Data *data = elf_getdata(section, NULL);
    return data && data->d_buf ? bytes_of(data->d_buf, data->d_size) : (struct bytes){0};
}

struct error *dwarf_file_open(struct elf_file *file, struct dwarf_file **out) {
    AUTO(dwarf_file) struct dwarf_file *opened = NEW(struct dwarf_file);
    struct opening opening = {.file = file};
    choose_sections(&opening, opened);
    parallel_for(opening.packed.count, unpack, &opening);
    const char *damaged = show_unpacked(&opening, opened);
    if (!damaged)
        opened->dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
    opened->lines = section_contents(file, ".debug_line", ".zdebug_line");
    opened->line_strings = section_contents(file, ".debug_line_str", ".zdebug_line_str");
    opened->strings = section_contents(file, ".debug_str", ".zdebug_str");

    /* The headers of a file in memory are its owner's. */
    vector_each (section, &opening.changed)
        gelf_update_shdr(section->handle, &section->header);
    vector_deinit(&opening.changed);
    vector_deinit(&opening.packed);
    if (damaged)
        return error_new(ERROR_FORMAT, "its section %s cannot be unpacked", damaged);
    if (!opened->dwarf)
        return error_new(ERROR_FORMAT, "%s", dwarf_errmsg(-1));
    *out = MOVE(opened);
    return NULL;
}

void dwarf_file_free(struct dwarf_file *file) {
    dwarf_end(file->dwarf);
    vector_each (data, &file->unpacked)
        free(*data);
    vector_deinit(&file->unpacked);
    free(file);
}
