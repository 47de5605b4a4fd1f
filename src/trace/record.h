/* The records that a result is made of. docs/result-format.md gives their encoding.
 *
 * Stored results must keep opening: kinds, enum values and the order of fields never change. A
 * record gains fields only at its end, and they read as 0 or "" from older files.
 *
 * Ids count from 1 for each kind, and 0 means none. A record refers only to ids defined before
 * it, but damage can remove a definition, so readers check. A definition that repeats an id
 * replaces the earlier one. Times are nanoseconds since the collection started. Strings are
 * never NULL when read; a writer may pass NULL for "". */
#pragma once

#include "base/bytes.h"
#include "trace/records/frames.h"
#include "trace/records/gpu.h"
#include "trace/records/mpi.h"
#include "trace/records/operations.h"
#include "trace/records/symbols.h"
#include "trace/records/waits.h"

#include <stdbool.h>

/* Readers refuse ids past this, so that a hostile file cannot size their tables. */
enum { RECORD_ID_LIMIT = 1 << 27 };

/* Writers define no more events than this, and reports show no more. */
enum { RECORD_EVENT_LIMIT = 256 };

/* Ranks are below this. */
enum { RECORD_RANK_LIMIT = 1 << 24 };

enum record_kind {
    /* Recorded, in the file `trace`. */
    RECORD_PROPERTY = 1,
    RECORD_NOTICE = 2,
    RECORD_END = 3,
    RECORD_EVENT = 4,
    RECORD_PROCESS = 5,
    RECORD_THREAD = 6,
    RECORD_MODULE = 7,
    RECORD_LOCATION = 8,
    RECORD_STACK = 9,
    RECORD_SAMPLE = 10,
    RECORD_PROGRESS = 11,
    RECORD_PAUSE = 12,
    RECORD_HINDRANCE = 13,
    RECORD_TOPIC = 14,
    RECORD_INTERVAL = 15,
    RECORD_READING = 16,
    RECORD_CLOCKS = 17,
    RECORD_REGION = 18,
    RECORD_REGION_PART = 19,
    RECORD_MEMORY_OBJECT = 20,
    RECORD_COUNTED = 21,
    RECORD_CALLS = 22,
    RECORD_ACCESS = 23,
    RECORD_SYNC_OBJECT = 24,
    RECORD_WAIT = 25,
    RECORD_METHOD = 26,
    RECORD_OPEN_FILE = 27,
    RECORD_OPERATION = 28,
    RECORD_HEAP = 29,
    RECORD_RANK = 30,
    /* Added by finalizing, in the file `symbols`. */
    RECORD_MODULE_SYMBOLS = 32,
    RECORD_SOURCE_FILE = 33,
    RECORD_FUNCTION = 34,
    RECORD_SCOPE = 35,
    RECORD_BODY = 36,
    RECORD_SPAN = 37,
    RECORD_PLACE = 38,
    RECORD_LOOP = 39,
    RECORD_LABEL = 40,
    RECORD_VARIABLE = 41,
    RECORD_TOUCH = 42,
    RECORD_RECEIVER = 43,
    /* Recorded too. */
    RECORD_COUNT = 48,
    RECORD_MPI_TRAFFIC = 49,
    RECORD_MPI_PART = 50,
    RECORD_CALLEE = 51,
    RECORD_GPU_QUEUE = 52,
    RECORD_FRAME = 53,
    RECORD_AFFINITY = 54,
    RECORD_KIND_COUNT,
};

static inline bool record_is_of_symbols(enum record_kind kind) {
    return kind >= RECORD_MODULE_SYMBOLS && kind < RECORD_COUNT;
}

/* A fact about the run or the machine; trace/property.h lists the keys. */
struct record_property {
    const char *key;
    const char *value;
};

/* Something that bears on how far to trust the result, worded like a `struct error`. */
struct record_notice {
    const char *message;
    const char *hint;
};

enum end_reason {
    END_TARGET_EXITED = 0, /* `status` is its exit status */
    END_TARGET_KILLED = 1, /* `status` is the signal */
    END_STOPPED = 2,       /* trouble or a limit ended the recording before the target */
    END_UNKNOWN = 3,       /* an imported file, or the end of an attached target, does not say */
    END_DETACHED = 4,      /* the user or the target asked for the recording to end */
    END_DURATION = 5,      /* the recording had the length that was set for it */
};

/* The last record of a collection. A trace without one was cut, or is still being written. */
struct record_end {
    uint64_t time_ns;
    uint32_t reason; /* enum end_reason */
    uint32_t status;
};

