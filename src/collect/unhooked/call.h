/* What a thread that is blocked in the kernel waits for, as its system call tells. */
#pragma once

#include "collect/waits/waits.h"

enum call_subject {
    CALL_ON_NOTHING,
    CALL_ON_ADDRESS,    /* its first argument is that of a futex */
    CALL_ON_DESCRIPTOR, /* its first argument is one */
};

struct call {
    const char *name;
    enum sync_kind kind; /* unless a descriptor says better */
    enum call_subject subject;
};

extern const struct call call_page_fault, call_stop, call_unlisted;

/* A 32-bit program has other numbers, and other registers for the arguments. */
static inline bool call_may_be_32_bit(const struct unwind_registers *registers) {
    return (registers->values[CPU_SP] | registers->values[CPU_PC]) <= UINT32_MAX;
}

/* Of this architecture. NULL for those that seldom block. */
const struct call *call_by_number(long number);
const struct call *call_by_name(const char *name);

/* A descriptor is taken for what it is now. If it is closed, the object is the call's own. */
uint32_t call_object(struct waits *waits, const struct thread *thread, const struct call *call,
                     uint64_t argument, uint32_t stack);
