/* What a module's machine code tells: basic blocks, loops, the instruction that a timer sample
 * waited for, and the names of what the code refers to. It is read while the binary is at hand,
 * since jump tables and the cold parts of functions are not stored. */
#pragma once

#include "binary/code_map.h"
#include "binary/resolution.h"
#include "binary/symbol_table.h"
#include "decode/flow.h"

struct study_sources {
    const struct isa *isa;
    const struct elf_file *binary;   /* may be NULL */
    const struct code_map *code_map; /* likewise */
    const struct symbol_table *symbols, *stubs, *data;
    bool has_fixed_addresses;
    struct debug_info *debug_info;   /* may be NULL */
    const struct map *location_uses; /* as in a request */
};

/* The stub, variable or function at an address, or NULL. */
const struct symbol *study_symbol_at(const struct study_sources *sources, uint64_t address);

/* Adds loops, labels, touches and receivers, and completes the bodies and places, which are in
 * order of address. */
void study_code(const struct study_sources *sources, struct resolution *resolution);

/* A body and its flow, which may take in other parts of its function. */
struct studied_body {
    const struct record_body *body;
    const struct record_span *spans;
    size_t span_count;
    struct flow flow;
};

/* For an address outside the body, or a body without lines, a span with the body's scope alone. */
struct record_span study_span_at(const struct studied_body *studied, uint64_t address);

/* All of a loop's record but its id and its parent. */
struct record_loop study_loop(const struct studied_body *studied, const struct isa *isa,
                              const struct resolution *resolution, uint32_t loop);