enum event_flag {
    EVENT_SEES_KERNEL = 1 << 0, /* samples are taken in kernel mode too */
    EVENT_HAS_STACKS = 1 << 1,  /* else a sample's stack is its one innermost frame */
    EVENT_IS_HARDWARE = 1 << 2,
    EVENT_LACKS_TIME = 1 << 3,     /* its samples weigh no CPU time */
    EVENT_ESTIMATES_TIME = 1 << 4, /* their weights are derived, not measured */
    EVENT_IS_READ = 1 << 5,        /* it takes no samples: its count is read at another event's */
    EVENT_HAS_CHAINS = 1 << 6,     /* its stacks came ready-made, so nothing shows them complete */
    /* It fires on leaving the kernel, so kernel time stands under the call that spent it. */
    EVENT_IS_CPU_TIMER = 1 << 7,
    /* It ran beside the sampling of time, and a reader scales its samples to its counts. */
    EVENT_IS_COUNTER = 1 << 8,
    EVENT_TAKES_NO_SAMPLES = 1 << 9, /* so it has figures for the whole run alone */
    EVENT_SAMPLES_ALL = 1 << 10,     /* every occurrence was seen; a sample is several in a row */
    EVENT_IS_PRECISE = 1 << 11,      /* a sample has the very instruction that caused it */
    EVENT_IS_SCALED = 1 << 12,       /* its counts came scaled to the time enabled */
};

/* What triggered samples: "cpu-clock", "cycles". */
struct record_event {
    uint32_t id;
    const char *name;
    uint32_t flags;       /* enum event_flag */
    uint64_t interval_ns; /* the CPU time between samples that was aimed for */
    uint32_t stack_size;  /* bytes of stack that a sample could see; 0 for no limit */
    uint32_t group;       /* events with the same one, unless it is 0, counted at the same times */
    const char *core;     /* the model of the cores that it counted on, where there are several */
    const char *problem;  /* why it has no count, as in "it never got a counter"; or "" */
};

/* What the kernel counted of an event in all threads, since the event's last such record. It ran
 * for only a part of the time if it shared the hardware with others. */
struct record_count {
    uint64_t time_ns;
    uint32_t event;
    uint64_t count; /* as it was read, and not scaled */
    uint64_t enabled_ns, running_ns;
};

/* One program in one process: exec starts a new one with the same pid. */
struct record_process {
    uint32_t id;
    uint32_t pid;
    uint32_t parent; /* the process that forked this one, or that it replaced */
    const char *name;
};

/* A process's place in an MPI job. Each process of a rank has one, and a later one replaces it. */
struct record_rank {
    uint32_t process;
    uint32_t rank;
    uint32_t size;    /* of the job; 0 if it is not known */
    const char *host; /* "" for that of the trace */
};

struct record_thread {
    uint32_t id;
    uint32_t process;
    uint32_t tid;
    const char *name;
    uint64_t begin_ns;
    uint64_t end_ns;    /* 0 if it outlived the recording */
    uint32_t continues; /* the same kernel thread before an exec */
    uint32_t creator;   /* the thread that made it, if that is known */
};

enum module_kind {
    MODULE_FILE = 0,      /* offsets are offsets in the file */
    MODULE_KERNEL = 1,    /* offsets are addresses; `build_id` names the boot that they hold for */
    MODULE_VDSO = 2,      /* offsets are offsets in `image` */
    MODULE_ANONYMOUS = 3, /* code with no file behind it; offsets are addresses */
};

struct record_module {
    uint32_t id;
    uint32_t kind; /* enum module_kind */
    const char *path;
    struct bytes build_id;
    /* With `modified_ns` (since 1970), what identifies a file that has no build id. Both are 0
     * if the file could not be opened; `text_bias` is then unknown. */
    uint64_t file_size;
    uint64_t modified_ns;
    uint64_t text_bias; /* link-time address minus file offset, in the first code segment */
    uint32_t uid, gid;  /* of the process that mapped it: sources are read with these rights */
    struct bytes image; /* the whole ELF file, where no file system has it */
};

/* Frames that stand for no code. They are the offsets of locations in module 0. */
enum marker {
    MARKER_UNKNOWN = 0,      /* an address in no known mapping, or a definition lost to damage */
    MARKER_TRUNCATED = 1,    /* the root of a stack that does not reach its thread's entry */
    MARKER_KERNEL = 2,       /* time in the kernel that could not be sampled */
    MARKER_LOST = 3,         /* time whose samples were dropped because a buffer was full */
    MARKER_UNSAMPLED = 4,    /* time after a thread's last sample, or that no event could see */
    MARKER_SMALL_BLOCKS = 5, /* allocations that were too small to be given a stack */
    MARKER_USER = 6,         /* time in the user code of a process that could not be sampled */
};

