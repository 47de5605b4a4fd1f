/* Opens a result whose records are well formed and may say anything, and asks about it. */
#include "asking.h"
#include "fuzz.h"
#include "records.h"
#include "trace/property.h"

enum {
    LINE_COUNT = 4,
    LARGEST_JOB = 1 << 14, /* millions of missing ranks are allowed, but take their time */
};

extern const struct bytes embedded_requests;

static void append_some_line(uint64_t *seed, struct buffer *script) {
    const char *text = (const char *)embedded_requests.data, *chosen = text;
    size_t count = 0;
    for (; *text; text += strcspn(text, "\n") + 1)
        chosen = draw_below(seed, ++count) == 0 ? text : chosen;
    buffer_append(script, chosen, strcspn(chosen, "\n") + 1);
}

static uint64_t job_size_in(const struct record *record) {
    return record_is_property(record, PROPERTY_JOB_SIZE)
               ? strtoull(record->property.value, NULL, 10)
           : record->kind == RECORD_RANK ? record->rank.size
                                         : 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    AUTO(records) struct records records = {0};
    records_read(&records, bytes_of(data, size));
    uint64_t seed = size;
    vector_each (record, &records.list) {
        if (record_is_property(record, PROPERTY_REQUESTS))
            seed = strtoull(record->property.value, NULL, 10);
        if (job_size_in(record) > LARGEST_JOB)
            return 0;
    }
    scratch_clear();
    AUTO(free) char *path = records_store(&records, "result");
    struct profile *profile;
    AUTO(error) struct error *error = profile_open(path, &(struct profile_options){0}, &profile);
    if (error)
        return 0;
    AUTO(viewer) struct viewer *viewer = viewer_new("result", profile);
    AUTO(buffer) struct buffer script = {0};
    buffer_append_string(&script, "summary\n");
    for (size_t i = 0; i < LINE_COUNT; i++)
        append_some_line(&seed, &script);
    asking_run((struct asking){viewer, seed, .runs_commands = true}, buffer_bytes(&script));
    return 0;
}
