/* Chooses and opens the sources of a collection. */
#include "base/host.h"
#include "base/memory.h"
#include "collect/agent/locks.h"
#include "collect/agent/timers.h"
#include "collect/calls/branches.h"
#include "collect/collection.h"
#include "collect/counters/source.h"
#include "collect/gpu/open.h"
#include "collect/hardware/bandwidth.h"
#include "collect/heap/resident.h"
#include "collect/heap/source.h"
#include "collect/hpc/affinity.h"
#include "collect/hpc/roofs.h"
#include "collect/io/devices.h"
#include "collect/io/source.h"
#include "collect/itt/source.h"
#include "collect/memory/source.h"
#include "collect/mpi/source.h"
#include "collect/openmp/source.h"
#include "collect/perf/source.h"
#include "collect/power/source.h"
#include "collect/ptrace/source.h"
#include "collect/runtimes/dotnet/source.h"
#include "collect/runtimes/java/events.h"
#include "collect/runtimes/java/frames.h"
#include "collect/runtimes/jit/source.h"
#include "collect/runtimes/node/source.h"
#include "collect/runtimes/python/outside.h"
#include "collect/runtimes/unread.h"
#include "collect/steer/custom.h"
#include "collect/system/gauges.h"
#include "collect/system/interrupts.h"
#include "collect/system/processes.h"
#include "collect/time/clocks.h"
#include "collect/unhooked/source.h"
#include "trace/property.h"

static void select_tasks(struct session *session, const struct selection *selection,
                         const struct target *target) {
    session->selection = selection;
    session->tasks.strategy = selection->strategy;
    session->tasks.root_pid = selection->is_system_wide ? 0 : target->pid;
    session->tasks.has_own_rank = target->kind == TARGET_LAUNCHED && !selection->is_system_wide &&
                                  rank_of_self(&session->tasks.own_rank);
    session->tasks.is_partial = selection->is_system_wide || selection->cpus.count > 0;
}

/* Python's frames can be had only of a thread that is stopped. That is worth more than perf events
 * to an analysis that needs nothing else of those. */
static bool prefers_stops(struct collection *collection, const struct collect_options *options) {
    const struct sampling_options *sampling = &options->sampling;
    struct session *session = &collection->session;
    pid_t pid = collection->target.pid;
    if (collection->target.kind != TARGET_ATTACHED || session->selection->is_system_wide ||
        !sampling->with_stacks || sampling->focus != FOCUS_TIME || sampling->waits != WAITS_NONE ||
        sampling->mode == SAMPLING_HARDWARE || options->calls || options->counters)
        return false;
    bool has_python = python_of(session, tasks_find(&session->tasks, pid, pid, 0)->process);
    tasks_mark_stale(&session->tasks); /* it may map more before anything listens */
    return has_python;
}

static enum python_obstacle find_python_obstacle(const struct collection *collection,
                                                 const struct collect_options *options) {
    if (collection->session.selection->is_system_wide)
        return PYTHON_WHOLE_SYSTEM;
    if (collection->target.kind == TARGET_ATTACHED)
        return collection->stops_threads ? PYTHON_UNHINDERED : PYTHON_NOT_STOPPED;
    return options->allows_agent ? PYTHON_UNHINDERED : PYTHON_NO_AGENT;
}

/* Takes the best way of sampling that the kernel allows. */
static struct error *open_sampling(struct collection *collection,
                                   const struct collect_options *options) {
    struct target *target = &collection->target;
    struct session *session = &collection->session;
    const struct sampling_options *sampling = &options->sampling;
    struct source *source = NULL;
    if (prefers_stops(collection, options)) {
        AUTO(error) struct error *denial =
            ptrace_source_open(session, sampling, target->pid, NULL, &source);
        if (!denial) {
            session->listener.note(session->listener.context,
                                   "Using ptrace, as perf events cannot see Python's frames.");
            collection->stops_threads = true;
            vector_push(&collection->sources, source);
            return NULL;
        }
    }
    AUTO(error) struct error *refusal = perf_source_open(session, sampling, target, &source);
    if (refusal && session->selection->is_system_wide)
        return MOVE(refusal);
    if (refusal && target->kind == TARGET_ATTACHED) {
        TRY(ptrace_source_open(session, sampling, target->pid, refusal, &source));
        collection->stops_threads = true;
        AUTO(free) char *note = string_format("Using ptrace, as %s.", refusal->message);
        session->listener.note(session->listener.context, note);
    } else if (refusal && !options->allows_agent) {
        return MOVE(refusal);
    } else if (refusal) {
        AUTO(free) char *note = string_format("Using CPU timers, as %s.", refusal->message);
        session->listener.note(session->listener.context, note);
        TRY(timer_source_open(session, sampling, target, refusal, &source));
    }
    vector_push(&collection->sources, source);
    return NULL;
}

