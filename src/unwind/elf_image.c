#include "unwind/elf_image.h"

#include "base/cursor.h"

#include <elf.h>

enum { SMALLEST_PAGE_SIZE = 4096 };

/* Headers of both classes are read into the 64-bit structures. */

static Elf64_Ehdr read_file_header(struct cursor *cursor, bool is_64_bit) {
    if (is_64_bit) {
        Elf64_Ehdr header;
        cursor_copy(cursor, &header, sizeof header);
        return header;
    }
    Elf32_Ehdr header;
    cursor_copy(cursor, &header, sizeof header);
    return (Elf64_Ehdr){.e_machine = header.e_machine,
                        .e_entry = header.e_entry,
                        .e_phoff = header.e_phoff,
                        .e_shoff = header.e_shoff,
                        .e_phentsize = header.e_phentsize,
                        .e_phnum = header.e_phnum,
                        .e_shnum = header.e_shnum,
                        .e_shstrndx = header.e_shstrndx};
}

static bool next_segment(const struct elf_image *image, struct cursor *headers, Elf64_Phdr *out) {
    if (image->is_64_bit) {
        cursor_copy(headers, out, sizeof *out);
        return !headers->failed;
    }
    Elf32_Phdr header;
    cursor_copy(headers, &header, sizeof header);
    *out = (Elf64_Phdr){.p_type = header.p_type,
                        .p_flags = header.p_flags,
                        .p_offset = header.p_offset,
                        .p_vaddr = header.p_vaddr,
                        .p_filesz = header.p_filesz,
                        .p_memsz = header.p_memsz,
                        .p_align = header.p_align};
    return !headers->failed;
}

/* All zeros if the header lies outside the file. */
static Elf64_Shdr read_section(const struct elf_image *image, uint64_t table, uint64_t index) {
    struct cursor cursor = cursor_over(image->file);
    cursor_seek(&cursor, table);
    if (image->is_64_bit) {
        Elf64_Shdr header;
        cursor_skip(&cursor, index * sizeof header);
        cursor_copy(&cursor, &header, sizeof header);
        return header;
    }
    Elf32_Shdr header;
    cursor_skip(&cursor, index * sizeof header);
    cursor_copy(&cursor, &header, sizeof header);
    return (Elf64_Shdr){.sh_name = header.sh_name,
                        .sh_type = header.sh_type,
                        .sh_flags = header.sh_flags,
                        .sh_addr = header.sh_addr,
                        .sh_offset = header.sh_offset,
                        .sh_size = header.sh_size};
}

static bool is_code(const Elf64_Phdr *segment) {
    return segment->p_type == PT_LOAD && (segment->p_flags & PF_X);
}

static struct bytes contents_of(const struct elf_image *image, const Elf64_Phdr *segment) {
    if (!image->is_loaded)
        return bytes_slice(image->file, segment->p_offset, segment->p_filesz);
    return segment->p_flags & PF_R
               ? bytes_slice(image->file, segment->p_vaddr - image->first_address,
                             segment->p_filesz)
               : (struct bytes){0};
}

static struct bytes find_build_id(struct bytes notes, uint64_t alignment) {
    struct cursor cursor = cursor_over(notes);
    while (cursor_left(&cursor) > 0) {
        Elf64_Nhdr note;
        cursor_copy(&cursor, &note, sizeof note);
        struct bytes owner = cursor_bytes(&cursor, note.n_namesz);
        cursor_skip(&cursor, -cursor.offset % alignment);
        struct bytes contents = cursor_bytes(&cursor, note.n_descsz);
        if (note.n_type == NT_GNU_BUILD_ID && bytes_equal(owner, bytes_of("GNU", sizeof "GNU")))
            return contents;
        cursor_skip(&cursor, -cursor.offset % alignment);
    }
    return (struct bytes){0};
}

static void scan_segments(struct elf_image *image) {
    struct cursor headers = cursor_over(image->program_headers);
    bool has_code = false;
    for (Elf64_Phdr segment; next_segment(image, &headers, &segment);) {
        if (is_code(&segment) && !has_code) {
            image->text_bias = segment.p_vaddr - segment.p_offset;
            has_code = true;
        }
        if (segment.p_type == PT_NOTE && image->build_id.size == 0) {
            struct bytes notes = contents_of(image, &segment);
            image->build_id = find_build_id(notes, segment.p_align == 8 ? 8 : 4);
        }
    }
    /* Go's linker leaves this note out of the note segment. */
    if (image->build_id.size == 0)
        image->build_id = find_build_id(elf_image_section(image, ".note.gnu.build-id").bytes, 4);
}

