#include "server/outline.h"

#include "base/file.h"
#include "base/memory.h"
#include "output/json_value.h"
#include "trace/property.h"
#include "trace/reader.h"
#include "trace/result.h"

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

static struct error *read_trace(const char *path, json_t *outline) {
    AUTO(free) char *trace_path = string_format("%s/" RESULT_TRACE_FILE, path);
    AUTO(file_view) struct file_view trace = {0};
    TRY(file_view_open(trace_path, &trace));
    AUTO(trace_reader) struct trace_reader *reader = NULL;
    TRY(trace_reader_new(trace.bytes, trace_path, TRACE_OUTLINE, &reader));
    bool has_end = false;
    struct record_end end;
    uint64_t ring_ns = 0;
    for (struct record record; trace_reader_next(reader, &record);) {
        if (record.kind == RECORD_PROPERTY)
            note_property(outline, record.property, &ring_ns);
        if (record.kind == RECORD_END) {
            end = record.end;
            has_end = true;
        }
    }
    if (has_end)
        note_end(outline, end, ring_ns);
    if (!has_end || trace_reader_damage(reader).cut_bytes > 0)
        set_state(outline, "cut", "Attune was killed, the disk filled up, or a copy is incomplete");
    return NULL;
}

json_t *outline_read(const char *path, bool is_recording) {
    json_t *outline = json_object();
    AUTO(error) struct error *error = read_trace(path, outline);
    if (is_recording)
        set_state(outline, "recording", "it is still being recorded");
    else if (error)
        set_state(outline, "unreadable", error->message);
    return outline;
}
