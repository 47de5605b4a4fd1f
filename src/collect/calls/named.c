#include "collect/calls/named.h"

#include "base/clock.h"
#include "base/memory.h"
#include "collect/calls/doorbell.h"
#include "collect/calls/traps.h"
#include "collect/calls/uprobes.h"
#include "collect/procfs.h"
#include "trace/property.h"

#include <errno.h>
#include <inttypes.h>

enum { ARMING_ATTEMPTS = 8 };

struct site {
    struct record_counted record;
    struct module *module;
    uint64_t offset;
    bool uses_uprobe, is_placed;
};

/* A site's trap in one process, and in all that it forks from then on. */
struct watch {
    uint32_t site;    /* an index */
    uint32_t earlier; /* the id of the process's watch before this one, or 0 */
    uint32_t process;
    uint64_t address; /* 0 once other code has taken its place */
    pid_list fds;     /* one for each thread that there was; none for a uprobe */
    /* The only thread, which has all the calls while there are no more threads than this. */
    uint32_t sole_thread, thread_count;
    uint64_t count, written_count, read_ns, written_ns;
    bool is_in_time, is_in_use;
};

struct named {
    struct source source;
    struct session *session;
    const struct calls_options *options;
    struct source *sampler;
    int doorbell_fd;
    struct interner files; /* that were asked about */
    VECTOR(struct site) sites;
    VECTOR(struct watch) watches; /* by id, less 1 */
    VECTOR(uint32_t) open_ids;    /* of those with descriptors */
    struct uprobes uprobes;
    uint64_t breakpoint_ns, uprobe_ns, hit_count; /* `uprobe_ns` is 0 without uprobes */
    size_t breakpoint_count;
    bool has_tried_uprobes, has_slowed_loop;
};

static struct watch *watch_of(const struct named *named, uint32_t id) {
    return id ? &named->watches.items[id - 1] : NULL;
}

static void write_site(struct named *named, const struct site *site) {
    trace_writer_add(named->session->recorder.writer,
                     &(struct record){RECORD_COUNTED, .counted = site->record});
}

/* Says why, and frees it, unless the site's count is known to fall short already. */
static void fall_short(struct named *named, struct site *site, struct error *reason) {
    if (site->record.flags & COUNTED_IS_MINIMUM) {
        error_free(reason);
        return;
    }
    site->record.flags |= COUNTED_IS_MINIMUM;
    write_site(named, site);
    session_warn(named->session, error_wrap(reason, "a call count in %s is only a minimum",
                                            basename(site->module->record.path)));
}

static bool is_same_file(const struct module *a, const struct module *b) {
    return a->file.status.st_dev == b->file.status.st_dev &&
           a->file.status.st_ino == b->file.status.st_ino &&
           held_file_modified_ns(&a->file.status) == held_file_modified_ns(&b->file.status);
}

static bool has_uprobes(struct named *named) {
    if (!named->has_tried_uprobes)
        error_free(trap_try_uprobe(&named->uprobe_ns));
    named->has_tried_uprobes = true;
    return named->uprobe_ns > 0;
}

static struct error *explain_slowdown(const struct module *module, double slowdown) {
    return error_hint(error_new(ERROR_FAILED,
                                "a counted function in %s lies beside a short loop, which its "
                                "breakpoint makes up to %.1f times slower on this CPU",
                                basename(module->record.path), slowdown),
                      "take times from a run without call counts");
}

