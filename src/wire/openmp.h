/* The messages of the OpenMP library, whichever runtime it watches. Each is a `struct
 * openmp_event`, which is committed before the thread does what another could react to. */
#pragma once

#include "wire/hook.h"

/* Its number is 1 if events are to have CPU times, which cost a system call each. */
#define OPENMP_VARIABLE "ATTUNE_OPENMP"
#define OPENMP_LIBRARY "libattune-openmp.so"

enum openmp_message {
    OPENMP_OPEN =
        HOOK_MESSAGE_END, /* `object` is a new team; `number` the slot of its body, or 0 */
    OPENMP_JOIN,          /* the thread starts its work in that team, of size `number` */
    OPENMP_CLOSE,         /* `number` is the team's enum openmp_schedule */
    OPENMP_WORKER_CLOCK,  /* before a close: `cpu_time_ns` is that of the tid `number` */
    OPENMP_BARRIER,       /* it begins to wait; without a stack, at the team's end */
    OPENMP_TASK_WAIT,     /* likewise, for tasks */
    OPENMP_LOCK_WAIT,     /* likewise, for the lock `object` */
    OPENMP_RESUME,        /* the last of those is over */
    OPENMP_TASK_BEGIN,    /* it interrupts its wait to run a task */
    OPENMP_TASK_END,
    OPENMP_RELEASE, /* of the lock `object`, which others want; the stack is the one that took it */
    OPENMP_DECLINED, /* the program has an OMPT tool of its own */
    OPENMP_SOURCE,   /* of the body in the slot `number`: ";FILE;FUNCTION;LINE;..." follows */
};

enum openmp_schedule {
    OPENMP_SCHEDULE_UNKNOWN,
    OPENMP_SCHEDULE_STATIC,
    OPENMP_SCHEDULE_DYNAMIC,
    OPENMP_SCHEDULE_GUIDED,
    OPENMP_SCHEDULE_RUNTIME,
    OPENMP_SCHEDULE_SECTIONS,
    OPENMP_SCHEDULE_COUNT,
};

/* The `object` of locks that have no address. */
enum { OPENMP_CRITICAL = 1, OPENMP_ORDERED, OPENMP_ATOMIC, OPENMP_NAMELESS_END };

struct openmp_event {
    uint64_t clock_ns, cpu_time_ns;
    uint64_t object;
    uint32_t number;
    uint16_t stack;
    uint16_t is_in_runtime; /* the stack's innermost frames are the runtime's */
};
