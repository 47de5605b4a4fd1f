#include "collect/hpc/roofs.h"

#include "base/clock.h"
#include "base/memory.h"
#include "collect/hardware/streaming.h"
#include "collect/hpc/drills.h"
#include "collect/machine.h"
#include "trace/property.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>

#define TRIAL_NS (20 * NS_PER_MS)
enum { CACHE_MULTIPLE = 4 }; /* of the second cache, so that next to nothing hits it */

struct roofs_source {
    struct source source;
    struct session *session;
    const struct target *target;
    bool is_wanted;
};

/* What one CPU does in a trial. */
struct worker {
    uint32_t cpu;
    uint8_t *memory;
    size_t size, used; /* of the memory; 0 for none */
    drill_function *drill;
    const _Atomic bool *may_start;
    pthread_t thread;
    double rate;
};

typedef VECTOR(struct worker) worker_list;

/* By the thread's own clock, so that other programs on its CPU take nothing from the rate. */
static void *work(void *context) {
    struct worker *worker = context;
    cpu_set_t own[CPU_NUMBER_LIMIT / CPU_SETSIZE] = {0};
    CPU_SET_S(worker->cpu, sizeof own, own);
    sched_setaffinity(0, sizeof own, own);
    for (size_t at = 0; at < worker->used; at += DRILL_BYTES) /* the first time, on this node */
        drills_of_this_cpu().update(worker->memory + at);
    while (!*worker->may_start)
        sched_yield();
    uint64_t begin_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID), spent_ns = 0, amount = 0;
    for (size_t at = 0; spent_ns < TRIAL_NS;
         spent_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - begin_ns) {
        for (int i = 0; i < 8; i++) { /* as reading that clock takes a system call */
            amount += worker->drill(worker->used ? worker->memory + at : NULL);
            at = at + DRILL_BYTES < worker->used ? at + DRILL_BYTES : 0;
        }
    }
    worker->rate = (double)amount * NS_PER_S / (double)spent_ns;
    return NULL;
}

/* The mean rate of the workers, who each go through at most `most_bytes`. 0 if one did not run. */
static double run_trial(const worker_list *workers, drill_function *drill, size_t most_bytes) {
    _Atomic bool may_start = false;
    size_t started = 0, count = workers->count;
    for (; started < count; started++) {
        struct worker *worker = &workers->items[started];
        worker->drill = drill;
        worker->used = MIN(worker->size, most_bytes);
        worker->may_start = &may_start;
        if (pthread_create(&worker->thread, NULL, work, worker) != 0)
            break;
    }
    may_start = true;
    double sum = 0;
    for (size_t i = 0; i < started; i++) {
        pthread_join(workers->items[i].thread, NULL);
        sum += workers->items[i].rate;
    }
    return started == count ? sum / (double)count : 0;
}

