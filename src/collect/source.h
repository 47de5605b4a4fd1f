/* A source of records, and what all sources of one collection share. */
#pragma once

#include "collect/collect.h"
#include "collect/process/walker.h"

struct session {
    struct recorder recorder;
    struct modules modules;
    struct tasks tasks;
    struct walker walker;
    struct waits *waits;   /* NULL unless they are recorded */
    struct stalls *stalls; /* NULL unless samples are charged to the memory that they waited for */
    VECTOR(struct perf_tap *) taps; /* borrowed */
    struct collect_listener listener;
    const struct selection *selection; /* until recording stops */
    int epoll_fd;
    uint64_t steered_ns;  /* every pause and resume before this time is known */
    bool is_steered_late; /* but for those from a source that is drained after the sampler */
    bool should_stop;
    bool counts_wake_ups; /* so its own are few, and those of threads are all to be found */
};

/* Has the sources drained whenever the descriptor becomes readable. */
void session_watch(struct session *session, int fd);

/* Tells the user now, and whoever reads the result later. Frees `trouble`. */
void session_warn(struct session *session, struct error *trouble);

/* Samples from a pause to the next resume are left out of the trace, whichever source took them.
 * The calls may repeat, come out of order, and name a time up to SESSION_LATENESS_NS ago. */
#define SESSION_LATENESS_NS UINT64_C(50000000)
void session_pause(struct session *session, uint64_t clock_ns);
void session_resume(struct session *session, uint64_t clock_ns);
bool session_is_paused(const struct session *session);
bool session_was_paused_at(const struct session *session, uint64_t clock_ns);

/* Whether a sample of that time is sure to be left out, so that it needs no stack. */
bool session_will_drop(const struct session *session, uint64_t clock_ns);

/* Ends the recording after this round of draining. The target runs on. */
void session_request_stop(struct session *session);

/* The first member of each source's own struct. Only `free` is needed by the event loop. */
struct source {
    /* Takes in what has happened so far. Called often, so it must not wait. */
    void (*drain)(struct source *source);
    /* Hands the recorder what it has held back, since the trace is about to be flushed. */
    void (*settle)(struct source *source);
    /* Takes in the rest and lets go of the target. */
    void (*stop)(struct source *source);
    void (*free)(struct source *source);
    /* It pauses and resumes the session, and so is drained before those that do not. */
    bool steers;
    /* Optional, before any source is drained: notes how far its own `drain` is to go. */
    void (*gather)(struct source *source);
};
