#include "trace/job.h"

#include "base/file.h"
#include "base/interner.h"
#include "base/memory.h"
#include "trace/property.h"
#include "trace/result.h"
#include "trace/trim.h"

/* What the start of a trace says. */
struct outline {
    const char *job, *part, *host, *clock;
    uint64_t size, start_ns;
    struct record_clocks clocks;
    bool has_ring;
};

static void note_property(struct outline *outline, struct record_property property,
                          struct arena *arena) {
    const char **text = strcmp(property.key, PROPERTY_JOB) == 0     ? &outline->job
                        : strcmp(property.key, PROPERTY_PART) == 0  ? &outline->part
                        : strcmp(property.key, PROPERTY_HOST) == 0  ? &outline->host
                        : strcmp(property.key, PROPERTY_CLOCK) == 0 ? &outline->clock
                                                                    : NULL;
    if (text)
        *text = arena_string(arena, property.value);
    if (strcmp(property.key, PROPERTY_START_TIME) == 0)
        outline->start_ns = strtoull(property.value, NULL, 10);
    outline->has_ring |= strcmp(property.key, PROPERTY_RING_BUFFER) == 0;
}

static struct error *read_outline(const char *path, struct arena *arena, struct outline *outline) {
    *outline = (struct outline){"", "", "", ""};
    AUTO(free) char *name = string_format("%s/" RESULT_TRACE_FILE, path);
    AUTO(file_view) struct file_view file = {0};
    TRY(file_view_open(name, &file));
    outline->size = file.bytes.size;
    AUTO(trace_reader) struct trace_reader *reader = NULL;
    TRY(trace_reader_new(file.bytes, name, TRACE_DEFINITIONS_ONLY, &reader));
    for (struct record record; trace_reader_next(reader, &record);) {
        if (record.kind == RECORD_PROPERTY)
            note_property(outline, record.property, arena);
        else if (record.kind == RECORD_CLOCKS && !outline->clocks.monotonic_ns)
            outline->clocks = record.clocks;
        else if (record.kind == RECORD_STACK && (outline->clocks.monotonic_ns || !*outline->clock))
            break;
    }
    return NULL;
}

static void find_shifts(struct job *job) {
    int64_t first_ns = INT64_MAX;
    vector_each (part, &job->parts)
        if (part->start_ns > 0)
            first_ns = MIN(first_ns, part->start_ns);
    vector_each (part, &job->parts)
        part->shift_ns = part->start_ns > 0 ? part->start_ns - first_ns : 0;
}

/* Ties each monotonic clock to the time of day once, so that its parts lie exactly as they did. */
struct clock_table {
    struct interner names;
    VECTOR(uint64_t) zeros_ns; /* the time of day at which each read 0 */
};

static int64_t start_of(struct clock_table *clocks, const struct outline *outline) {
    struct record_clocks read = outline->clocks;
    uint64_t start_ns = read.utc_ns ? read.utc_ns - read.time_ns : outline->start_ns;
    if (*outline->clock && read.monotonic_ns) {
        uint64_t monotonic_ns = read.monotonic_ns - read.time_ns;
        bool is_new;
        uint32_t id = interner_add(&clocks->names, bytes_of_string(outline->clock), &is_new);
        if (is_new)
            vector_push(&clocks->zeros_ns, start_ns - monotonic_ns);
        start_ns = clocks->zeros_ns.items[id - 1] + monotonic_ns;
    }
    return start_ns < INT64_MAX / 2 ? (int64_t)start_ns : 0;
}

static void add_parts(struct job *job, const char *name) {
    AUTO(vector) rank_list ranks = {0};
    result_list_parts(job->path, &ranks);
    struct clock_table clocks = {0};
    vector_each (rank, &ranks) {
        AUTO(free) char *path = result_part_path(job->path, *rank);
        /* Asked first: a recording that ends while it is read must not look cut. */
        struct job_part part = {arena_string(&job->arena, path), *rank, "", "",
                                .is_recording = result_is_recording(path)};
        struct outline outline;
        AUTO(error) struct error *error = read_outline(path, &job->arena, &outline);
        if (error)
            part.problem = "nothing of the trace can be read";
        else if (*outline.job && strcmp(outline.job, name) != 0)
            part.problem = "the trace is of another job";
        if (!part.problem) {
            part.host = outline.host;
            part.clock = outline.clock;
            part.start_ns = start_of(&clocks, &outline);
            part.size = outline.size;
            part.has_ring = outline.has_ring;
        }
        vector_push(&job->parts, part);
    }
    interner_deinit(&clocks.names);
    vector_deinit(&clocks.zeros_ns);
    find_shifts(job);
}

struct error *job_open(const char *path, struct job *job) {
    *job = (struct job){0};
    job->path = arena_string(&job->arena, path);
    bool is_recording = result_is_recording(path);
    struct outline head;
    TRY(read_outline(path, &job->arena, &head));
    job->has_parts = *head.job && !*head.part;
    job->is_part = *head.part;
    if (job->has_parts)
        add_parts(job, head.job);
    else
        vector_push(&job->parts,
                    (struct job_part){job->path, strtoul(head.part, NULL, 10), head.host,
                                      head.clock, .size = UINT64_MAX, is_recording, true});
    return NULL;
}

void job_deinit(struct job *job) {
    vector_deinit(&job->parts);
    arena_deinit(&job->arena);
}

void job_shift_clock(struct job *job, const char *clock, int64_t by_ns) {
    vector_each (part, &job->parts)
        if (part->start_ns > 0 && strcmp(job_part_clock(part), clock) == 0)
            part->start_ns += MAX(MIN(by_ns, INT64_MAX / 4), 1 - part->start_ns);
    find_shifts(job);
}

struct passage {
    const struct job_reading *reading;
    uint64_t from_ns;
};

static void pass_on(void *context, struct record *const *records, size_t count) {
    const struct passage *passage = context;
    const struct job_reading *reading = passage->reading;
    for (size_t i = 0; i < count; i++) {
        if (reading->merger && i % MERGER_LOOK_AHEAD == 0)
            merger_expect(reading->merger, &records[i], MIN(count - i, MERGER_LOOK_AHEAD));
        if ((passage->from_ns == 0 || !record_is_before(records[i], passage->from_ns)) &&
            (!reading->merger || merger_take(reading->merger, records[i])))
            reading->handle(reading->context, records[i]);
    }
}

struct error *job_read_part(const struct job_part *part, struct job_reading *reading) {
    AUTO(free) char *name = string_format("%s/" RESULT_TRACE_FILE, part->path);
    AUTO(file_view) struct file_view file = {0};
    TRY(file_view_open(name, &file));
    struct bytes trace = bytes_of(file.bytes.data, MIN(file.bytes.size, part->size));
    AUTO(trace_reader) struct trace_reader *reader = NULL;
    TRY(trace_reader_new(trace, name, reading->selection, &reader));
    uint64_t from_ns = reading->kept_from_ns && part->has_ring ? trace_kept_from_ns(trace) : 0;
    if (reading->kept_from_ns)
        *reading->kept_from_ns = from_ns ? from_ns + part->shift_ns : 0;
    if (reading->merger)
        merger_begin(reading->merger, part->rank + 1, part->shift_ns);
    trace_reader_read_all(reader, pass_on, &(struct passage){reading, from_ns});
    reading->damage = trace_reader_damage(reader);
    return NULL;
}

struct error *job_read(const struct job *job, struct job_reading reading) {
    if (!job->has_parts)
        return job_read_part(job->parts.items, &reading);
    vector_each (part, &job->parts)
        if (!part->problem)
            error_free(job_read_part(part, &reading));
    return NULL;
}
