/* A result, loaded for queries: its samples as columns, and tables of what they refer to.
 *
 * Every id in here indexes its table, whatever state the files were in. Entry 0 of each table
 * stands for the unknown, and a definition that was lost reads like entry 0. Names are ids in
 * `strings`, so equal names are equal numbers. Once a profile is open, nothing changes but that a
 * filter may replace its samples with some of them. */
#pragma once

#include "base/interner.h"
#include "base/memo.h"
#include "profile/critical/path.h"
#include "profile/finalize/finalize.h"
#include "profile/intervals.h"
#include "profile/job/job.h"
#include "profile/memory/memory.h"
#include "profile/mpi/mpi.h"
#include "profile/samples.h"
#include "trace/record.h"

#define PROFILE_UNKNOWN_NAME "[Unknown]"
#define PROFILE_UNKNOWN_NUMBER UINT32_MAX

/* A sample's stack is never 0, and `parent` is 0 or an earlier stack. */
struct profile_stack {
    uint32_t parent, location;
    bool is_blocked; /* it is that of waits, and of no other sample */
    bool operates;   /* likewise, of allocations or I/O calls */
    enum mpi_depth mpi_depth : 8;
};

struct profile_location {
    uint32_t module;
    uint32_t scope; /* innermost */
    uint32_t file, line;
    uint64_t address; /* link-time */
    uint64_t block;   /* the address of its basic block, or 0 */
    uint32_t loop;    /* innermost */
};

/* `parent` is 0 or an earlier loop. Loop 0 is all that lies outside any loop. */
struct profile_loop {
    uint32_t parent, scope;
    uint32_t function;     /* stands for the loop where it is a frame, and has its file and line */
    uint32_t extension;    /* a name, such as "AVX2" or "Scalar" */
    uint32_t width_bits;   /* 0 if it is scalar */
    uint32_t offered_bits; /* the widest vectors of the recorded CPU; 0 if that is unknown */
    uint32_t facts;        /* in words */
    const char *widening;  /* how to get wider vectors, if it has narrower ones; else NULL */
    uint32_t scalar_floats, packed_floats; /* instructions of arithmetic */
    bool has_inner_loops;
};

/* `parent` is 0 or an earlier scope. */
struct profile_scope {
    uint32_t parent, function;
    uint32_t call_file, call_line;
    uint32_t depth; /* of inlining */
};

struct profile_function {
    uint32_t name, full_name, linkage_name;
    uint32_t module, file;
    uint64_t address;
    uint32_t line;
    bool is_loop;
    uint32_t class_name;
};

struct profile_file {
    uint32_t name, path;
};

enum module_role {
    ROLE_MARKER, /* each marker has a module and a function of its own name */
    ROLE_USER,
    ROLE_SYSTEM,
};

/* Libraries that run the user's work on threads or ranks. */
enum parallel_runtime {
    RUNTIME_NONE,
    RUNTIME_OPENMP,
    RUNTIME_TBB,
    RUNTIME_OPENBLAS,
    RUNTIME_MPI,
    RUNTIME_COUNT,
};

struct profile_module {
    uint32_t name, path;
    enum module_role role;
    enum marker marker;    /* for ROLE_MARKER */
    enum module_kind kind; /* for the others */
    enum symbol_quality quality;
    uint32_t problem, hint; /* 0 if none */
    uint32_t machine;       /* of its ELF header, or 0 */
    struct bytes build_id;
    uint64_t text_bias; /* link-time address minus file offset */
    enum parallel_runtime runtime;
};

struct profile_process {
    uint32_t name, pid;
    uint32_t rank;                     /* in an MPI job, or PROFILE_UNKNOWN_NUMBER */
    uint32_t job_size;                 /* 0 if it is not known */
    uint32_t host;                     /* its name */
    uint32_t part;                     /* its index in the job's parts plus 1, or 0 */
    uint32_t rank_number, host_number; /* likewise, in the job's ranks and hosts */
    uint32_t job_pid; /* its pid, or if another host has that too, a number that none has */
};

struct profile_thread {
    uint32_t label; /* "name (TID: N)" */
    uint32_t name, process, tid;
    uint32_t continues;        /* the same thread before an exec, or 0 */
    uint32_t creator;          /* or 0 */
    uint64_t begin_ns, end_ns; /* within the recording */
    bool is_new;               /* defined, and not an earlier thread that goes on after an exec */
    uint32_t job_tid;          /* like `job_pid` */
};

