/* The machine code and source text that a result holds. Few reports need them, so they are read
 * apart from the profile, whose ids they use. */
#pragma once

#include "profile/profile.h"

/* Where code came from, from `address` to the next span of its body. */
struct code_span {
    uint64_t address;
    uint32_t scope, file, line;
};

struct code_body {
    uint32_t module, function;
    uint64_t address;
    struct bytes bytes, block_sizes; /* as in struct record_body */
    VECTOR(struct code_span) spans;  /* at least one */
};

struct code_source {
    enum source_state state;
    struct bytes text;
    VECTOR(struct bytes) lines; /* split when first needed */
};

/* Code of a loop, outside its inner loops. */
struct code_run {
    uint32_t module, loop;
    uint64_t address, size;
};

struct code {
    VECTOR(struct code_run) runs; /* by module, then by address */
    VECTOR(struct code_body) bodies;
    VECTOR(struct code_source) sources; /* by file */
    VECTOR(struct map) labels;          /* by module: struct record_label by address */
    struct arena arena;
};

void code_init(struct code *code, const struct profile *profile);
void code_deinit(struct code *code);
DEFINE_AUTO_DEINIT(code)

/* The innermost loop around an address. A result holds only loops that were on a sampled stack. */
uint32_t code_loop_at(const struct code *code, uint32_t module, uint64_t address);

uint32_t code_line_count(struct code *code, uint32_t file);

/* Appends a line, from 1 to the count, with spaces for its tabs and without its ending. */
void code_append_line(struct code *code, uint32_t file, uint32_t line, struct buffer *out);

/* Appends the name of an address that the module's code refers to, as "name" or "name+0x10".
 * False if it has none. */
bool code_append_label(const struct code *code, uint32_t module, uint64_t address,
                       struct buffer *out);
