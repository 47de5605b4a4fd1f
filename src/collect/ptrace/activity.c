#include "collect/ptrace/activity.h"

#include "base/clock.h"
#include "base/memory.h"

#define LATELY_NS (200 * NS_PER_MS)
#define FAMILY_CHECK_NS (5 * NS_PER_MS)
#define ESCAPE_LIMIT 15U /* so that no one sample outweighs its neighbours by far */

struct watched_process {
    pid_t pid;
    clockid_t clock;
    uint64_t ran_ns;
    int64_t unexplained_ns;
    struct procfs_stat stat; /* as of the last check for an exec */
    struct map threads;      /* by tid */
};

struct activity {
    struct tasks *tasks;
    uint64_t interval_ns, now_ns, family_checked_ns;
    struct activity_listener listener;
    VECTOR(struct watched_process *) processes;
    struct map children; /* pids that are watched, or were there before us */
    bool had_children;
    uint64_t known_reaped_ns; /* from before us, or already reported */
};

static bool read_schedule(struct watched_thread *thread) {
    return procfs_read_schedule(thread->pid, thread->tid, &thread->fd, &thread->schedule);
}

static void free_thread(struct watched_thread *thread) {
    auto_fd(&thread->fd);
    free(thread);
}

static void add_new_threads(struct activity *activity, struct watched_process *process,
                            bool were_there_before) {
    AUTO(vector) pid_list tids = {0};
    procfs_list_threads(process->pid, &tids);
    vector_each (tid, &tids) {
        if (map_get(&process->threads, *tid))
            continue;
        struct watched_thread *thread = NEW(struct watched_thread);
        *thread = (struct watched_thread){
            .pid = process->pid, .tid = *tid, .fd = -1, .active_ns = activity->now_ns};
        if (were_there_before)
            read_schedule(thread);
        map_put_pointer(&process->threads, *tid, thread);
        tasks_find(activity->tasks, process->pid, *tid, were_there_before ? 0 : activity->now_ns);
    }
}

static struct watched_process *add_process(struct activity *activity, pid_t pid) {
    struct watched_process *process = NEW(struct watched_process);
    process->pid = pid;
    vector_push(&activity->processes, process);
    if (clock_getcpuclockid(pid, &process->clock) != 0)
        process->clock = -1;
    return process;
}

static void free_process(struct watched_process *process) {
    map_each (entry, &process->threads)
        free_thread(entry->pointer);
    map_deinit(&process->threads);
    free(process);
}

static bool read_process_clock(struct watched_process *process) {
    struct timespec time;
    if (clock_gettime(process->clock, &time) != 0)
        return false;
    uint64_t ran_ns = time.tv_sec * NS_PER_S + time.tv_nsec;
    process->unexplained_ns += (int64_t)(ran_ns - process->ran_ns);
    process->ran_ns = ran_ns;
    return true;
}

/* A runnable thread is on a CPU, or was pushed off one, or has been woken and waits for one. The
 * last stands where it slept, which says nothing of its CPU time. */
static void consider_sampling(struct activity *activity, struct watched_thread *thread) {
    AUTO(free) char *status = file_read_text("/proc/%d/task/%d/status", thread->pid, thread->tid);
    AUTO(free) char *state = procfs_field(status, "State");
    uint64_t sleeps = procfs_number(status, "voluntary_ctxt_switches");
    uint64_t preemptions = procfs_number(status, "nonvoluntary_ctxt_switches");
    bool is_on_cpu = thread->schedule.arrivals > sleeps + preemptions;
    bool has_slept = sleeps > thread->sleeps, was_preempted = preemptions != thread->preemptions;
    thread->sleeps = sleeps;
    thread->preemptions = preemptions;
    thread->was_runnable = state && *state == 'R';
    if (thread->was_runnable && (is_on_cpu || was_preempted))
        activity->listener.is_due(activity->listener.context, thread, !is_on_cpu && has_slept,
                                  !has_slept);
}

