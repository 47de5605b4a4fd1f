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

#include <stdbool.h>

/* Readers refuse ids past this, so that a hostile file cannot size their tables. */
enum { RECORD_ID_LIMIT = 1 << 27 };

/* Writers define no more events than this, and reports show no more. */
enum { RECORD_EVENT_LIMIT = 256 };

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
    TOPIC_TASK = 0,    /* intervals of one thread */
    TOPIC_FRAME = 1,   /* intervals of a whole process, or of all; the topic is a domain alone */
    TOPIC_MARK = 2,    /* intervals without length */
    TOPIC_GAUGE = 3,   /* readings of a level */
    TOPIC_COUNTER = 4, /* readings of a running total */
    TOPIC_REGION = 5,  /* never stored: a reader makes intervals of the parts of regions */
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
    INTERVAL_IS_OPEN = 1 << 0,  /* its thread or the recording ended before it did */
    INTERVAL_OVERLAPS = 1 << 1, /* it need not nest with the others of its thread */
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

enum sync_kind {
    SYNC_USER = 0, /* reported by the program, through the ITT API */
    SYNC_MUTEX = 1,
    SYNC_RWLOCK = 2,
    SYNC_SPIN_LOCK = 3,
    SYNC_CONDITION = 4,
    SYNC_SEMAPHORE = 5,
    SYNC_BARRIER = 6,
    SYNC_ONCE = 7,
    SYNC_FUTEX = 8,    /* a word whose purpose is unknown */
    SYNC_THREAD = 9,   /* its end */
    SYNC_PROCESS = 10, /* a child's end */
    SYNC_SLEEP = 11,
    SYNC_POLL = 12, /* select, poll and epoll */
    SYNC_FILE = 13,
    SYNC_SOCKET = 14,
    SYNC_PIPE = 15,
    SYNC_SIGNAL = 16,
    SYNC_KERNEL = 17, /* any other system call, or a page fault */
    SYNC_OPENMP_BARRIER = 18,
    SYNC_OPENMP_LOCK = 19, /* also a critical or ordered section */
    SYNC_OPENMP_IDLE = 20, /* a worker between regions */
    SYNC_KIND_COUNT,
};

/* Something that a thread waited for. */
struct record_sync_object {
    uint32_t id;
    uint32_t process;
    uint64_t address;        /* 0 if it is not in memory, or stands for several */
    const char *type, *name; /* as the program gave them, or a file's path; either may be "" */
    uint32_t kind;           /* enum sync_kind */
    uint32_t stack;          /* where it was made, or else first waited for; may be 0 */
    uint32_t module;         /* whose static data it lies in, or 0 */
    uint64_t link_address;   /* in that module */
    uint32_t was_made_there; /* at `stack` */
};

enum wait_state {
    WAIT_BLOCKED = 0,   /* it gave up the CPU; the wait lasts until it runs again */
    WAIT_PREEMPTED = 1, /* it could have run, but another thread had the CPU */
    WAIT_OFF_CPU = 2,   /* one or the other, or the hypervisor had the CPU */
    WAIT_SPINNING = 3,  /* it ran, but only to wait; the time is in samples too */
    WAIT_STATE_COUNT,
};

enum wait_flag {
    WAIT_IS_SAMPLED = 1 << 0,    /* its stack and object are those that a glimpse of it showed */
    WAIT_WAS_CANCELLED = 1 << 1, /* the thread gave up, as at a timeout */
    WAIT_AWAITS_BLAME = 1 << 2,  /* it went on, and its blocker is that of its next part */
};

/* Time in which a thread made no progress, written once it is over. Those of one thread do not
 * overlap, unless they are merged. A wait comes in several parts if it is long, or if the thread or
 * code to blame changes: parts after the first have `count` 0. */
