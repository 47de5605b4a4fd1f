/* The calls by which gcc's code makes tasks. libgomp copies a task's data and writes into it, so
 * nothing of ours can travel there. Instead each task function gets a stub that knows its index. */
#include "openmp/events.h"
#include "openmp/stubs.h"
#include "system.h"

enum { MAX_PROBES = 64 };

typedef void task_function(void *data);

static task_function *_Atomic functions[TASK_STUB_COUNT];

void run_task(void *data, uint32_t index) {
    bool interrupts_wait = task_begin();
    functions[index](data);
    if (interrupts_wait)
        task_end();
}

static task_function *stub_for(const struct binding *binding, task_function *function) {
    if (binding->runtime->is_llvm)
        return function;
    for (size_t probe = 0; probe < MAX_PROBES; probe++) {
        size_t index = (((uintptr_t)function * 0x9e3779b97f4a7c15 >> 32) + probe) % TASK_STUB_COUNT;
        task_function *present = functions[index];
        if (!present && atomic_compare_exchange_strong(&functions[index], &present, function))
            present = function;
        if (present == function)
            return (task_function *)(uintptr_t)(task_stubs + index * TASK_STUB_SIZE);
    }
    channel_count_dropped();
    return function;
}

/* Older compilers pass fewer arguments, and `flags` tells the runtime which of them count. */
EXPORTED void GOMP_task(task_function *function, void *data, void *copy, long size, long alignment,
                        bool is_deferred, unsigned flags, void **depend, int priority,
                        void *detach);
void GOMP_task(task_function *function, void *data, void *copy, long size, long alignment,
               bool is_deferred, unsigned flags, void **depend, int priority, void *detach) {
    const struct binding *binding = binding_find((uintptr_t)function, ENTRY_GOMP_task);
    __typeof__(GOMP_task) *real = REAL(binding, GOMP_task);
    real(stub_for(binding, function), data, copy, size, alignment, is_deferred, flags, depend,
         priority, detach);
}

/* It runs tasks and waits for them in one call, so all of it but the tasks counts as a wait. */
#define TASK_LOOP(name)                                                                            \
    EXPORTED void name(task_function *function, void *data, void *copy, long size, long alignment, \
                       unsigned flags, unsigned long count, int priority, long begin, long end,    \
                       long step);                                                                 \
    void name(task_function *function, void *data, void *copy, long size, long alignment,          \
              unsigned flags, unsigned long count, int priority, long begin, long end,             \
              long step) {                                                                         \
        const struct binding binding = *binding_find((uintptr_t)function, ENTRY_##name);           \
        __typeof__(name) *real = REAL(&binding, name);                                             \
        if (!binding.runtime->is_llvm)                                                             \
            wait_begin(OPENMP_TASK_WAIT, CALLING_SITE);                                            \
        real(stub_for(&binding, function), data, copy, size, alignment, flags, count, priority,    \
             begin, end, step);                                                                    \
        if (!binding.runtime->is_llvm)                                                             \
            wait_end();                                                                            \
    }

TASK_LOOP(GOMP_taskloop)
TASK_LOOP(GOMP_taskloop_ull)
