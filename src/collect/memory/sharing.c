#include "collect/memory/sharing.h"

#include "base/clock.h"
#include "base/memory.h"
#include "collect/memory/stalls.h"
#include "collect/memory/watchpoints.h"
#include "trace/property.h"

#include <errno.h>
#include <sys/timerfd.h>

enum {
    CANDIDATE_LIMIT = 4,
    THREAD_LIMIT = 16,  /* in one window; more take turns */
    EAGER_WINDOWS = 36, /* after so many, a line is looked at only now and then */
    REPEAT_LIMIT = 6,   /* of windows in a row on the same words */
    DUTY_DIVISOR = 50,  /* watchpoints are set for no more than this part of the time */
    WORDS_IN_LINE = CACHE_LINE_SIZE / WATCHPOINT_WORD,
    FEWEST_SAMPLES = 4,
};
#define ROUND_NS (15 * NS_PER_MS)
#define WINDOW_NS (2 * NS_PER_MS)
#define ADVANCE_NS (40 * NS_PER_MS)  /* of watching, that may be had before it is earned */
#define COPYING_NS (500 * NS_PER_MS) /* after a sample in a copy, there is no advance */
#define IDLE_LINE_NS (400 * NS_PER_MS)
#define HOT_NS (8 * NS_PER_MS) /* of recent samples: some 4% of a thread */
#define KEPT 0.9               /* of the counts, from round to round */
#define FORGOTTEN 0.3

struct line {
    pid_t pid;
    uint32_t process;
    uint64_t address;
    double samples, writes, turns; /* recent ones; a turn is a change of thread */
    uint32_t last_thread;
    uint32_t window_count, repeat_count;
    uint64_t first_word; /* of the next window; it counts on through all laps */
    uint64_t due_ns;
};

struct sharing {
    struct source source;
    struct session *session;
    struct space *space;
    double hot_samples;
    VECTOR(struct line) lines;
    struct map indexes; /* from 1, by `line_key` */
    uint64_t round_ns;
    uint64_t earned_ns; /* when the windows so far will have been earned */
    uint64_t copied_ns; /* the last sample at a `rep` instruction, which watchpoints slow down */
    int timer_fd;
    bool was_refused;

    /* The open window. */
    struct line watched;
    uint64_t opened_ns;
    struct watchpoints threads[THREAD_LIMIT];
    size_t thread_count;
    bool has_news;
};

/* Keys of different lines are seldom equal, and then cost a window at most. */
static uint64_t line_key(const struct line *line) {
    return line->address / CACHE_LINE_SIZE ^ (uint64_t)line->process << 42;
}

/* The line must be there. */
static struct line *find_line(const struct sharing *sharing, const struct line *like) {
    return &sharing->lines.items[map_get(&sharing->indexes, line_key(like)) - 1];
}

static void on_access(void *context, const struct space_access *access) {
    struct sharing *sharing = context;
    const struct record_access *record = &access->record;
    if (record->flags & (ACCESS_IS_WATCHED | ACCESS_IS_FAULT))
        return;
    if (record->flags & ACCESS_IS_AT_SAMPLE)
        sharing->copied_ns = record->time_ns;
    if (access->is_thread_local || record->flags & ACCESS_LACKS_LINE)
        return;
    struct line fresh = {access->pid, access->process, record->address & -(uint64_t)CACHE_LINE_SIZE,
                         .last_thread = record->thread};
    if (!map_get(&sharing->indexes, line_key(&fresh))) {
        vector_push(&sharing->lines, fresh);
        map_put(&sharing->indexes, line_key(&fresh), sharing->lines.count);
    }
    struct line *line = find_line(sharing, &fresh);
    line->samples++;
    line->writes += (record->flags & ACCESS_WRITES) != 0;
    line->turns += record->thread != line->last_thread;
    line->last_thread = record->thread;
}

