#include "collect/perf/scouting.h"

#include "base/clock.h"
#include "base/memory.h"
#include "collect/crew.h"
#include "collect/machine.h"
#include "collect/process/scout.h"

/* Of the time, in percent: draining aims at the middle one, so that rings have room for a delay. */
enum { LEAST_LOAD = 10, USUAL_LOAD = 25, MOST_LOAD = 50 };
#define JUDGING_INTERVAL_NS (20 * NS_PER_MS)

struct finding {
    uint64_t position; /* of the sample in its ring */
    struct scouted_walk walk;
};

/* What was found in one ring. Each has its own cache lines. */
struct report {
    VECTOR(struct finding) findings;
    VECTOR(uint64_t) addresses; /* the new ones of all the findings, in turn */
    size_t next;
    char padding[128];
};

struct scouting {
    const struct session *session;
    struct perf_events *events;
    struct crew *crew;
    struct scout scouts[CREW_LIMIT];
    struct report *reports;                /* by stream */
    VECTOR(struct perf_stream *) assigned; /* in this round */
    size_t thread_count, most_threads;
    bool is_fixed;
    uint64_t horizon_ns, began_ns;
    uint64_t judged_ns, busy_ns; /* a horizon, and how long the rounds since have taken */
};

struct scouting *scouting_new(const struct session *session, struct perf_events *events) {
    AUTO(vector) cpu_list allowed = {0};
    machine_add_allowed_cpus(&allowed);
    struct scouting *scouting = NEW(struct scouting);
    *scouting = (struct scouting){
        session,           events,
        crew_new(),        .reports = NEW_ARRAY(struct report, events->streams.count),
        .thread_count = 1, .most_threads = MAX(MIN(allowed.count, CREW_LIMIT), 1)};
    return scouting;
}

void scouting_free(struct scouting *scouting) {
    crew_free(scouting->crew);
    for (size_t i = 0; i < CREW_LIMIT; i++)
        scout_deinit(&scouting->scouts[i]);
    for (size_t i = 0; i < scouting->events->streams.count; i++) {
        vector_deinit(&scouting->reports[i].findings);
        vector_deinit(&scouting->reports[i].addresses);
    }
    free(scouting->reports);
    vector_deinit(&scouting->assigned);
    free(scouting);
}

size_t scouting_thread_count(const struct scouting *scouting) { return scouting->thread_count; }

void scouting_fix_thread_count(struct scouting *scouting, size_t count) {
    scouting->thread_count = MIN(count, CREW_LIMIT);
    scouting->is_fixed = true;
}

static struct report *report_of(const struct scouting *scouting, const struct perf_stream *stream) {
    return &scouting->reports[stream - scouting->events->streams.items];
}

static void scout_sample(const struct session *session, struct scout *scout,
                         const struct perf_record *record, uint64_t position,
                         struct report *report) {
    const struct process *process = tasks_process(&session->tasks, record->pid);
    struct finding finding = {position};
    if (!process || session_will_drop(session, record->clock_ns) ||
        !scout_walk(scout, &session->walker, process, &record->sample.snapshot, &finding.walk))
        return;
    vector_push(&report->findings, finding);
    for (size_t i = 0; i < finding.walk.new_count; i++)
        vector_push(&report->addresses, finding.walk.new_addresses[i]);
}

static void scout_ring(void *context, size_t hand, size_t index) {
    struct scouting *scouting = context;
    struct perf_stream *stream = scouting->assigned.items[index];
    struct report *report = report_of(scouting, stream);
    struct bytes bytes;
    for (uint64_t position = perf_ring_oldest(&stream->ring);
         (bytes = perf_ring_peek_at(&stream->ring, position)).size > 0; position += bytes.size) {
        struct perf_record record;
        if (!perf_events_decode(scouting->events, stream, bytes, &record) ||
            record.type != PERF_RECORD_SAMPLE)
            continue;
        if (record.clock_ns > scouting->horizon_ns)
            break;
        scout_sample(scouting->session, &scouting->scouts[hand], &record, position, report);
    }
    size_t offset = 0;
    vector_each (finding, &report->findings) {
        if (finding->walk.new_count > 0)
            finding->walk.new_addresses = report->addresses.items + offset;
        offset += finding->walk.new_count;
    }
}

/* Most samples of the optional roles are never walked. */
static bool has_stacks_to_walk(const struct perf_events *events, const struct perf_stream *stream) {
    return !perf_ring_is_empty(&stream->ring) && !perf_role_is_optional(stream->role) &&
           perf_stream_attr(events, stream)->sample_stack_user > 0;
}

void scouting_begin_round(struct scouting *scouting, uint64_t horizon_ns) {
    scouting->began_ns = clock_now_ns();
    scouting->horizon_ns = horizon_ns;
    scouting->judged_ns = scouting->judged_ns ?: horizon_ns;
    vector_each (stream, &scouting->assigned) {
        struct report *report = report_of(scouting, *stream);
        report->findings.count = report->addresses.count = report->next = 0;
    }
    scouting->assigned.count = 0;
    if (scouting->thread_count == 1)
        return;
    vector_each (stream, &scouting->events->streams)
        if (has_stacks_to_walk(scouting->events, stream))
            vector_push(&scouting->assigned, stream);
    size_t count = scouting->assigned.count;
    if (count > 0)
        crew_run(scouting->crew, MIN(scouting->thread_count, count), count, scout_ring, scouting);
}

void scouting_end_round(struct scouting *scouting) {
    scouting->busy_ns += clock_now_ns() - scouting->began_ns;
    uint64_t span_ns = scouting->horizon_ns - scouting->judged_ns;
    if (scouting->is_fixed || span_ns < JUDGING_INTERVAL_NS)
        return;
    uint64_t load = 100 * scouting->busy_ns / span_ns;
    size_t *count = &scouting->thread_count;
    if (load > MOST_LOAD)
        *count = MIN(*count * load / USUAL_LOAD, scouting->most_threads);
    else if (load < LEAST_LOAD)
        *count = MAX(*count / 2, 1);
    scouting->judged_ns = scouting->horizon_ns;
    scouting->busy_ns = 0;
}

const struct scouted_walk *scouting_find(struct scouting *scouting,
                                         const struct perf_stream *stream) {
    struct report *report = report_of(scouting, stream);
    if (report->next == report->findings.count ||
        report->findings.items[report->next].position != perf_ring_oldest(&stream->ring))
        return NULL;
    return &report->findings.items[report->next++].walk;
}
