#include "collect/perf/copy_fit.h"

#include "base/clock.h"
#include "base/memory.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/ioctl.h>
#include <sys/resource.h>

enum {
    FIRST_PATIENCE = 200, /* in samples, and in intervals */
    LEAST_SPARE_BYTES = 4 << 10,
    SPARE_DIVISOR = 8,
    SAMPLES_PER_SWITCH = 2,
    NOTABLE_CUT_DIVISOR = 100,
    EVENT_LIMIT = 4096, /* each change of size takes a call for each */
    OPENS_PER_ROUND = 64,
};

/* A ring that holds the full copies of so long a time is ample. */
#define AMPLE_NS (50 * NS_PER_MS)
/* Longer than a clone takes from copying its parent's events to being reported. */
#define CLONE_TIME_NS NS_PER_S

/* The time since a task last started, or the size last changed. */
struct calm {
    uint64_t since_ns, sample_count, switch_count;
};

struct copy_fit {
    struct perf_events *events;
    const struct tasks *tasks;
    VECTOR(struct perf_stream *) streams; /* of samples */
    uint32_t full_size;
    uint32_t size; /* of the latest fit */
    size_t deepest;
    struct calm calm;
    uint64_t patience, restored_ns;
    uint64_t sample_count, cut_count; /* in all, and of stacks that a full copy might have held */
    VECTOR(pid_t) tids;               /* that get the second events; empty between fits */
    VECTOR(int) fds; /* for each stream, one for each of those; -1 for one that is gone */
    bool is_fitted, has_seen_start;
};

struct copy_fit *copy_fit_new(struct perf_events *events, const struct tasks *tasks) {
    AUTO(copy_fit) struct copy_fit *fit = NEW(struct copy_fit);
    *fit = (struct copy_fit){events, tasks,
                             .full_size = events->attrs[PERF_ROLE_SAMPLES].sample_stack_user,
                             .patience = FIRST_PATIENCE};
    size_t ring_size = 0;
    vector_each (stream, &events->streams) {
        /* Away from its own CPUs, a rank has smaller rings and smaller copies already. */
        if (stream->role == PERF_ROLE_SAMPLES && stream->ring.largest_record > fit->full_size) {
            vector_push(&fit->streams, stream);
            ring_size = MAX(ring_size, stream->ring.size);
        }
    }
    bool is_ample = !fit->full_size || !ring_size ||
                    ring_size / fit->full_size * events->interval_ns >= AMPLE_NS;
    return is_ample ? NULL : MOVE(fit);
}

static void close_events(struct copy_fit *fit) {
    vector_each (fd, &fit->fds)
        auto_fd(fd);
    fit->fds.count = fit->tids.count = 0;
}

void copy_fit_free(struct copy_fit *fit) {
    close_events(fit);
    vector_deinit(&fit->streams);
    vector_deinit(&fit->tids);
    vector_deinit(&fit->fds);
    free(fit);
}

bool copy_fit_has_shortened(const struct copy_fit *fit, const struct snapshot *snapshot) {
    return fit->size > 0 && snapshot->stack.size == fit->size;
}

void copy_fit_see_stack(struct copy_fit *fit, const struct snapshot *snapshot, size_t reach,
                        bool is_cut) {
    /* A copy also ends at a page that was never touched, and no size helps against that. */
    bool is_our_cut = is_cut && copy_fit_has_shortened(fit, snapshot);
    if (is_cut)
        reach = (is_our_cut ? 2 : 1) * snapshot->stack.size;
    fit->cut_count += is_our_cut;
    fit->sample_count++;
    fit->deepest = MAX(fit->deepest, reach);
    fit->calm.sample_count++;
}

void copy_fit_see_task(struct copy_fit *fit, const struct perf_record *record) {
    fit->has_seen_start |= record->type == PERF_RECORD_FORK || perf_record_is_exec(record);
    fit->calm.switch_count +=
        perf_record_is_switch(record) && record->misc & PERF_RECORD_MISC_SWITCH_OUT;
    if (record->type == PERF_RECORD_LOST)
        copy_fit_lose_track(fit);
}

void copy_fit_lose_track(struct copy_fit *fit) { fit->deepest = fit->full_size; }

static size_t spare_bytes(const struct copy_fit *fit) {
    return MAX(fit->deepest / SPARE_DIVISOR, LEAST_SPARE_BYTES);
}

static void switch_second_events(const struct copy_fit *fit, size_t stream, unsigned long request) {
    for (size_t i = 0; i < fit->tids.count; i++)
        ioctl(fit->fds.items[stream * fit->tids.count + i], request, 0);
}

