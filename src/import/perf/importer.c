#include "import/perf/importer.h"

#include "base/cursor.h"
#include "base/memory.h"
#include "import/perf/accesses.h"
#include "import/perf/binaries.h"
#include "import/perf/features.h"
#include "import/perf/order.h"
#include "import/perf/samples.h"
#include "import/perf/stacks.h"
#include "trace/property.h"

#include <inttypes.h>

enum {
    LATE_EXIT_COUNT = 256,
    CHECK_COUNT = 1 << 12, /* records between two looks at the limits */
};

struct task_exit {
    pid_t pid, tid;
    uint64_t clock_ns; /* 0 for none */
};

struct perf_import {
    struct import *import;
    struct perf_header header;
    struct record_stream stream;
    struct record_order order;
    struct perf_binaries binaries;
    struct perf_samples samples;
    struct perf_accesses accesses;
    struct tasks tasks;
    struct walker walker;
    /* A task is still sampled for a moment after its exit is reported, so the latest exits wait. */
    struct task_exit exits[LATE_EXIT_COUNT];
    size_t exit_count;
    uint64_t last_ns, unread_count, throttle_count;
};

static void perf_import_free(struct perf_import *perf) {
    walker_deinit(&perf->walker);
    tasks_deinit(&perf->tasks);
    perf_samples_deinit(&perf->samples);
    perf_accesses_deinit(&perf->accesses);
    perf_binaries_deinit(&perf->binaries);
    record_order_deinit(&perf->order);
    record_stream_deinit(&perf->stream);
    perf_header_deinit(&perf->header);
    free(perf);
}
DEFINE_AUTO_FREE(perf_import)

struct decoded {
    const struct recorded_event *event;
    uint64_t counter_id;
    struct perf_record record;
};

static bool decode(const struct perf_header *header, struct bytes bytes, struct decoded *out) {
    if (header->events.count == 0)
        return false;
    const struct recorded_event *first = header->events.items;
    out->counter_id = perf_record_event_id(bytes, &first->attr);
    out->event = perf_header_event(header, out->counter_id);
    /* The records that perf makes up for what ran before it started have the id 0. */
    bool is_known = out->event || !out->counter_id || header->events.count == 1;
    out->event = out->event ?: first;
    return perf_record_decode(bytes, &out->event->attr, &out->record) &&
           (is_known || out->record.type != PERF_RECORD_SAMPLE);
}

static void settle_exit(struct perf_import *perf, struct task_exit *exit) {
    if (exit->clock_ns)
        tasks_exit(&perf->tasks, exit->pid, exit->tid, exit->clock_ns);
    if (exit->clock_ns && !tasks_process(&perf->tasks, exit->pid))
        perf_accesses_forget(&perf->accesses, exit->pid);
    exit->clock_ns = 0;
}

/* Before an id is used again. */
static void settle_exits_of(struct perf_import *perf, pid_t id) {
    for (size_t i = 0; i < LATE_EXIT_COUNT; i++)
        if (perf->exits[i].pid == id || perf->exits[i].tid == id)
            settle_exit(perf, &perf->exits[i]);
}

static void handle_sample(struct perf_import *perf, const struct decoded *decoded) {
    const struct perf_record *record = &decoded->record;
    const struct perf_event_attr *attr = &decoded->event->attr;
    struct thread *thread = tasks_find(&perf->tasks, record->pid, record->tid, record->clock_ns);
    if (record->pid == 0 && strcmp(thread->name, "swapper") != 0) { /* which no record names */
        tasks_rename(&perf->tasks, thread, "swapper");
        tasks_rename_process(&perf->tasks, thread->process, "swapper");
    }
    uint32_t stack = perf_stack_of(&perf->walker, thread->process,
                                   perf_stack_source(&perf->header, attr), attr, record);
    perf_samples_add(&perf->samples, decoded->event, decoded->counter_id, record, thread->id,
                     stack);
    perf_accesses_add(&perf->accesses, attr, record, thread, stack);
}

static void handle_mapping(struct perf_import *perf, const struct perf_record *record) {
    uint16_t mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
    if (mode == PERF_RECORD_MISC_USER)
        perf_accesses_map(&perf->accesses, record->pid, &record->mapping);
    if (mode == PERF_RECORD_MISC_KERNEL)
        perf_binaries_map_kernel(&perf->binaries, &record->mapping);
    else if (mode == PERF_RECORD_MISC_USER && !(record->misc & PERF_RECORD_MISC_MMAP_DATA))
        tasks_map(&perf->tasks,
                  tasks_find(&perf->tasks, record->pid, record->tid, record->clock_ns)->process,
                  &record->mapping);
}

