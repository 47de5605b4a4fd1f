/* Loads intervals and readings, from the trace and from the files that were imported into it. */
#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "binary/demangle.h"
#include "profile/load/load.h"
#include "trace/result.h"

#include <dirent.h>
#include <math.h>

static uint32_t string_id(struct loader *loader, const char *text) {
    return *text ? interner_add_string(&loader->profile->strings, text) : 0;
}

static uint32_t intern(struct interner *interner, const void *key, size_t size, bool *is_new) {
    return interner_add(interner, bytes_of(key, size), is_new);
}

static void set_index(struct loader *loader, enum record_kind kind, uint32_t id, uint32_t index) {
    id_vector *indexes = &loader->indexes[kind];
    if (id >= indexes->count)
        vector_resize(indexes, id + 1);
    if (id)
        indexes->items[id] = index;
}

static uint32_t topic_index(const struct loader *loader, uint32_t id) {
    const id_vector *indexes = &loader->indexes[RECORD_TOPIC];
    return id < indexes->count ? indexes->items[id] : 0;
}

void loader_init_timed(struct loader *loader) {
    struct profile_timed *timed = &loader->profile->timed;
    uint32_t unknown = string_id(loader, PROFILE_UNKNOWN_NAME);
    vector_push(&timed->topics, (struct profile_topic){TOPIC_KIND_COUNT, unknown, unknown});
    vector_push(&timed->intervals, (struct profile_interval){.label = unknown});
    vector_push(&timed->frames, (struct record_frame){0});
    timed->outside_task = string_id(loader, "[Outside any task]");
}

static void read_topic(struct loader *loader, const struct record_topic *record) {
    uint32_t unknown = loader->profile->timed.topics.items[0].name;
    AUTO(arena) struct arena arena = {0};
    const char *name =
        record->kind == TOPIC_GPU_KERNEL ? demangle(record->name, &arena).name : record->name;
    struct profile_topic topic = {MIN(record->kind, TOPIC_KIND_COUNT),
                                  string_id(loader, record->domain) ?: unknown,
                                  string_id(loader, name) ?: unknown, record->unit};
    bool is_new;
    set_index(loader, RECORD_TOPIC, record->id,
              intern(&loader->topics, &topic, sizeof topic, &is_new));
    if (is_new)
        vector_push(&loader->profile->timed.topics, topic);
}

/* Whether an earlier import had this row, as it has if a file has grown or was mended since. */
static bool is_repeated(struct loader *loader, const uint64_t *row, size_t size) {
    if (!loader->import_number)
        return false;
    bool is_new;
    uint32_t id = intern(&loader->imported_rows, row, size, &is_new);
    if (is_new)
        vector_push(&loader->first_imports, loader->import_number);
    return loader->first_imports.items[id - 1] != loader->import_number;
}

static void read_interval(struct loader *loader, const struct record_interval *record) {
    uint64_t kept_from_ns = loader->profile->begin_ns;
    if (record->end_ns < kept_from_ns)
        return;
    struct profile_interval interval = {
        .begin_ns = record->end_ns - MIN(record->duration_ns, record->end_ns - kept_from_ns),
        .end_ns = record->end_ns,
        .topic = topic_index(loader, record->topic),
        .thread = loader_mention_thread(loader, record->thread),
        .process = loader_mention_process(loader, record->process),
        .flags = record->flags,
        .details = string_id(loader, record->details),
        .gpu_queue = loader_mention_gpu_queue(loader, record->gpu_queue),
    };
    uint64_t row[] = {interval.topic, map_pair(interval.thread, interval.process), interval.end_ns,
                      interval.begin_ns};
    if (interval.topic && !is_repeated(loader, row, sizeof row))
        vector_push(&loader->profile->timed.intervals, interval);
}

static void read_frame(struct loader *loader, struct record_frame frame) {
    struct profile_timed *timed = &loader->profile->timed;
    size_t count = timed->intervals.count;
    if (frame.duration_ns > frame.end_ns - loader->profile->begin_ns)
        frame.flags |= INTERVAL_LACKS_BEGIN;
    read_interval(loader, &(struct record_interval){frame.end_ns, frame.duration_ns, frame.topic, 0,
                                                    frame.process, frame.flags, ""});
    if (timed->intervals.count == count)
        return;
    frame.thread = loader_mention_thread(loader, frame.thread);
    vector_last(&timed->intervals)->frame = timed->frames.count;
    vector_push(&timed->frames, frame);
}

static void read_reading(struct loader *loader, const struct record_reading *record) {
    struct profile_timed *timed = &loader->profile->timed;
    struct profile_counter counter = {
        .topic = topic_index(loader, record->topic),
        .thread = loader_mention_thread(loader, record->thread),
        .process = loader_mention_process(loader, record->process),
    };
    struct profile_reading reading = {record->time_ns};
    memcpy(&reading.value, &record->value_bits, sizeof reading.value);
    bool is_of_host = loader->job.merger && !counter.thread && !counter.process &&
                      counter_is_own(timed, &counter);
    uint32_t host = is_of_host ? loader->job.host + 1 : 0;
    uint64_t row[] = {map_pair(host, counter.topic), map_pair(counter.thread, counter.process),
                      record->time_ns, record->value_bits};
    if (!counter.topic || reading.time_ns < loader->profile->begin_ns || !isfinite(reading.value) ||
        is_repeated(loader, row, sizeof row))
        return;
    bool is_new;
    uint32_t id = intern(&loader->counters, row, 2 * sizeof *row, &is_new);
    if (is_new)
        vector_push(&timed->counters, counter);
    if (loader_admit_reading(loader, id - 1, host, reading.time_ns))
        vector_push(&timed->counters.items[id - 1].readings, reading);
}