/* A CPU at a time, and off before on: no sample comes twice, and few are missed. */
static void set_fitted(struct copy_fit *fit, bool is_fitted) {
    for (size_t i = 0; i < fit->streams.count; i++) {
        struct perf_stream *stream = fit->streams.items[i];
        if (is_fitted)
            ioctl(stream->fd, PERF_EVENT_IOC_DISABLE, 0);
        switch_second_events(fit, i, is_fitted ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE);
        if (!is_fitted)
            ioctl(stream->fd, PERF_EVENT_IOC_ENABLE, 0);
        size_t saved = fit->full_size - fit->size;
        stream->ring.largest_record += is_fitted ? -saved : saved;
    }
    fit->is_fitted = is_fitted;
}

static void be_patient(struct copy_fit *fit) {
    close_events(fit);
    fit->patience *= 2;
    fit->calm = (struct calm){clock_now_ns()};
}

static void list_threads(void *context, const struct process *process) {
    struct copy_fit *fit = context;
    map_each (entry, &process->threads)
        vector_push(&fit->tids, (pid_t)entry->key);
}

static void plan_fit(struct copy_fit *fit) {
    size_t size = roundup(fit->deepest + spare_bytes(fit), sizeof(uint64_t));
    if (fit->calm.sample_count < fit->patience || size > fit->full_size / 4 * 3 ||
        clock_now_ns() - fit->calm.since_ns < fit->patience * fit->events->interval_ns)
        return;
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    tasks_visit_processes(fit->tasks, list_threads, fit);
    /* Events of their own make each switch between two threads dearer, for good. */
    bool switches_often =
        fit->tids.count > 1 && fit->calm.switch_count > fit->calm.sample_count / SAMPLES_PER_SWITCH;
    if (switches_often ||
        fit->tids.count * fit->streams.count > MIN(EVENT_LIMIT, files.rlim_cur / 4))
        be_patient(fit);
    else
        fit->size = size;
}

static size_t count_missing(const struct copy_fit *fit) {
    return fit->tids.count * fit->streams.count - fit->fds.count;
}

static void open_some(struct copy_fit *fit) {
    struct perf_event_attr attr = fit->events->attrs[PERF_ROLE_SAMPLES];
    attr.sample_stack_user = fit->size;
    attr.enable_on_exec = 0;
    for (size_t left = MIN(count_missing(fit), OPENS_PER_ROUND); left > 0; left--) {
        const struct perf_stream *stream = fit->streams.items[fit->fds.count / fit->tids.count];
        pid_t tid = fit->tids.items[fit->fds.count % fit->tids.count];
        int fd = perf_open_event(&attr, tid, (int)stream->cpu);
        vector_push(&fit->fds, fd);
        if (fd < 0 ? errno != ESRCH : !perf_events_join(fit->events, stream, fd)) {
            be_patient(fit);
            return;
        }
    }
}

/* A thread that was being cloned has copied the old state. */
static void restore_again(const struct copy_fit *fit) {
    if (!fit->is_fitted && clock_now_ns() - fit->restored_ns < CLONE_TIME_NS)
        vector_each (stream, &fit->streams)
            ioctl((*stream)->fd, PERF_EVENT_IOC_ENABLE, 0);
}

bool copy_fit_regulate(struct copy_fit *fit) {
    bool was_fitted = fit->is_fitted, has_seen_start = fit->has_seen_start;
    fit->has_seen_start = false;
    if (has_seen_start) {
        restore_again(fit);
        fit->calm = (struct calm){clock_now_ns()};
    }
    if (fit->tids.count == 0) {
        plan_fit(fit);
    } else if (has_seen_start || fit->deepest + spare_bytes(fit) / 2 > fit->size) {
        if (was_fitted) {
            set_fitted(fit, false);
            fit->restored_ns = clock_now_ns();
        }
        be_patient(fit);
    } else if (!was_fitted && count_missing(fit) == 0) {
        /* Not in the round that opened the last: a thread that began meanwhile would have none. */
        set_fitted(fit, true);
    }
    open_some(fit);
    return fit->is_fitted != was_fitted;
}

void copy_fit_stop(struct copy_fit *fit) {
    for (size_t i = 0; fit->is_fitted && i < fit->streams.count; i++)
        switch_second_events(fit, i, PERF_EVENT_IOC_DISABLE);
}

struct error *copy_fit_warning(const struct copy_fit *fit) {
    if (fit->cut_count <= fit->sample_count / NOTABLE_CUT_DIVISOR)
        return NULL;
    return error_hint(error_new(ERROR_FAILED,
                                "%" PRIu64 " stacks were cut, as the program suddenly went deeper "
                                "than the copy that had been fitted to it",
                                fit->cut_count),
                      "`-knob stack-size=0` keeps them whole");
}