static void cool_lines(struct sharing *sharing) {
    size_t kept = 0;
    vector_each (line, &sharing->lines) {
        line->samples *= KEPT;
        line->writes *= KEPT;
        line->turns *= KEPT;
        if (line->samples < FORGOTTEN) {
            map_remove(&sharing->indexes, line_key(line));
            continue;
        }
        sharing->lines.items[kept++] = *line;
        map_put(&sharing->indexes, line_key(line), kept);
    }
    sharing->lines.count = kept;
}

static struct process *process_of(const struct sharing *sharing, const struct line *line) {
    struct process *process = tasks_process(&sharing->session->tasks, line->pid);
    return process && process->id == line->process ? process : NULL;
}

static bool is_in_doubt(const struct sharing *sharing, const struct line *line) {
    if (line->samples < sharing->hot_samples ||
        (line->writes >= FEWEST_SAMPLES && line->turns >= FEWEST_SAMPLES))
        return false;
    const struct process *process = process_of(sharing, line);
    return process && process->threads.count > 1;
}

static int compare_heat(const void *left, const void *right) {
    return COMPARE((*(struct line *const *)right)->samples, (*(struct line *const *)left)->samples);
}

static struct line *choose_line(struct sharing *sharing, uint64_t now_ns) {
    AUTO(vector) VECTOR(struct line *) doubtful = {0};
    vector_each (line, &sharing->lines)
        if (is_in_doubt(sharing, line))
            vector_push(&doubtful, line);
    vector_sort(&doubtful, compare_heat);
    doubtful.count = MIN(doubtful.count, CANDIDATE_LIMIT);
    vector_each (line, &doubtful)
        if ((*line)->due_ns <= now_ns)
            return *line;
    return NULL;
}

static void note_lack(struct session *session, const char *reason) {
    recorder_add_property(&session->recorder, PROPERTY_NO_WATCHPOINTS, "%s", reason);
}

static void arm_thread(struct sharing *sharing, pid_t tid, const uint64_t *words) {
    if (watchpoints_arm(&sharing->threads[sharing->thread_count], tid, words)) {
        sharing->thread_count++;
    } else if (errno != ESRCH && !sharing->was_refused) {
        AUTO(error) struct error *error = error_from_errno("the kernel refused them for a thread");
        note_lack(sharing->session, error->message);
        sharing->was_refused = true;
    }
}

/* Windows go round the words of the line, and after each lap move on to other threads. */
static void open_window(struct sharing *sharing, struct line *line, uint64_t now_ns) {
    uint64_t words[WATCHPOINT_COUNT];
    for (size_t i = 0; i < WATCHPOINT_COUNT; i++)
        words[i] = line->address + (line->first_word + i) % WORDS_IN_LINE * WATCHPOINT_WORD;
    line->due_ns = ++line->window_count < EAGER_WINDOWS ? 0 : now_ns + IDLE_LINE_NS;
    sharing->watched = *line;
    sharing->opened_ns = now_ns;
    sharing->has_news = false;
    const struct map *threads = &process_of(sharing, line)->threads;
    size_t index = line->first_word / WORDS_IN_LINE * THREAD_LIMIT;
    map_each (entry, threads)
        if (index++ % threads->count < THREAD_LIMIT)
            arm_thread(sharing, (pid_t)entry->key, words);
    timerfd_settime(sharing->timer_fd, 0, &(struct itimerspec){.it_value.tv_nsec = WINDOW_NS},
                    NULL);
}

