#include "import/csv/merge.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "collect/annotate.h"

#include "trace/property.h"
#include "trace/reader.h"
#include "trace/result.h"

#include <inttypes.h>

/* Of tasks and counters, for which a sheet names none. */
#define DOMAIN_NAME "Imported"

/* A reading of the sheet's clock, and the time of the run that it was. */
struct anchor {
    uint64_t reading, time_ns;
};

struct known_thread {
    uint32_t process;
    uint64_t begin_ns;
    uint32_t namesake; /* the thread that had its number before */
};

/* What the result's trace defines. Ids past its own are for those that only the sheet has. */
struct run {
    enum sheet_clock clock;
    VECTOR(struct anchor) anchors; /* rising in both */
    VECTOR(uint32_t) pids;         /* by process */
    VECTOR(struct known_thread) threads;
    struct map last_threads; /* by tid */
    struct map processes;    /* by pid */
    uint64_t end_ns;
    struct recorder recorder;
};

static void run_deinit(struct run *run) {
    vector_deinit(&run->anchors);
    vector_deinit(&run->pids);
    vector_deinit(&run->threads);
    map_deinit(&run->last_threads);
    map_deinit(&run->processes);
    recorder_deinit(&run->recorder);
}
DEFINE_AUTO_DEINIT(run)

static uint64_t *reading_in(struct record_clocks *clocks, enum sheet_clock clock) {
    uint64_t *readings[SHEET_CLOCK_COUNT] = {[SHEET_RAW] = &clocks->raw_ns,
                                             [SHEET_MONOTONIC] = &clocks->monotonic_ns,
                                             [SHEET_TICKS] = &clocks->ticks,
                                             [SHEET_UTC] = &clocks->utc_ns};
    return readings[clock];
}

struct error *sheet_write_trace(const struct sheet *sheet, int trace_fd) {
    if (sheet->clock == SHEET_TICKS)
        return error_hint(
            error_new(ERROR_FORMAT, "%s does not say how fast RDTSC counted", sheet->name),
            "import it with -r into the result that was recorded at the same time");
    uint64_t first = UINT64_MAX, last = 0;
    vector_each (entry, &sheet->entries) {
        first = MIN(first, entry->begin);
        last = MAX(last, entry->end);
    }
    /* A clock that reads 0 is taken for one that was not read. */
    struct record clocks = {RECORD_CLOCKS, .clocks.time_ns = 1};
    *reading_in(&clocks.clocks, sheet->clock) = first + 1;
    AUTO(recorder) struct recorder recorder;
    recorder_init(&recorder, trace_fd, RESULT_TRACE_FILE);
    recorder_add_property(&recorder, PROPERTY_VERSION, ATTUNE_VERSION);
    recorder_add_property(&recorder, PROPERTY_IMPORTER, "CSV");
    if (sheet->clock == SHEET_UTC)
        recorder_add_property(&recorder, PROPERTY_START_TIME, "%" PRIu64, first);
    trace_writer_add(recorder.writer, &clocks);
    TRACE_ADD(recorder.writer, RECORD_END, end, last - first, END_UNKNOWN);
    return recorder_flush(&recorder);
}

static void note_clocks(struct run *run, struct record_clocks *clocks) {
    struct anchor anchor = {*reading_in(clocks, run->clock), clocks->time_ns};
    struct anchor last = run->anchors.count > 0 ? *vector_last(&run->anchors) : (struct anchor){0};
    if (anchor.reading > last.reading && anchor.time_ns >= last.time_ns)
        vector_push(&run->anchors, anchor);
}

static void note_process(struct run *run, const struct record_process *process) {
    vector_resize(&run->pids, MAX(run->pids.count, process->id + 1));
    run->pids.items[process->id] = process->pid;
    if (process->id > map_get(&run->processes, process->pid))
        map_put(&run->processes, process->pid, process->id);
}

static void note_thread(struct run *run, const struct record_thread *record) {
    vector_resize(&run->threads, MAX(run->threads.count, record->id + 1));
    struct known_thread *thread = &run->threads.items[record->id];
    thread->process = record->process;
    thread->begin_ns = record->begin_ns;
    uint32_t last = map_get(&run->last_threads, record->tid);
    if (record->id > last) {
        thread->namesake = last;
        map_put(&run->last_threads, record->tid, record->id);
    }
}

static struct error *read_run(const char *result_path, struct run *run) {
    AUTO(free) char *path = string_format("%s/" RESULT_TRACE_FILE, result_path);
    AUTO(file_view) struct file_view file = {0};
    TRY(file_view_open(path, &file));
    AUTO(trace_reader) struct trace_reader *reader = NULL;
    TRY(trace_reader_new(file.bytes, path, TRACE_DEFINITIONS_ONLY, &reader));
    vector_resize(&run->pids, 1);
    vector_resize(&run->threads, 1);
    run->end_ns = UINT64_MAX;
    for (struct record record; trace_reader_next(reader, &record);) {
        if (record.kind == RECORD_CLOCKS)
            note_clocks(run, &record.clocks);
        else if (record.kind == RECORD_PROCESS)
            note_process(run, &record.process);
        else if (record.kind == RECORD_THREAD)
            note_thread(run, &record.thread);
        else if (record.kind == RECORD_END)
            run->end_ns = record.end.time_ns;
    }
    if (run->anchors.count < (run->clock == SHEET_TICKS ? 2 : 1))
        return error_hint(
            error_new(ERROR_FAILED, "%s does not hold what the clock %s read", result_path,
                      sheet_clock_names[run->clock]),
            "import into a result of `attune collect`, or leave out -r for a new one");
    return NULL;
}

