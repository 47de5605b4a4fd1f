#include "runtime/jit/formats.h"
#include "unwind/cfi.h"
#include "unwind/cpu.h"
#include "unwind/frame.h"

enum { ROW_LIMIT = 16 };

enum unwind_verdict jitdump_step(struct bytes eh_frame, uint64_t address, uint64_t size,
                                 const struct unwind_target *target, struct unwind_place *place) {
    /* Its addresses are relative, as if it stood after the code at a multiple of 8 bytes. */
    struct fde_table table = {.section = {eh_frame, address + (size + 7) / 8 * 8}};
    struct fde_row rows[ROW_LIMIT];
    fde_table_build_index(&table, rows, ROW_LIMIT);
    struct rule rule;
    if (!cfi_find_rule(&table, eh_frame, place->pc - !place->is_interrupted, &rule) ||
        rule.kind != RULE_STEP || rule.cfa_register == CFA_IS_EXPRESSION)
        return UNWIND_UNKNOWN;
    for (size_t i = 0; i < rule.save_count; i++)
        if (rule.saves[i].kind >= SAVE_AT_EXPRESSION)
            return UNWIND_UNKNOWN;
    struct frame frame = {
        .target = target,
        .values = {[CPU_PC] = place->pc, [CPU_SP] = place->sp, [CPU_FRAME_POINTER] = place->fp},
        .known = register_bit(CPU_PC) | register_bit(CPU_SP) |
                 (place->has_fp ? register_bit(CPU_FRAME_POINTER) : 0),
        .is_interrupted = place->is_interrupted,
    };
    if (!frame_step(&frame, &rule, (struct unwind_code){0}))
        return UNWIND_STUCK;
    place->pc = frame.values[CPU_PC];
    place->sp = frame.values[CPU_SP];
    place->has_fp = frame_register(&frame, CPU_FRAME_POINTER, &place->fp);
    return UNWIND_STEPPED;
}