/* A code address. In a caller's frame it is the return address minus 1, inside the call. */
struct record_location {
    uint32_t id;
    uint32_t module;
    uint64_t offset;
};

/* A stack is its innermost location and the stack of its callers, which has a smaller id. */
struct record_stack {
    uint32_t id;
    uint32_t parent;
    uint32_t location;
};

/* The `cpu` of time that is known only as a total. */
enum { RECORD_NO_CPU = 1 << 16 };

/* CPU time spent in a stack. With `event` 0 no sample was taken: the time is known from the
 * clock alone, the stack is a marker or repeats the thread's last, and `count` is the number of
 * samples that it would have had. Such time may have no thread. Samples are not sorted by time. */
struct record_sample {
    uint64_t time_ns;
    uint32_t thread;
    uint32_t stack;
    uint64_t weight_ns;
    uint32_t cpu;
    uint32_t event;
    uint64_t count; /* occurrences of the event that the sample stands for */
};

/* The recording reached this time. It gives a cut trace its length. */
struct record_progress {
    uint64_t time_ns;
};

enum topic_kind {
    TOPIC_TASK = 0,     /* intervals of one thread */
    TOPIC_FRAME = 1,    /* intervals of a whole process, or of all; the topic is a domain alone */
    TOPIC_MARK = 2,     /* intervals without length */
    TOPIC_GAUGE = 3,    /* readings of a level */
    TOPIC_COUNTER = 4,  /* readings of a running total */
    TOPIC_REGION = 5,   /* never stored: a reader makes intervals of the parts of regions */
    TOPIC_GC_PAUSE = 6, /* intervals of a process; the domain is its runtime */
    /* Intervals of a `gpu_queue`; the domain is the API. */
    TOPIC_GPU_KERNEL = 7,
    TOPIC_GPU_TRANSFER = 8,
    TOPIC_KIND_COUNT,
};

enum reading_unit {
    READING_UNKNOWN = 0, /* only the target knows */
    READING_BYTES = 1,
    READING_BYTES_PER_S = 2,
    READING_NUMBER = 3,
    /* From here on, a reading is the mean until the next. */
    READING_WATTS = 4,
    READING_HERTZ = 5,
    READING_PERCENT = 6,
    READING_SHARE = 7, /* in percent, of a whole that all such gauges of its domain make up */
    READING_PER_S = 8,
    READING_UNIT_COUNT,
};

/* What intervals or readings are of: all the tasks of one name, say. */
struct record_topic {
    uint32_t id;
    uint32_t kind; /* enum topic_kind */
    const char *domain;
    const char *name;
    uint32_t unit; /* enum reading_unit; known only for what Attune measures itself */
};

enum interval_flag {
    INTERVAL_IS_OPEN = 1 << 0,     /* its thread or the recording ended before it did */
    INTERVAL_OVERLAPS = 1 << 1,    /* it need not nest with the others of its thread */
    INTERVAL_IS_ESTIMATE = 1 << 2, /* only its sum with those next to it was measured */
    INTERVAL_LACKS_BEGIN = 1 << 3, /* it began sooner, at a time that is not known */
};

/* A stretch of wall time, written once it is over. Intervals are not sorted, but of two on one
 * thread with the same times, the inner one comes first. */
struct record_interval {
    uint64_t end_ns;
    uint64_t duration_ns;
    uint32_t topic;
    uint32_t thread;     /* 0 if it belongs to none */
    uint32_t process;    /* only without a thread; 0 for all processes */
    uint32_t flags;      /* enum interval_flag */
    const char *details; /* metadata: "KEY=VALUE" for each, with newlines between them */
    uint32_t gpu_queue;
};

/* The value of a gauge or counter. Each thread and process has a series of its own. */
struct record_reading {
    uint64_t time_ns;
    uint32_t topic;
    uint32_t thread, process; /* as in an interval */
    uint64_t value_bits;      /* of an IEEE 754 double */
};

/* What other clocks read at one moment, or 0. Times between two of these are interpolated. */
struct record_clocks {
    uint64_t time_ns;
    uint64_t monotonic_ns, raw_ns;
    uint64_t utc_ns; /* since 1970 */
    uint64_t ticks;  /* of the processor's time-stamp counter */
};

/* The collection was paused for `length_ns` before `end_ns`. A long pause is many of these. */
struct record_pause {
    uint64_t end_ns;
    uint64_t length_ns;
};

/* What kept the target off the CPUs since the record before, as sums over CPUs. */
struct record_hindrance {
    uint64_t time_ns;
    uint64_t throttled_ns; /* its cgroup had used up its quota */
    uint64_t stolen_ns;    /* the hypervisor ran something else */
};

