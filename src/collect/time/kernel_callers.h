/* Gives a thread's time in the kernel the callers that only the thread itself can tell: Python's.
 *
 * Its signal for whole stacks never comes in the kernel, and its last stack in user mode may be
 * that of another function. But the signal of a scheduler tick that met it in the kernel comes on
 * the way out, with the right stack. Those ticks are fair samples too, only fewer. So the kernel's
 * samples are held until there are enough ticks for the same system call, and then shared out among
 * them in order of time. A sample that finds no tick stays as it was. */
#pragma once

#include "collect/source.h"

/* Starts zeroed, but for its session. */
struct kernel_callers {
    struct session *session;

    /* Private. */
    struct map threads; /* by id */
    struct map entries; /* by the stack of a sample with kernel frames */
};

void kernel_callers_deinit(struct kernel_callers *callers);

/* The thread was in user mode at that time. It is followed from the first time that it `is_woven`.
 */
void kernel_callers_see(struct kernel_callers *callers, uint32_t thread, uint64_t clock_ns,
                        bool is_woven);

struct kernel_tick {
    uint64_t clock_ns, weight_ns;
    uint64_t call; /* the address that the system call returns to; 0 for a fault or an interrupt */
    uint32_t stack;
};

void kernel_callers_add_tick(struct kernel_callers *callers, uint32_t thread,
                             struct kernel_tick tick);

/* `stack` is `user_stack` with kernel frames inside it. */
void kernel_callers_describe(struct kernel_callers *callers, uint32_t thread, uint32_t stack,
                             uint32_t user_stack, uint64_t call);

/* Takes any sample with its weight, and hands it to the recorder now or later. */
void kernel_callers_add_sample(struct kernel_callers *callers, struct record_sample sample);

/* Hands on what has waited long enough; with `is_final`, all. */
void kernel_callers_settle(struct kernel_callers *callers, bool is_final);