void loader_read_timed(struct loader *loader, const struct record *record) {
    if (record->kind == RECORD_TOPIC)
        read_topic(loader, &record->topic);
    else if (record->kind == RECORD_INTERVAL)
        read_interval(loader, &record->interval);
    else if (record->kind == RECORD_FRAME)
        read_frame(loader, record->frame);
    else if (record->kind == RECORD_READING)
        read_reading(loader, &record->reading);
}

/* An import defines only the processes and threads that the trace lacks. Imports share them by
 * their numbers. */
static void read_imported_process(struct loader *loader, const struct record_process *record) {
    struct profile *profile = loader->profile;
    uint64_t key = map_pair(0, record->pid);
    if (!map_get(&loader->strangers, key)) {
        map_put(&loader->strangers, key, profile->processes.count);
        vector_push(&profile->processes, profile->processes.items[0]);
        vector_last(&profile->processes)->pid = record->pid;
    }
    set_index(loader, RECORD_PROCESS, record->id, map_get(&loader->strangers, key));
}

static void read_imported_thread(struct loader *loader, const struct record_thread *record) {
    struct profile *profile = loader->profile;
    uint32_t process = loader_mention_process(loader, record->process);
    uint64_t key = map_pair(process + 1, record->tid);
    if (!map_get(&loader->strangers, key)) {
        map_put(&loader->strangers, key, profile->threads.count);
        AUTO(free) char *label = string_format(PROFILE_UNKNOWN_NAME " (TID: %u)", record->tid);
        struct profile_thread thread = profile->threads.items[0];
        thread.label = string_id(loader, label);
        thread.process = process;
        thread.tid = record->tid;
        vector_push(&profile->threads, thread);
    }
    set_index(loader, RECORD_THREAD, record->id, map_get(&loader->strangers, key));
}

static bool read_import(struct loader *loader, const char *path) {
    AUTO(file_view) struct file_view file = {0};
    AUTO(trace_reader) struct trace_reader *reader = NULL;
    AUTO(error) struct error *error =
        file_view_open(path, &file)
            ?: trace_reader_new(file.bytes, path, TRACE_EVERYTHING, &reader);
    if (error)
        return false;
    vector_deinit(&loader->indexes[RECORD_TOPIC]);
    for (struct record record; trace_reader_next(reader, &record);) {
        if (loader->job.merger && !merger_take(loader->job.merger, &record))
            continue;
        if (record.kind == RECORD_PROCESS)
            read_imported_process(loader, &record.process);
        else if (record.kind == RECORD_THREAD)
            read_imported_thread(loader, &record.thread);
        else
            loader_read_timed(loader, &record);
    }
    AUTO(free) char *name = result_import_name(file.bytes); /* a cut between chunks shows only so */
    return strcmp(name, basename(path)) == 0;
}

static int is_import(const struct dirent *entry) {
    /* A name with a dot is that of a file which is still being written. */
    return text_starts_with(entry->d_name, RESULT_IMPORT_PREFIX) && !strchr(entry->d_name, '.');
}

void loader_read_imports(struct loader *loader, const char *result_path) {
    struct profile *profile = loader->profile;
    struct arena *arena = &profile->strings.arena;
    AUTO(free) struct dirent **entries = NULL;
    int count = scandir(result_path, &entries, is_import, alphasort);
    for (int i = 0; i < count; i++) {
        AUTO(free) struct dirent *entry = entries[i];
        AUTO(free) char *path = string_format("%s/%s", result_path, entry->d_name);
        loader->import_number = count > 1 ? i + 1 : 0;
        if (!read_import(loader, path))
            vector_push(&profile->problems,
                        (struct record_notice){
                            arena_format(arena, "%s is damaged: imported rows are missing", path),
                            "import the CSV file again"});
    }
}

static void label_intervals(struct loader *loader) {
    struct profile *profile = loader->profile;
    vector_each (interval, &profile->timed.intervals) {
        const struct profile_topic *topic = &profile->timed.topics.items[interval->topic];
        if (interval->thread)
            interval->process = profile->threads.items[interval->thread].process;
        interval->label = topic->name;
    }
}

void loader_finish_timed(struct loader *loader) {
    struct profile *profile = loader->profile;
    intervals_sort(&profile->timed);
    label_intervals(loader);
    loader_finish_frames(loader);
    loader_finish_counters(loader);
    if (profile->timed.intervals.count == 1 || profile->samples.count == 0)
        return;
    loader_cut_waits(loader);
    for (enum dimension dimension = DIMENSION_TASK; dimension < DIMENSION_COUNT; dimension++) {
        AUTO(free) uint32_t *ids =
            intervals_around_samples(profile, dimension_kind(dimension), NULL);
        for (size_t i = 0; i < profile->samples.count; i++)
            sample_set_id(&profile->samples, i, dimension, ids[i]);
    }
}