/* The CPUs that a thread was allowed when it was looked at, if they had changed. */
struct record_affinity {
    uint64_t time_ns;
    uint32_t thread;
    const char *cpus; /* as "0,4-7" */
};

/* An OpenMP parallel construct. */
struct record_region {
    uint32_t id;
    uint32_t stack;       /* one frame: the entry of its body, or else the call that opens it */
    const char *schedule; /* of a loop in it, such as "dynamic"; "" if that is not known */
    const char *function; /* that holds it, if the name of its body does not tell; else "" */
};

enum region_flag { REGION_IS_NESTED = 1 << 0 };

/* One thread's part in an instance of a region. With `duration_ns` 0 it is the sum of its parts in
 * `count` short instances, in which no sample was taken. */
struct record_region_part {
    uint64_t end_ns;
    uint64_t duration_ns; /* since the thread joined, or opened it */
    uint64_t elapsed_ns;  /* since it was opened */
    uint32_t region, thread;
    uint32_t opener, stack; /* the thread that opened it, and where */
    uint32_t count, team_size;
    uint64_t imbalance_ns; /* the thread had no work: it had not started, or was at a barrier */
    uint64_t lock_ns;
    uint32_t flags; /* enum region_flag */
};

enum counted_flag {
    COUNTED_IS_ESTIMATE = 1 << 0, /* scaled from short windows, and not divisible by time */
    COUNTED_IS_MINIMUM = 1 << 1,  /* calls may have been missed */
    COUNTED_SUBTRACTS = 1 << 2,   /* its hits repeat calls that another of the function's has */
};

/* An instruction whose hits stand for calls of the function that holds it. */
struct record_counted {
    uint32_t id;
    uint32_t stack; /* of that one frame */
    uint32_t flags; /* enum counted_flag */
};

/* Its hits in a stretch of time. Those of pauses are recorded too, except in an estimate. */
struct record_calls {
    uint64_t end_ns;
    uint64_t duration_ns;
    uint32_t counted;
    uint32_t thread; /* 0 if they may be of several */
    uint64_t count;
};

enum method_flag {
    METHOD_IS_INTERPRETED = 1 << 0, /* it has no code, and `address` plus N stands for line N */
};

/* A function of a runtime, in an anonymous module; or, after its `parent`, one that was inlined
 * there. An address that held other code before has, above its 48 bits, a number that tells the two
 * apart, as the offsets of its locations do. */
struct record_method {
    uint32_t id;
    uint32_t module;
    uint32_t parent;
    uint64_t address, size; /* one that is inlined has no size, no spans and no code */
    const char *name, *file;
    /* For each stretch of its code, as ULEB128: the size, the id of the innermost method there less
     * this one's, and the line. */
    struct bytes spans;
    struct bytes code;     /* empty if it could not be read */
    uint32_t machine;      /* as `e_machine` of an ELF header */
    const char *full_name; /* with parameters; may be "" */
    uint32_t line;         /* of its definition, or 0 */
    uint32_t call_line;    /* in its parent */
    uint32_t flags;        /* enum method_flag */
    struct bytes checksum; /* of its file, as in `record_source_file` */
};

struct record {
    enum record_kind kind;
    union {
        struct record_property property;
        struct record_notice notice;
        struct record_end end;
        struct record_event event;
        struct record_process process;
        struct record_rank rank;
        struct record_thread thread;
        struct record_module module;
        struct record_location location;
        struct record_stack stack;
        struct record_sample sample;
        struct record_progress progress;
        struct record_topic topic;
        struct record_interval interval;
        struct record_reading reading;
        struct record_clocks clocks;
        struct record_pause pause;
        struct record_hindrance hindrance;
        struct record_affinity affinity;
        struct record_region region;
        struct record_region_part region_part;
        struct record_counted counted;
        struct record_calls calls;
        struct record_sync_object sync_object;
        struct record_wait wait;
        struct record_operation operation;
        struct record_heap heap;
        struct record_open_file open_file;
        struct record_callee callee;
        struct record_gpu_queue gpu_queue;
        struct record_frame frame;
        struct record_memory_object memory_object;
        struct record_access access;
        struct record_count count;
        struct record_method method;
        struct record_mpi_traffic mpi_traffic;
        struct record_mpi_part mpi_part;
        struct record_module_symbols module_symbols;
        struct record_source_file source_file;
        struct record_function function;
        struct record_scope scope;
        struct record_body body;
        struct record_span span;
        struct record_place place;
        struct record_loop loop;
        struct record_label label;
        struct record_variable variable;
        struct record_touch touch;
        struct record_receiver receiver;
    };
};
