/* Records the pauses of one JVM's garbage collector. */
#pragma once

#include "collect/source.h"
#include "runtime/jvm/heap.h"
#include "runtime/jvm/pauses.h"

/* Starts zeroed. */
struct java_pauses {
    struct jvm_counters counters;
    uint64_t origin_ns; /* the clock when the JVM's own began */
    struct {
        struct jvm_pause_reading reading;
        uint64_t clock_ns; /* at which that last held; 0 before the first */
    } latest[JVM_MOST_COLLECTORS];
};

/* Returns NULL, or why this JVM will never tell of its pauses. */
const char *java_pauses_update(struct java_pauses *pauses, struct jvm jvm, struct session *session,
                               uint32_t process);