/* A watchpoint knows only its word. The instruction tells the very bytes. */
static void on_hit(void *context, struct perf_record *sample, uint64_t gap_ns) {
    struct sharing *sharing = context;
    struct session *session = sharing->session;
    struct process *process = process_of(sharing, &sharing->watched);
    uint32_t thread = tasks_thread_at(&session->tasks, sample->pid, sample->tid, sample->clock_ns);
    struct snapshot *snapshot = &sample->sample.snapshot;
    if (!process || !thread || session_was_paused_at(session, sample->clock_ns))
        return;
    session->walker.clock_ns = sample->clock_ns;
    uint32_t stack = walker_unwind_user(&session->walker, process, snapshot);
    struct moment moment = moment_of_snapshot(snapshot);
    moment.is_watched = true;
    struct space_access access;
    if (!stalls_find(session->stalls, sample->tid, stack, moment, &access) ||
        (access.record.flags & (ACCESS_WRITES | ACCESS_LACKS_LINE)) != ACCESS_WRITES ||
        access.record.address - sharing->watched.address >= CACHE_LINE_SIZE)
        return;
    sharing->has_news |=
        thread != sharing->watched.last_thread || sharing->watched.writes < FEWEST_SAMPLES;
    uint32_t callers = recorder_innermost_frame(&session->recorder, stack).parent;
    access.stack = walker_push_frame(&session->walker, process, callers, access.pc, false);
    access.record.time_ns = sample->clock_ns;
    access.record.thread = thread;
    access.record.flags |= ACCESS_IS_WATCHED;
    TRACE_ADD(session->recorder.writer, RECORD_OPERATION, operation,
              recorder_time_ns(&session->recorder, sample->clock_ns), thread, access.stack,
              OPERATION_WATCHED_WRITE, .count = 1, .duration_ns = gap_ns, .cpu = sample->cpu + 1);
    space_add_access(sharing->space, process, access);
}

static void disarm(struct sharing *sharing, watchpoint_report *report) {
    while (sharing->thread_count > 0)
        watchpoints_disarm(&sharing->threads[--sharing->thread_count], report, sharing);
}

/* One hit proves little, so words that had one are watched again. */
static void close_window(struct sharing *sharing) {
    disarm(sharing, on_hit);
    sharing->earned_ns = MAX(sharing->earned_ns, sharing->opened_ns) +
                         DUTY_DIVISOR * (clock_now_ns() - sharing->opened_ns);
    struct line *line = find_line(sharing, &sharing->watched);
    if (sharing->has_news && ++line->repeat_count < REPEAT_LIMIT)
        return;
    line->repeat_count = 0;
    line->first_word += WATCHPOINT_COUNT;
}

static void drain(struct source *source) {
    struct sharing *sharing = (struct sharing *)source;
    uint64_t now_ns = clock_now_ns();
    if (sharing->thread_count > 0 && now_ns - sharing->opened_ns >= WINDOW_NS)
        close_window(sharing);
    if (now_ns - sharing->round_ns < ROUND_NS)
        return;
    sharing->round_ns = now_ns;
    cool_lines(sharing);
    uint64_t advance_ns = sharing->copied_ns + COPYING_NS > now_ns ? 0 : ADVANCE_NS;
    if (session_is_paused(sharing->session) ||
        sharing->earned_ns > now_ns + DUTY_DIVISOR * advance_ns)
        return;
    struct line *line = choose_line(sharing, now_ns);
    if (line)
        open_window(sharing, line, now_ns);
}

static void settle(struct source *source) { (void)source; }

static void stop(struct source *source) { disarm((struct sharing *)source, on_hit); }

static void free_source(struct source *source) {
    struct sharing *sharing = (struct sharing *)source;
    disarm(sharing, NULL);
    auto_fd(&sharing->timer_fd);
    vector_deinit(&sharing->lines);
    map_deinit(&sharing->indexes);
    free(sharing);
}

struct source *sharing_source_open(struct session *session, const struct collect_options *options,
                                   struct space *space) {
    AUTO(error) struct error *lack = watchpoints_try();
    if (lack) {
        note_lack(session, lack->message);
        return NULL;
    }
    struct sharing *sharing = NEW(struct sharing);
    *sharing = (struct sharing){
        .source = {.drain = drain, .settle = settle, .stop = stop, .free = free_source},
        .session = session,
        .space = space,
        .timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC),
        .hot_samples = MAX(FEWEST_SAMPLES, (double)HOT_NS / (double)options->sampling.interval_ns),
    };
    session_watch(session, sharing->timer_fd);
    space_listen(space, (struct space_listener){sharing, on_access});
    return &sharing->source;
}
