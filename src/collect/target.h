/* The process whose end ends the collection, and the signals that Attune gets meanwhile.
 *
 * A launched program starts with the descriptors, limits, signal state and, but for the variables
 * that sources set, the environment that Attune was given, and the signals that would have reached
 * it without Attune still do, once. An attached one never gets a signal from us. */
#pragma once

#include "base/error.h"
#include "trace/record.h"

#include <signal.h>

enum target_kind {
    TARGET_LAUNCHED,
    TARGET_ATTACHED, /* it was running already; its exit status and CPU time stay unknown */
    TARGET_NONE,     /* the whole system is profiled until the user stops it */
};

struct target {
    enum target_kind kind;
    pid_t pid; /* in our pid namespace; 0 for TARGET_NONE */
    const char *program, *directory;
    int signal_fd; /* readable when `target_handle_signals` has work */
    bool has_ended;
    bool is_abandoned;     /* the user asked to stop; twice, if it was launched */
    struct record_end end; /* without its time */
    uint64_t cpu_time_ns;  /* once it has ended: its own, and of all that it waited for */
    uint64_t kernel_time_ns, fault_count; /* likewise */
    /* If set, `target_release` calls it between the exec and the program's first instruction,
     * unless the kernel forbids tracing. */
    void (*on_exec_stop)(void *context, pid_t pid);
    void *context;
    /* If set, it is called when a launched target has ended, while /proc still has it. */
    void (*before_reaping)(void *context);
    void *reaping_context;

    /* Private. */
    int gate_fd;
    char *preloaded;
    pid_t witness_pid;
    int witness_fd;
    sigset_t old_mask;
    uint64_t first_stop_request_ns;
};

/* Forks the target, which then waits: nothing of the program runs before `target_release`. */
struct error *target_prepare(struct target *target, char *const *argv,
                             const char *working_directory) MUST_USE;

/* Sets a variable in the environment that it will start with. */
void target_set_variable(struct target *target, const char *name, const char *value);

/* Adds a library to its LD_PRELOAD: last if it can be, since some insist on being first. One of
 * that name that is there already stays instead. */
void target_preload(struct target *target, const char *path, bool goes_first);

/* What execvp would run in `directory` (NULL for ours), or NULL. The caller frees it. */
char *target_find_program(const char *program, const char *directory);

/* Watches a running process for its end, or with `pid` 0 only the signals. */
struct error *target_attach(struct target *target, pid_t pid) MUST_USE;

/* Lets a launched target exec. An error says why it could not. */
struct error *target_release(struct target *target) MUST_USE;

void target_handle_signals(struct target *target);

/* Until it has ended or is abandoned. */
void target_wait(struct target *target);

/* Makes this process the program, unrecorded. It returns only to say why it could not. */
struct error *target_replace_us(char *const *argv, const char *working_directory) MUST_USE;

/* Whether Attune is the first process of a pid namespace, as of a container. */
bool target_dies_with_us(void);

/* A target that was released lives on. */
void target_deinit(struct target *target);
DEFINE_AUTO_DEINIT(target)
