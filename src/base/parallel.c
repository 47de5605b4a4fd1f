#include "base/parallel.h"

#include "base/cgroup.h"
#include "base/macros.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

enum {
    THREAD_LIMIT = 16,
    MEMORY_PER_THREAD = 256 << 20, /* as for the debug information of one large binary */
    STACK_SIZE = 8 << 20,          /* a main thread's usual size; the default can be much less */
};

struct job {
    void (*work)(void *context, size_t index);
    void *context;
    size_t count;
    atomic_size_t next;
};

static void *run_job(void *argument) {
    struct job *job = argument;
    for (size_t index; (index = atomic_fetch_add(&job->next, 1)) < job->count;)
        job->work(job->context, index);
    return NULL;
}

static size_t affordable_threads(void) {
    cpu_set_t allowed;
    size_t cpus =
        sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : THREAD_LIMIT;
    return MIN(MIN(cpus, THREAD_LIMIT), cgroup_own_memory_limit_bytes() / MEMORY_PER_THREAD);
}

void parallel_for(size_t count, void (*work)(void *context, size_t index), void *context) {
    struct job job = {work, context, count, 0};
    size_t wanted = count > 1 ? MIN(count, affordable_threads()) : 1, started = 0;
    pthread_t threads[THREAD_LIMIT];
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    while (started + 1 < wanted &&
           pthread_create(&threads[started], &attributes, run_job, &job) == 0)
        started++;
    pthread_attr_destroy(&attributes);
    run_job(&job);
    while (started > 0)
        pthread_join(threads[--started], NULL);
}
