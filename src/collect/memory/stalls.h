/* Turns the registers of a sample into the access that it was waiting for. Registers and whatever
 * is read of the target's memory are used at once, and only the address is kept. */
#pragma once

#include "collect/memory/space.h"
#include "decode/stall/stall.h"

struct stalls;

struct stalls *stalls_new(struct session *session, struct space *space);
void stalls_free(struct stalls *stalls);

/* For a sample that interrupted user code in `stack`. It fills in all but the time and the thread.
 * False if the sample waited for no access, or if its code cannot be decoded. */
bool stalls_find(struct stalls *stalls, pid_t tid, uint32_t stack, struct moment moment,
                 struct space_access *out);

/* Gives what was found to the thread's sample of that time. */
void stalls_charge(struct stalls *stalls, const struct thread *thread, uint64_t clock_ns,
                   struct space_access access);

/* Both of those. */
void stalls_sample(struct stalls *stalls, const struct thread *thread, uint64_t clock_ns,
                   uint32_t stack, struct moment moment);

/* Warns if much of the code could not be decoded. */
void stalls_report(const struct stalls *stalls);

static inline struct moment moment_of_snapshot(const struct snapshot *snapshot) {
    const uint64_t *registers = snapshot->registers.values;
    return (struct moment){registers, snapshot->flags, registers[CPU_SP], snapshot->stack};
}