static void handle_name(struct perf_import *perf, const struct decoded *decoded) {
    const struct perf_record *record = &decoded->record;
    if (record->misc & PERF_RECORD_MISC_COMM_EXEC) {
        settle_exits_of(perf, record->task.pid);
        perf_accesses_forget(&perf->accesses, record->task.pid);
        tasks_exec(&perf->tasks, record->task.pid, record->task.name, record->clock_ns);
        return;
    }
    struct thread *thread =
        tasks_find(&perf->tasks, record->task.pid, record->task.tid, record->clock_ns);
    tasks_rename(&perf->tasks, thread, record->task.name);
    /* It ran before perf did, or else an old kernel may be reporting an exec. */
    if (record->task.pid == record->task.tid &&
        (!record->clock_ns || !decoded->event->attr.comm_exec))
        tasks_rename_process(&perf->tasks, thread->process, record->task.name);
}

static void handle_fork(struct perf_import *perf, const struct decoded *decoded) {
    const struct perf_record *record = &decoded->record;
    const struct perf_event_attr *attr = &decoded->event->attr;
    /* A task that ran before perf did has its own name and mappings listed. */
    if (record->misc & PERF_RECORD_MISC_FORK_EXEC ||
        (!record->clock_ns && attr->sample_id_all && attr->sample_type & PERF_SAMPLE_TIME))
        return;
    settle_exits_of(perf, record->task.tid);
    const struct thread *parent = tasks_find(&perf->tasks, record->task.parent_pid,
                                             record->task.parent_tid, record->clock_ns);
    perf_accesses_fork(&perf->accesses, record->task.parent_pid, record->task.pid);
    tasks_fork(&perf->tasks, parent, record->task.pid, record->task.tid, record->clock_ns);
}

static void handle_exit(struct perf_import *perf, const struct perf_record *record) {
    struct task_exit *slot = &perf->exits[perf->exit_count++ % LATE_EXIT_COUNT];
    settle_exit(perf, slot);
    *slot = (struct task_exit){record->task.pid, record->task.tid, MAX(record->clock_ns, 1)};
}

static void handle_record(void *context, struct bytes bytes) {
    struct perf_import *perf = context;
    struct decoded decoded;
    if (!decode(&perf->header, bytes, &decoded))
        return;
    const struct perf_record *record = &decoded.record;
    struct recorder *recorder = &perf->import->recorder;
    recorder->origin_ns = recorder->origin_ns ?: record->clock_ns;
    perf->last_ns = MAX(perf->last_ns, record->clock_ns);
    switch (record->type) {
    case PERF_RECORD_SAMPLE:
        handle_sample(perf, &decoded);
        break;
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        handle_mapping(perf, record);
        break;
    case PERF_RECORD_COMM:
        handle_name(perf, &decoded);
        break;
    case PERF_RECORD_FORK:
        handle_fork(perf, &decoded);
        break;
    case PERF_RECORD_EXIT:
        handle_exit(perf, record);
        break;
    case PERF_RECORD_THROTTLE:
        perf->throttle_count++;
        break;
    default:
        perf_samples_add_loss(&perf->samples, record);
    }
}

static struct error *take_record(struct perf_import *perf, struct bytes bytes, uint64_t offset) {
    struct cursor cursor = cursor_over(bytes);
    uint32_t type = cursor_u32(&cursor);
    struct decoded decoded;
    switch (type) {
    case PERF_RECORD_SAMPLE:
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
    case PERF_RECORD_COMM:
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
    case PERF_RECORD_THROTTLE:
    case PERF_RECORD_LOST:
    case PERF_RECORD_LOST_SAMPLES:
        if (decode(&perf->header, bytes, &decoded))
            return record_order_add(&perf->order, bytes, offset, decoded.record.clock_ns);
        perf->unread_count++;
        return NULL;
    case TOOL_FINISHED_ROUND:
        return record_order_end_round(&perf->order);
    default:
        return perf_header_add_record(&perf->header, bytes);
    }
}

