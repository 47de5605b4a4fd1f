/* The pauses of HotSpot's garbage collectors, from the counters that it keeps for jstat. They give
 * the number and the sum of the pauses of each kind, and the times of the last one. So what is read
 * often enough is exact, and otherwise its sum is. Times count from the start of the JVM. */
#pragma once

#include "runtime/jvm/shape.h"

enum jvm_pause_figure {
    JVM_PAUSE_COUNT,
    JVM_PAUSE_SUM,
    JVM_PAUSE_BEGIN,
    JVM_PAUSE_END,
    JVM_PAUSE_FIGURES
};

/* The count includes a pause that goes on, and the sum does not. */
struct jvm_pause_reading {
    uint64_t figures[JVM_PAUSE_FIGURES];
};

enum { JVM_MOST_COLLECTORS = 4, JVM_WORD_SIZE = 64, JVM_MOST_COUNTER_BYTES = 2 << 20 };

struct jvm_collector {
    char name[JVM_WORD_SIZE]; /* as in "G1 young collection"; empty if it counts no pauses */
    uint64_t addresses[JVM_PAUSE_FIGURES];
};

struct jvm_counters {
    struct jvm_collector collectors[JVM_MOST_COLLECTORS];
    uint64_t start_utc_ms; /* 0 until the JVM is up */
};

/* `copy` holds the `size` bytes of counters at `address`. */
void jvm_counters_parse(const uint8_t *copy, size_t size, uint64_t address,
                        struct jvm_counters *out);

/* False also if the JVM was changing them. */
bool jvm_collector_read(const struct runtime_memory *memory, const struct jvm_collector *collector,
                        struct jvm_pause_reading *out);

struct jvm_pause {
    uint64_t begin_ns, end_ns;
    bool is_estimate;
};

enum { JVM_MOST_PAUSES = 1 << 16 }; /* between two readings; more are taken for nonsense */

/* Tells of the pauses that ended between two readings, in order. The earlier was last seen to hold
 * at `since_ns`. False if the later cannot follow it, and is to be ignored. */
bool jvm_pauses_between(struct jvm_pause_reading earlier, uint64_t since_ns,
                        struct jvm_pause_reading later,
                        void (*tell)(void *context, struct jvm_pause pause), void *context);
