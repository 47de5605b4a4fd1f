/* The named pieces of code in a module. Fill a zeroed table, sort it, then look addresses up.
 * Names are borrowed from the ELF files that they came from. */
#pragma once

#include "base/arena.h"
#include "base/interner.h"
#include "binary/elf_file.h"
#include "trace/record.h"

struct symbol {
    uint64_t address;
    uint64_t size;    /* 0 if it is not stated */
    const char *name; /* as stored, so perhaps with "@VERSION" */
    uint32_t unit;    /* tells apart the object files of local symbols; 0 for the others */
    bool is_local;
    bool is_open_ended; /* it has no stated size, and `size` is the room up to its section's end */
    bool is_marker;     /* it names a place, and only by chance the function there */
};

struct symbol_table {
    VECTOR(struct symbol) symbols;
    struct arena arena;             /* for names that no file holds */
    struct interner names_in_units; /* filled when first needed */
    bool is_complete;               /* it has local functions too, not only exported ones */
};

void symbol_table_deinit(struct symbol_table *table);
DEFINE_AUTO_DEINIT(symbol_table)

/* Adds the code symbols of the file's section of type SHT_SYMTAB or SHT_DYNSYM. */
void symbol_table_add_elf(struct symbol_table *table, const struct elf_file *file, uint32_t type);

/* Likewise, its variables and constants. */
void symbol_table_add_elf_data(struct symbol_table *table, const struct elf_file *file,
                               uint32_t type);

/* Adds the kernel's functions around these locations, which are in order, and sorts. `copy` is
 * the text of /proc/kallsyms, or empty for the running kernel's. */
struct error *symbol_table_add_kernel(struct symbol_table *table, struct bytes copy,
                                      const struct record_location *wanted, size_t wanted_count)
    MUST_USE;

void symbol_table_sort(struct symbol_table *table);

/* The symbol whose stated size covers the address, or NULL. Among aliases, these lookups give
 * the one that a user would write. */
const struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t address);

/* The symbol that starts at the address, or NULL. */
const struct symbol *symbol_table_find_start(const struct symbol_table *table, uint64_t address);

/* The symbol without a stated size that the address follows, and where the next one starts. */
const struct symbol *symbol_table_find_open_ended(const struct symbol_table *table,
                                                  uint64_t address, uint64_t *end);

/* The `unit` of the function that the symbol is, or is a clone or a cold part of. */
uint32_t symbol_table_origin_unit(struct symbol_table *table, const struct symbol *symbol);
