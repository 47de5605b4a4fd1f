#include "unwind/module.h"

#include "unwind/cfi.h"
#include "unwind/cpu.h"

static struct unwind_module find_tables(const struct elf_image *image) {
    struct unwind_module module = {
        .image = *image, .is_native = image->is_64_bit && image->machine == CPU_ELF_MACHINE};
    if (module.is_native) {
        module.eh_frame = fde_table_of_eh_frame(image);
        module.debug_frame = fde_table_of_debug_frame(image);
    }
    return module;
}

size_t unwind_module_size(const struct elf_image *image) {
    struct unwind_module module = find_tables(image);
    size_t row_count =
        fde_table_missing_rows(&module.eh_frame) + fde_table_missing_rows(&module.debug_frame);
    return sizeof module + row_count * sizeof(struct fde_row);
}

struct unwind_module *unwind_module_init(void *memory, const struct elf_image *image, uint32_t id) {
    struct unwind_module *module = memory;
    *module = find_tables(image);
    module->id = id;
    go_table_init(&module->go, image);
    size_t eh_frame_rows = fde_table_missing_rows(&module->eh_frame);
    fde_table_build_index(&module->eh_frame, module->rows, eh_frame_rows);
    fde_table_build_index(&module->debug_frame, module->rows + eh_frame_rows,
                          fde_table_missing_rows(&module->debug_frame));
    return module;
}

static bool find_in_tables(const struct unwind_module *module, uint64_t pc, bool is_interrupted,
                           struct rule *out) {
    /* A call may be the last instruction of its function. */
    uint64_t address = is_interrupted ? pc : pc - 1;
    return cfi_find_rule(&module->eh_frame, module->image.file, address, out) ||
           cpu_find_go_rule(&module->go, address, is_interrupted, out) ||
           cfi_find_rule(&module->debug_frame, module->image.file, address, out);
}

void module_find_rule(const struct unwind_module *module, uint64_t pc, bool is_interrupted,
                      struct rule *out) {
    *out = (struct rule){.kind = RULE_NONE};
    if (!module->is_native)
        return;
    if (is_interrupted)
        pc = cpu_skip_landing_pad(&module->image, pc);
    if (cpu_find_stub_rule(&module->image, pc, is_interrupted, out))
        return;
    bool is_in_table = find_in_tables(module, pc, is_interrupted, out);
    if (out->kind == RULE_ENTRY || (out->flags & RULE_IS_TRAMPOLINE))
        return;
    if (!is_interrupted && !cpu_follows_call(&module->image, pc))
        out->kind = RULE_NO_CALLER;
    else if (!is_in_table)
        cpu_infer_rule(&module->image, pc, is_interrupted, out);
    else if (out->kind == RULE_STEP)
        cpu_correct_rule(&module->image, pc, is_interrupted, out);
}

static bool find_function(const struct unwind_module *module, uint64_t address, struct fde *out) {
    return fde_table_find(&module->eh_frame, address, out) ||
           fde_table_find(&module->debug_frame, address, out);
}

void module_avoid_frame_pointer(const struct unwind_module *module, uint64_t pc,
                                bool is_interrupted, struct rule *rule) {
    struct fde fde;
    uint64_t size;
    int32_t offset;
    if (!find_function(module, pc - !is_interrupted, &fde) ||
        !cpu_infer_frame_size(&module->image, fde.start, fde.end, pc, &size) ||
        __builtin_add_overflow(rule->cfa_offset, size, &offset))
        return;
    rule->cfa_register = CPU_SP;
    rule->cfa_offset = offset;
}

bool unwind_find_function(const struct unwind_module *module, uint64_t address, uint64_t *begin,
                          uint64_t *end) {
    struct fde fde;
    struct go_function function;
    if (!module || !module->is_native)
        return false;
    if (go_table_find(&module->go, address, &function))
        fde = (struct fde){function.start, function.end};
    else if (!find_function(module, address, &fde))
        return false;
    *begin = fde.start;
    *end = fde.end;
    return true;
}

bool unwind_is_same_function(const struct unwind_module *module, uint64_t address, uint64_t other) {
    struct fde fde;
    return module && find_function(module, address, &fde) && other >= fde.start && other < fde.end;
}

bool unwind_find_callee(const struct unwind_module *module, uint64_t return_address,
                        uint64_t *out) {
    uint64_t begin, end;
    return module->is_native && cpu_find_callee(&module->image, return_address, out) &&
           unwind_find_function(module, *out, &begin, &end) && begin == *out;
}
