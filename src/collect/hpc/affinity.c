#include "collect/hpc/affinity.h"

#include "base/cpu_list.h"
#include "base/interner.h"
#include "base/memory.h"
#include "base/number_list.h"
#include "collect/cadence.h"

#include <sched.h>

#define SHORTEST_GAP_NS (5 * NS_PER_MS)
enum { CPU_PERCENT = 1 }; /* with many threads, it looks less often */

struct affinity_source {
    struct source source;
    struct session *session;
    struct cadence cadence;
    struct interner masks;
    struct map written; /* by thread id, its last mask */
};

static void note_thread(struct affinity_source *affinity, const struct thread *thread) {
    cpu_set_t mask[CPU_NUMBER_LIMIT / CPU_SETSIZE];
    if (!thread->id || sched_getaffinity(thread->tid, sizeof mask, mask) != 0)
        return;
    uint32_t id = interner_add(&affinity->masks, bytes_of(mask, sizeof mask), NULL);
    if (id == map_get(&affinity->written, thread->id))
        return;
    map_put(&affinity->written, thread->id, id);
    AUTO(vector) number_list cpus = {0};
    for (uint32_t cpu = 0; cpu < CPU_NUMBER_LIMIT; cpu++)
        if (CPU_ISSET_S(cpu, sizeof mask, mask))
            vector_push(&cpus, cpu);
    AUTO(buffer) struct buffer text = {0};
    number_list_write(&cpus, SIZE_MAX, &text);
    struct recorder *recorder = &affinity->session->recorder;
    TRACE_ADD(recorder->writer, RECORD_AFFINITY, affinity,
              recorder_time_ns(recorder, clock_now_ns()), thread->id, buffer_string(&text));
}

static void note_process(void *context, const struct process *process) {
    map_each (entry, &process->threads)
        note_thread(context, map_get_pointer(&process->threads, entry->key));
}

static void note_if_due(struct source *source) {
    struct affinity_source *affinity = (struct affinity_source *)source;
    if (!cadence_is_due(&affinity->cadence))
        return;
    cadence_begin(&affinity->cadence);
    tasks_visit_processes(&affinity->session->tasks, note_process, affinity);
    cadence_end(&affinity->cadence, SHORTEST_GAP_NS, CPU_PERCENT);
}

static void release(struct source *source) {
    struct affinity_source *affinity = (struct affinity_source *)source;
    interner_deinit(&affinity->masks);
    map_deinit(&affinity->written);
    free(affinity);
}

struct source *affinity_source_new(struct session *session) {
    struct affinity_source *affinity = NEW(struct affinity_source);
    *affinity = (struct affinity_source){{note_if_due, note_if_due, note_if_due, release}, session};
    return &affinity->source;
}