/* Negative before the run. Outside the anchors, ticks keep the pace of all of them together. */
static __int128_t place(const struct run *run, uint64_t reading) {
    const struct anchor *anchors = run->anchors.items;
    size_t low = 0, high = run->anchors.count - 1;
    bool is_inside = reading > anchors[low].reading && reading < anchors[high].reading;
    while (is_inside && high - low > 1) {
        size_t middle = low + (high - low) / 2;
        *(anchors[middle].reading <= reading ? &low : &high) = middle;
    }
    struct anchor base = anchors[reading >= anchors[high].reading ? high : low];
    __int128_t offset = (__int128_t)reading - base.reading;
    if (is_inside || run->clock == SHEET_TICKS)
        offset = (__int128_t)((long double)offset * (anchors[high].time_ns - anchors[low].time_ns) /
                              (anchors[high].reading - anchors[low].reading));
    return MIN(base.time_ns + offset, INT64_MAX);
}

static uint32_t find_process(struct run *run, uint32_t pid) {
    if (pid && !map_get(&run->processes, pid)) {
        struct record record = {RECORD_PROCESS, .process = {run->pids.count, pid}};
        note_process(run, &record.process);
        trace_writer_add(run->recorder.writer, &record);
    }
    return pid ? map_get(&run->processes, pid) : 0;
}

/* Of threads with one number, such as the programs that a process ran in turn, the last to begin
 * before the entry ended. */
static uint32_t find_thread(const struct run *run, uint32_t tid, uint64_t end_ns) {
    uint32_t id = map_get(&run->last_threads, tid);
    while (id && run->threads.items[id].namesake && run->threads.items[id].begin_ns >= end_ns)
        id = run->threads.items[id].namesake;
    return id;
}

static struct owner find_owner(struct run *run, const struct sheet_entry *entry, uint64_t end_ns) {
    uint32_t thread = find_thread(run, entry->tid ?: entry->pid, end_ns);
    if (!entry->tid) {
        uint32_t process = run->threads.items[thread].process;
        bool is_right = process < run->pids.count && run->pids.items[process] == entry->pid;
        return (struct owner){.process = is_right ? process : find_process(run, entry->pid)};
    }
    if (!thread) {
        thread = run->threads.count;
        struct record record = {RECORD_THREAD,
                                .thread = {thread, find_process(run, entry->pid), entry->tid}};
        note_thread(run, &record.thread);
        trace_writer_add(run->recorder.writer, &record);
    }
    return (struct owner){thread};
}

static void add_entry(struct run *run, const struct sheet *sheet, const struct sheet_entry *entry,
                      uint64_t begin_ns, uint64_t end_ns) {
    const char *name = interner_string(&sheet->names, entry->name);
    bool is_frame = entry->kind == TOPIC_FRAME;
    uint32_t topic = annotate_topic(&run->recorder, entry->kind, is_frame ? name : DOMAIN_NAME,
                                    is_frame ? NULL : name);
    struct owner owner = find_owner(run, entry, end_ns);
    if (is_frame || entry->kind == TOPIC_TASK)
        annotate_interval(&run->recorder, (struct annotation){topic, owner, begin_ns, end_ns});
    else
        annotate_reading(&run->recorder, topic, owner, end_ns, entry->value);
}

static struct error *add_entries(struct run *run, struct sheet *sheet) {
    size_t early_count = 0, cut_count = 0, inside_count = 0;
    vector_each (entry, &sheet->entries) {
        __int128_t begin_ns = place(run, entry->begin), end_ns = place(run, entry->end);
        early_count += end_ns < 0;
        if (end_ns < 0)
            continue;
        cut_count += begin_ns < 0;
        inside_count += begin_ns <= run->end_ns;
        add_entry(run, sheet, entry, MAX(begin_ns, 0), end_ns);
    }
    if (inside_count == 0)
        return error_hint(
            error_new(ERROR_FAILED, "%s has nothing from the time of the run: it starts at %+.3fs",
                      sheet->name, (double)place(run, sheet->entries.items->begin) / NS_PER_S),
            "check that its times are %s%s on the same machine, or leave out -r for a new result",
            run->clock < SHEET_TICKS ? "nanoseconds of " : "", sheet_clock_names[run->clock]);
    if (early_count + cut_count > 0)
        vector_push(&sheet->warnings,
                    error_new(ERROR_FAILED,
                              "%s: what came before the run is left out: %zu whole entries, and "
                              "the start of %zu",
                              sheet->name, early_count, cut_count));
    return NULL;
}

struct error *sheet_merge(struct sheet *sheet, const char *result_path, bool *is_new) {
    AUTO(run) struct run run = {sheet->clock};
    recorder_init(&run.recorder, -1, result_path);
    TRY(read_run(result_path, &run));
    TRY(add_entries(&run, sheet));
    AUTO(buffer) struct buffer file = {0};
    trace_writer_flush(run.recorder.writer, &file);
    AUTO(free) char *name = result_import_name(buffer_bytes(&file));
    AUTO(free) char *path = string_format("%s/%s", result_path, name);
    *is_new = access(path, F_OK) != 0;
    return result_store_file(result_path, name, buffer_bytes(&file));
}