/* False if it has ended. */
static bool look_at_thread(struct activity *activity, struct watched_process *process,
                           struct watched_thread *thread, bool may_sample) {
    uint64_t ran_before_ns = thread->schedule.ran_ns, arrivals_before = thread->schedule.arrivals;
    if (!read_schedule(thread))
        return false;
    /* The time of a thread that stays on its CPU moves only at the scheduler's tick. */
    if (thread->schedule.ran_ns == ran_before_ns && thread->schedule.arrivals == arrivals_before &&
        !thread->was_runnable)
        return true;
    thread->active_ns = activity->now_ns;
    thread->was_runnable = false;
    const struct thread *known =
        tasks_find(activity->tasks, thread->pid, thread->tid, activity->now_ns);
    /* After an exec, the id of the first thread may be another's. */
    uint64_t ran_ns = thread->schedule.ran_ns - MIN(ran_before_ns, thread->schedule.ran_ns);
    process->unexplained_ns -= (int64_t)ran_ns;
    if (!known->id || !activity->listener.counts_now(activity->listener.context, thread))
        return true;
    thread->was_runnable = true; /* until we know better */
    activity->listener.ran(activity->listener.context, known, ran_ns);
    if (may_sample && !thread->is_asked)
        consider_sampling(activity, thread);
    return true;
}

static bool ran_lately(const struct activity *activity, const struct watched_thread *thread) {
    return activity->now_ns - thread->active_ns < LATELY_NS;
}

static void look_at_threads(struct activity *activity, struct watched_process *process,
                            bool at_all_of_them) {
    AUTO(vector) pid_list ended = {0};
    map_each (entry, &process->threads)
        if ((at_all_of_them || ran_lately(activity, entry->pointer)) &&
            !look_at_thread(activity, process, entry->pointer, !at_all_of_them))
            vector_push(&ended, (pid_t)entry->key);
    vector_each (tid, &ended) {
        free_thread(map_get_pointer(&process->threads, *tid));
        map_remove(&process->threads, *tid);
        tasks_exit(activity->tasks, process->pid, *tid, activity->now_ns);
    }
}

static void explain_time(struct activity *activity, struct watched_process *process) {
    add_new_threads(activity, process, false);
    look_at_threads(activity, process, true);
    if (process->unexplained_ns <= 0)
        return;
    if (tasks_is_profiled(activity->tasks, process->pid))
        activity->listener.ran_unseen(activity->listener.context, process->unexplained_ns);
    process->unexplained_ns = 0;
}

static bool is_same_program(const struct procfs_stat *a, const struct procfs_stat *b) {
    return a->code_end == b->code_end && a->stack_start == b->stack_start;
}

static void notice_exec(struct activity *activity, struct watched_process *process) {
    struct procfs_stat stat;
    if (!procfs_read_stat(process->pid, process->pid, &stat) || !stat.code_end)
        return; /* it is between two programs */
    if (!is_same_program(&stat, &process->stat)) {
        tasks_exec(activity->tasks, process->pid, stat.name, activity->now_ns);
        struct process *program =
            tasks_find(activity->tasks, process->pid, process->pid, activity->now_ns)->process;
        program->awaits_code = false; /* it may just be gone, which is no sign of a hidden one */
        tasks_refresh_code(activity->tasks, program);
    }
    process->stat = stat;
    if (stat.thread_count != process->threads.count)
        add_new_threads(activity, process, false);
}

static void notice_children(struct activity *activity, const struct watched_process *parent) {
    map_each (entry, &parent->threads) {
        const struct watched_thread *thread = entry->pointer;
        AUTO(vector) pid_list children = {0};
        if (thread->active_ns >= activity->family_checked_ns) /* it takes running to fork */
            procfs_list_children(thread->pid, thread->tid, &children);
        vector_each (pid, &children) {
            if (map_get(&activity->children, *pid) || !procfs_is_alive(*pid))
                continue;
            map_put(&activity->children, *pid, true);
            tasks_fork(activity->tasks,
                       tasks_find(activity->tasks, thread->pid, thread->tid, activity->now_ns),
                       *pid, *pid, activity->now_ns);
            struct watched_process *child = add_process(activity, *pid);
            child->stat = parent->stat;
            child->stat.reaped_ns = 0;
            notice_exec(activity, child);
        }
    }
}

