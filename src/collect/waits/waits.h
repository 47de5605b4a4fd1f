/* Joins what several sources see of each thread into its waits.
 *
 * Context switches say exactly when a thread was off its CPU. Hooks in the target say what it asked
 * for, and who let go of that. Glimpses from outside name the waits that passed no hook. Each of
 * them may be missing, and what is left still gives every wait that it can.
 *
 * All times are clock readings. Each source reports a thread's events in order, but sources may lag
 * one another by up to SESSION_LATENESS_NS. Threads, stacks and objects are ids of the trace. */
#pragma once

#include "collect/process/tasks.h"

struct waits;

struct waits *waits_new(struct recorder *recorder, struct tasks *tasks);
void waits_free(struct waits *waits);

/* Adds a word to PROPERTY_WAITS, once a source knows that it works. */
void waits_add_witness(struct waits *waits, const char *word);
bool waits_has_witness(struct waits *waits, const char *word);

/* Gives the object its id if that is 0, and writes it. With an id, it is renamed. */
uint32_t waits_define_object(struct waits *waits, struct record_sync_object object);

/* The object at that address, or with address 0 the one of that kind and name, which is defined on
 * first use. So a hook and a glimpse of the same lock agree. Its process and module are filled in.
 * Another kind or type at a known address is a new object. The result is only for the functions
 * here. */
uint32_t waits_find_object(struct waits *waits, const struct process *process,
                           struct record_sync_object object);

/* What was at that address is gone, so the next use defines a new object. */
void waits_forget_object(struct waits *waits, const struct process *process, uint64_t address);

/* From the kernel. `object` and `stack` are exact, or else 0, as they are without privilege. */
void waits_switch_out(struct waits *waits, uint32_t thread, uint64_t clock_ns, bool was_preempted,
                      uint32_t object, uint32_t stack);
void waits_switch_in(struct waits *waits, uint32_t thread, uint64_t clock_ns);
void waits_wake(struct waits *waits, uint32_t thread, uint64_t clock_ns, uint32_t waker,
                uint32_t waker_stack);

/* From hooks: the thread began and ceased to wait for the object. Of calls that nest, the outermost
 * counts. `ran_ns` is its CPU time in between, which is needed only where there are no switches. */
void waits_enter(struct waits *waits, uint32_t thread, uint64_t clock_ns, uint32_t object,
                 uint32_t stack);
void waits_leave(struct waits *waits, uint32_t thread, uint64_t clock_ns, uint64_t ran_ns,
                 bool was_cancelled);

/* From hooks: the thread let go of, or signalled, an object that others waited for. */
void waits_release(struct waits *waits, uint32_t thread, uint64_t clock_ns, uint32_t object,
                   uint32_t stack);

/* From hooks: the thread keeps the lock, which it took at `stack`, until it leaves its call. */
void waits_hold(struct waits *waits, uint32_t thread, uint64_t clock_ns, uint32_t object,
                uint32_t stack);

/* The latest that any source has reported of a thread, which tells whether it is worth a glimpse.
 */
struct waits_news {
    uint64_t ran_ns; /* when it was last known to run */
    uint32_t call_depth;
    bool has_switches, is_blocked;
};

struct waits_news waits_news(const struct waits *waits, uint32_t thread);

/* The thread was seen blocked there. */
void waits_glimpse(struct waits *waits, uint32_t thread, uint64_t clock_ns, uint32_t object,
                   uint32_t stack);

/* Without switches: the kernel says that the thread has blocked so many more times. Those that no
 * wait accounts for are counted where it was last glimpsed. */
void waits_count_blocks(struct waits *waits, uint32_t thread, uint64_t clock_ns, uint64_t count);

/* From samplers: the thread ran there, which is where it stands if it is preempted next. */
void waits_sample(struct waits *waits, uint32_t thread, uint64_t clock_ns, uint32_t stack);

/* The thread has run for so much longer, and no switch showed it. What is left of its life, less
 * its waits, is WAIT_OFF_CPU. */
void waits_charge(struct waits *waits, uint32_t thread, uint64_t clock_ns, uint64_t ran_ns);

/* The thread seemed to run, but for so long before then the hypervisor had its CPU. */
void waits_steal(struct waits *waits, uint32_t thread, uint64_t clock_ns, uint64_t stolen_ns);

/* The thread was running when switches began to be lost. */
void waits_lose_track(struct waits *waits, uint32_t thread, uint64_t clock_ns);

/* What the CPU clock of the thread's process read. It shows how much of the time between a switch
 * out and in is CPU time, which then goes to each thread as [Unsampled]. */
void waits_read_clock(struct waits *waits, uint32_t thread, uint64_t clock_ns,
                      uint64_t cpu_time_ns);

void waits_end_thread(struct waits *waits, uint32_t thread, uint64_t clock_ns);

/* Takes in the events up to that time, before which every source has reported all. One that comes
 * later all the same counts as of that time. */
void waits_advance(struct waits *waits, uint64_t clock_ns);

/* Also writes what has passed of long waits, or with the recording's end, of all. Both may add
 * samples, so they come before `recorder_seal`. */
void waits_settle(struct waits *waits, uint64_t clock_ns);
void waits_end(struct waits *waits, uint64_t clock_ns);
