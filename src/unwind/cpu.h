/* All that the walk needs to know about the CPU. x86_64/ and aarch64/ implement it. */
#pragma once

#include "unwind/frame.h"
#include "unwind/go_table.h"

/* Below, `pc` is link-time: exact if `is_interrupted`, and else a return address. */

bool cpu_follows_call(const struct elf_image *image, uint64_t pc);

/* Where the call before a return address leads. False if it is indirect, or to an import's stub. */
bool cpu_find_callee(const struct elf_image *image, uint64_t pc, uint64_t *out);

/* Recognises the stubs whose tables are absent or misleading in some runtime: the return from a
 * signal, and the start of a thread or a context. */
bool cpu_find_stub_rule(const struct elf_image *image, uint64_t pc, bool is_interrupted,
                        struct rule *out);

/* Works the rule out from the instructions. Leaves `out` alone if they do not settle it. */
void cpu_infer_rule(const struct elf_image *image, uint64_t pc, bool is_interrupted,
                    struct rule *out);

/* Past the instruction that marks where a call may land, which changes nothing, and at which tables
 * of assembly do not yet hold. */
uint64_t cpu_skip_landing_pad(const struct elf_image *image, uint64_t pc);

/* Mends the tables' RULE_STEP, where some compiler's or library's are not exact. */
void cpu_correct_rule(const struct elf_image *image, uint64_t pc, bool is_interrupted,
                      struct rule *rule);

/* How far above the stack pointer the frame pointer is, at `pc` in the function from `start` to
 * `end`. False unless its instructions show that the distance is always the same. */
bool cpu_infer_frame_size(const struct elf_image *image, uint64_t start, uint64_t end, uint64_t pc,
                          uint64_t *out);

/* False unless `address` is in an instruction of Go code. */
bool cpu_find_go_rule(const struct go_table *table, uint64_t address, bool is_interrupted,
                      struct rule *out);

/* As `frame_step`, for RULE_GO_STEP, RULE_GO_SWITCH and RULE_JIT. */
bool cpu_step_go(struct frame *frame, const struct rule *rule, struct unwind_code code);
bool cpu_step_go_switch(struct frame *frame, const struct rule *rule, struct unwind_code code);
bool cpu_step_jit(struct frame *frame);

/* For a thread's registers in the kernel or on its way out: the address that its system call
 * returns to, or 0 if it got there otherwise or they do not tell. */
uint64_t cpu_system_call_return(const struct unwind_registers *registers);
