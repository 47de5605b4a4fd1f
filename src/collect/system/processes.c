#include "collect/system/processes.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "collect/cadence.h"
#include "collect/procfs.h"
#include "collect/system/figures.h"
#include "trace/property.h"

#define SHORTEST_GAP_NS (100 * NS_PER_MS)
enum { CPU_PERCENT = 2 }; /* with many processes, it reads less often */
#define PIECE_NS (10 * NS_PER_MS)
enum { MOST_ANCESTORS = 256, MOST_PIECES = 256 };

struct times {
    uint64_t user_ns, kernel_ns;
};

struct worker {
    struct record_thread record; /* zeroed until it has run; owns its name */
    uint64_t start_tick;
    struct times times; /* as last read */
};

/* A process. */
struct neighbour {
    pid_t pid;
    struct procfs_stat stat;
    uint64_t round; /* in which it was last seen */
    bool is_judged, is_sampled;
    struct verdict verdict;
    uint32_t id;
    struct times first, charged; /* at the start of the recording, and since */
    struct map workers;          /* by tid */
};

struct processes_source {
    struct source source;
    struct session *session;
    pid_t target_pid;
    struct map neighbours; /* by pid */
    uint64_t round;        /* 1 for the reading before the recording */
    uint64_t read_ns;
    struct cadence cadence;
    uint8_t phase;
};

/* With `clock_ns` 0 it lives on. */
static void end_worker(struct processes_source *self, struct worker *worker, uint64_t clock_ns) {
    struct recorder *recorder = &self->session->recorder;
    worker->record.end_ns = recorder_time_ns(recorder, clock_ns);
    if (worker->record.id && clock_ns)
        trace_writer_add(recorder->writer,
                         &(struct record){RECORD_THREAD, .thread = worker->record});
    free((char *)worker->record.name);
    worker->record = (struct record_thread){0};
}

static void end_neighbour(struct processes_source *self, struct neighbour *neighbour,
                          uint64_t clock_ns) {
    map_each (entry, &neighbour->workers) {
        end_worker(self, entry->pointer, clock_ns);
        free(entry->pointer);
    }
    map_deinit(&neighbour->workers);
    free(neighbour);
}

/* One that has its parent's name is taken for a fork, as it is where the system is sampled. */
static void judge(struct processes_source *self, struct neighbour *neighbour, size_t depth) {
    if (neighbour->is_judged)
        return;
    struct neighbour *parent = depth < MOST_ANCESTORS
                                   ? map_get_pointer(&self->neighbours, neighbour->stat.parent_pid)
                                   : NULL;
    if (parent)
        judge(self, parent, depth + 1);
    bool is_fork = parent && strcmp(parent->stat.name, neighbour->stat.name) == 0;
    neighbour->verdict =
        strategy_judge(&self->session->tasks.strategy, is_fork ? NULL : neighbour->stat.name,
                       parent ? parent->verdict.passed_on : LEGACY_NONE);
    neighbour->is_sampled =
        neighbour->pid == self->target_pid || (parent && parent->is_sampled && self->round > 1);
    neighbour->is_judged = true;
}

/* A new name is taken for an exec, which starts a new process in the trace. */
static void rename_neighbour(struct processes_source *self, struct neighbour *neighbour,
                             const char *name) {
    neighbour->verdict =
        strategy_judge(&self->session->tasks.strategy, name, neighbour->verdict.received);
    neighbour->id = 0;
    map_each (entry, &neighbour->workers)
        end_worker(self, entry->pointer, self->read_ns);
}

static void meet(struct processes_source *self, pid_t pid) {
    AUTO(free) char *text = file_read_text("%s/%d/stat", figures_root(), pid);
    struct procfs_stat stat;
    if (!procfs_parse_stat(text, &stat))
        return;
    struct neighbour *neighbour = map_get_pointer(&self->neighbours, pid);
    if (neighbour && neighbour->stat.start_tick != stat.start_tick)
        end_neighbour(self, MOVE(neighbour), self->read_ns);
    if (!neighbour) {
        neighbour = NEW(struct neighbour);
        neighbour->pid = pid;
        if (self->round == 1)
            neighbour->first = (struct times){stat.user_ns, stat.kernel_ns};
        map_put_pointer(&self->neighbours, pid, neighbour);
    } else if (!stat.is_of_kernel && strcmp(neighbour->stat.name, stat.name) != 0) {
        rename_neighbour(self, neighbour, stat.name); /* the kernel's workers go by their work */
    }
    neighbour->stat = stat;
    neighbour->round = self->round;
}