struct record_wait {
    uint64_t end_ns;
    uint64_t duration_ns;
    uint32_t thread;
    uint32_t state; /* enum wait_state */
    uint32_t stack;
    uint32_t sync_object;
    uint32_t count;
    uint32_t blocker_thread, blocker_stack; /* what held or signalled the object; either may be 0 */
    uint64_t ready_ns;                      /* the last part of it, after the blocker had let go */
    uint64_t span_ns; /* 0, unless many alike were merged: they lie within so long before the end */
    uint32_t flags;   /* enum wait_flag */
};

enum operation_kind {
    OPERATION_ALLOCATE = 0,
    OPERATION_FREE = 1, /* its stack is the one that allocated */
    /* These two are written when a process ends, with the stack and thread that allocated. */
    OPERATION_LIVE_AT_END = 2,
    OPERATION_LIVE_AT_PEAK = 3, /* of its process's heap; its time is that moment */
    OPERATION_READ = 4,
    OPERATION_WRITE = 5,
    OPERATION_OTHER_IO = 6, /* it moves no bytes, as open and fsync do */
    OPERATION_FAULT = 7,
    OPERATION_PRECISE_ACCESS = 8, /* loads or stores that the processor sampled */
    OPERATION_WATCHED_WRITE =
        9, /* its duration is the time since the last there, if that was seen */
    OPERATION_KIND_COUNT,
};

enum operation_flag {
    OPERATION_IS_ESTIMATE = 1 << 0, /* from a sample of them; readers scale it to `record_heap` */
};

enum io_call {
    IO_CALL_UNKNOWN = 0,
    IO_CALL_READ = 1,
    IO_CALL_WRITE = 2,
    IO_CALL_STREAM_READ = 3, /* by stdio */
    IO_CALL_STREAM_WRITE = 4,
    IO_CALL_RECEIVE = 5,
    IO_CALL_SEND = 6,
    IO_CALL_COPY = 7, /* a read and a write, of which only one has a count and a duration */
    IO_CALL_SYNC = 8,
    IO_CALL_RESIZE = 9,
    IO_CALL_OPEN = 10,
    IO_CALL_CLOSE = 11,
    IO_CALL_ACCEPT = 12,
    IO_CALL_CONNECT = 13,
    IO_CALL_MAP = 14,
    IO_CALL_UNHOOKED = 15, /* known only from the kernel's counts, so its duration is not */
    IO_CALL_COUNT,
};

/* Something that a thread did `count` times in one stack. Any CPU time that it took is in samples.
 * Operations that are alike and close in time are merged, and count where the last one ended. */
struct record_operation {
    uint64_t time_ns;
    uint32_t thread, stack;
    uint32_t kind; /* enum operation_kind */
    uint32_t open_file;
    uint64_t count, bytes;
    /* Of all together; I/O is merged only as trace/latency.h says. Of frees, how long the blocks
     * lived. */
    uint64_t duration_ns;
    uint32_t cpu;        /* its number plus 1, or 0 */
    uint32_t flags;      /* enum operation_flag */
    uint32_t io_call;    /* enum io_call */
    uint64_t longest_ns; /* of one of them */
};

enum heap_flag {
    HEAP_IS_FINAL = 1 << 0, /* what was live, and what was at the peak, has been written */
    HEAP_RAN_ON = 1 << 1,   /* the process did not end then, but was no longer followed */
};

/* The exact totals so far of a thread's process, with those of pauses. Its last record counts. */
struct record_heap {
    uint64_t time_ns;
    uint32_t thread;
    uint32_t flags; /* enum heap_flag */
    uint64_t allocation_count, allocated_bytes;
    uint64_t live_bytes, peak_bytes;
};

enum open_file_kind {
    OPEN_FILE_OTHER = 0,
    OPEN_FILE_REGULAR = 1,
    OPEN_FILE_DIRECTORY = 2,
    OPEN_FILE_PIPE = 3,
    OPEN_FILE_SOCKET = 4,
    OPEN_FILE_TERMINAL = 5,
    OPEN_FILE_DEVICE = 6,
    OPEN_FILE_DISK = 7,   /* a block device */
    OPEN_FILE_KERNEL = 8, /* in /proc or /sys */
    OPEN_FILE_KIND_COUNT,
};