static bool read_headers(struct elf_image *image) {
    struct bytes file = image->file;
    if (file.size < EI_NIDENT || memcmp(file.data, ELFMAG, SELFMAG) != 0 ||
        file.data[EI_DATA] != ELFDATA2LSB)
        return false;
    image->is_64_bit = file.data[EI_CLASS] == ELFCLASS64;
    if (!image->is_64_bit && file.data[EI_CLASS] != ELFCLASS32)
        return false;

    struct cursor cursor = cursor_over(file);
    Elf64_Ehdr header = read_file_header(&cursor, image->is_64_bit);
    size_t entry_size = image->is_64_bit ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr);
    image->machine = header.e_machine;
    image->entry = header.e_entry;
    image->program_headers = bytes_slice(file, header.e_phoff, header.e_phnum * entry_size);
    if (header.e_phentsize != entry_size || image->program_headers.size == 0)
        return false;
    scan_segments(image);
    return true;
}

bool elf_image_init(struct elf_image *image, struct bytes file) {
    *image = (struct elf_image){.file = file};
    return read_headers(image);
}

/* The headers are certain to be mapped only if they share the first page. */
static bool has_headers_in_first_page(struct bytes memory) {
    struct cursor cursor = cursor_over(memory);
    Elf64_Ehdr header = read_file_header(&cursor, true);
    return header.e_phoff <= SMALLEST_PAGE_SIZE &&
           header.e_phoff + header.e_phnum * sizeof(Elf64_Phdr) <= SMALLEST_PAGE_SIZE;
}

bool elf_image_init_loaded(struct elf_image *image, struct bytes memory, uint64_t first_address) {
    *image = (struct elf_image){.file = memory, .is_loaded = true, .first_address = first_address};
    return has_headers_in_first_page(memory) && read_headers(image);
}

bool elf_image_offset_of(const struct elf_image *image, uint64_t address, uint64_t *file_offset) {
    struct cursor headers = cursor_over(image->program_headers);
    for (Elf64_Phdr segment; next_segment(image, &headers, &segment);) {
        if (is_code(&segment) && address - segment.p_vaddr < segment.p_filesz) {
            *file_offset = segment.p_offset + (address - segment.p_vaddr);
            return true;
        }
    }
    return false;
}

bool elf_image_address_of(const struct elf_image *image, uint64_t file_offset, uint64_t *address) {
    struct cursor headers = cursor_over(image->program_headers);
    for (Elf64_Phdr segment; next_segment(image, &headers, &segment);) {
        if (is_code(&segment) && file_offset - segment.p_offset < segment.p_filesz) {
            *address = segment.p_vaddr + (file_offset - segment.p_offset);
            return true;
        }
    }
    return false;
}

static bool is_loaded_with(const struct elf_image *image, uint64_t address, uint32_t flags) {
    struct cursor headers = cursor_over(image->program_headers);
    for (Elf64_Phdr segment; next_segment(image, &headers, &segment);)
        if (segment.p_type == PT_LOAD && (segment.p_flags & flags) == flags &&
            address - segment.p_vaddr < segment.p_memsz)
            return true;
    return false;
}

bool elf_image_holds(const struct elf_image *image, uint64_t address) {
    return is_loaded_with(image, address, 0);
}

bool elf_image_is_data(const struct elf_image *image, uint64_t address) {
    return is_loaded_with(image, address, PF_W);
}

uint64_t elf_image_thread_local_size(const struct elf_image *image) {
    struct cursor headers = cursor_over(image->program_headers);
    for (Elf64_Phdr segment; next_segment(image, &headers, &segment);)
        if (segment.p_type == PT_TLS)
            return segment.p_memsz + -(segment.p_vaddr + segment.p_memsz) % (segment.p_align ?: 1);
    return 0;
}

struct bytes elf_image_bytes_at(const struct elf_image *image, uint64_t address) {
    struct cursor headers = cursor_over(image->program_headers);
    for (Elf64_Phdr segment; next_segment(image, &headers, &segment);) {
        uint64_t offset = address - segment.p_vaddr;
        if (segment.p_type == PT_LOAD && offset < segment.p_filesz)
            return bytes_slice(contents_of(image, &segment), offset, segment.p_filesz - offset);
    }
    return (struct bytes){0};
}

struct elf_region elf_image_segment(const struct elf_image *image, uint32_t type) {
    struct cursor headers = cursor_over(image->program_headers);
    for (Elf64_Phdr segment; next_segment(image, &headers, &segment);)
        if (segment.p_type == type)
            return (struct elf_region){contents_of(image, &segment), segment.p_vaddr};
    return (struct elf_region){0};
}

