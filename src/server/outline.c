#include "server/outline.h"

#include "base/memory.h"
#include "output/json_value.h"
#include "trace/job.h"
#include "trace/property.h"

enum { TEXT_LIMIT = 512 };

static void note_property(json_t *outline, struct record_property property, uint64_t *ring_ns) {
    static const char *const shown[] = {PROPERTY_ANALYSIS, PROPERTY_PROGRAM, PROPERTY_ARGUMENTS};
    AUTO(free) char *text = memory_copy(property.value, strnlen(property.value, TEXT_LIMIT));
    for (size_t i = 0; i < COUNT_OF(shown); i++)
        if (strcmp(property.key, shown[i]) == 0)
            json_object_set_new(outline, shown[i], json_of_text(text));
    if (strcmp(property.key, PROPERTY_START_TIME) == 0)
        json_object_set_new(outline, "date", json_of_seconds(strtoull(text, NULL, 10)));
    if (strcmp(property.key, PROPERTY_RING_BUFFER) == 0)
        *ring_ns = strtoull(text, NULL, 10);
}

static void set_state(json_t *outline, const char *state, const char *detail) {
    json_object_set_new(outline, "state", json_string(state));
    json_object_set_new(outline, "detail", json_of_text(detail));
}

static void note_end(json_t *outline, struct record_end end, uint64_t ring_ns) {
    json_object_set_new(outline, "elapsed",
                        json_of_seconds(ring_ns ? MIN(ring_ns, end.time_ns) : end.time_ns));
    json_object_set_new(
        outline, "sawTargetEnd",
        json_boolean(end.reason == END_TARGET_EXITED || end.reason == END_TARGET_KILLED));
    AUTO(buffer) struct buffer failure = {0};
    if (end.reason == END_TARGET_KILLED)
        buffer_printf(&failure, "the program was ended by signal %u (%s)", end.status,
                      strsignal((int)end.status));
    else if (end.reason == END_TARGET_EXITED && end.status != 0)
        buffer_printf(&failure, "the program exited with status %u", end.status);
    set_state(outline, failure.size ? "failed" : "whole", buffer_string(&failure));
}

/* How the traces ended, together. */
struct ending {
    json_t *outline;
    struct record_end own, all;
    bool has_own, is_cut;
    uint64_t ring_ns;
};

static void note_record(void *context, const struct record *record) {
    struct ending *ending = context;
    if (record->kind == RECORD_PROPERTY)
        note_property(ending->outline, record->property, &ending->ring_ns);
    if (record->kind == RECORD_END) {
        ending->own = record->end;
        ending->has_own = true;
    }
}

static struct error *read_traces(const char *path, json_t *outline) {
    AUTO(job) struct job job;
    TRY(job_open(path, &job));
    struct ending ending = {outline, .is_cut = job.parts.count == 0};
    uint64_t end_ns = 0;
    for (size_t i = job.parts.count; i-- > 0;) { /* so the first rank's command is what stays */
        const struct job_part *part = &job.parts.items[i];
        struct job_reading reading = {NULL, TRACE_OUTLINE, note_record, &ending};
        ending.has_own = false;
        if (!part->problem)
            TRY(job_read_part(part, &reading));
        ending.is_cut |= !ending.has_own || reading.damage.cut_bytes > 0;
        if (!ending.has_own)
            continue;
        end_ns = MAX(end_ns, part->shift_ns + ending.own.time_ns);
        if (ending.all.status == 0)
            ending.all = ending.own;
        ending.all.time_ns = end_ns;
        note_end(outline, ending.all, ending.ring_ns);
    }
    if (ending.is_cut)
        set_state(outline, "cut", "Attune was killed, the disk filled up, or a copy is incomplete");
    return NULL;
}

json_t *outline_read(const char *path, bool is_recording) {
    json_t *outline = json_object();
    AUTO(error) struct error *error = read_traces(path, outline);
    if (is_recording)
        set_state(outline, "recording", "it is still being recorded");
    else if (error)
        set_state(outline, "unreadable", error->message);
    return outline;
}
