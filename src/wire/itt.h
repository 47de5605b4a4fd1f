/* The messages of the library behind Intel's ITT and JIT APIs. The library pairs each begin with
 * its end, so a dropped message costs one whole task or frame and never unbalances others. */
#pragma once

#include "wire/channel.h"

/* The lowest bit of its number is set to trace OpenMP's and TBB's runtimes fully. The others count
 * the seccomp filters that the launch began with. */
#define ITT_VARIABLE "ATTUNE_ITT"
#define ITT_LIBRARY "libattune-itt.so"

/* A process that has no collector knocks at this name and its pid, as it sees that. */
#define ITT_DOOR_PREFIX "attune-itt-"

enum {
    ITT_MAX_DEPTH = 4096,         /* of a thread's nested tasks */
    ITT_MAX_TEXT = 2048,          /* of a name, and of one task's metadata */
    ITT_MAX_NAMES = 1 << 24,      /* in a process */
    ITT_MAX_METHOD = 64 << 20,    /* of a `struct itt_method` and what follows it */
    ITT_REGION_RATE_LIMIT = 5000, /* OpenMP regions in a second */
};

enum itt_message {
    ITT_NAME = 1,     /* a 32-bit id from 1, then its text; any thread may use it afterwards */
    ITT_THREAD,       /* struct itt_moment: a thread's first message, and each new `name` */
    ITT_THREAD_END,   /* struct itt_moment, as are the next ten */
    ITT_IGNORE,       /* the thread is to be left out */
    ITT_PAUSE,        /* of the whole collection */
    ITT_RESUME,       /* likewise */
    ITT_DETACH,       /* likewise */
    ITT_MUTED,        /* OpenMP regions came too fast, and no more are sent */
    ITT_TASK_BEGIN,   /* only for the case that its end never comes */
    ITT_LOOSE_BEGIN,  /* likewise, of an overlapped task */
    ITT_FRAME_BEGIN,  /* likewise */
    ITT_EVENT_START,  /* the collector pairs these, since a start alone is a mark */
    ITT_EVENT_END,    /* of the thread's last start of that name */
    ITT_TASK,         /* struct itt_interval, as are the next three */
    ITT_LOOSE_TASK,   /* one that need not nest */
    ITT_FRAME,        /* it has no name */
    ITT_MARK,         /* it has no length */
    ITT_READING,      /* struct itt_reading */
    ITT_METHOD_PIECE, /* a 32-bit offset into a `struct itt_method`, then bytes from there on */
};

struct itt_moment {
    uint64_t clock_ns;
    uint32_t domain, name;
    uint32_t depth;  /* how many of the thread's tasks are open around it */
    uint32_t ticket; /* unless 0, pairs a begin with an end that any thread may send */
};

struct itt_interval {
    uint64_t begin_ns, end_ns;
    uint32_t domain, name;
    uint32_t depth, ticket;
    char details[]; /* lines of KEY=VALUE, to the end of the payload */
};

struct itt_reading {
    uint64_t clock_ns;
    uint32_t domain, name;
    double value;
};

enum itt_method_action { ITT_METHOD_LOAD, ITT_METHOD_INLINE, ITT_METHOD_UNLOAD, ITT_METHOD_UPDATE };

/* Followed by `line_count` of struct itt_line; by its name, its file and its module, each ending
 * in a NUL; and by its code, if that could be read. */
struct itt_method {
    uint32_t total_size;
    uint32_t action;
    uint64_t clock_ns;
    uint64_t address;
    uint32_t size;
    uint32_t id, parent_id;
    uint32_t line_count;
    uint32_t engine; /* differs between libraries, which each count ids from 1 */
    uint32_t unused;
};

struct itt_line {
    uint32_t end_offset; /* it starts where the one before ends */
    uint32_t line;
};
