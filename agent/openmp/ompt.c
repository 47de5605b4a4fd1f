/* The tool that LLVM's and Intel's runtimes report to. The numbers are those of OpenMP 5's tool
 * interface. */
#include "openmp/events.h"
#include "openmp/stubs.h"
#include "system.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

enum {
    ON_PARALLEL_BEGIN = 3,
    ON_PARALLEL_END = 4,
    ON_TASK_SCHEDULE = 6,
    ON_IMPLICIT_TASK = 7,
    ON_SYNC_REGION_WAIT = 16,
    ON_MUTEX_RELEASED = 17,
    ON_MUTEX_ACQUIRE = 26,
    ON_MUTEX_ACQUIRED = 27,
};
enum { SCOPE_BEGIN = 1, TASK_IS_IMPLICIT = 2, PARALLEL_IS_LEAGUE = 0x40000000 };
enum { REGION_TASKWAIT = 5, REGION_TASKGROUP = 6, REGION_REDUCTION = 7 };
enum { MUTEX_CRITICAL = 5, MUTEX_ATOMIC = 6, MUTEX_ORDERED = 7 };

/* A word of ours in each region and task. */
union tool_data {
    struct team *team;
    uint64_t was_waiting;
};

struct tool {
    int (*initialize)(void *(*look_up)(const char *name), int device, union tool_data *data);
    void (*finalize)(union tool_data *data);
    union tool_data data;
};

#define RUNTIME_SITE ((struct site){HOOK_CALLER, .is_in_runtime = true})

static _Thread_local struct opening expected __attribute__((tls_model("initial-exec")));

void ompt_expect(struct opening opening) { expected = opening; }

/* What clang's code passes first to the runtime. */
struct source_location {
    int32_t words[4];
    const char *source;
};

/* OMPT gives only the call's return address, which after a tail call is in another function. */
void *expect_fork(const struct source_location *location, const uint64_t *frame,
                  void (*body)(void *)) {
    static const char without_lines[] = ";unknown;";
    const char *source = location ? location->source : NULL;
    if (source && strnlen(source, strlen(without_lines)) == strlen(without_lines) &&
        memcmp(source, without_lines, strlen(without_lines)) == 0)
        source = NULL;
    expected = (struct opening){
        {{frame[1], (uintptr_t)(frame + 2), frame[0]}}, source ? body : NULL, .source = source};
    return binding_find((uintptr_t)body, ENTRY___kmpc_fork_call)
        ->runtime->entries[ENTRY___kmpc_fork_call];
}

static void on_parallel_begin(union tool_data *task, const void *frame, union tool_data *region,
                              unsigned size, int flags) {
    (void)task, (void)frame, (void)size;
    if (!expected.site.caller.ip)
        expected.site = RUNTIME_SITE;
    region->team = flags & PARALLEL_IS_LEAGUE ? NULL : team_open(expected);
    expected = (struct opening){0};
}

static void on_parallel_end(union tool_data *region, union tool_data *task, int flags) {
    (void)region, (void)task;
    if (!(flags & PARALLEL_IS_LEAGUE))
        team_close();
}

static void on_implicit_task(int scope, union tool_data *region, union tool_data *task,
                             unsigned size, unsigned index, int flags) {
    (void)task, (void)index;
    if (scope == SCOPE_BEGIN && flags & TASK_IS_IMPLICIT && region && region->team)
        team_join(region->team, size);
}

/* A worker at its team's end has no code address, and is told of the end of that wait only when
 * it is woken for the next team. */
static void on_wait(int kind, int scope, union tool_data *region, union tool_data *task,
                    const void *code) {
    (void)region, (void)task;
    if (kind == REGION_REDUCTION)
        return;
    if (scope != SCOPE_BEGIN)
        wait_end();
    else
        wait_begin(kind == REGION_TASKWAIT || kind == REGION_TASKGROUP ? OPENMP_TASK_WAIT
                                                                       : OPENMP_BARRIER,
                   code ? RUNTIME_SITE : (struct site){0});
}

static void on_task_schedule(union tool_data *prior, int status, union tool_data *next) {
    (void)status;
    if (!prior || !next)
        return;
    if (next->was_waiting) {
        next->was_waiting = false;
        task_end();
    } else if (task_begin()) {
        prior->was_waiting = true;
    }
}

/* 0 for the locks of the API, which are hooked: here a failed try looks like a wait. */
static uintptr_t lock_of(int kind, uint64_t id) {
    return kind == MUTEX_ORDERED                            ? OPENMP_ORDERED
           : kind == MUTEX_CRITICAL || kind == MUTEX_ATOMIC ? id
                                                            : 0;
}

static void on_mutex_acquire(int kind, unsigned hint, unsigned implementation, uint64_t id) {
    (void)hint, (void)implementation;
    if (lock_of(kind, id))
        lock_request(lock_of(kind, id), RUNTIME_SITE);
}

static void on_mutex_acquired(int kind, uint64_t id) {
    if (lock_of(kind, id))
        lock_acquired(lock_of(kind, id), RUNTIME_SITE);
}

static void on_mutex_released(int kind, uint64_t id) {
    if (lock_of(kind, id))
        lock_release(lock_of(kind, id), RUNTIME_SITE);
}

static int initialize(void *(*look_up)(const char *name), int device, union tool_data *data) {
    (void)device, (void)data;
    int (*set_callback)(int event, void *callback) = look_up("ompt_set_callback");
    if (!set_callback)
        return false;
    set_callback(ON_PARALLEL_BEGIN, on_parallel_begin);
    set_callback(ON_PARALLEL_END, on_parallel_end);
    set_callback(ON_IMPLICIT_TASK, on_implicit_task);
    set_callback(ON_SYNC_REGION_WAIT, on_wait);
    set_callback(ON_TASK_SCHEDULE, on_task_schedule);
    set_callback(ON_MUTEX_ACQUIRE, on_mutex_acquire);
    set_callback(ON_MUTEX_ACQUIRED, on_mutex_acquired);
    set_callback(ON_MUTEX_RELEASED, on_mutex_released);
    return true;
}

static void finalize(union tool_data *data) { (void)data; }

/* A runtime has one tool. Any other comes first: one that is linked in, one that the user names,
 * and the one that ThreadSanitizer relies on. */
EXPORTED struct tool *ompt_start_tool(unsigned version, const char *runtime);
struct tool *ompt_start_tool(unsigned version, const char *runtime) {
    static struct tool ours = {initialize, finalize};
    __typeof__(ompt_start_tool) *next = dlsym(RTLD_NEXT, "ompt_start_tool");
    struct tool *other = next ? next(version, runtime) : NULL;
    bool is_other_wanted =
        *(getenv("OMP_TOOL_LIBRARIES") ?: "") || dlsym(RTLD_DEFAULT, "__tsan_init");
    dlerror();
    if (!other && !is_other_wanted)
        return &ours;
    report_other_tool();
    return other;
}
