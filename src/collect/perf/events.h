/* Opens the best perf events that the machine and our rights allow, on every CPU, for what the
 * session selects: a process that is about to exec or one that runs already, with all that it will
 * start, or the whole system.
 *
 * Each CPU has a ring for each role. Samples are large and may overflow theirs; the small records
 * that say which thread runs and what it has mapped have their own, so that they survive. */
#pragma once

#include "collect/perf/ring.h"
#include "collect/perf/tap.h"
#include "collect/source.h"
#include "collect/unhooked/wakes.h"

enum perf_role {
    PERF_ROLE_TASKS, /* switches, forks, mappings; and timer ticks if samples are not those */
    PERF_ROLE_SAMPLES,
    /* With privilege, where waits are recorded. Any of their samples may be missing. */
    PERF_ROLE_DEPARTURES,
    PERF_ROLE_WAKES,
    PERF_ROLE_TAP, /* any number of streams, whose attrs are in their taps */
};

static inline bool perf_role_is_optional(enum perf_role role) {
    return role == PERF_ROLE_DEPARTURES || role == PERF_ROLE_WAKES;
}

struct perf_stream {
    int fd;
    uint32_t cpu;
    enum perf_role role;
    bool is_selected;      /* else it is there only for what happens to tasks on that CPU */
    struct perf_ring ring; /* not mapped if it writes to that of another, or nothing */
    struct perf_tap *tap;
    int ring_fd; /* of the stream whose ring it writes to, or -1 */
};

struct perf_events {
    struct perf_event_attr attrs[PERF_ROLE_TAP];
    VECTOR(struct perf_stream) streams;
    struct map writers;                 /* from an event's id to its stream's index plus 1 */
    struct perf_attachment *attachment; /* if not NULL, the streams' own events only own rings */
    uint64_t interval_ns;
    bool uses_cycles, sees_kernel, sees_departures;
    bool has_repeats; /* some attached thread has each event twice, and so is counted twice */
    struct wake_format wake_format;
};

static inline const struct perf_event_attr *perf_stream_attr(const struct perf_events *events,
                                                             const struct perf_stream *stream) {
    return stream->tap ? &stream->tap->attr : &events->attrs[stream->role];
}

static inline bool perf_stream_leads_next(const struct perf_stream *stream) {
    return stream->tap && stream->tap->leads_next;
}

/* Has an event, which has the stream's attr, write to the stream's ring. False leaves errno set. */
bool perf_events_join(struct perf_events *events, const struct perf_stream *stream, int fd);

/* Decodes a record that lies in the ring of `owner`, and puts it on our clock. Returns the stream
 * that wrote it, or NULL if it is malformed. */
const struct perf_stream *perf_events_decode(const struct perf_events *events,
                                             const struct perf_stream *owner, struct bytes bytes,
                                             struct perf_record *out);

/* What a group has counted. Its leader needs PERF_GROUP_FORMAT. */
enum {
    PERF_GROUP_FORMAT = PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_RUNNING,
    PERF_GROUP_LIMIT = 32,
};
struct perf_reading {
    uint64_t running_ns, counts[PERF_GROUP_LIMIT];
    bool has_failed;
};

void perf_reading_add(struct perf_reading *sum, int leader_fd);
void perf_reading_merge(struct perf_reading *sum, const struct perf_reading *part);

/* Of the group that a tap leads, over all CPUs and threads. */
struct perf_reading perf_events_read(const struct perf_events *events, const struct perf_tap *tap);

/* The system call. `leader_fd` is -1 for an event that is in no group. */
int perf_open_event(const struct perf_event_attr *attr, pid_t pid, int cpu);
int perf_open_member(const struct perf_event_attr *attr, pid_t pid, int cpu, int leader_fd);
uint64_t perf_event_running_ns(int fd);

bool perf_cycles_are_counted(void);

/* Warns through the session of whatever it could not do as asked. A launched program's events
 * start at its exec, and the others at once. */
struct error *perf_events_open(struct session *session, const struct sampling_options *options,
                               pid_t pid, struct perf_events *out) MUST_USE;
void perf_events_deinit(struct perf_events *events);

void perf_events_disable(const struct perf_events *events);

/* Turns the events of a tap on or off, or for NULL those of the optional roles. */
void perf_events_switch(const struct perf_events *events, const struct perf_tap *tap,
                        bool is_enabled);

static inline bool perf_is_switched(enum perf_role role, const struct perf_tap *own,
                                    const struct perf_tap *tap) {
    return tap ? own == tap : perf_role_is_optional(role);
}

/* The CPU time of all the threads together, as the kernel counted it. */
uint64_t perf_events_running_ns(const struct perf_events *events);
