#include "collect/heap/resident.h"

#include "base/clock.h"
#include "base/memory.h"
#include "collect/annotate.h"
#include "collect/cadence.h"
#include "collect/procfs.h"
#include "trace/property.h"

#include <inttypes.h>
#include <stdio.h>

#define SHORTEST_GAP_NS (5 * NS_PER_MS)
enum { CPU_PERCENT = 2 }; /* with many processes, it reads less often */

struct resident {
    struct source source;
    struct session *session;
    uint32_t topic;
    struct cadence cadence;
    struct map page_counts; /* by process id, as last written */
};

/* 0 if it has ended. The first thread's file is empty once that thread has. */
static uint64_t read_page_count(const struct process *process) {
    map_each (thread, &process->threads) {
        AUTO(fd) int fd = -1;
        char text[128];
        uint64_t count;
        if (procfs_read_again(process->pid, (pid_t)thread->key, "statm", &fd, text, sizeof text) &&
            sscanf(text, "%*u %" SCNu64, &count) == 1 && count > 0)
            return count;
    }
    return 0;
}

static void note_process(void *context, const struct process *process) {
    struct resident *resident = context;
    uint64_t count = process->id ? read_page_count(process) : 0;
    if (count == 0 || count == map_get(&resident->page_counts, process->id))
        return;
    map_put(&resident->page_counts, process->id, count);
    struct recorder *recorder = &resident->session->recorder;
    if (!resident->topic)
        resident->topic = annotate_gauge(recorder, NULL, GAUGE_RESIDENT, READING_BYTES);
    annotate_reading(recorder, resident->topic, (struct owner){.process = process->id},
                     clock_now_ns(), (double)(count * getpagesize()));
}

static void note_if_due(struct source *source) {
    struct resident *resident = (struct resident *)source;
    if (!cadence_is_due(&resident->cadence) ||
        session_was_paused_at(resident->session, clock_now_ns()))
        return;
    cadence_begin(&resident->cadence);
    tasks_visit_processes(&resident->session->tasks, note_process, resident);
    cadence_end(&resident->cadence, SHORTEST_GAP_NS, CPU_PERCENT);
}

static void release(struct source *source) {
    map_deinit(&((struct resident *)source)->page_counts);
    free(source);
}

struct source *resident_source_new(struct session *session) {
    struct resident *resident = NEW(struct resident);
    *resident = (struct resident){{note_if_due, note_if_due, note_if_due, release}, session};
    return &resident->source;
}
