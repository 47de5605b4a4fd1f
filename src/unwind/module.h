/* One ELF file's unwind tables, and the choice among them. */
#pragma once

#include "unwind/fde.h"
#include "unwind/go_table.h"
#include "unwind/rule.h"

struct unwind_module {
    struct elf_image image;
    uint32_t id;
    bool is_native; /* code for another CPU, or 32-bit code, is not unwound */
    struct fde_table eh_frame, debug_frame;
    struct go_table go;
    struct fde_row rows[]; /* for the tables that came without an index */
};

/* `pc` is link-time: exact if `is_interrupted`, and else a return address. */
void module_find_rule(const struct unwind_module *module, uint64_t pc, bool is_interrupted,
                      struct rule *out);

/* Restates a rule whose CFA is relative to the frame pointer in terms of the stack pointer, if the
 * function's frame has a fixed size. */
void module_avoid_frame_pointer(const struct unwind_module *module, uint64_t pc,
                                bool is_interrupted, struct rule *rule);