struct elf_region elf_image_code(const struct elf_image *image) {
    struct cursor headers = cursor_over(image->program_headers);
    for (Elf64_Phdr segment; next_segment(image, &headers, &segment);)
        if (is_code(&segment))
            return (struct elf_region){contents_of(image, &segment), segment.p_vaddr};
    return (struct elf_region){0};
}

struct elf_region elf_image_section(const struct elf_image *image, const char *name) {
    if (image->is_loaded)
        return (struct elf_region){0};
    struct cursor cursor = cursor_over(image->file);
    Elf64_Ehdr header = read_file_header(&cursor, image->is_64_bit);
    Elf64_Shdr strings = read_section(image, header.e_shoff, header.e_shstrndx);
    struct bytes names = bytes_slice(image->file, strings.sh_offset, strings.sh_size);
    struct bytes wanted = bytes_of(name, strlen(name) + 1);
    for (unsigned i = 1; i < header.e_shnum; i++) {
        Elf64_Shdr section = read_section(image, header.e_shoff, i);
        if (section.sh_type != SHT_NOBITS && !(section.sh_flags & SHF_COMPRESSED) &&
            bytes_equal(bytes_slice(names, section.sh_name, wanted.size), wanted))
            return (struct elf_region){bytes_slice(image->file, section.sh_offset, section.sh_size),
                                       section.sh_addr};
    }
    return (struct elf_region){0};
}

struct dynamic_tables {
    struct bytes symbols, names, gnu_hash, hash;
};

static struct dynamic_tables find_dynamic_tables(const struct elf_image *image) {
    struct dynamic_tables tables = {0};
    struct cursor entries = cursor_over(elf_image_segment(image, PT_DYNAMIC).bytes);
    for (uint64_t tag; image->is_64_bit && (tag = cursor_u64(&entries)) != DT_NULL;) {
        uint64_t address = cursor_u64(&entries);
        struct bytes *table = tag == DT_SYMTAB     ? &tables.symbols
                              : tag == DT_STRTAB   ? &tables.names
                              : tag == DT_GNU_HASH ? &tables.gnu_hash
                              : tag == DT_HASH     ? &tables.hash
                                                   : NULL;
        /* The loader turns most of these into real addresses. */
        if (image->is_loaded && address - (uintptr_t)image->file.data < image->file.size)
            address += image->first_address - (uintptr_t)image->file.data;
        if (table)
            *table = elf_image_bytes_at(image, address);
    }
    return tables;
}

static uint32_t word_of(struct bytes table, uint64_t index) {
    struct cursor cursor = cursor_over(bytes_slice(table, index * 4, 4));
    return cursor_u32(&cursor);
}

static uint64_t address_if_named(const struct dynamic_tables *tables, uint64_t index,
                                 struct bytes name) {
    Elf64_Sym symbol;
    struct cursor cursor =
        cursor_over(bytes_slice(tables->symbols, index * sizeof symbol, sizeof symbol));
    cursor_copy(&cursor, &symbol, sizeof symbol);
    return symbol.st_shndx != SHN_UNDEF &&
                   bytes_equal(bytes_slice(tables->names, symbol.st_name, name.size), name)
               ? symbol.st_value
               : 0;
}

/* GNU's table: four numbers, a Bloom filter, the buckets, and a hash for each symbol from the first
 * one on, whose lowest bit ends its bucket. */
static uint64_t find_by_gnu_hash(const struct dynamic_tables *tables, struct bytes name) {
    struct bytes table = tables->gnu_hash;
    uint32_t hash = 5381, bucket_count = word_of(table, 0), first = word_of(table, 1);
    for (size_t i = 0; i + 1 < name.size; i++)
        hash = hash * 33 + name.data[i];
    uint64_t buckets = 4 + 2 * (uint64_t)word_of(table, 2), hashes = buckets + bucket_count - first;
    uint64_t index = bucket_count ? word_of(table, buckets + hash % bucket_count) : 0;
    for (; index > 0 && hashes + index < table.size / 4; index++) {
        uint64_t address = address_if_named(tables, index, name);
        if (address || word_of(table, hashes + index) & 1)
            return address;
    }
    return 0;
}

uint64_t elf_image_export(const struct elf_image *image, const char *name) {
    struct dynamic_tables tables = find_dynamic_tables(image);
    struct bytes wanted = bytes_of(name, strlen(name) + 1);
    if (tables.gnu_hash.size > 0)
        return find_by_gnu_hash(&tables, wanted);
    uint64_t count = word_of(tables.hash, 1), address = 0;
    for (uint64_t i = 0; i < count && i < tables.symbols.size / sizeof(Elf64_Sym) && !address; i++)
        address = address_if_named(&tables, i, wanted);
    return address;
}
