/* The records of allocations, I/O and accesses to memory. trace/record.h has the rules that they
 * follow. */
#pragma once

#include <stdint.h>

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
    OPERATION_MPI_CALL = 10,
    OPERATION_MPI_DELAY = 11,
    /* These two ran on a device, and have the thread and the stack that launched them. */
    OPERATION_GPU_KERNEL = 12,
    OPERATION_GPU_TRANSFER = 13,
    OPERATION_GPU_CALL = 14, /* of a thread, to the API of a GPU */
    OPERATION_KIND_COUNT,
};

enum operation_flag {
    OPERATION_IS_ESTIMATE = 1 << 0, /* from a sample of them; readers scale it to `record_heap` */
    OPERATION_IS_OPEN = 1 << 1,     /* its thread or the recording ended before it did */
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
    uint32_t callee;
    uint32_t gpu_queue;
    uint64_t queued_ns; /* from their launches until they began, all together */
};

enum callee_kind {
    CALLEE_OTHER = 0,
    CALLEE_KERNEL = 1,
    /* Transfers. */
    CALLEE_TO_DEVICE = 2,
    CALLEE_FROM_DEVICE = 3,
    CALLEE_WITHIN_DEVICE = 4, /* or between two */
    CALLEE_FILL = 5,
    CALLEE_OTHER_TRANSFER = 6,
    /* Calls to the API of a GPU. */
    CALLEE_LAUNCH = 7, /* it queues a command, and returns */
    CALLEE_WAIT = 8,   /* for the device, as a blocking transfer does too */
    CALLEE_BUILD = 9,
    CALLEE_SETUP = 10, /* of contexts, queues and memory */
    /* The functions of MPI. */
    CALLEE_MPI_MESSAGE = 11,    /* it sends, receives or probes, or starts to */
    CALLEE_MPI_COMPLETION = 12, /* a wait or a test */
    CALLEE_MPI_COLLECTIVE = 13,
    CALLEE_MPI_ONE_SIDED = 14,
    CALLEE_MPI_FILE = 15,
    CALLEE_MPI_COMMUNICATOR = 16, /* it makes or frees one */
    CALLEE_MPI_LIFETIME = 17,     /* MPI_Init, MPI_Finalize and MPI_Abort */
    CALLEE_KIND_COUNT,
};

/* What an operation called: a function of an API, a kernel, or a kind of transfer. */
struct record_callee {
    uint32_t id;
    const char *name;
    const char *api; /* "MPI", "OpenCL" */
    uint32_t kind;   /* enum callee_kind */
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
