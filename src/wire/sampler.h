/* The messages of the in-process sampler. A thread's messages depend on no other thread's. */
#pragma once

#include "wire/stack.h"

/* Its number is the interval of the CPU timers in nanoseconds, or 0 for no timers: the collector
 * then sends the signal, through a perf event. The flags below may be added. */
#define SAMPLER_VARIABLE "ATTUNE_SAMPLER"
#define SAMPLER_SENDS_STATE (UINT64_C(1) << 62)
/* Until a runtime or the signal wakes it. In place of an interval, the number then counts the
 * seccomp filters that the launch began with. */
#define SAMPLER_IS_DORMANT (UINT64_C(1) << 61)
/* Without timers, the threads of a runtime that needs samples also tell of the scheduler's ticks
 * that met them in the kernel. */
#define SAMPLER_SENDS_KERNEL_TICKS (UINT64_C(1) << 60)
#define SAMPLER_LIBRARY "libattune-sampler.so"

/* glibc reserves this signal for setuid, and so keeps programs from handling, blocking or waiting
 * for it. Its own use is told from ours by the sender. */
enum { SAMPLER_SIGNAL = 33 };

enum { SAMPLER_NAME_SIZE = 16 };

enum sampler_message {
    SAMPLER_THREAD_BEGIN = STACK_MESSAGE_END, /* struct sampler_thread */
    SAMPLER_THREAD_NAME,                      /* likewise */
    SAMPLER_THREAD_END,                       /* likewise */
    SAMPLER_SAMPLE,                           /* struct sampler_sample, after its frames */
    SAMPLER_DELAY_BEGIN,                      /* struct sampler_delay */
    SAMPLER_DELAY_END,                        /* likewise */
};

struct sampler_thread {
    uint64_t clock_ns;
    uint64_t cpu_time_ns; /* of the thread so far, which goes on through an exec */
    char name[SAMPLER_NAME_SIZE];
    uint64_t parent_pid; /* as the process sees it */
};

/* A process that is ending waits for the collector. Its thread need not have begun. */
struct sampler_delay {
    uint64_t clock_ns;
    uint64_t ran_ns; /* CPU time since the delay began */
};

struct sampler_sample {
    uint64_t clock_ns;
    uint64_t cpu_time_ns;
    uint32_t ticks;      /* intervals that it stands for: a long system call spans many */
    uint32_t lost_ticks; /* since the last sample, for lack of room */
    uint32_t cpu;
    uint32_t frame_count;
    uint16_t is_complete, is_woven; /* the last: it has frames of Python */
    uint32_t rest_ns;     /* of CPU time that the thread will let pass before its next, at least */
    uint64_t kernel_ns;   /* the time of the ticks that came in the kernel, if it is for those */
    uint64_t system_call; /* as `cpu_system_call_return` gives it */
};

/* With SAMPLER_SENDS_STATE, it follows the sample in its message, which may end within `stack`. */
struct sampler_state {
    uint64_t registers[UNWIND_REGISTER_COUNT]; /* by DWARF's numbers */
    uint64_t flags;
    uint64_t stack_address;
    uint8_t stack[1024];
};
