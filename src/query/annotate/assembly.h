/* The object's instructions in order of address, in basic blocks. An entry is an instruction or a
 * block, and entries are numbered in the order in which they are read. */
#pragma once

#include "decode/isa.h"
#include "query/annotate/annotation.h"

struct listed {
    struct instruction instruction; /* without bytes, for an address whose code was not stored */
    uint32_t module;
    uint64_t block;
    uint32_t block_number, entry, block_entry;
    struct origin origin; /* the innermost that belongs to the object */
    struct code_span span;
};

struct assembly_listing {
    struct annotation *annotation;
    VECTOR(struct listed) items;
    size_t sorted_count; /* the rest were added for samples */
    uint32_t entry_count;
    origin_vector origins;
    struct buffer text;
};

/* Adds the samples to the annotation. The caller releases the listing even after an error. */
struct error *assembly_listing_init(struct assembly_listing *listing, struct annotation *annotation)
    MUST_USE;
void assembly_listing_deinit(struct assembly_listing *listing);
DEFINE_AUTO_DEINIT(assembly_listing)

/* NULL unless it jumps to an instruction of the listing. */
const struct listed *assembly_jump_target(const struct assembly_listing *listing,
                                          const struct listed *item);

/* Appends the instruction, and the name of what it refers to, to the listing's text. */
void assembly_spell(struct assembly_listing *listing, const struct listed *item, bool has_blocks);

/* Why some of the instructions cannot be spelled on this machine, or NULL. */
struct error *assembly_check_text(const struct assembly_listing *listing) MUST_USE;

const char *assembly_note_on_skid(const struct profile *profile, struct metric metric);

enum listing { LIST_INSTRUCTIONS = 1 << 0, LIST_BLOCKS = 1 << 1 };
struct error *annotate_assembly(struct annotation *annotation, unsigned shown, struct table *table)
    MUST_USE;
