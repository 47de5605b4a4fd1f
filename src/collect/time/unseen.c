#include "collect/time/unseen.h"

#include "base/clock.h"

/* The kernel sums the clock over all threads, so it is not read on every round. */
#define READING_INTERVAL_NS (10 * NS_PER_MS)
/* What launching and ending any target may cost outside the recording. */
#define LAUNCH_COST_NS (5 * NS_PER_MS)

void unseen_init(struct unseen *unseen, pid_t pid) {
    *unseen = (struct unseen){0};
    unseen->has_clock = pid && clock_getcpuclockid(pid, &unseen->clock) == 0;
}

static void count_next(struct unseen *unseen, const struct pauses *pauses) {
    struct unseen_reading last = unseen->last, next = unseen->next;
    if (last.end_ns && next.cpu_time_ns > last.cpu_time_ns &&
        !pauses_touch(pauses, last.begin_ns, next.end_ns)) {
        unseen->recorded_ns += next.cpu_time_ns - last.cpu_time_ns;
        unseen->first_recorded_ns = unseen->first_recorded_ns ?: last.begin_ns;
    }
    unseen->last = next;
}

void unseen_poll(struct unseen *unseen, const struct session *session) {
    if (!unseen->has_clock || unseen->next.end_ns > session->steered_ns)
        return;
    count_next(unseen, &session->recorder.pauses);
    uint64_t now_ns = clock_now_ns();
    struct timespec time;
    if (now_ns - unseen->last.end_ns >= READING_INTERVAL_NS &&
        clock_gettime(unseen->clock, &time) == 0)
        unseen->next =
            (struct unseen_reading){now_ns, clock_now_ns(), time.tv_sec * NS_PER_S + time.tv_nsec};
}

void unseen_record(struct unseen *unseen, struct session *session, uint64_t whole_run_ns) {
    struct recorder *recorder = &session->recorder;
    count_next(unseen, &recorder->pauses);
    bool knows_all = whole_run_ns > 0 && !pauses_were_any(&recorder->pauses);
    uint64_t true_ns = knows_all ? whole_run_ns : unseen->recorded_ns;
    if (session->tasks.is_partial ||
        true_ns <= recorder->kept_time_ns + MAX(true_ns / 100, LAUNCH_COST_NS))
        return;
    /* Nothing says when it was. At the start, it is the first thing that a ring buffer drops. */
    recorder_add_sample(recorder,
                        (struct record_sample){
                            .time_ns = knows_all ? recorder->origin_ns : unseen->first_recorded_ns,
                            .cpu = RECORD_NO_CPU,
                            .stack = recorder_marker_stack(recorder, MARKER_UNSAMPLED),
                            .weight_ns = true_ns - recorder->kept_time_ns,
                        });
}