static void add_site(struct named *named, struct module *module, struct call_site found) {
    vector_each (site, &named->sites)
        if (site->module == module && site->offset == found.offset)
            return; /* it was named twice */
    struct session *session = named->session;
    double slowdown = found.is_by_loop ? trap_loop_slowdown() : 0;
    /* A uprobe in the system's own files would slow other people's programs. */
    bool is_installed = strncmp(module->record.path, "/usr/", strlen("/usr/")) == 0 ||
                        strncmp(module->record.path, "/lib", strlen("/lib")) == 0;
    bool uses_uprobe =
        ((slowdown > 0 && !is_installed) || named->breakpoint_count >= TRAP_BREAKPOINT_LIMIT) &&
        has_uprobes(named);
    named->breakpoint_count += !uses_uprobe;
    if (slowdown > 0 && !uses_uprobe && !named->has_slowed_loop) {
        named->has_slowed_loop = true;
        session_warn(session, explain_slowdown(module, slowdown));
    }
    uint32_t stack = recorder_push_frame(&session->recorder, 0,
                                         modules_id_of(&session->modules, module), found.offset);
    vector_push(&named->sites, (struct site){{named->sites.count + 1, stack, found.flags},
                                             module,
                                             found.offset,
                                             .uses_uprobe = uses_uprobe});
    write_site(named, vector_last(&named->sites));
}

static void find_sites(struct named *named, struct module *module) {
    const struct stat *status = &module->file.status;
    uint64_t identity[] = {status->st_dev, status->st_ino, held_file_modified_ns(status)};
    bool is_new;
    interner_add(&named->files, bytes_of(identity, sizeof identity), &is_new);
    if (!is_new || module->record.kind != MODULE_FILE || !module->file.image.file.data)
        return;
    struct call_sites found = {0};
    named->options->find_named(named->options->context, module, &found);
    vector_each (site, &found.sites)
        add_site(named, module, *site);
    vector_each (caveat, &found.caveats)
        session_warn(named->session, *caveat);
    vector_deinit(&found.sites);
    vector_deinit(&found.caveats);
}

static void close_fds(struct watch *watch) {
    vector_each (fd, &watch->fds)
        close(*fd);
    vector_deinit(&watch->fds);
}

static void read_watch(struct watch *watch) {
    uint64_t sum = 0;
    vector_each (fd, &watch->fds) {
        uint64_t count;
        sum += read(*fd, &count, sizeof count) == sizeof count ? count : 0;
    }
    watch->count = MAX(sum, watch->count);
    watch->read_ns = clock_now_ns();
}

static void write_calls(struct named *named, struct watch *watch) {
    struct recorder *recorder = &named->session->recorder;
    uint64_t end_ns = recorder_time_ns(recorder, watch->read_ns);
    bool is_alone = named->session->tasks.thread_count == watch->thread_count;
    if (watch->count > watch->written_count)
        TRACE_ADD(recorder->writer, RECORD_CALLS, calls, end_ns,
                  end_ns - recorder_time_ns(recorder, watch->written_ns), watch->site + 1,
                  is_alone ? watch->sole_thread : 0, watch->count - watch->written_count);
    named->hit_count += watch->count - watch->written_count;
    watch->written_count = watch->count;
    watch->written_ns = watch->read_ns;
}

static void close_watch(struct named *named, struct watch *watch) {
    read_watch(watch);
    write_calls(named, watch);
    close_fds(watch);
}

static struct error *explain_no_breakpoint(void) {
    if (errno != ENOSPC)
        return error_from_errno("the kernel refuses a breakpoint");
    return error_hint(
        error_new(ERROR_FAILED, "all %d breakpoints of a thread are taken", TRAP_BREAKPOINT_LIMIT),
        "name fewer functions in each run, or run Attune under sudo");
}

/* A thread that starts meanwhile may or may not have inherited its breakpoint, so all are set
 * again. */
static struct error *set_breakpoints(struct watch *watch, pid_t pid) {
    for (int attempt = 0; attempt < ARMING_ATTEMPTS; attempt++) {
        close_fds(watch);
        AUTO(vector) pid_list before = {0}, after = {0};
        AUTO(map) struct map armed = {0};
        procfs_list_threads(pid, &before);
        vector_each (tid, &before) {
            int fd = trap_open_inherited(watch->address, *tid);
            if (fd < 0 && errno != ESRCH)
                return explain_no_breakpoint();
            if (fd >= 0)
                vector_push(&watch->fds, fd);
            map_put(&armed, *tid, true);
        }
        procfs_list_threads(pid, &after);
        bool are_all_armed = true;
        vector_each (tid, &after)
            are_all_armed &= map_get(&armed, *tid) != 0;
        if (are_all_armed)
            return NULL;
    }
    return error_new(ERROR_FAILED, "threads kept starting while breakpoints were set");
}