/* Whether it is no real thread, but holds time that is known only as a total. */
static inline bool thread_is_stand_in(const struct profile_thread *thread) {
    return thread->tid == PROFILE_UNKNOWN_NUMBER;
}

struct profile_sync_object {
    uint32_t label; /* its kind, and its variable or else its place: "Mutex queue_lock" */
    enum sync_kind kind;
    uint32_t process, stack;
    uint32_t variable; /* a name such as "pool.lock", or 0 */
    uint64_t address;
    uint32_t file, line; /* where the user's code made or first used it, or 0 */
};

struct profile_open_file {
    uint32_t name;
    enum open_file_kind kind;
    uint64_t size;
};

struct profile_callee {
    uint32_t name, api;
    enum callee_kind kind;
};

struct profile_gpu_queue {
    uint32_t device, name;
    uint32_t process;
    uint32_t flags; /* enum gpu_queue_flag */
};

struct profile_heap {
    struct record_heap totals; /* with an index for its id */
    uint32_t process;
    bool has_estimates; /* not all of its allocations got a stack */
};

struct profile_cpu {
    uint32_t number, package;
    uint32_t core; /* numbered across packages and hosts */
    uint32_t host; /* its name */
};

struct profile_affinity {
    uint64_t time_ns;
    uint32_t thread;
    uint32_t cpus; /* a text such as "0,4-7" */
};

struct profile_event {
    uint32_t name;
    uint32_t title; /* of a counter: its name, told apart from others that have it; else 0 */
    uint32_t flags; /* enum event_flag */
    uint64_t interval_ns;
    uint32_t stack_size;
    uint32_t group, core;            /* as in its record; `core` is a name, or 0 */
    uint32_t problem;                /* why it has no count, or 0 */
    uint64_t enabled_ns, running_ns; /* the sums of its counts */
};

/* The share of the time for which it counted. Its samples have been divided by that. */
static inline double profile_event_coverage(const struct profile_event *event) {
    return event->running_ns < event->enabled_ns
               ? (double)event->running_ns / (double)event->enabled_ns
               : 1;
}

/* What takes a pass over the whole run and depends on no filter. The layers above work each out on
 * first use, and copies of the profile that have fewer samples share it. */
struct profile_derived {
    struct occupancy *occupancy; /* one block */
    struct time_range *spans;    /* by sample of the whole run */
    struct memo paths;           /* by modes */
    struct memo folds;           /* by what they add up */
    struct memo ratios;
};

struct profile {
    const char *path;
    struct interner strings;
    struct profile_samples samples;
    struct profile_samples unfiltered; /* empty until a filter replaces `samples` */
    struct profile_derived *derived;
    VECTOR(struct profile_stack) stacks;
    VECTOR(struct profile_location) locations;
    VECTOR(struct profile_scope) scopes;
    VECTOR(struct profile_function) functions;
    VECTOR(struct profile_loop) loops;
    VECTOR(struct profile_file) files;
    VECTOR(struct profile_module) modules;
    VECTOR(struct profile_process) processes;
    VECTOR(struct profile_thread) threads;
    VECTOR(struct profile_cpu) cpus;
    VECTOR(struct profile_event) events;
    VECTOR(struct record_count) counts; /* with indexes for ids; by time; unscaled; no entry 0 */
    VECTOR(struct profile_sync_object) sync_objects;
    VECTOR(struct record_wait) waits; /* with indexes for ids; by thread, then by end; no entry 0 */
    uint32_t no_blocker;              /* the name of the waits that have none */
    struct critical_path critical_path;
    VECTOR(struct profile_open_file) open_files;
    VECTOR(struct profile_callee) callees;
    VECTOR(struct profile_gpu_queue) gpu_queues;
    VECTOR(struct profile_heap) heaps; /* of the processes that were followed; no entry 0 */
    struct profile_memory memory;
    struct profile_mpi mpi;
    uint32_t activity_names[ACTIVITY_COUNT], io_call_names[IO_CALL_COUNT];
    VECTOR(struct record_counted) counted; /* with indexes for ids, as `calls` has too */
    VECTOR(struct record_calls) calls;     /* no entry 0 */
    struct profile_timed timed;
    struct profile_job job;

