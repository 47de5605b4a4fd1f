/* Loads the in-process sampler into a target, and turns its messages into threads that begin, are
 * sampled with whole interned stacks, and end. */
#pragma once

#include "collect/source.h"
#include "collect/target.h"

/* What happened to a thread. Its ids are as we see them. */
struct sampler_event {
    pid_t pid, tid;
    uint64_t clock_ns;
    uint64_t ran_ns; /* its CPU time since its last event, or since it started */
    const char *name;
    pid_t parent_pid;            /* 0 in another pid namespace */
    uint32_t rest_ns;            /* after a sample: the CPU time in which it will take no other */
    const struct moment *moment; /* of a sample, if the session looks for stalls; else NULL */
    bool is_woven;               /* the sample has frames of Python */
    uint64_t kernel_ns, system_call; /* as in `struct sampler_sample` */
};

struct sampler_listener {
    void *context;
    /* `program` is NULL unless this is the first thread of a new process, or of an exec. */
    void (*began)(void *context, const struct sampler_event *event, const char *program);
    void (*renamed)(void *context, const struct sampler_event *event);
    void (*sampled)(void *context, const struct sampler_event *event, uint32_t stack, uint32_t cpu,
                    uint32_t ticks, uint32_t lost_ticks);
    void (*ended)(void *context, const struct sampler_event *event);
    bool wants_kernel_ticks;
};

struct sampler;

/* With `timer_interval_ns` 0 the listener must have SAMPLER_SIGNAL sent to each thread that
 * begins. Unless `options` ask for whole stacks, the sampler is then dormant: it begins in the
 * threads of a runtime that needs it, and in any other when that gets the signal. */
struct error *sampler_new(struct session *session, struct target *target,
                          uint64_t timer_interval_ns, const struct sampling_options *options,
                          struct sampler_listener listener, struct sampler **out) MUST_USE;

/* Reads what is left. Threads that are still running get no `ended`. */
void sampler_free(struct sampler *sampler);

void sampler_drain(struct sampler *sampler);

/* Ends the threads of processes that died without a word. */
void sampler_close_ended(struct sampler *sampler);

/* Whether any process has loaded it. */
bool sampler_was_loaded(const struct sampler *sampler);