static struct worker *find_worker(struct neighbour *neighbour, pid_t tid) {
    if (!map_get_pointer(&neighbour->workers, tid))
        map_put_pointer(&neighbour->workers, tid, NEW(struct worker));
    return map_get_pointer(&neighbour->workers, tid);
}

static uint32_t id_of(struct processes_source *self, struct neighbour *neighbour, pid_t tid,
                      const char *name) {
    struct session *session = self->session;
    struct worker *worker = find_worker(neighbour, tid);
    if (!neighbour->id) {
        neighbour->id = tasks_lend_process_id(&session->tasks);
        TRACE_ADD(session->recorder.writer, RECORD_PROCESS, process, neighbour->id, neighbour->pid,
                  0, neighbour->stat.name);
    }
    if (!worker->record.id) {
        worker->record = (struct record_thread){
            tasks_lend_thread_id(&session->tasks), neighbour->id, tid, string_copy(name),
            recorder_time_ns(&session->recorder, self->read_ns)};
        trace_writer_add(session->recorder.writer,
                         &(struct record){RECORD_THREAD, .thread = worker->record});
    }
    return worker->record.id;
}

static uint64_t excess(uint64_t amount, uint64_t other) { return amount - MIN(amount, other); }

static struct times owed_to(const struct neighbour *neighbour) {
    const struct procfs_stat *stat = &neighbour->stat;
    return (struct times){
        excess(stat->user_ns, neighbour->first.user_ns + neighbour->charged.user_ns),
        excess(stat->kernel_ns, neighbour->first.kernel_ns + neighbour->charged.kernel_ns)};
}

/* Nothing says when since the last reading the thread ran. Even pieces, out of step with those of
 * other threads, keep a timeline from showing a burst at each reading. */
static void spread(struct processes_source *self, uint32_t thread, enum marker marker,
                   uint64_t time_ns, uint64_t clock_ns) {
    struct recorder *recorder = &self->session->recorder;
    uint64_t begin_ns = MIN(MAX(self->read_ns, recorder->origin_ns), clock_ns);
    uint64_t count = MIN(howmany(time_ns, PIECE_NS), MOST_PIECES);
    uint64_t step_ns = (clock_ns - begin_ns) / count;
    self->phase += 159; /* 256 over the golden ratio */
    for (uint64_t piece = 0; piece < count; piece++)
        recorder_add_sample(recorder,
                            (struct record_sample){
                                .time_ns = clock_ns - piece * step_ns - step_ns * self->phase / 256,
                                .thread = thread,
                                .stack = recorder_marker_stack(recorder, marker),
                                .weight_ns = time_ns / count + (piece ? 0 : time_ns % count),
                                .cpu = RECORD_NO_CPU,
                            });
}

/* Never more than the whole process has had, since each thread's times are rounded apart. */
static void charge(struct processes_source *self, struct neighbour *neighbour, pid_t tid,
                   const struct procfs_stat *stat, struct times times, uint64_t clock_ns) {
    struct times owed = owed_to(neighbour);
    const uint64_t amounts[] = {MIN(times.user_ns, owed.user_ns),
                                MIN(times.kernel_ns, owed.kernel_ns)};
    neighbour->charged.user_ns += amounts[0];
    neighbour->charged.kernel_ns += amounts[1];
    if (!neighbour->verdict.is_profiled || !selection_has_cpu(self->session->selection, stat->cpu))
        return;
    for (size_t i = 0; i < COUNT_OF(amounts); i++)
        if (amounts[i] > 0)
            spread(self, id_of(self, neighbour, tid, stat->name), i ? MARKER_KERNEL : MARKER_USER,
                   amounts[i], clock_ns);
}

static void read_threads(struct processes_source *self, struct neighbour *neighbour,
                         uint64_t clock_ns) {
    AUTO(free) char *folder = string_format("%s/%d/task", figures_root(), neighbour->pid);
    AUTO(vector) pid_list tids = {0};
    procfs_list_numbers(folder, &tids);
    vector_each (tid, &tids) {
        AUTO(free) char *text = file_read_text("%s/%d/stat", folder, *tid);
        struct procfs_stat stat;
        if (!procfs_parse_stat(text, &stat))
            continue;
        struct worker *worker = find_worker(neighbour, *tid);
        if (worker->start_tick != stat.start_tick) {
            end_worker(self, worker, self->read_ns);
            *worker = (struct worker){.start_tick = stat.start_tick};
        }
        struct times rise = {excess(stat.user_ns, worker->times.user_ns),
                             excess(stat.kernel_ns, worker->times.kernel_ns)};
        worker->times = (struct times){stat.user_ns, stat.kernel_ns};
        charge(self, neighbour, *tid, &stat, rise, clock_ns);
    }
}