static void add_watch(struct named *named, struct process *process, struct site *site,
                      uint64_t address) {
    struct session *session = named->session;
    struct watch watch = {.site = site - named->sites.items,
                          .earlier = process->last_watch,
                          .process = process->id,
                          .address = address,
                          .thread_count = session->tasks.thread_count,
                          .written_ns = clock_now_ns()};
    struct error *error = site->uses_uprobe
                              ? uprobes_add(&named->uprobes, session, site->module, process->pid,
                                            site->offset, site->record.id)
                              : set_breakpoints(&watch, process->pid);
    if (error)
        fall_short(named, site, error);
    site->is_placed = true;
    if (watch.fds.count == 1 && process->threads.count == 1)
        watch.sole_thread = ((struct thread *)map_next(&process->threads, NULL)->pointer)->id;
    vector_push(&named->watches, watch);
    process->last_watch = named->watches.count;
    if (watch.fds.count > 0)
        vector_push(&named->open_ids, process->last_watch);
}

static uint64_t address_in(const struct named *named, const struct range *range,
                           const struct site *site) {
    const struct module *module = named->session->modules.all.items[range->value];
    return is_same_file(module, site->module) &&
                   site->offset - range->offset < range->end - range->begin
               ? range->begin + site->offset - range->offset
               : 0;
}

/* After a dlclose, a breakpoint would count whatever is mapped there next. */
static void drop_covered(struct named *named, const struct process *process,
                         const struct range *range) {
    for (struct watch *watch = watch_of(named, process->last_watch); watch;
         watch = watch_of(named, watch->earlier)) {
        struct site *site = &named->sites.items[watch->site];
        if (watch->address < range->begin || watch->address >= range->end || site->uses_uprobe ||
            address_in(named, range, site) == watch->address)
            continue;
        close_watch(named, watch);
        watch->address = 0;
        if (watch->process != process->id)
            fall_short(named, site, error_new(ERROR_FAILED, "a forked process unloaded it"));
    }
}

static bool is_watched(const struct named *named, const struct process *process, uint64_t address) {
    const struct watch *watch = watch_of(named, process->last_watch);
    while (watch && watch->address != address)
        watch = watch_of(named, watch->earlier);
    return watch;
}

static void on_map(void *context, struct process *process, const struct range *range) {
    struct named *named = context;
    find_sites(named, named->session->modules.all.items[range->value]);
    drop_covered(named, process, range);
    vector_each (site, &named->sites) {
        uint64_t address = address_in(named, range, site);
        if (address &&
            (site->uses_uprobe ? !site->is_placed : !is_watched(named, process, address)))
            add_watch(named, process, site, address);
    }
}

/* The process has run none of the code that it mapped last. */
static void confirm(struct named *named, pid_t pid) {
    const struct process *process = tasks_process(&named->session->tasks, pid);
    for (struct watch *watch = process ? watch_of(named, process->last_watch) : NULL;
         watch && watch->process == process->id; watch = watch_of(named, watch->earlier))
        watch->is_in_time = true;
}

static void drain(struct source *source) {
    struct named *named = (struct named *)source;
    AUTO(vector) pid_list connections = {0}, pids = {0};
    pid_t pid;
    for (int fd;
         named->doorbell_fd >= 0 && (fd = doorbell_answer(named->doorbell_fd, &pid)) >= 0;) {
        vector_push(&connections, fd);
        vector_push(&pids, pid);
    }
    size_t read_count = named->open_ids.count;
    vector_each (id, &named->open_ids)
        read_watch(watch_of(named, *id));
    /* This tells of the code that the callers mapped, and of the threads behind the counts. */
    uint64_t horizon_ns = clock_now_ns();
    named->sampler->drain(named->sampler);
    for (size_t i = 0; i < pids.count; i++) {
        confirm(named, pids.items[i]);
        close(connections.items[i]);
    }
    for (size_t i = 0; i < read_count; i++)
        write_calls(named, watch_of(named, named->open_ids.items[i]));
    uprobes_drain(&named->uprobes, named->session, horizon_ns);
}

