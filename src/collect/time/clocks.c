#include "collect/time/clocks.h"

#include "base/clock.h"
#include "base/memory.h"

/* Time adjustments make the clocks drift apart slowly, so notes grow rarer up to this. */
#define LONGEST_GAP_NS (10 * NS_PER_S)

struct clocks_source {
    struct source source;
    struct recorder *recorder;
    uint64_t due_ns;
};

static uint64_t read_ticks(void) {
#ifdef __x86_64__
    return __builtin_ia32_rdtsc();
#else
    return 0;
#endif
}

/* The quickest of a few tries, since one may be interrupted between two clocks. */
struct record_clocks clocks_read(void) {
    struct record_clocks best = {0};
    uint64_t best_ns = UINT64_MAX;
    for (int attempt = 0; attempt < 3; attempt++) {
        struct record_clocks clocks = {.monotonic_ns = clock_now_ns()};
        clocks.ticks = read_ticks();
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
    return &self->source;
}
