#include "base/parallel.h"

#include "base/cgroup.h"
#include "base/macros.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>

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
    static atomic_size_t by_memory; /* plus 1; it takes several files to find out */
    if (!by_memory)
        by_memory = MIN(cgroup_own_memory_limit_bytes() / MEMORY_PER_THREAD, THREAD_LIMIT) + 1;
    cpu_set_t allowed;
    size_t cpus =
        sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : THREAD_LIMIT;
    return MIN(cpus, by_memory - 1);
}

/* `own` runs on the calling thread, and `other` on each of the rest. */
static void run_threads(size_t most, void *(*own)(void *), void *(*other)(void *), void *argument) {
    size_t wanted = most > 1 ? MIN(most, affordable_threads()) : 1, started = 0;
    pthread_t threads[THREAD_LIMIT];
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    while (started + 1 < wanted &&
           pthread_create(&threads[started], &attributes, other, argument) == 0)
        started++;
    pthread_attr_destroy(&attributes);
    own(argument);
    while (started > 0)
        pthread_join(threads[--started], NULL);
}

void parallel_for(size_t count, void (*work)(void *context, size_t index), void *context) {
    run_threads(count, run_job, run_job, &(struct job){work, context, count, 0});
}

struct stretches {
    void (*work)(void *context, size_t first, size_t end);
    void *context;
    size_t count;
};

static void run_stretch(void *context, size_t index) {
    const struct stretches *all = context;
    all->work(all->context, index * STRETCH_SIZE, MIN((index + 1) * STRETCH_SIZE, all->count));
}

void parallel_stretches(size_t count, void (*work)(void *context, size_t first, size_t end),
                        void *context) {
    parallel_for(howmany(count, STRETCH_SIZE), run_stretch,
                 &(struct stretches){work, context, count});
}

struct pipeline {
    void (*prepare)(void *context, size_t index), (*finish)(void *context, size_t index);
    void *context;
    size_t count;
    pthread_mutex_t lock; /* for what follows */
    pthread_cond_t has_changed;
    size_t started, finished;
    bool is_ready[PIPELINE_DEPTH];
};

/* With the lock held. */
static void prepare_or_wait(struct pipeline *line) {
    if (line->started == MIN(line->count, line->finished + PIPELINE_DEPTH)) {
        pthread_cond_wait(&line->has_changed, &line->lock);
        return;
    }
    size_t index = line->started++;
    pthread_mutex_unlock(&line->lock);
    line->prepare(line->context, index);
    pthread_mutex_lock(&line->lock);
    line->is_ready[index % PIPELINE_DEPTH] = true;
    pthread_cond_broadcast(&line->has_changed);
}

static void *prepare_all(void *argument) {
    struct pipeline *line = argument;
    pthread_mutex_lock(&line->lock);
    while (line->started < line->count)
        prepare_or_wait(line);
    pthread_mutex_unlock(&line->lock);
    return NULL;
}

static void *finish_all(void *argument) {
    struct pipeline *line = argument;
    pthread_mutex_lock(&line->lock);
    for (size_t index = 0; index < line->count; index++) {
        while (!line->is_ready[index % PIPELINE_DEPTH])
            prepare_or_wait(line);
        pthread_mutex_unlock(&line->lock);
        line->finish(line->context, index);
        pthread_mutex_lock(&line->lock);
        line->is_ready[index % PIPELINE_DEPTH] = false;
        line->finished++;
        pthread_cond_broadcast(&line->has_changed);
    }
    pthread_mutex_unlock(&line->lock);
    return NULL;
}

void parallel_pipeline(size_t count, void (*prepare)(void *context, size_t index),
                       void (*finish)(void *context, size_t index), void *context) {
    struct pipeline line = {
        prepare, finish, context, count, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};
    run_threads(MIN(count, PIPELINE_DEPTH), finish_all, prepare_all, &line);
}
