/* A Java thread sleeps on a condition of its own, whatever it waits for. What that is, the JVM's
 * structure for the thread tells. */
#pragma once

#include "runtime/jvm/threads.h"
#include "wire/locks.h"

/* Of one thread. Starts zeroed. */
struct java_waiter {
    struct jvm_waiter waiter;
    struct jvm_wait wait;
};

/* Whether the address is in the code of a JVM whose waits are explained. */
bool java_has_code(uint64_t address);

/* For a call of such code. Fills in `wait`, and returns the kind to report it as. */
enum locks_kind java_explain(struct java_waiter *java, enum locks_kind kind, const void *address);
