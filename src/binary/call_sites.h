/* The instructions at which a function's calls can be counted, found from a binary's own symbols.
 *
 * That is usually its first one. Each clone has its own, and a function whose loop begins at its
 * first instruction is counted where it leaves. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"
#include "base/vector.h"

struct call_site {
    uint64_t offset; /* in the file */
    uint32_t flags;  /* enum counted_flag */
    bool is_by_loop; /* a short loop shares its cache line, and a breakpoint may slow that */
};

struct call_sites {
    VECTOR(struct call_site) sites;
    VECTOR(struct error *) caveats; /* for the user; whoever reads the sites frees these */
};

struct function_index;

/* Borrows both. NULL unless `file` is an ELF file whose code can be decoded. */
struct function_index *function_index_new(const char *path, struct bytes file);
void function_index_free(struct function_index *index);
DEFINE_AUTO_FREE(function_index)

/* Adds the sites of every function that a user may mean by `name`. False if there is none. */
bool function_index_find(const struct function_index *index, const char *name,
                         struct call_sites *out);

/* The file offset of the symbol that holds a file offset, or 0. */
uint64_t function_index_entry(const struct function_index *index, uint64_t offset);

/* The one site that counts all calls of the function that begins there; or, with `caller_offset`
 * within an instruction that calls it directly, that one. Its offset is 0 if there is none. */
struct call_site function_index_sole_site(const struct function_index *index, uint64_t entry_offset,
                                          uint64_t caller_offset);

/* Whether it imports a function that loads a library or starts a program. */
bool function_index_brings_code(const struct function_index *index);

void function_index_visit_symbols(const struct function_index *index,
                                  void (*visit)(void *context, const char *symbol), void *context);
