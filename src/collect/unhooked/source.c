#include "collect/unhooked/source.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "collect/procfs.h"
#include "collect/time/pacer.h"
#include "collect/unhooked/glimpse.h"
#include "collect/waits/waits.h"

#define INTERVAL_NS (4 * NS_PER_MS)
#define QUIET_INTERVAL_NS (33 * NS_PER_MS)
/* A round that takes longer goes on in the next, so that the other sources are drained in time. */
#define LONGEST_ROUND_NS (2 * NS_PER_MS)
#define LONGEST_NEGLECT_NS (250 * NS_PER_MS)
enum { SHARE_DIVISOR = 16, NEGLECT_DIVISOR = 32 };

struct subject {
    uint32_t thread;
    struct glimpse_files files;
    uint64_t arrivals, taken_ns; /* of `last`, which is repeated while the thread lies still */
    struct glimpse last;         /* its time is 0 if there is none */
    uint64_t block_count;
    bool is_counted, was_paused; /* since it was last counted */
};

struct glimpse_source {
    struct source source;
    struct session *session;
    struct pacer pacer;
    VECTOR(struct subject) subjects;
    size_t next;
    uint32_t last_id;
    bool with_stacks, has_warned;
};

static void warn_of_refusal(struct glimpse_source *source, const struct process *process) {
    if (source->has_warned)
        return;
    source->has_warned = true;
    session_warn(source->session,
                 error_hint(error_new(ERROR_FAILED,
                                      "the kernel does not show where the threads of %s are "
                                      "blocked, so waits that pass no hook have no stack or object",
                                      process->name),
                            "that takes the right to trace it: run Attune under sudo, or give a "
                            "container `--cap-add SYS_PTRACE`"));
}

static bool is_worth_a_look(const struct subject *subject, struct waits_news news,
                            uint64_t now_ns) {
    uint64_t seen_ns = subject->last.clock_ns;
    if (news.call_depth > 0)
        return false;
    if (news.has_switches)
        return news.is_blocked && seen_ns < news.ran_ns;
    /* Nothing tells us when it moves on, but the longer it has lain still, the less a delay
     * matters. */
    return seen_ns < news.ran_ns ||
           now_ns - seen_ns >=
               MIN((seen_ns - subject->taken_ns) / NEGLECT_DIVISOR, LONGEST_NEGLECT_NS);
}

/* False if there is no use in looking again. */
static bool look_at(struct glimpse_source *source, struct subject *subject) {
    struct session *session = source->session;
    const struct thread *thread = tasks_live_thread(&session->tasks, subject->thread);
    struct procfs_schedule schedule;
    if (!thread)
        return false;
    uint64_t now_ns = clock_now_ns();
    if (!procfs_read_schedule(thread->process->pid, thread->tid, &subject->files.schedule_fd,
                              &schedule))
        return true;
    if (subject->last.clock_ns && schedule.arrivals == subject->arrivals) {
        subject->last.clock_ns = now_ns;
    } else {
        struct glimpse glimpse;
        enum glimpse_outcome outcome = glimpse_take(
            session, thread, &subject->files, schedule.arrivals, source->with_stacks, &glimpse);
        if (outcome == GLIMPSE_REFUSED)
            warn_of_refusal(source, thread->process);
        if (outcome != GLIMPSE_TAKEN)
            return outcome == GLIMPSE_MISSED;
        subject->last = glimpse;
        subject->taken_ns = glimpse.clock_ns;
        subject->arrivals = schedule.arrivals;
        waits_add_witness(session->waits, "glimpses");
    }
    waits_glimpse(session->waits, subject->thread, subject->last.clock_ns, subject->last.object,
                  subject->last.stack);
    return true;
}

/* Without switches, only the kernel's count shows the waits that neither hooks nor glimpses saw. */
static void count_blocks(struct session *session, struct subject *subject) {
    const struct thread *thread = tasks_live_thread(&session->tasks, subject->thread);
    AUTO(free) char *status =
        thread ? file_read_text("/proc/%d/task/%d/status", thread->process->pid, thread->tid)
               : NULL;
    if (!status)
        return;
    uint64_t count = procfs_number(status, "voluntary_ctxt_switches");
    bool is_new = !session->selection->pid && thread->tid != thread->process->pid;
    if ((subject->is_counted || is_new) && !subject->was_paused)
        waits_count_blocks(session->waits, subject->thread, clock_now_ns(),
                           count - MIN(subject->block_count, count));
    subject->block_count = count;
    subject->is_counted = true;
    subject->was_paused = false;
}

static void close_files(struct subject *subject) {
    auto_fd(&subject->files.schedule_fd);
    auto_fd(&subject->files.call_fd);
}

static void look_around(struct glimpse_source *source) {
    while (source->last_id < tasks_last_id(&source->session->tasks))
        vector_push(&source->subjects, (struct subject){++source->last_id, {-1, -1}});
    struct session *session = source->session;
    bool counts = session->counts_wake_ups && !waits_has_witness(session->waits, "switches");
    uint64_t now_ns = clock_now_ns(), end_ns = now_ns + LONGEST_ROUND_NS;
    for (size_t left = source->subjects.count; left > 0 && now_ns < end_ns; left--) {
        source->next %= source->subjects.count;
        struct subject *subject = &source->subjects.items[source->next];
        bool is_kept = !tasks_life(&session->tasks, subject->thread)->end_ns;
        if (is_kept &&
            is_worth_a_look(subject, waits_news(session->waits, subject->thread), now_ns)) {
            is_kept = look_at(source, subject);
            now_ns = clock_now_ns();
        }
        if (is_kept && counts) {
            count_blocks(session, subject);
            now_ns = clock_now_ns();
        }
        if (is_kept) {
            source->next++;
        } else {
            close_files(subject);
            *subject = source->subjects.items[--source->subjects.count];
        }
    }
}

static void drain(struct source *base) {
    struct glimpse_source *source = (struct glimpse_source *)base;
    if (!pacer_begin_look(&source->pacer))
        return;
    if (!session_is_paused(source->session))
        look_around(source);
    else
        vector_each (subject, &source->subjects)
            subject->was_paused = true;
    pacer_end_look(&source->pacer);
}

static void do_nothing(struct source *base) { (void)base; }

static void free_source(struct source *base) {
    struct glimpse_source *source = (struct glimpse_source *)base;
    vector_each (subject, &source->subjects)
        close_files(subject);
    vector_deinit(&source->subjects);
    pacer_deinit(&source->pacer);
    free(source);
}

struct error *glimpse_source_open(struct session *session, bool with_stacks, struct source **out) {
    if (access("/proc/self/schedstat", R_OK) != 0 || access("/proc/self/syscall", F_OK) != 0)
        return error_new(ERROR_FAILED, "this kernel's /proc lacks `schedstat` or `syscall`");
    AUTO(free) struct glimpse_source *source = NEW(struct glimpse_source);
    *source = (struct glimpse_source){
        .source = {.drain = drain, .settle = do_nothing, .stop = do_nothing, .free = free_source},
        .session = session,
        .with_stacks = with_stacks,
    };
    TRY(pacer_init(&source->pacer, session,
                   session->counts_wake_ups ? QUIET_INTERVAL_NS : INTERVAL_NS, SHARE_DIVISOR));
    *out = &MOVE(source)->source;
    return NULL;
}