/* What no live thread accounts for goes to the first. */
static void account(struct processes_source *self, struct neighbour *neighbour, uint64_t clock_ns) {
    struct times owed = owed_to(neighbour);
    neighbour->is_sampled |= tasks_process(&self->session->tasks, neighbour->pid) != NULL;
    if (neighbour->is_sampled || (self->round > 1 && owed.user_ns + owed.kernel_ns == 0))
        return;
    const struct procfs_stat *stat = &neighbour->stat;
    if (neighbour->verdict.is_profiled && stat->thread_count > 1)
        read_threads(self, neighbour, clock_ns);
    struct worker *first = find_worker(neighbour, neighbour->pid);
    if (stat->thread_count <= 1)
        *first = (struct worker){first->record, stat->start_tick, {stat->user_ns, stat->kernel_ns}};
    charge(self, neighbour, neighbour->pid, stat, owed, clock_ns);
}

static void read_all(struct processes_source *self, uint64_t clock_ns) {
    AUTO(vector) pid_list pids = {0};
    self->round++;
    procfs_list_numbers(figures_root(), &pids);
    vector_each (pid, &pids)
        meet(self, *pid);
    pids.count = 0;
    map_each (entry, &self->neighbours) {
        struct neighbour *neighbour = entry->pointer;
        judge(self, neighbour, 0);
        if (neighbour->round == self->round)
            account(self, neighbour, clock_ns);
        else
            vector_push(&pids, neighbour->pid);
    }
    vector_each (gone, &pids) {
        end_neighbour(self, map_get_pointer(&self->neighbours, *gone), clock_ns);
        map_remove(&self->neighbours, *gone);
    }
    self->read_ns = clock_ns;
}

static void read_if_due(struct source *source) {
    struct processes_source *self = (struct processes_source *)source;
    if (!cadence_is_due(&self->cadence))
        return;
    cadence_begin(&self->cadence);
    read_all(self, self->cadence.begin_ns);
    cadence_end(&self->cadence, SHORTEST_GAP_NS, CPU_PERCENT);
}

static void stop(struct source *source) {
    struct processes_source *self = (struct processes_source *)source;
    read_all(self, self->session->steered_ns);
}

static void free_source(struct source *source) {
    struct processes_source *self = (struct processes_source *)source;
    map_each (entry, &self->neighbours)
        end_neighbour(self, entry->pointer, 0);
    map_deinit(&self->neighbours);
    free(self);
}

struct source *processes_source_new(struct session *session, pid_t target_pid) {
    struct processes_source *self = NEW(struct processes_source);
    *self = (struct processes_source){
        {read_if_due, read_if_due, stop, free_source}, session, target_pid};
    read_if_due(&self->source);
    return &self->source;
}

/* Root, and a group that the mount names, see through hidepid. */
static bool hides_others(const char *root) {
    AUTO(free) char *mounts = file_read_text("%s/self/mounts", root);
    AUTO(free) char *first = file_read_text("%s/1/stat", root);
    return !first && mounts && strstr(mounts, ",hidepid=");
}

static bool is_in_container(const char *root) {
    static const char first_namespace[] = "pid:[4026531836]"; /* a constant of the kernel's */
    AUTO(free) char *link = string_format("%s/self/ns/pid", root);
    char name[64] = "";
    return readlink(link, name, sizeof name - 1) > 0 && strcmp(name, first_namespace) != 0;
}

void processes_describe_scope(struct recorder *recorder, const struct selection *selection) {
    recorder_add_property(recorder, PROPERTY_SYSTEM_SCOPE, "%s",
                          !selection->is_system_wide            ? SCOPE_TARGET
                          : selection->strategy.rules.count > 0 ? SCOPE_CHOSEN
                                                                : SCOPE_ALL);
    if (is_in_container(figures_root()))
        recorder_add_property(recorder, PROPERTY_HIDDEN,
                              "Attune ran in a container, which hides the processes outside it, "
                              "while the CPUs, memory and disks may be the whole host's");
    else if (hides_others(figures_root()))
        recorder_add_property(recorder, PROPERTY_HIDDEN,
                              "/proc is mounted with hidepid, which hides other users' processes");
}
