/* What a binary's unwind tables tell of its code. Stripping leaves them in place. */
#pragma once

#include "base/bytes.h"

struct code_map;

struct code_extent {
    uint64_t begin, end;
    const char *name; /* only Go's table has names; else NULL */
};

/* Borrows the bytes. NULL unless they are an ELF file with program headers. */
struct code_map *code_map_new(struct bytes file);
void code_map_free(struct code_map *map);

bool code_map_has_names(const struct code_map *map);

/* The link-time address of a byte of code. */
bool code_map_address_of(const struct code_map *map, uint64_t file_offset, uint64_t *address);

/* The function, or the part of one, that holds the address. */
bool code_map_find(const struct code_map *map, uint64_t address, struct code_extent *out);

/* The source position of an address in Go code. */
bool code_map_find_line(const struct code_map *map, uint64_t address, const char **path,
                        uint32_t *line);