/* A child that lives between two looks leaves only its time, with the parent that reaps it. */
static void account_for_brief_children(struct activity *activity) {
    uint64_t reaped_ns = 0;
    vector_each (process, &activity->processes)
        reaped_ns += (*process)->stat.reaped_ns;
    if (reaped_ns <= activity->known_reaped_ns || activity->had_children ||
        activity->tasks->is_partial)
        return;
    activity->listener.ran_unseen(activity->listener.context,
                                  reaped_ns - activity->known_reaped_ns);
    activity->known_reaped_ns = reaped_ns;
}

void activity_look(struct activity *activity) {
    activity->now_ns = clock_now_ns();
    bool checks_family = activity->now_ns - activity->family_checked_ns >= FAMILY_CHECK_NS;
    for (size_t i = 0; i < activity->processes.count; i++) {
        struct watched_process *process = activity->processes.items[i];
        bool exists = read_process_clock(process);
        if (exists && checks_family)
            notice_exec(activity, process);
        look_at_threads(activity, process, !exists);
        if (process->unexplained_ns > (int64_t)activity->interval_ns / 4)
            explain_time(activity, process);
        if (checks_family)
            notice_children(activity, process);
        if (exists)
            continue;
        map_remove(&activity->children, process->pid);
        activity->known_reaped_ns += process->ran_ns;
        free_process(process);
        activity->processes.items[i--] = activity->processes.items[--activity->processes.count];
    }
    if (checks_family)
        activity->family_checked_ns = activity->now_ns;
    account_for_brief_children(activity);
}

void activity_finish(struct activity *activity) {
    activity->family_checked_ns = 0;
    activity_look(activity);
    vector_each (process, &activity->processes)
        if (read_process_clock(*process))
            explain_time(activity, *process);
}

/* An ambush that succeeds stands for those that failed before it. Otherwise a thread's busy
 * stretches would lose time to those in which it sleeps, where no ambush can fail. */
static uint32_t count_samples(struct watched_thread *thread, const struct capture *capture) {
    thread->escapes = MIN(thread->escapes + capture->has_escaped, ESCAPE_LIMIT);
    if (!capture->is_valid || !capture->is_busy)
        return capture->is_valid;
    uint32_t count = 1 + thread->escapes;
    thread->escapes = 0;
    return count;
}

uint32_t activity_end_capture(struct activity *activity, const struct capture *capture) {
    vector_each (process, &activity->processes) {
        struct watched_thread *thread = map_get_pointer(&(*process)->threads, capture->tid);
        if (!thread || (*process)->pid != capture->pid)
            continue;
        thread->is_asked = false;
        thread->sleeps += capture->stop_count;
        return is_same_program(&capture->stat, &(*process)->stat) ? count_samples(thread, capture)
                                                                  : 0;
    }
    return 0;
}

struct activity *activity_new(struct tasks *tasks, pid_t pid, uint64_t interval_ns,
                              struct activity_listener listener) {
    struct activity *activity = NEW(struct activity);
    *activity = (struct activity){
        .tasks = tasks, .interval_ns = interval_ns, .now_ns = clock_now_ns(), .listener = listener};
    struct watched_process *process = add_process(activity, pid);
    procfs_read_stat(pid, pid, &process->stat);
    AUTO(vector) pid_list tids = {0};
    AUTO(vector) pid_list children = {0};
    procfs_list_threads(pid, &tids);
    vector_each (tid, &tids)
        procfs_list_children(pid, *tid, &children);
    vector_each (child, &children)
        map_put(&activity->children, *child, true);
    activity->had_children = children.count > 0;
    activity->known_reaped_ns = process->stat.reaped_ns;
    add_new_threads(activity, process, true);
    read_process_clock(process);
    process->unexplained_ns = 0;
    return activity;
}

void activity_free(struct activity *activity) {
    vector_each (process, &activity->processes)
        free_process(*process);
    vector_deinit(&activity->processes);
    map_deinit(&activity->children);
    free(activity);
}
