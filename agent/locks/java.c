#include "locks/java.h"

#include "locks/jvm_home.h"
#include "system.h"

#include <limits.h>
#include <pthread.h>

static _Atomic enum { STARTING, BEING_READ, KNOWN, UNKNOWN } state;
static struct jvm_heap heap;
static const struct jvm jvm = {&jvm_home_memory, &heap};

bool java_has_code(uint64_t address) {
    return jvm_home_has(address) && jvm_home_shape && state != UNKNOWN;
}

static bool is_known(void) {
    __auto_type expected = atomic_load(&state);
    if (expected == STARTING && jvm_has_started(&jvm_home_memory, jvm_home_shape) &&
        atomic_compare_exchange_strong(&state, &expected, BEING_READ))
        state = jvm_heap_read(&jvm_home_memory, jvm_home_shape, &heap) ? KNOWN : UNKNOWN;
    return state == KNOWN;
}

/* The JVM keeps it under a key of its own, which is one of the first. */
static uint64_t own_thread(void) {
    static _Atomic pthread_key_t found_key; /* plus 1 */
    if (found_key)
        return (uint64_t)pthread_getspecific(found_key - 1);
    uint32_t tid = SYSTEM_CALL(gettid);
    for (pthread_key_t key = 0; key < PTHREAD_KEYS_MAX; key++) {
        uint64_t thread = (uint64_t)pthread_getspecific(key);
        if (jvm_thread_tid(jvm, thread) == tid) {
            found_key = key + 1;
            return thread;
        }
    }
    return 0;
}

enum locks_kind java_explain(struct java_waiter *java, enum locks_kind kind, const void *address) {
    enum jvm_call call = kind == LOCKS_CONDITION ? JVM_IN_CONDITION
                         : kind == LOCKS_MUTEX   ? JVM_IN_MUTEX
                                                 : JVM_IN_OTHER;
    jvm_explain_wait(jvm, is_known() ? own_thread() : 0, &java->waiter, call, (uint64_t)address,
                     &java->wait);
    switch (java->wait.kind) {
    case SYNC_MUTEX:
        return LOCKS_MUTEX;
    case SYNC_RWLOCK:
        return LOCKS_RWLOCK;
    case SYNC_SEMAPHORE:
        return LOCKS_SEMAPHORE;
    case SYNC_THREAD:
        return LOCKS_THREAD;
    case SYNC_SLEEP:
        return LOCKS_SLEEP;
    case SYNC_RUNTIME_IDLE:
        return LOCKS_IDLE;
    default:
        return LOCKS_CONDITION;
    }
}