static struct error *read_records(struct perf_import *perf) {
    struct bytes bytes;
    for (uint64_t offset, count = 1; record_stream_next(&perf->stream, &bytes, &offset); count++) {
        TRY(take_record(perf, bytes, offset));
        if (count % CHECK_COUNT != 0)
            continue;
        TRY(recorder_check_room(&perf->import->recorder));
        if (perf->samples.held.count > PERF_SAMPLE_LIMIT)
            return error_hint(error_new(ERROR_FORMAT, "it has more than the limit of %d samples",
                                        PERF_SAMPLE_LIMIT),
                              "record less often, with `perf record -F 99`");
    }
    TRY(record_order_finish(&perf->order));
    for (size_t i = 0; i < LATE_EXIT_COUNT; i++)
        settle_exit(perf, &perf->exits[i]);
    if (perf->header.events.count == 0)
        return error_hint(error_new(ERROR_FORMAT, "it ends before it names any event"),
                          "check that perf ran without errors");
    return NULL;
}

static void explain_gaps(struct perf_import *perf) {
    struct import *import = perf->import;
    const char *copy_again = "if it is a copy, copy it again";
    uint64_t offset = perf->stream.input->offset;
    if (perf->header.is_unfinished)
        import_notice(
            import, "end perf with Ctrl-C or SIGTERM, so that it completes the file",
            "perf did not finish the file: its last samples and its build ids are missing");
    else if (perf->stream.state == STREAM_CUT)
        import_notice(import, copy_again, "the file is cut short after %" PRIu64 " bytes", offset);
    else if (perf->header.lacks_features)
        import_notice(
            import, copy_again,
            "the end of the file, which names its events and binaries, is cut short or damaged");
    if (perf->stream.state == STREAM_DAMAGED)
        import_notice(import, copy_again,
                      "the file is damaged, and was read only up to byte %" PRIu64, offset);
    if (perf->stream.state == STREAM_TOO_DENSE)
        import_notice(import, "record without -z",
                      "the file unpacks to more than the limit of %d times its size, and was read "
                      "only up to byte %" PRIu64,
                      STREAM_RATIO_LIMIT, offset);
    if (perf->unread_count > 0)
        import_notice(import, copy_again, "%" PRIu64 " damaged records were skipped",
                      perf->unread_count);
    if (perf->stream.has_hardware_trace)
        import_notice(import, "`perf inject --itrace=i100us --strip` turns it into samples",
                      "the file's hardware trace was skipped");
    if (perf->throttle_count > 0)
        import_notice(import, "a lower `perf record -F` avoids this",
                      "the kernel throttled sampling %" PRIu64
                      " times, and counts and CPU time lack those stretches",
                      perf->throttle_count);
}

static struct error *import_all(struct perf_import *perf, struct input *input) {
    struct import *import = perf->import;
    const char *folder = import->options.scratch_folder;
    TRY(perf_header_read(&perf->header, input, folder));
    TRY(perf_binaries_init(&perf->binaries, import, &perf->header, input->modified_ns));
    perf->stream = (struct record_stream){input, perf->header.data_end};
    perf->order = (struct record_order){input, folder, handle_record, perf};
    TRY(read_records(perf));
    perf_features_describe(&perf->header, &import->recorder);
    if (perf->accesses.count > 0) {
        recorder_add_property(&import->recorder, PROPERTY_ANALYSIS, "memory-access");
        recorder_add_property(&import->recorder, PROPERTY_PRECISE, "perf");
    }
    explain_gaps(perf);
    TRY(perf_samples_write(&perf->samples, import));
    bool is_whole = perf->stream.state == STREAM_WHOLE && !perf->header.is_unfinished;
    TRACE_ADD(import->recorder.writer, RECORD_END, end,
              recorder_time_ns(&import->recorder, perf->last_ns),
              is_whole ? END_UNKNOWN : END_STOPPED);
    return NULL;
}

static struct error *run(struct import *import, struct input *input) {
    AUTO(perf_import) struct perf_import *perf = NEW(struct perf_import);
    perf->import = import;
    perf->samples.header = &perf->header;
    perf->accesses = (struct perf_accesses){&perf->header, &import->modules};
    perf->tasks = (struct tasks){
        .recorder = &import->recorder, .modules = &import->modules, .is_offline = true};
    walker_init(&perf->walker, &import->recorder, &import->modules);
    struct error *error = import_all(perf, input);
    return error ? error_wrap(error, "cannot import %s", input->name) : NULL;
}

const struct importer perf_importer = {"perf.data", perf_header_has_magic, run};
