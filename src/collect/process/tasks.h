/* The live processes and threads, and the code that each process has mapped. Sources report what
 * happens to them in order of time. Whatever a source missed is read from /proc on first use. */
#pragma once

#include "base/range_table.h"
#include "collect/process/guests.h"
#include "collect/process/strategy.h"
#include "collect/ranks/rank.h"

/* The frames of libc's start code, which stay as they are while `main` runs. */
struct start_frames {
    uint64_t call_address; /* of the call that leaves them */
    uint64_t address;
    size_t size;
    uint8_t bytes[512];
};

struct process {
    uint32_t id; /* in the trace; 0 if the process is not profiled */
    pid_t pid, parent_pid;
    uint32_t parent_id;
    struct verdict verdict;
    char *name;
    struct range_table code; /* a value is a module's index; an offset is its offset there */
    struct map threads;      /* by tid */
    bool is_stale;           /* reports about it may have been lost */
    bool awaits_code;        /* since its exec, nothing was mapped and no report was lost */
    uint64_t code_read_ns;   /* when /proc was last asked for `code` */
    uint64_t end_ns;
    struct start_frames start_frames;
    uint32_t revision; /* counts the changes to `code` and `start_frames` */
    struct guests guests;
    bool has_rank;
    uint32_t rank, job_size;
    bool awaits_variables; /* which could not be read yet, to find a rank in */
    uint32_t last_watch;   /* for calls/named.c; a fork inherits it, as it does breakpoints */
};

struct thread {
    uint32_t id; /* in the trace; 0 if the process is not profiled */
    pid_t tid;
    struct process *process;
    char *name;
    uint64_t begin_ns; /* in the trace */
    uint32_t continues, creator;
};

/* What is remembered of a profiled thread, also after its end. */
struct life {
    struct record_thread record; /* without its name */
    pid_t pid, parent_pid;
    uint32_t earlier; /* the last thread before it with that tid */
    char *given_name; /* by the program, in place of the kernel's; or NULL */
};

struct tasks {
    struct recorder *recorder;
    struct modules *modules;
    bool is_offline; /* the tasks are those of an earlier recording, so /proc is not read */
    /* Processes that it leaves out are followed, but nothing of theirs is opened or written. */
    struct strategy strategy; /* borrowed */
    pid_t root_pid;           /* whose ancestors have no say; 0 if the whole system is followed */
    bool has_own_rank;        /* all are of `own_rank`, unless their variables name another */
    struct rank own_rank;
    bool is_partial; /* the samples do not stand for all of the target's CPU time */
    /* Called for a profiled thread, just before it is freed. */
    void (*on_thread_end)(void *context, uint32_t thread_id, uint64_t clock_ns);
    void *context;
    /* Called when a profiled process has mapped code. A mapping may be told of again. */
    void (*on_map)(void *context, struct process *process, const struct range *range);
    void *map_context;
    char *hidden_program; /* the last one that the kernel would not let us watch, or NULL */

    /* Private. */
    struct map processes;              /* by pid */
    VECTOR(struct process *) departed; /* the latest with guests that have ended, oldest first */
    enum legacy root_legacy;
    VECTOR(struct life) lives; /* by id, from 1 */
    struct map latest_ids;     /* by tid */
    uint32_t process_count, thread_count;
};

void tasks_deinit(struct tasks *tasks);

/* The thread, which is added if it is unknown. Valid until the next fork, exec or exit. */
struct thread *tasks_find(struct tasks *tasks, pid_t pid, pid_t tid, uint64_t clock_ns);

/* NULL if it is unknown. */
static inline struct process *tasks_process(const struct tasks *tasks, pid_t pid) {
    return map_get_pointer(&tasks->processes, pid);
}

/* For news that comes late: the program that ran in `pid` then, even if it has just ended. */
struct process *tasks_process_at(const struct tasks *tasks, pid_t pid, uint64_t clock_ns);

/* Reads the mappings again, and says so, unless that was done after `clock_ns`. */
bool tasks_catch_up(struct tasks *tasks, struct process *process, uint64_t clock_ns);

/* The process, with its mappings read again if none holds the address. NULL if it is unknown. */
struct process *tasks_find_code(struct tasks *tasks, pid_t pid, uint64_t address);

/* A process's name, or its program's where that is the same but for being whole. */
const char *tasks_whole_name(const char *name, const char *program_path);

/* A new thread, or with another `pid` than the parent's a new process. */
void tasks_fork(struct tasks *tasks, const struct thread *parent, pid_t pid, pid_t tid,
                uint64_t clock_ns);
void tasks_exec(struct tasks *tasks, pid_t pid, const char *name, uint64_t clock_ns);
void tasks_exit(struct tasks *tasks, pid_t pid, pid_t tid, uint64_t clock_ns);
void tasks_rename(struct tasks *tasks, struct thread *thread, const char *name);
void tasks_rename_process(struct tasks *tasks, struct process *process, const char *name);
/* For one whose variables did not tell. Its later children inherit it. */
void tasks_set_rank(struct tasks *tasks, struct process *process, uint32_t rank, uint32_t job_size);
void tasks_map(struct tasks *tasks, struct process *process, const struct mapping *mapping);

/* For news that is not in order of time: the id of the profiled thread that had `tid` then, or
 * else nearest to then. One that no source has met is added only if it is alive; otherwise 0. */
uint32_t tasks_thread_at(struct tasks *tasks, pid_t pid, pid_t tid, uint64_t clock_ns);

/* For a thread that had ended by `gone_ns`, before its id in an inner pid namespace could be
 * translated: the one of `pid` that ran at `clock_ns` and has ended too. Of several, the one that
 * goes by `inner_tid`; otherwise 0. */
uint32_t tasks_gone_thread_at(const struct tasks *tasks, pid_t pid, pid_t inner_tid,
                              uint64_t clock_ns, uint64_t gone_ns);

/* Ids for the records of what another source follows by itself. */
static inline uint32_t tasks_lend_process_id(struct tasks *tasks) { return ++tasks->process_count; }
static inline uint32_t tasks_lend_thread_id(struct tasks *tasks) { return ++tasks->thread_count; }

static inline uint32_t tasks_last_id(const struct tasks *tasks) { return tasks->lives.count; }

/* The profiled thread with that id, as from `tasks_find`; NULL if it has ended. */
struct thread *tasks_live_thread(const struct tasks *tasks, uint32_t id);
struct thread *tasks_live_tid(const struct tasks *tasks, pid_t tid);

/* Valid until the next thread is added. */
static inline const struct record_thread *tasks_life(const struct tasks *tasks, uint32_t id) {
    return &tasks->lives.items[id - 1].record;
}

/* Names a thread, which may have ended, whatever the kernel calls it from now on. */
void tasks_give_name(struct tasks *tasks, uint32_t id, const char *name);

void tasks_visit_processes(const struct tasks *tasks,
                           void (*visit)(void *context, const struct process *process),
                           void *context);
/* Reads the mappings from /proc again, for a source that is not told of changes. */
void tasks_refresh_code(struct tasks *tasks, struct process *process);

/* Reports were lost: each process is read from /proc again before its next use. */
void tasks_mark_stale(struct tasks *tasks);

bool tasks_is_profiled(const struct tasks *tasks, pid_t pid);

/* How many profiled processes have not ended. The daemon that Open MPI starts for a program that
 * runs without a launcher always ends just after it, and is not counted. */
size_t tasks_count_running(const struct tasks *tasks);
