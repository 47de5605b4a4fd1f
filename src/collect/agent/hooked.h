/* Preloads a library of hooks, made with agent/hook/, and hands on its messages with their threads
 * and stacks as ids of the trace.
 *
 * Messages are taken in before the other sources are drained, and handed on after: by then those
 * have told of the threads. So its source comes after the one that samples. */
#pragma once

#include "collect/agent/frames.h"
#include "collect/target.h"

/* One program in one process. */
struct hooked_process {
    pid_t pid;
    /* The id and the code that its stacks have shown. Unlike the session's it outlasts the process
     * until the last message is handed on. */
    struct process seen;
    void *state; /* the listener's; NULL at first */
    /* Its `channel_counters`, which change until it has ended. They are not to be trusted. */
    const void *counters;

    /* Private. */
    struct map threads; /* by inner tid */
    void *last_counters;
    const struct link *link; /* NULL once it has ended */
    uint64_t dropped_count;  /* by then */
};

struct hooked_thread {
    struct hooked_process *process;
    pid_t tid;   /* as we see it, unless `gone_ns` is set */
    void *state; /* the listener's; NULL at first */

    /* Private. */
    struct session *session;
    uint64_t gone_ns; /* when it was found to have ended in another pid namespace */
    uint32_t id;
    struct frame_reader frames;
    VECTOR(uint32_t) stacks; /* by slot */
};

struct hooked_listener {
    void *context;
    /* Each thread's come in order, but those of different threads do not. */
    void (*message)(void *context, struct hooked_thread *thread, uint32_t kind,
                    struct cursor *payload);
    /* Optional. Also if it was killed, or the recording stops; `clock_ns` is then 0. */
    void (*thread_ended)(void *context, struct hooked_thread *thread, uint64_t clock_ns);
    void (*process_ended)(void *context, struct hooked_process *process); /* after its threads */
    /* After all processes. `dropped_count` is of the messages that there was no room for. */
    void (*stopped)(void *context, uint64_t dropped_count);
    void (*free)(void *context);
    void (*process_began)(void *context); /* optional: one has loaded the library */
    void (*drained)(void *context);       /* optional: after each batch of messages */
    uint32_t series_kind; /* optional, as for a hub: of messages that come by the million */
};

struct hooked_library {
    const char *file_name, *variable;
    struct bytes contents;
    uint64_t setting; /* for `hook_setting` */
    bool goes_first;  /* as in its `preloaded_library` */
};

/* For a launched target. The listener is freed with the source, but not if this fails. */
struct error *hooked_source_open(struct session *session, struct target *target,
                                 struct hooked_library library, struct hooked_listener listener,
                                 struct source **out) MUST_USE;

/* How many messages it has had no room for so far. */
uint64_t hooked_dropped_count(const struct hooked_process *process);

/* 0 if the thread is not profiled. */
uint32_t hooked_thread_id(struct hooked_thread *thread, uint64_t clock_ns);

/* The stack that a message names; 0 if there is none. */
static inline uint32_t hooked_stack(const struct hooked_thread *thread, uint32_t slot) {
    return slot < thread->stacks.count ? thread->stacks.items[slot] : 0;
}
