/* Writes the functions of runtimes to the trace: code that was generated, and lines that were
 * interpreted. Within a module, functions with the same full name, file and line are one function,
 * however often they were compiled. */
#pragma once

#include "collect/process/modules.h"

/* Starts zeroed. */
struct managed {
    struct modules *modules;

    /* Private. */
    VECTOR(struct range_table) used; /* by module id: how many methods each address has held */
    struct interner interpreted;
    uint32_t record_count;
};

void managed_deinit(struct managed *managed);

/* A module such as "[Java code]" or a script's path. Its sources are read with those rights. */
struct module *managed_module(struct managed *managed, const char *name, uint32_t uid,
                              uint32_t gid);

struct managed_function {
    const char *name;      /* qualified, without parameters */
    const char *full_name; /* with them; may be NULL */
    const char *file;      /* may be NULL, or relative */
    uint32_t line;         /* of its definition; 0 if that is not known */
    struct bytes checksum; /* of the file, as in `record_source_file`; may be empty */
};

/* The method itself, which comes first, or a function inlined into a scope before it. */
struct managed_scope {
    struct managed_function function;
    uint32_t parent; /* an index */
    uint32_t call_line;
};

/* The code from the end of the span before. */
struct managed_span {
    uint32_t end_offset;
    uint32_t scope, line;
};

struct managed_code {
    struct module *module;
    uint64_t address, size;
    struct bytes code; /* all of it, or nothing */
    const struct managed_scope *scopes;
    size_t scope_count;
    const struct managed_span *spans; /* what follows the last is of the first scope */
    size_t span_count;
};

/* Where an address of generated code or an interpreted line stands in the trace. */
struct managed_site {
    uint32_t module; /* its id; 0 if the trace had no room */
    uint64_t bias;   /* to add to the address or the line */
};

/* Each call writes it, so call this when a stack first passes through the code. */
struct managed_site managed_define(struct managed *managed, const struct managed_code *code);

/* For code whose names come after its samples: a site that has every address to itself. A frame
 * there is unknown, unless code that covers it is defined in that site, at any time. */
struct managed_site managed_reserve(struct managed *managed, struct module *module);
void managed_define_in(struct managed *managed, struct managed_site site,
                       const struct managed_code *code);

/* Writes it only if it is new. */
struct managed_site managed_define_interpreted(struct managed *managed, struct module *module,
                                               struct managed_function function);

/* `stack` with one more frame: at an address of that code, or a line of that function. */
uint32_t managed_push(struct managed *managed, uint32_t stack, struct managed_site site,
                      uint64_t address_or_line);
