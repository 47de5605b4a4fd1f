/* The little of an ELF file that recording needs, read without libelf. Nothing here allocates. */
#pragma once

#include "base/bytes.h"

struct elf_image {
    struct bytes file; /* borrowed */
    uint16_t machine;
    bool is_64_bit;
    uint64_t entry;
    struct bytes build_id; /* may be empty */
    uint64_t text_bias;    /* link-time address minus file offset, in the first code segment */
    struct bytes program_headers;
    bool is_loaded;         /* `file` is laid out as in memory, and has no sections */
    uint64_t first_address; /* link-time, of a loaded image's first byte */
};

/* False unless `file` is a little-endian ELF file with intact program headers. */
bool elf_image_init(struct elf_image *image, struct bytes file);

/* The same for a file as the loader mapped it. Holes between its segments are never read. */
bool elf_image_init_loaded(struct elf_image *image, struct bytes memory, uint64_t first_address);

/* The link-time address of a byte of code. False if no code segment holds that offset. */
bool elf_image_address_of(const struct elf_image *image, uint64_t file_offset, uint64_t *address);
/* The reverse. */
bool elf_image_offset_of(const struct elf_image *image, uint64_t address, uint64_t *file_offset);

/* Whether a link-time address lies in a loaded segment, which includes .bss. */
bool elf_image_holds(const struct elf_image *image, uint64_t address);
/* The same for a writable one. */
bool elf_image_is_data(const struct elf_image *image, uint64_t address);

/* What each thread has of the file's thread-local data, with the padding that aligns its end. */
uint64_t elf_image_thread_local_size(const struct elf_image *image);

/* The contents of a section or a segment, and where they lie at link time. */
struct elf_region {
    struct bytes bytes;
    uint64_t address;
};

/* What the file holds from a link-time address to the end of its segment; empty if nothing. */
struct bytes elf_image_bytes_at(const struct elf_image *image, uint64_t address);

/* The first segment of a type, such as PT_GNU_EH_FRAME; empty if there is none. */
struct elf_region elf_image_segment(const struct elf_image *image, uint32_t type);

/* The link-time address of a symbol that a 64-bit file exports; 0 if it has none of that name. */
uint64_t elf_image_export(const struct elf_image *image, const char *name);

/* The first code segment. */
struct elf_region elf_image_code(const struct elf_image *image);

/* Empty if the section is absent, compressed or without contents. */
struct elf_region elf_image_section(const struct elf_image *image, const char *name);