static void open_devices(struct collection *collection) {
    struct source *devices = devices_source_open(&collection->session);
    if (devices)
        vector_push(&collection->sources, devices);
}

/* Where the whole system cannot be sampled, the target is, and /proc tells of the others. */
static struct error *open_system_sampling(struct collection *collection,
                                          const struct collect_options *options) {
    struct session *session = &collection->session;
    AUTO(error) struct error *refusal = open_sampling(collection, options);
    if (!refusal || !options->selection.is_system_wide)
        return MOVE(refusal);
    collection->narrowed = options->selection;
    collection->narrowed.is_system_wide = false;
    select_tasks(session, &collection->narrowed, &collection->target);
    session->tasks.is_partial = true;
    if (collection->target.pid)
        TRY(open_sampling(collection, options));
    recorder_add_property(&session->recorder, PROPERTY_UNSAMPLED, "%s", refusal->message);
    vector_push(&collection->sources, processes_source_new(session, collection->target.pid));
    return NULL;
}

static void open_system(struct collection *collection, const struct selection *selection) {
    struct session *session = &collection->session;
    processes_describe_scope(&session->recorder, selection);
    vector_push(&collection->sources, gauges_source_new(session));
    vector_push(&collection->sources, interrupts_source_new(session));
    open_devices(collection);
}

static void open_glimpses(struct collection *collection, bool with_stacks) {
    struct source *source;
    struct error *error = glimpse_source_open(&collection->session, with_stacks, &source);
    if (error)
        session_warn(&collection->session,
                     error_wrap(error, "waits that pass no hook have no stack or object"));
    else
        vector_push(&collection->sources, source);
}

/* Before the other hooks, which then know of its pauses. */
static void open_mpi(struct collection *collection, const struct collect_options *options) {
    struct target *target = &collection->target;
    struct source *mpi = mpi_may_run(options->argv, options->working_directory)
                             ? mpi_source_open(&collection->session, target)
                             : NULL;
    if (mpi)
        vector_push(&collection->sources, mpi);
}

static void open_managed_runtimes(struct collection *collection, bool may_change_target) {
    struct session *session = &collection->session;
    if (!HOST_READS_MANAGED_RUNTIMES) {
        unread_runtimes_add(session);
        return;
    }
    vector_push(&collection->sources, java_frames_open(session, may_change_target));
    vector_push(&collection->sources, dotnet_source_new(session));
    vector_push(&collection->sources, node_source_new(session));
}

static void open_heap(struct collection *collection, const struct collect_options *options) {
    struct source *heap = heap_source_open(&collection->session, options, &collection->target);
    if (heap)
        vector_push(&collection->sources, heap);
    vector_push(&collection->sources, resident_source_new(&collection->session));
}

static void open_io(struct collection *collection, bool allows_agent) {
    struct session *session = &collection->session;
    vector_push(&collection->sources, io_source_open(session, &collection->target, allows_agent));
    open_devices(collection);
}

static void open_hpc(struct collection *collection, const struct sampling_options *options) {
    struct session *session = &collection->session;
    struct recorder *recorder = &session->recorder;
    recorder_add_property(recorder, PROPERTY_HPC, "1");
    if (options->omits_affinity)
        recorder_add_property(recorder, PROPERTY_NO_AFFINITY, "the knob collect-affinity is off");
    else
        vector_push(&collection->sources, affinity_source_new(session));
    struct source *bandwidth = options->omits_bandwidth
                                   ? NULL
                                   : bandwidth_source_open(session, options, &collection->target);
    if (bandwidth)
        vector_push(&collection->sources, bandwidth);
    if (options->omits_bandwidth)
        recorder_add_property(recorder, PROPERTY_NO_BANDWIDTH,
                              "the knob collect-memory-bandwidth is off");
    if (collection->run == 0 && roofs_are_of_use(collection->plan))
        vector_push(&collection->sources, roofs_source_new(session, options, &collection->target));
}

