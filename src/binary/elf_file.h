/* An open ELF file: a binary or a file of debug information. One thread uses it at a time. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"

#include <gelf.h>

struct elf_file {
    Elf *elf;
    struct bytes bytes;
    struct bytes build_id; /* may be empty */
    uint16_t machine;
    char *path;           /* NULL for a file in memory */
    uint64_t modified_ns; /* 0 likewise */
    int fd;               /* libdw finds a file's .dwo and .dwp neighbours through it */
    void *owned_memory;
};

struct error *elf_file_open(const char *path, struct elf_file **out) MUST_USE;

/* Borrows `bytes`, which must be writable. NULL if they are not an ELF file. */
struct elf_file *elf_file_from_memory(struct bytes bytes);

/* The file of symbols that is packed into .gnu_debugdata, or NULL. */
struct elf_file *elf_file_open_mini_debug_info(const struct elf_file *file);

void elf_file_free(struct elf_file *file);
DEFINE_AUTO_FREE(elf_file)

struct elf_section {
    Elf_Scn *handle;
    GElf_Shdr header;
    const char *name;
    struct bytes bytes; /* as stored; empty if they are not in the file */
};

/* Steps from a zeroed section through all of them. */
bool elf_file_next_section(const struct elf_file *file, struct elf_section *section);

/* A zeroed section if there is none of that name. */
struct elf_section elf_file_section(const struct elf_file *file, const char *name);

bool elf_file_has_dwarf(const struct elf_file *file);

/* What is loaded at a link-time address; empty unless the file holds all of it. */
struct bytes elf_file_loaded_bytes(const struct elf_file *file, uint64_t address, uint64_t size);