/* Gives each the memory that it needs to miss the caches while all of `cpus` work. */
static struct error *hire(const cpu_list *cpus, worker_list *workers) {
    uint64_t total = 0;
    vector_each (cpu, cpus) {
        vector_push(workers, (struct worker){*cpu, .size = streaming_size(*cpu, cpus)});
        total += vector_last(workers)->size;
    }
    TRY(streaming_check_room(total));
    vector_each (worker, workers) {
        void *memory =
            mmap(NULL, worker->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (memory == MAP_FAILED)
            return error_from_errno("its memory cannot be had");
        madvise(memory, worker->size, MADV_HUGEPAGE);
        worker->memory = memory;
    }
    return NULL;
}

static void dismiss(worker_list *workers) {
    vector_each (worker, workers)
        if (worker->memory)
            munmap(worker->memory, worker->size);
    vector_deinit(workers);
}

static double best_traffic(const worker_list *workers, size_t most_bytes) {
    struct drills drills = drills_of_this_cpu();
    run_trial(workers, drills.read, most_bytes); /* faults part their starts */
    double reads = run_trial(workers, drills.read, most_bytes);
    double updates = run_trial(workers, drills.update, most_bytes);
    return MAX(reads, updates);
}

static void note(struct recorder *recorder, const char *key, double rate) {
    if (rate > 0)
        recorder_add_property(recorder, key, "%.0f", rate);
}

static void test_alone(struct recorder *recorder, const worker_list *workers) {
    struct drills drills = drills_of_this_cpu();
    note(recorder, PROPERTY_ROOF_SCALAR, run_trial(workers, drills.scalar, 0));
    note(recorder, PROPERTY_ROOF_VECTOR, run_trial(workers, drills.vector, 0));
    note(recorder, PROPERTY_ROOF_DRAM, best_traffic(workers, SIZE_MAX));
    long second = sysconf(_SC_LEVEL2_CACHE_SIZE), third = sysconf(_SC_LEVEL3_CACHE_SIZE);
    if (second > 0 && CACHE_MULTIPLE * second < third)
        note(recorder, PROPERTY_ROOF_CACHE,
             best_traffic(workers, roundup((size_t)(CACHE_MULTIPLE * second), DRILL_BYTES)));
}

static void test_together(struct recorder *recorder, const worker_list *workers) {
    note(recorder, PROPERTY_ROOF_SHARED_VECTOR, run_trial(workers, drills_of_this_cpu().vector, 0));
    note(recorder, PROPERTY_ROOF_SHARED_DRAM, best_traffic(workers, SIZE_MAX));
}

static struct error *test_on(const cpu_list *cpus, struct recorder *recorder) {
    worker_list workers = {0};
    struct error *error = hire(cpus, &workers);
    if (!error) {
        (cpus->count == 1 ? test_alone : test_together)(recorder, &workers);
        note(recorder, PROPERTY_ROOF_CPUS, (double)cpus->count);
    }
    dismiss(&workers);
    return error ? error_wrap(error, "the test was not run") : NULL;
}

static struct error *measure(const struct roofs_source *roofs) {
    AUTO(vector) cpu_list all = {0}, first = {0};
    machine_add_allowed_cpus(&all);
    if (!roofs->is_wanted)
        return error_new(ERROR_FAILED, "the knob dram-bandwidth-limits is off");
    if (!roofs->target->has_ended)
        return error_new(ERROR_FAILED, "the test would disturb what is running");
    if (!drills_of_this_cpu().vector || all.count == 0)
        return error_new(ERROR_FAILED, "there is no test for this kind of CPU");
    cpu_list_add(&first, all.items[0]);
    TRY(test_on(&first, &roofs->session->recorder));
    return all.count > 1 ? test_on(&all, &roofs->session->recorder) : NULL;
}

static void stop(struct source *source) {
    struct roofs_source *roofs = (struct roofs_source *)source;
    const struct tasks *tasks = &roofs->session->tasks;
    AUTO(error) struct error *absence =
        tasks->has_own_rank && tasks->own_rank.number > 0 ? NULL : measure(roofs);
    if (absence)
        recorder_add_property(&roofs->session->recorder, PROPERTY_NO_ROOFS, "%s", absence->message);
}

static void do_nothing(struct source *source) { (void)source; }

static void release(struct source *source) { free(source); }

bool roofs_are_of_use(const struct counter_plan *plan) {
    for (size_t i = 0; plan && !plan->absence && i < plan->cores.types.count; i++) {
        const struct model_entry *flops = model_find(plan->cores.types.items[i].model, TITLE_FLOPS);
        if (flops && flops->formula)
            return true;
    }
    return false;
}

struct source *roofs_source_new(struct session *session, const struct sampling_options *options,
                                const struct target *target) {
    struct roofs_source *roofs = NEW(struct roofs_source);
    *roofs = (struct roofs_source){
        {do_nothing, do_nothing, stop, release}, session, target, options->measures_peak_bandwidth};
    return &roofs->source;
}