static void on_exec_stop(void *context, pid_t pid) {
    struct named *named = context;
    named->sampler->drain(named->sampler);
    confirm(named, pid);
}

static void mark_in_use(void *context, const struct process *process) {
    for (struct watch *watch = watch_of(context, process->last_watch); watch;
         watch = watch_of(context, watch->earlier))
        watch->is_in_use = true;
}

static void settle(struct source *source) {
    struct named *named = (struct named *)source;
    tasks_visit_processes(&named->session->tasks, mark_in_use, named);
    size_t kept = 0;
    vector_each (id, &named->open_ids) {
        struct watch *watch = watch_of(named, *id);
        if (watch->is_in_use)
            named->open_ids.items[kept++] = *id;
        else
            close_watch(named, watch);
        watch->is_in_use = false;
    }
    named->open_ids.count = kept;
}

static struct error *explain_lateness(void) {
    return error_hint(error_new(ERROR_FAILED, "counting began late, since a process did not wait "
                                              "after mapping the code"),
                      "launch the program itself, without -no-agent, and leave it LD_AUDIT");
}

static void stop(struct source *source) {
    struct named *named = (struct named *)source;
    struct session *session = named->session;
    uprobes_drain(&named->uprobes, session, clock_now_ns());
    vector_each (watch, &named->watches) {
        close_watch(named, watch);
        if (!watch->is_in_time)
            fall_short(named, &named->sites.items[watch->site], explain_lateness());
    }
    vector_each (site, &named->sites)
        if (site->uses_uprobe && named->uprobes.has_lost_hits)
            fall_short(named, site, error_new(ERROR_FAILED, "Attune fell behind the calls"));
    recorder_add_property(&session->recorder, PROPERTY_CALL_COST, "%" PRIu64,
                          named->hit_count * named->breakpoint_ns +
                              named->uprobes.hit_count * named->uprobe_ns);
    if (session->tasks.is_partial && named->hit_count > 0)
        session_warn(session, error_new(ERROR_FAILED, "call counts include the forked processes "
                                                      "and the CPUs that sampling left out"));
    struct error *unfound = named->options->explain_unfound(named->options->context);
    if (unfound)
        session_warn(session, unfound);
}

static void free_source(struct source *source) {
    struct named *named = (struct named *)source;
    named->session->tasks.on_map = NULL;
    auto_fd(&named->doorbell_fd);
    vector_each (watch, &named->watches)
        close_fds(watch);
    uprobes_deinit(&named->uprobes);
    interner_deinit(&named->files);
    vector_deinit(&named->sites);
    vector_deinit(&named->watches);
    vector_deinit(&named->open_ids);
    free(named);
}

static void watch_running(void *context, const struct process *known) {
    struct named *named = context;
    struct process *process = tasks_process(&named->session->tasks, known->pid);
    vector_each (range, &process->code.ranges)
        on_map(named, process, range);
    confirm(named, process->pid);
}

struct source *named_source_new(struct session *session, const struct collect_options *options,
                                struct target *target, struct source *sampler, uint64_t hit_ns) {
    struct named *named = NEW(struct named);
    *named = (struct named){
        .source = {.drain = drain, .settle = settle, .stop = stop, .free = free_source},
        .session = session,
        .options = options->calls,
        .sampler = sampler,
        .doorbell_fd = -1,
        .breakpoint_ns = hit_ns,
    };
    session->tasks.on_map = on_map;
    session->tasks.map_context = named;
    if (target->kind != TARGET_LAUNCHED) {
        tasks_visit_processes(&session->tasks, watch_running, named);
        return &named->source;
    }
    struct error *error =
        options->allows_agent ? doorbell_open(session, target, &named->doorbell_fd) : NULL;
    if (error)
        session_warn(session, error_wrap(error, "counting calls will begin late"));
    if (options->calls->stops_at_exec) {
        target->on_exec_stop = on_exec_stop;
        target->context = named;
    }
    return &named->source;
}