struct error *collection_open_sources(struct collection *collection,
                                      const struct collect_options *options) {
    struct session *session = &collection->session;
    struct target *target = &collection->target;
    select_tasks(session, &options->selection, target);
    struct source *python = python_outside_open(session);
    /* It has taps for the sampler to open, but is drained after it. */
    struct source *memory = focus_decodes_accesses(options->sampling.focus)
                                ? memory_source_open(session, options, target)
                                : NULL;
    struct source *counters =
        collection->plan ? counter_source_new(session, collection->plan, collection->run) : NULL;
    struct source *branches =
        options->calls && !options->calls->has_names ? branches_source_new(session, options) : NULL;
    bool is_overview = options->sampling.focus == FOCUS_SYSTEM;
    struct error *error = (is_overview ? open_system_sampling : open_sampling)(collection, options);
    if (branches)
        vector_push(&collection->sources, branches);
    if (counters) {
        vector_push(&collection->sources, counters);
        counter_source_begin(counters);
    }
    if (memory)
        vector_push(&collection->sources, memory);
    vector_push(&collection->sources, python);
    TRY(error);
    if (options->sampling.with_stacks)
        python_outside_hinder(python, find_python_obstacle(collection, options));
    struct source *calls =
        options->calls && !(branches && branches_are_recorded(branches))
            ? calls_source_open(session, options, target, collection->sources.items[0])
            : NULL;
    if (calls)
        vector_push(&collection->sources, calls);
    if (HOST_READS_MANAGED_RUNTIMES)
        vector_push(&collection->sources, java_events_open(session));
    if (session->waits)
        open_glimpses(collection, options->sampling.with_stacks);
    vector_push(&collection->sources, clocks_source_new(&session->recorder));
    if (options->custom_collector)
        vector_push(&collection->sources,
                    custom_source_new(options->custom_collector, session, target->pid));
    bool may_change_target = options->allows_agent && target->kind == TARGET_LAUNCHED;
    open_managed_runtimes(collection, may_change_target);
    struct source *itt = options->allows_agent
                             ? itt_source_open(session, target, options->sampling.traces_runtimes)
                             : NULL;
    if (itt)
        vector_push(&collection->sources, itt);
    if (may_change_target)
        open_mpi(collection, options);
    vector_push(&collection->sources, jit_source_new(session));
    if (options->sampling.focus == FOCUS_HEAP)
        open_heap(collection, options);
    if (options->sampling.focus == FOCUS_SNAPSHOT)
        vector_push(&collection->sources, resident_source_new(session));
    if (options->sampling.focus == FOCUS_IO)
        open_io(collection, options->allows_agent);
    if (options->sampling.focus == FOCUS_GPU || options->sampling.focus == FOCUS_GPU_INSIDE)
        gpu_open_sources(collection, options->allows_agent);
    if (options->sampling.focus == FOCUS_GPU_INSIDE)
        gpu_open_meters(collection);
    if (is_overview)
        open_system(collection, &options->selection);
    bool can_preload = options->allows_agent && target->kind == TARGET_LAUNCHED;
    bool is_hooked = can_preload && options->sampling.waits == WAITS_HOOKED;
    struct source *locks = is_hooked ? locks_source_open(session, target) : NULL;
    if (locks)
        vector_push(&collection->sources, locks);
    struct source *openmp = can_preload && options->sampling.analyzes_openmp
                                ? openmp_source_open(session, target)
                                : NULL;
    if (openmp)
        vector_push(&collection->sources, openmp);
    if (options->sampling.focus == FOCUS_HPC) /* last, as its roofs take time when it stops */
        open_hpc(collection, &options->sampling);
    if (options->sampling.focus == FOCUS_POWER)
        vector_push(&collection->sources, power_source_open(session));
    return NULL;
}
