/* The dynamic symbols and relocations of an object that is loaded, read and changed in place. */
#pragma once

#include <link.h>
#include <stdbool.h>

struct image {
    struct dl_phdr_info object;
    ElfW(Sym) * symbols;
    const char *names;
    const uint32_t *gnu_hash, *hash;
    const ElfW(Rela) * relocations[2];
    size_t relocation_sizes[2];
};

struct image image_of(const struct dl_phdr_info *object);

/* NULL unless the object defines it. */
ElfW(Sym) * image_find(const struct image *image, const char *name);

static inline uintptr_t image_address(const struct image *image, const ElfW(Sym) * symbol) {
    return symbol ? image->object.dlpi_addr + symbol->st_value : 0;
}

/* Lets the symbols be written to, or puts their protection back. False if the system forbids it. */
bool image_unlock_symbols(const struct image *image, bool unlocks);

/* Changes the addresses that the loader has bound for names that begin with `prefix`, or with one
 * letter and that. `replace` returns 0 for one that is to stay. */
void image_rebind(const struct image *image, const char *prefix,
                  uintptr_t (*replace)(uintptr_t address));