    struct map properties;                 /* string to string */
    VECTOR(struct record_notice) notices;  /* from the collection */
    VECTOR(struct record_notice) problems; /* of the files: what is cut, damaged or unread */
    bool has_end;
    struct record_end end;
    uint64_t begin_ns;   /* 0, unless a ring buffer dropped what came before */
    uint64_t elapsed_ns; /* from the start of the run, even so */
    pause_list pauses;   /* of a job, those of all its ranks at once */
    VECTOR(struct record_hindrance) hindrances;
    VECTOR(struct profile_affinity) affinities; /* a thread's are in order; no entry 0 */
    uint64_t size_bytes;
    bool has_moved_samples; /* from where a timer interrupted to the instruction before */

    /* For profile/code.h: the symbols file, and the indexes of its scopes and files by their ids.
     */
    struct buffer symbols;
    id_vector scope_indexes, file_indexes;
};

struct profile_options {
    struct bytes symbols; /* if not empty, read in place of the result's symbols file */
    struct finalize_options finalize;
    const char *metrics_text; /* in place of PROPERTY_METRICS, or NULL */
    bool stores_nothing;      /* in the result, not even symbols that had to be looked up */
};

/* Finalizes the result first if its symbols are missing, damaged or behind the trace, or if
 * there are directories to search. Fails only if nothing of the trace can be read. */
struct error *profile_open(const char *path, const struct profile_options *options,
                           struct profile **out) MUST_USE;
void profile_free(struct profile *profile);
DEFINE_AUTO_FREE(profile)

static inline const char *profile_string(const struct profile *profile, uint32_t id) {
    return interner_string(&profile->strings, id);
}

static inline const char *profile_function_name(const struct profile *profile, uint32_t function) {
    return profile_string(profile, profile->functions.items[function].name);
}

/* The function that a location's code was compiled into, whatever was inlined there. */
static inline uint32_t profile_host_function(const struct profile *profile, uint32_t location) {
    uint32_t scope = profile->locations.items[location].scope;
    while (profile->scopes.items[scope].parent)
        scope = profile->scopes.items[scope].parent;
    return profile->scopes.items[scope].function;
}

static inline uint32_t profile_thread_rank(const struct profile *profile, uint32_t thread) {
    return profile->processes.items[profile->threads.items[thread].process].rank;
}

static inline const struct profile_samples *profile_all_samples(const struct profile *profile) {
    return profile->unfiltered.count > 0 ? &profile->unfiltered : &profile->samples;
}

/* How much of a stretch of time the collection was not paused. */
uint64_t profile_unpaused_ns(const struct profile *profile, uint64_t begin_ns, uint64_t end_ns);

/* The pauses that a thread's samples lack: those of its rank, where ranks have their own. */
static inline const pause_list *profile_pauses_of(const struct profile *profile, uint32_t thread) {
    uint32_t part = profile->processes.items[profile->threads.items[thread].process].part;
    return part ? &profile->job.parts.items[part - 1].pauses : &profile->pauses;
}

/* Whether any of it was, if only one rank. */
static inline bool profile_was_paused(const struct profile *profile) {
    return profile->pauses.count > 0 || profile->job.has_pauses;
}

/* NULL, or 0, if absent. */
const char *profile_property(const struct profile *profile, const char *key);
uint64_t profile_property_number(const struct profile *profile, const char *key);

/* Whether what was live at the end and at the peak is known, as it is not of a cut trace. */
bool profile_has_whole_heaps(const struct profile *profile);

/* Whether some allocations are known only from a sample. */
bool profile_has_sampled_heaps(const struct profile *profile);

bool profile_has_module(const struct profile *profile, const char *name);

/* Whether PROPERTY_WAITS names this source, such as "switches". */
bool profile_saw_waits_by(const struct profile *profile, const char *source);

/* Whether the user chose its events one by one. */
bool profile_has_custom_events(const struct profile *profile);

/* Whether the user wrote it. A language's own library is not the user's, even where it was
 * compiled into the program, as std::mutex is. */
bool profile_is_user_function(const struct profile *profile, uint32_t function);

/* Whether a runtime interprets or compiles it from a source file that is known; so not a stub. */
bool profile_is_managed(const struct profile *profile, uint32_t function);

/* Whether the location is this marker. */
bool profile_is_marker(const struct profile *profile, uint32_t location, enum marker marker);

/* For loading: a new stack whose one frame is [Unsampled]. */
uint32_t profile_add_unsampled_stack(struct profile *profile);