static inline bool open_file_is_stored(enum open_file_kind kind) {
    return kind == OPEN_FILE_REGULAR || kind == OPEN_FILE_DIRECTORY || kind == OPEN_FILE_DISK;
}

/* What I/O was done on. */
struct record_open_file {
    uint32_t id;
    uint32_t kind;    /* enum open_file_kind */
    const char *name; /* a path, or the protocol and addresses of a socket */
    uint64_t size;    /* the largest that a regular file was seen to have; or 0 */
};

enum memory_kind {
    MEMORY_UNKNOWN = 0,
    MEMORY_HEAP = 1,    /* all blocks that `stack` allocated */
    MEMORY_STATIC = 2,  /* all static data of `module`; finalizing tells its variables apart */
    MEMORY_STACK = 3,   /* of `thread` */
    MEMORY_MAPPING = 4, /* of the file `name`, or anonymous; `stack` may tell what mapped it */
    /* Of `thread`, and of `module` if that is known. An address counts from the thread pointer, and
     * an offset within the module's thread-local segment. */
    MEMORY_THREAD_LOCAL = 5,
};

/* What an address lay in. */
struct record_memory_object {
    uint32_t id;
    uint32_t kind; /* enum memory_kind */
    uint32_t process, thread, stack, module;
    const char *name;
};

enum access_flag {
    ACCESS_READS = 1 << 0,
    ACCESS_WRITES = 1 << 1,
    ACCESS_IS_ATOMIC = 1 << 2,
    /* The load overwrote its own base, so the address is where it goes a little later. */
    ACCESS_IS_ESTIMATE = 1 << 3,
    ACCESS_LACKS_ADDRESS = 1 << 4,
    /* It is the sampled instruction's own, and not that of the one before. */
    ACCESS_IS_AT_SAMPLE = 1 << 5,
    /* The address lies in the right object, but not at the right place. */
    ACCESS_LACKS_INDEX = 1 << 6,
    ACCESS_IS_WATCHED = 1 << 7, /* a watchpoint saw it, and no sample */
    ACCESS_IS_FAULT = 1 << 8,
    ACCESS_IS_PRECISE = 1 << 9, /* the processor sampled it */
};

enum {
    CACHE_LINE_SIZE = 64,
    /* With any of these, an access's line is not known. */
    ACCESS_LACKS_LINE = ACCESS_IS_ESTIMATE | ACCESS_LACKS_ADDRESS | ACCESS_LACKS_INDEX,
};

enum memory_level {
    LEVEL_UNKNOWN = 0,
    LEVEL_L1 = 1,
    LEVEL_FILL_BUFFER = 2,
    LEVEL_L2 = 3,
    LEVEL_L3 = 4,
    LEVEL_OTHER_CORE = 5, /* a line that another core had modified */
    LEVEL_REMOTE_CACHE = 6,
    LEVEL_DRAM = 7,
    LEVEL_REMOTE_DRAM = 8,
    LEVEL_OTHER = 9,
    LEVEL_PAST_L1 = 10, /* it missed there, and no more is known */
    LEVEL_PAST_L3 = 11,
    LEVEL_COUNT,
};

/* The memory that the sample or operation of the same thread and time touched. */
struct record_access {
    uint64_t time_ns;
    uint32_t thread;
    uint32_t object; /* 0 if that could not be told */
    uint64_t address;
    uint64_t offset; /* in its block, stack or mapping; of static data, the link-time address */
    uint64_t size;   /* of that block, stack or mapping; or 0 */
    uint32_t width;  /* of the access, in bytes; or 0 */
    uint32_t flags;  /* enum access_flag */
    uint32_t level;  /* enum memory_level */
    uint32_t latency_cycles;
    uint32_t location; /* of the instruction that made it; 0 for the sample's own */
    uint64_t step;     /* how far a register moves its address on, close by; or 0 */
    uint32_t node;     /* the number of its page's NUMA node plus 1, or 0 */
};

