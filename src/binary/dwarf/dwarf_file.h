/* One ELF file's DWARF, opened for naming code: only the sections for that are unpacked. */
#pragma once

#include "base/vector.h"
#include "binary/elf_file.h"

#include <elfutils/libdw.h>

struct dwarf_file {
    Dwarf *dwarf;
    struct bytes lines, line_strings, strings;
    /* The file that dwz moved shared entries to. NULL if there is none. */
    const char *shared_path;
    struct bytes shared_build_id;
    VECTOR(void *) unpacked;
};

/* Borrows `file`, for which it may be called only once. */
struct error *dwarf_file_open(struct elf_file *file, struct dwarf_file **out) MUST_USE;
void dwarf_file_free(struct dwarf_file *file);
DEFINE_AUTO_FREE(dwarf_file)
