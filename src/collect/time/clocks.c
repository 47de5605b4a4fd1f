#include "collect/time/clocks.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/host.h"
#include "base/memory.h"
#include "trace/property.h"

#include <inttypes.h>

/* Time adjustments make the clocks drift apart slowly, so notes grow rarer up to this. */
#define LONGEST_GAP_NS (10 * NS_PER_S)

struct clocks_source {
    struct source source;
    struct recorder *recorder;
    uint64_t due_ns;
};

/* The quickest of a few tries, since one may be interrupted between two clocks. */
struct record_clocks clocks_read(void) {
    struct record_clocks best = {0};
    uint64_t best_ns = UINT64_MAX;
    for (int attempt = 0; attempt < 3; attempt++) {
        struct record_clocks clocks = {.monotonic_ns = clock_now_ns()};
        clocks.ticks = host_ticks();
        clocks.raw_ns = clock_read_ns(CLOCK_MONOTONIC_RAW);
        clocks.utc_ns = clock_read_ns(CLOCK_REALTIME);
        uint64_t took_ns = clock_now_ns() - clocks.monotonic_ns;
        if (took_ns < best_ns) {
            best = clocks;
            best_ns = took_ns;
        }
    }
    return best;
}

static int64_t read_namespace_offset_ns(void) {
    AUTO(free) char *text = file_read_text("/proc/self/timens_offsets");
    char *at = text ? strstr(text, "monotonic") : NULL;
    if (!at)
        return 0;
    int64_t seconds = strtoll(at + strlen("monotonic"), &at, 10);
    return seconds * (int64_t)NS_PER_S + strtoll(at, NULL, 10);
}

uint64_t clocks_from_perf_ns(uint64_t time_ns) {
    static _Atomic int64_t offset_ns = INT64_MIN;
    if (offset_ns == INT64_MIN)
        offset_ns = read_namespace_offset_ns();
    return time_ns + offset_ns;
}

static void name_clock(struct recorder *recorder) {
    AUTO(free) char *boot = file_read_text("/proc/sys/kernel/random/boot_id");
    if (boot)
        recorder_add_property(recorder, PROPERTY_CLOCK, "%s%+" PRId64, boot,
                              read_namespace_offset_ns());
}

static void note(struct source *source) {
    struct clocks_source *self = (struct clocks_source *)source;
    struct record_clocks clocks = clocks_read();
    clocks.time_ns = recorder_time_ns(self->recorder, clocks.monotonic_ns);
    trace_writer_add(self->recorder->writer, &(struct record){RECORD_CLOCKS, .clocks = clocks});
    self->due_ns = clocks.monotonic_ns + MIN(4 * clocks.time_ns, LONGEST_GAP_NS);
}

static void note_if_due(struct source *source) {
    if (clock_now_ns() >= ((struct clocks_source *)source)->due_ns)
        note(source);
}

static void release(struct source *source) { free(source); }

struct source *clocks_source_new(struct recorder *recorder) {
    struct clocks_source *self = NEW(struct clocks_source);
    *self = (struct clocks_source){
        {.drain = note_if_due, .settle = note_if_due, .stop = note, .free = release}, recorder};
    name_clock(recorder);
    return &self->source;
}
