#include "collect/runtimes/java/pauses.h"

#include "base/clock.h"
#include "base/memory.h"
#include "collect/annotate.h"

struct teller {
    struct session *session;
    const char *name;
    uint32_t process;
    uint64_t origin_ns;
};

static void record_pause(void *context, struct jvm_pause pause) {
    const struct teller *teller = context;
    struct recorder *recorder = &teller->session->recorder;
    uint64_t begin_ns = teller->origin_ns + pause.begin_ns,
             end_ns = teller->origin_ns + pause.end_ns;
    if (recorder_time_ns(recorder, end_ns) > 0 && !session_was_paused_at(teller->session, begin_ns))
        annotate_interval(
            recorder,
            (struct annotation){annotate_topic(recorder, TOPIC_GC_PAUSE, "Java", teller->name),
                                {.process = teller->process},
                                begin_ns,
                                end_ns,
                                pause.is_estimate ? INTERVAL_IS_ESTIMATE : 0});
}

/* The JVM has set them up, or has none, before it has a thread. */
static const char *find_counters(struct java_pauses *pauses, struct jvm jvm) {
    uint64_t start;
    if (!runtime_read(jvm.memory, jvm.heap->shape.facts[JVM_COUNTERS_START], &start, sizeof start))
        return NULL;
    if (!start)
        return "its counters are off (-XX:-UsePerfData)";
    size_t size = jvm_pointer(jvm.memory, jvm.heap->shape.facts[JVM_COUNTERS_TOP], 0) - start;
    AUTO(free) uint8_t *copy = size <= JVM_MOST_COUNTER_BYTES ? NEW_ARRAY(uint8_t, size) : NULL;
    if (copy && runtime_read(jvm.memory, start, copy, size))
        jvm_counters_parse(copy, size, start, &pauses->counters);
    if (!pauses->counters.start_utc_ms)
        return NULL;
    uint64_t start_utc_ns = pauses->counters.start_utc_ms * NS_PER_MS + NS_PER_MS / 2;
    pauses->origin_ns = clock_now_ns() - (clock_read_ns(CLOCK_REALTIME) - start_utc_ns);
    for (size_t i = 0; i < JVM_MOST_COLLECTORS; i++)
        if (*pauses->counters.collectors[i].name)
            return NULL;
    return "its collector does not count them (Shenandoah, or Epsilon, which has none)";
}

/* The JVM gives its start only as a date, and the date may have been set since. But a pause that is
 * new has ended between two readings. */
static void mend_origin(struct java_pauses *pauses, uint64_t end_ns, uint64_t earlier_ns) {
    int64_t origin_ns = MAX((int64_t)pauses->origin_ns, (int64_t)(earlier_ns - end_ns));
    pauses->origin_ns = MIN(origin_ns, (int64_t)(clock_now_ns() - end_ns));
}

const char *java_pauses_update(struct java_pauses *pauses, struct jvm jvm, struct session *session,
                               uint32_t process) {
    const char *obstacle = pauses->counters.start_utc_ms ? NULL : find_counters(pauses, jvm);
    for (size_t i = 0; pauses->counters.start_utc_ms && i < JVM_MOST_COLLECTORS; i++) {
        const struct jvm_collector *collector = &pauses->counters.collectors[i];
        __auto_type latest = &pauses->latest[i];
        struct jvm_pause_reading reading;
        uint64_t now_ns = clock_now_ns(), end_ns = latest->reading.figures[JVM_PAUSE_END];
        if (!*collector->name || !jvm_collector_read(jvm.memory, collector, &reading))
            continue;
        if (latest->clock_ns && reading.figures[JVM_PAUSE_END] != end_ns)
            mend_origin(pauses, reading.figures[JVM_PAUSE_END], latest->clock_ns);
        /* Of a JVM that is older than the recording, only what is new counts. */
        bool is_baseline =
            !latest->clock_ns && (int64_t)pauses->origin_ns < (int64_t)session->recorder.origin_ns;
        uint64_t since_ns = latest->clock_ns ? latest->clock_ns - pauses->origin_ns : 0;
        struct teller teller = {session, collector->name, process, pauses->origin_ns};
        if (is_baseline ||
            jvm_pauses_between(latest->reading, since_ns, reading, record_pause, &teller)) {
            latest->reading = reading;
            latest->clock_ns = now_ns;
        }
    }
    return obstacle;
}