/* Generated code that a program reported, in an anonymous module; or, after its `parent`, a method
 * that was inlined there. An address that held other code before has, above its 48 bits, a number
 * that tells the two apart, as the offsets of its locations do. */
struct record_method {
    uint32_t id;
    uint32_t module;
    uint32_t parent;
    uint64_t address, size;
    const char *name, *file;
    struct bytes lines; /* ULEB128 pairs: the offset at which a line's code ends, and the line */
    struct bytes code;  /* empty if it is inlined, or could not be read */
    uint32_t machine;   /* as `e_machine` of an ELF header */
};

/* Ordered from worst to best. */
enum symbol_quality {
    SYMBOLS_NO_FILE = 0,  /* the binary was not found */
    SYMBOLS_EXPORTED = 1, /* stripped: only exported functions have names */
    SYMBOLS_NAMES = 2,    /* every function has a name, but there are no lines or inline frames */
    SYMBOLS_LINES = 3,
};

/* What finalizing found for a module of the trace. The records from here to the next one of this
 * kind belong to that module. */
struct record_module_symbols {
    uint32_t module;
    uint32_t quality;    /* enum symbol_quality */
    uint32_t is_system;  /* the kernel, the vDSO, the loader, or a C or C++ runtime */
    const char *problem; /* why the symbols are not better, if that is known */
    const char *hint;
    uint32_t machine; /* `e_machine` of its ELF header, or 0 */
};

enum source_state {
    SOURCE_MISSING = 0,
    SOURCE_FOUND = 1,   /* nothing says that it differs from what was compiled */
    SOURCE_CHANGED = 2, /* its checksum or its date says so */
};

struct record_source_file {
    uint32_t id;
    const char *path;
    uint32_t state; /* enum source_state */
    struct bytes text;
    struct bytes md5; /* of the text that was compiled, if the compiler recorded it */
};

/* A function as its author sees it, within one module: its inlined copies, clones and cold parts
 * are all the same function. */
struct record_function {
    uint32_t id;
    uint32_t module;
    const char *name;         /* qualified, without parameters; "func@0x1fe10" with no symbol */
    const char *full_name;    /* with parameters; "" if the same */
    const char *linkage_name; /* "" if the same as `name` */
    uint32_t file, line;      /* of its definition */
    uint64_t address;         /* link-time; of an inlined copy if it has no other */
};

/* A function's own code (no parent), or a copy of it inlined into `parent`. */
struct record_scope {
    uint32_t id;
    uint32_t parent;
    uint32_t function;
    uint32_t call_file, call_line; /* in the parent */
};

/* Contiguous machine code that was on a sampled stack. */
struct record_body {
    uint32_t id;
    uint32_t scope; /* outermost */
    uint64_t address;
    uint64_t size;
    struct bytes code;        /* empty if it could not be read */
    struct bytes block_sizes; /* ULEB128, of each basic block; empty if it was not decoded */
};

/* Where a body's code came from, from `address` to its next span or its end. A body without
 * lines has no spans. */
struct record_span {
    uint32_t body;
    uint64_t address;
    uint32_t scope; /* innermost */
    uint32_t file, line;
};

enum place_flag {
    PLACE_PAUSES = 1 << 0,        /* it is a spin-wait hint, or certain to run just after one */
    PLACE_FOLLOWS_PAUSE = 1 << 1, /* it comes after one, but a jump leads to it too */
    PLACE_CALLS_POINTER = 1 << 2, /* it is a call, and not of a known function */
};

/* What a location of the trace resolved to. Every location outside module 0 has one. */
struct record_place {
    uint32_t location;
    uint32_t body;    /* 0 if the bounds of the function are unknown */
    uint64_t address; /* link-time */
    uint32_t scope;   /* innermost */
    uint32_t file, line;
    uint64_t block; /* the address of its basic block, or 0 */
    uint32_t loop;  /* innermost */
    /* If one instruction is certain to have run just before this one: its size, or else 0, and
     * where it came from. */
    uint32_t skid;
    uint32_t cause_scope, cause_file, cause_line;
    uint32_t flags;     /* enum place_flag */
    const char *callee; /* mangled, if it calls a function through the dynamic linker's tables */
};

