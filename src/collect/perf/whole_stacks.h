/* Stacks of any depth for samples that perf events take.
 *
 * The target carries the in-process sampler. A thread in which that begins, or whose stacks outgrow
 * the kernel's copy, gets one more event, which signals it to unwind itself in place. A sample in
 * user mode then takes the thread's latest whole stack in place of its own cut one. One in the
 * kernel keeps its own frames, since the signal never comes there, and borrows the outer ones if
 * they fit; Python's come from `kernel_callers` instead. Times and weights stay those of the
 * ordinary events, as do the stacks of programs that the sampler cannot enter. */
#pragma once

#include "collect/source.h"
#include "collect/target.h"
#include "collect/time/kernel_callers.h"

struct whole_stacks;

/* For a launched target. What stands in the way is told when a thread first needs it. */
struct whole_stacks *whole_stacks_new(struct session *session, struct target *target,
                                      const struct sampling_options *options, uint64_t interval_ns,
                                      struct kernel_callers *callers, bool sees_kernel);
void whole_stacks_free(struct whole_stacks *stacks);

bool whole_stacks_have_any_depth(const struct whole_stacks *stacks);

/* Before the samples up to now are handled; and now and then after. */
void whole_stacks_drain(struct whole_stacks *stacks);
void whole_stacks_tidy(struct whole_stacks *stacks, uint64_t handled_ns);

/* The stack for a sample of the thread at that time. A copy that `is_shortened` is no reason to
 * wake the thread, since the kernel can copy more. */
uint32_t whole_stacks_unwind(struct whole_stacks *stacks, const struct thread *thread,
                             uint64_t clock_ns, bool is_in_kernel, const struct snapshot *taken,
                             bool is_shortened);

/* The thread has ended, or become another program. */
void whole_stacks_forget(struct whole_stacks *stacks, pid_t tid, uint64_t clock_ns);
