/* The messages of the library that hooks locks and other calls that wait. */
#pragma once

#include "wire/hook.h"

/* Its number is 1 if the collector needs each wait's CPU time, and otherwise 0. */
#define LOCKS_VARIABLE "ATTUNE_LOCKS"
#define LOCKS_LIBRARY "libattune-locks.so"

enum locks_message {
    LOCKS_ENTER = HOOK_MESSAGE_END, /* struct locks_event. A thread's waits do not nest. */
    LOCKS_LEAVE,                    /* struct locks_leave */
    LOCKS_RELEASE,                  /* struct locks_event */
    LOCKS_HOLD, /* struct locks_event: a lock that it keeps in the wait that it has just entered */
};

enum locks_kind {
    LOCKS_MUTEX,
    LOCKS_RWLOCK,
    LOCKS_SPIN_LOCK,
    LOCKS_CONDITION,
    LOCKS_SEMAPHORE,
    LOCKS_BARRIER,
    LOCKS_ONCE,
    LOCKS_FUTEX,
    LOCKS_GIL,
    LOCKS_IDLE,
    LOCKS_USER,
    LOCKS_THREAD, /* from here on they need no address */
    LOCKS_PROCESS,
    LOCKS_SLEEP,
    LOCKS_POLL,
    LOCKS_SIGNAL,
    LOCKS_KIND_COUNT,
};

/* In a LOCKS_ENTER, a type and a name may follow, each ending in a zero. */
struct locks_event {
    uint64_t clock_ns;
    uint64_t address;
    uint16_t stack;
    uint16_t birth;         /* the stack that made the object, or 0 if none did */
    uint8_t is_birth_known; /* otherwise it is the object that was there before */
    uint8_t kind;           /* enum locks_kind */
    uint16_t serial;        /* without a `birth`, it tells apart the objects at one address */
    uint8_t resumes;        /* the thread's last wait, which only seemed to end */
};

struct locks_leave {
    uint64_t clock_ns;
    uint64_t ran_ns;
    uint32_t was_cancelled;
    uint32_t may_resume; /* within LOCKS_RESUME_NS */
};

enum { LOCKS_RESUME_NS = 1000000 };