/* A natural loop around a place. The counts are of instructions outside its inner loops. */
struct record_loop {
    uint32_t id;
    uint32_t parent;
    uint64_t address; /* of its header */
    uint32_t scope;
    uint32_t file, line;
    const char *extension; /* the instruction set of its vector work; "" if it is scalar */
    uint32_t width_bits;   /* 0 likewise */
    uint32_t scalar_floats, divides, gathers, locks, calls;
    uint32_t inner_loops;
    uint32_t is_idle; /* it is short, computes on no floats, and stores only with a lock */
    /* Its code outside its inner loops. For each run: the distance from `address` as SLEB128, and
     * the size as ULEB128. */
    struct bytes runs;
};

/* Names an address that a body refers to, as `offset` bytes into a symbol. */
struct record_label {
    uint64_t address, offset;
    const char *name; /* mangled; "name@plt" for a stub, and "name@got" for a slot */
};

/* Names an address of static data that the trace refers to. */
struct record_variable {
    uint64_t address;      /* link-time */
    const char *name;      /* qualified: "pool", "make_queue::lock" */
    const char *path;      /* to its member or element there: ".queues[2].lock"; may be "" */
    uint64_t offset;       /* into what those two name */
    uint32_t is_described; /* its type is known, so the path is as long as is of use */
    uint64_t start, size;  /* of the whole variable */
    /* So much of the path holds all of the widest access here, and enters no union or bit field. */
    uint32_t sure_length;
};

/* How an instruction's address moves from one round of its loop to the next. */
enum touch_course {
    COURSE_UNKNOWN = 0,
    COURSE_SEQUENTIAL = 1,
    COURSE_STRIDED = 2,   /* by a fixed step, which may be unknown */
    COURSE_SCRAMBLED = 3, /* it comes from a hash or a random number */
    COURSE_INDIRECT = 4,  /* it comes from memory */
    COURSE_CHAINED = 5,   /* each load's address comes from an earlier one */
    COURSE_STEPPED = 6,   /* strided by the `step` of its accesses */
};

/* What the code tells of an instruction that samples found touching memory. */
struct record_touch {
    uint64_t address;  /* link-time */
    const char *field; /* "node.next", or a local variable; may be "" */
    uint32_t course;   /* enum touch_course */
    uint64_t stride;   /* in bytes; 0 unless it is strided by a constant */
};

enum receiver_flag {
    RECEIVER_CALLS_ALLOCATOR = 1 << 0, /* so the result is a new block */
    RECEIVER_RETURNS = 1 << 1,         /* the caller hands the result on to its own caller */
    RECEIVER_MAY_BE_HEADER = 1 << 2,   /* the type is no sign that a larger block is an array */
};

/* What becomes of the result of a call that is on the stack of an allocation. */
struct record_receiver {
    uint64_t address;     /* link-time, of the call's location */
    uint32_t flags;       /* enum receiver_flag */
    const char *variable; /* that gets it; may be "" */
    const char *type;     /* the structure that it points to; may be "" */
    uint64_t type_size;
    /* For each of the type's members: its offset, its size and that of one of its elements as
     * ULEB128, and its path as a string. */
    struct bytes members;
};

struct record {
    enum record_kind kind;
    union {
        struct record_property property;
        struct record_notice notice;
        struct record_end end;
        struct record_event event;
        struct record_process process;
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
        struct record_region region;
        struct record_region_part region_part;
        struct record_counted counted;
        struct record_calls calls;
        struct record_sync_object sync_object;
        struct record_wait wait;
        struct record_operation operation;
        struct record_heap heap;
        struct record_open_file open_file;
        struct record_memory_object memory_object;
        struct record_access access;
        struct record_count count;
        struct record_method method;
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
