#include "collect/counters/runs.h"

#include "base/memory.h"
#include "collect/collection.h"
#include "collect/counters/source.h"
#include "trace/property.h"
#include "trace/reader.h"

#include <sys/file.h>
#include <sys/mman.h>

/* Each map leads from an id of the later run to one of the first. */
struct joiner {
    struct session *session;
    struct map events, modules, stacks;
    VECTOR(struct record_location) locations; /* by their ids, with the first run's modules */
    double time_scale;
};

/* Generated code lies elsewhere in each run, and so stays unknown. */
static uint32_t find_module(struct modules *modules, const struct record_module *record) {
    vector_each (module, &modules->all) {
        const struct record_module *own = &(*module)->record;
        if (record->kind != MODULE_ANONYMOUS && own->kind == record->kind &&
            strcmp(own->path, record->path) == 0 && bytes_equal(own->build_id, record->build_id) &&
            (own->build_id.size > 0 || own->modified_ns == record->modified_ns))
            return modules_id_of(modules, *module);
    }
    return record->kind == MODULE_KERNEL ? modules_id_of(modules, modules_kernel(modules)) : 0;
}

static void join_location(struct joiner *joiner, struct record_location location) {
    uint32_t module = map_get(&joiner->modules, location.module);
    if (location.module && !module)
        location.offset = MARKER_UNKNOWN;
    location.module = module;
    vector_resize(&joiner->locations, MAX(joiner->locations.count, location.id + 1));
    joiner->locations.items[location.id] = location;
}

static void join_stack(struct joiner *joiner, struct record_stack stack) {
    struct record_location location = joiner->locations.items[stack.location];
    map_put(&joiner->stacks, stack.id,
            recorder_push_frame(&joiner->session->recorder, map_get(&joiner->stacks, stack.parent),
                                location.module, location.offset));
}

static void join_event(struct joiner *joiner, struct record record) {
    struct recorder *recorder = &joiner->session->recorder;
    uint32_t id = record.event.id;
    record.event.id = map_get(&joiner->events, id);
    if (record.event.id)
        trace_writer_add(recorder->writer, &record);
    else if (record.event.flags & EVENT_IS_COUNTER)
        map_put(&joiner->events, id, recorder_add_event(recorder, record.event));
}

static void join_record(struct joiner *joiner, struct record record) {
    struct session *session = joiner->session;
    struct record_sample *sample = &record.sample;
    if (record.kind == RECORD_MODULE) {
        map_put(&joiner->modules, record.module.id, find_module(&session->modules, &record.module));
    } else if (record.kind == RECORD_LOCATION) {
        join_location(joiner, record.location);
    } else if (record.kind == RECORD_STACK) {
        join_stack(joiner, record.stack);
    } else if (record.kind == RECORD_EVENT) {
        join_event(joiner, record);
    } else if (record.kind == RECORD_SAMPLE && map_get(&joiner->events, sample->event)) {
        sample->event = map_get(&joiner->events, sample->event);
        sample->stack = map_get(&joiner->stacks, sample->stack);
        sample->thread = sample->thread <= tasks_last_id(&session->tasks) ? sample->thread : 0;
        sample->time_ns = (uint64_t)((double)sample->time_ns * joiner->time_scale);
        trace_writer_add(session->recorder.writer, &record);
    } else if (record.kind == RECORD_NOTICE) {
        trace_writer_add(session->recorder.writer, &record);
    } else if (record.kind == RECORD_COUNT) {
        record.count.event = map_get(&joiner->events, record.count.event);
        record.count.time_ns = (uint64_t)((double)record.count.time_ns * joiner->time_scale);
        trace_writer_add(session->recorder.writer, &record);
    }
}

static struct error *join_trace(struct session *session, struct bytes trace, uint64_t run_ns,
                                uint64_t elapsed_ns) {
    AUTO(trace_reader) struct trace_reader *reader = NULL;
    TRY(trace_reader_new(trace, "the trace of a later run", TRACE_EVERYTHING, &reader));
    struct joiner joiner = {session, .time_scale = (double)elapsed_ns / (double)MAX(run_ns, 1)};
    for (struct record record; trace_reader_next(reader, &record);)
        join_record(&joiner, record);
    map_deinit(&joiner.events);
    map_deinit(&joiner.modules);
    map_deinit(&joiner.stacks);
    vector_deinit(&joiner.locations);
    return NULL;
}

