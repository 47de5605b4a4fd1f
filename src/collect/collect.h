/* Runs a program and records it into a trace. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"
#include "collect/selection.h"
#include "trace/record.h"

enum { COLLECT_STACK_SIZE_LIMIT = 65528 }; /* the most that the kernel copies */

enum sampling_mode {
    SAMPLING_AUTO,     /* cycles where there is a PMU, else the CPU clock */
    SAMPLING_SOFTWARE, /* the CPU clock */
    SAMPLING_HARDWARE, /* as SAMPLING_AUTO, with a warning where there is no PMU */
};

enum waits_level {
    WAITS_NONE,
    WAITS_SWITCHES, /* time off the CPU, as far as it can be seen from outside */
    WAITS_HOOKED,   /* also what libraries in the target report: objects and blockers */
};

/* What an analysis follows besides time. */
enum focus {
    FOCUS_TIME,
    FOCUS_ACCESSES,
    FOCUS_HEAP,
    FOCUS_IO,
    FOCUS_GPU,
    FOCUS_GPU_INSIDE, /* as FOCUS_GPU, with the devices' gauges */
    FOCUS_COUNTERS,
    FOCUS_POWER,
    FOCUS_SYSTEM,
    FOCUS_SNAPSHOT,
    FOCUS_HPC,
};

/* Whether each sample's instruction is decoded for the memory that it waited for. */
static inline bool focus_decodes_accesses(enum focus focus) {
    return focus == FOCUS_ACCESSES || focus == FOCUS_SNAPSHOT || focus == FOCUS_HPC;
}

struct sampling_options {
    enum sampling_mode mode;
    uint64_t interval_ns;
    bool with_stacks;
    uint32_t stack_size;  /* bytes to copy for each sample; 0 for whole stacks, through the agent */
    bool carries_agent;   /* a launched target has it, dormant until a process needs it */
    bool traces_runtimes; /* OpenMP and TBB may report all that they can */
    bool analyzes_openmp;
    enum waits_level waits;
    enum focus focus;
    bool measures_peak_bandwidth;
    bool omits_bandwidth, omits_affinity; /* of FOCUS_HPC */
    bool names_heap_blocks;               /* that accesses lie in */
    bool records_all_blocks;              /* rather than a sample of them */
    uint64_t smallest_block;              /* that gets a stack, in bytes */
};

/* Each number is 0 for none. */
struct steering_options {
    bool starts_paused;
    uint64_t resume_after_ns, duration_ns; /* both from the start */
    uint64_t data_limit_bytes;
    uint64_t ring_ns; /* how much of the end of the run to keep */
};

struct collect_progress {
    uint64_t elapsed_ns;
    uint64_t sample_count;
    uint64_t lost_count;
    uint64_t trace_bytes;
};

/* How the front end hears of a collection. Each call must return at once. */
struct collect_listener {
    void *context;
    void (*started)(void *context); /* the target runs and is being sampled */
    void (*progress)(void *context, const struct collect_progress *progress); /* 4 times a second */
    void (*note)(void *context, const char *message);
    void (*warning)(void *context, const char *message, const char *hint);
};

struct collect_options {
    char *const *argv;             /* to launch, or NULL; argv[0] is looked up in PATH */
    const char *working_directory; /* NULL for ours */
    struct selection selection;
    bool allows_agent; /* whether our libraries may be loaded into the target */
    struct sampling_options sampling;
    struct steering_options steering;
    /* Stored beside those about the machine and the target, which are added here. */
    const struct record_property *properties;
    size_t property_count;
    const struct custom_collector *custom_collector; /* or NULL */
    const struct calls_options *calls;               /* or NULL */
    const struct counter_request *counters;          /* or NULL */
    const char *result_path;
    int trace_fd;
    const char *trace_name; /* for messages */
    struct collect_listener listener;
};

/* A finished collection. It keeps the target's binaries as they were when they ran, so that
 * finalizing does not depend on what has become of the files since. */
struct collection;

/* Returns when the target has ended, or the user has ended the recording. An error means that it
 * never ran, and that the trace is worthless: trouble after the start ends the recording with a
 * warning, and the target runs on. Meanwhile INT, TERM, HUP and QUIT go to the target, and a second
 * one ends the wait for it. */
struct error *collect_run(const struct collect_options *options, struct collection **out) MUST_USE;

struct record_end collection_end(const struct collection *collection);

/* The launched target, if it runs on after a recording that was ended by -duration or a command;
 * else 0. Until the collection is freed, its signals wait for `collection_wait`. */
pid_t collection_running_target(const struct collection *collection);

/* Tells those who asked for a stop that the result is ready. Freeing does that too. */
void collection_announce_result(struct collection *collection);

/* Waits for that target, and passes signals on. `collection_end` then has its status. */
void collection_wait(struct collection *collection);

/* Whether a signal or a command asked us to stop, however well the target then ended. */
bool collection_was_interrupted(const struct collection *collection);

/* Whole ELF files by module id, empty where there is none. They last as long as `collection`. */
const struct bytes *collection_binaries(struct collection *collection, size_t *count);

/* Also gives this process back the signal actions and limits that it had before the run. */
void collection_free(struct collection *collection);
DEFINE_AUTO_FREE(collection)
