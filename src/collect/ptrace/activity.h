/* Finds out from /proc which threads of a target run and for how long, without touching them.
 *
 * A look costs one read for each thread that ran lately. The others are read only when the
 * process's CPU clock shows time that those do not explain, so idle threads cost nothing. */
#pragma once

#include "collect/process/tasks.h"
#include "collect/ptrace/tracer.h"

struct watched_thread {
    pid_t pid, tid;
    bool is_asked; /* the listener's own: a capture is under way */

    /* Private. */
    uint32_t escapes; /* since the last ambush that caught it */
    int fd;           /* of its schedstat; -1 if it is opened for each read */
    struct procfs_schedule schedule;
    uint64_t active_ns;
    uint64_t sleeps, preemptions;
    bool was_runnable;
};

struct activity_listener {
    void *context;
    /* If not, the thread is not sampled and its latest CPU time is left out. */
    bool (*counts_now)(void *context, const struct watched_thread *thread);
    void (*ran)(void *context, const struct thread *thread, uint64_t time_ns);
    void (*ran_unseen)(void *context, uint64_t time_ns); /* in tasks that have ended */
    /* Where the thread is now is a fair sample of its CPU time; but if it `may_have_slept`, only
     * outside a system call. One that `is_busy` has not slept since the last look. */
    void (*is_due)(void *context, struct watched_thread *thread, bool may_have_slept, bool is_busy);
};

struct activity;

/* Watches the process, and the children that it starts from now on. */
struct activity *activity_new(struct tasks *tasks, pid_t pid, uint64_t interval_ns,
                              struct activity_listener listener);
void activity_free(struct activity *activity);

void activity_look(struct activity *activity);

/* Reads every thread, so that all CPU time up to now has been reported. */
void activity_finish(struct activity *activity);

/* Ends what `is_due` began. Returns how many samples the capture stands for: none if it is not
 * valid, or the thread has ended or called exec since. */
uint32_t activity_end_capture(struct activity *activity, const struct capture *capture);