static struct error *join_run(struct session *session, int trace_fd, uint64_t run_ns,
                              uint64_t elapsed_ns) {
    size_t size = lseek(trace_fd, 0, SEEK_END);
    void *trace = mmap(NULL, size, PROT_READ, MAP_PRIVATE, trace_fd, 0);
    if (trace == MAP_FAILED)
        return error_from_errno("cannot read the samples of another run");
    struct error *error = join_trace(session, bytes_of(trace, size), run_ns, elapsed_ns);
    munmap(trace, size);
    return error;
}

static bool may_rerun(const struct collect_options *options) {
    if (!options->counters->allows_multiple_runs)
        return false;
    if (options->argv && !options->steering.duration_ns && !options->steering.ring_ns)
        return true;
    options->listener.warning(options->listener.context,
                              "there is only one run, so events may take turns on the counters",
                              "-allow-multiple-runs needs a program that Attune launches and "
                              "records whole, without -duration or -ring-buffer");
    return false;
}

static void conclude(struct session *session, const struct counter_plan *plan, unsigned run_count,
                     struct error *trouble) {
    recorder_add_property(&session->recorder, PROPERTY_RUNS, "%u", run_count);
    vector_each (group, &plan->groups) {
        for (size_t i = 0; group->run >= run_count && i < group->members.count; i++) {
            struct record_event event = counter_describe(
                plan, &plan->events.items[group->members.items[i]], "its run was not completed");
            event.group = group - plan->groups.items + 1;
            recorder_add_event(&session->recorder, event);
        }
    }
    if (trouble)
        session_warn(session, error_wrap(trouble, "the events of %u of %u runs are missing",
                                         plan->run_count - run_count, plan->run_count));
}

static bool is_whole(const struct collection *collection) {
    return collection->has_written_end && collection->written_end.reason == END_TARGET_EXITED &&
           !collection->was_interrupted;
}

/* An error says why its counters could not be kept. */
static struct error *run_again(struct collection *first, struct collect_options options,
                               unsigned run) {
    AUTO(fd) int fd = memfd_create("attune-run", MFD_CLOEXEC);
    if (fd < 0)
        return error_from_errno("cannot hold the samples of another run");
    AUTO(free) char *note = string_format("Run %u of %u.", run + 1, first->plan->run_count);
    options.listener.note(options.listener.context, note);
    options.trace_fd = fd;
    options.custom_collector = NULL;
    options.calls = NULL;
    options.listener.started = NULL;
    steering_deinit(&first->steering); /* each run answers commands in its turn */
    AUTO(collection) struct collection *later = NULL;
    TRY(collection_record(&options, first->plan, run, &later));
    collection_announce_result(later);
    if (collection_running_target(later))
        collection_wait(later);
    first->was_interrupted |= later->was_interrupted;
    if (is_whole(later) && later->end.status == first->end.status)
        return join_run(&first->session, fd, later->end.time_ns, first->end.time_ns);
    first->end.reason = later->end.reason; /* so that our exit status hides no failure */
    first->end.status = later->end.status;
    if (later->was_interrupted)
        return error_new(ERROR_FAILED, "run %u was interrupted", run + 1);
    return error_hint(error_new(ERROR_FAILED, "run %u did not end as the first one did", run + 1),
                      "each run must do the same; one that reads standard input or changes its "
                      "files may not");
}

static void run_others(struct collection *first, const struct collect_options *options) {
    int trace_fd = first->session.recorder.fd;
    flock(trace_fd, LOCK_EX | LOCK_NB); /* which tells readers that it is still being written */
    surroundings_restore(&first->surroundings);
    struct error *error =
        is_whole(first) ? NULL : error_new(ERROR_FAILED, "the first run was cut short");
    unsigned run = 1;
    while (!error && run < first->plan->run_count && !(error = run_again(first, *options, run)))
        run++;
    surroundings_change();
    conclude(&first->session, first->plan, run, error);
    collection_write_end(first, first->written_end);
    flock(trace_fd, LOCK_UN);
}

struct error *runs_collect(const struct collect_options *options, struct collection **out) {
    AUTO(counter_plan) struct counter_plan plan = {0};
    TRY(counter_plan_init(&plan, options, may_rerun(options)));
    struct collect_options own = *options;
    own.sampling.mode = SAMPLING_SOFTWARE; /* which leaves every counter to the events */
    TRY(collection_record(&own, &plan, 0, out));
    if (plan.run_count > 1 && (*out)->has_written_end)
        run_others(*out, &own);
    (*out)->plan = NULL;
    return NULL;
}
