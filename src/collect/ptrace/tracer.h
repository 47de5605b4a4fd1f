/* A helper process that stops a thread, copies its registers, stack and Python frames, and lets it
 * go again.
 *
 * A thread is traced only for that moment, so between samples its signals and job control do not
 * involve us. The helper never waits for Attune while it has a thread stopped, and if Attune is
 * killed it finishes with the threads that it has before it ends. */
#pragma once

#include "base/error.h"
#include "collect/procfs.h"
#include "collect/runtimes/python/sighting.h"

#include <sys/user.h>

enum { TRACER_STACK_LIMIT = 8 << 20 };

/* In shared memory. It is the helper's from `tracer_submit` until `tracer_take` returns it. */
struct capture {
    pid_t pid, tid;
    bool with_stack;
    bool may_have_slept;  /* and may be on its way back to a CPU, which is not CPU time */
    bool is_busy;         /* and so likely to run long enough for an ambush */
    struct python python; /* without a layout if no Python frames are to be read */

    uint32_t stop_count; /* each of which the kernel counts as a sleep */
    bool is_valid;       /* false if the thread was not running after all, or cannot be traced */
    bool has_escaped;    /* an ambush, and so is not valid */
    struct procfs_stat stat;
    uint64_t clock_ns;
    struct user_regs_struct registers;
    struct python_sighting sighting;
    size_t stack_size;
    uint8_t stack[TRACER_STACK_LIMIT];
};

struct tracer;

struct error *tracer_new(struct tracer **out) MUST_USE;
void tracer_free(struct tracer *tracer);
DEFINE_AUTO_FREE(tracer)

/* NULL while all are in use. */
struct capture *tracer_reserve(struct tracer *tracer);
void tracer_submit(struct tracer *tracer, struct capture *capture);

/* A finished capture, valid until the next `tracer_reserve`; or NULL. */
struct capture *tracer_take(struct tracer *tracer);

/* 0 if the process may be traced, else errno. It is not stopped. */
int tracer_probe(pid_t pid);
