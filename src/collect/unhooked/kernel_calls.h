/* Tells from a chain of the kernel's frames which system call a thread is in. Perf events give the
 * call's arguments, but not its number. */
#pragma once

#include "base/range_table.h"
#include "collect/unhooked/call.h"

struct kernel_calls {
    struct range_table functions; /* a value is the address of a `struct call` */
};

/* It stays empty where /proc/kallsyms hides addresses. */
void kernel_calls_init(struct kernel_calls *calls);
void kernel_calls_deinit(struct kernel_calls *calls);

/* `chain` is a snapshot's. NULL if it shows no call that is listed, and no page fault. */
const struct call *kernel_calls_find(const struct kernel_calls *calls, struct bytes chain);
