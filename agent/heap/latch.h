/* A lock that gives up. Its holder may be the code that a signal handler interrupted, or a thread
 * that a garbage collector has stopped, so nobody may wait for it for ever. Starts zeroed. */
#pragma once

#include "hook/hook.h"
#include "system.h"

struct latch {
    atomic_bool is_held, is_stuck;
};

static inline bool latch_take(struct latch *latch) {
    enum { PATIENCE_NS = 200000000 };
    for (uint64_t begin_ns = 0; atomic_exchange(&latch->is_held, true);) {
        uint64_t now_ns = hook_clock_ns();
        begin_ns = begin_ns ?: now_ns;
        if (latch->is_stuck || now_ns - begin_ns > PATIENCE_NS) {
            latch->is_stuck = true;
            return false;
        }
        SYSTEM_CALL(sched_yield);
    }
    return true;
}

static inline void latch_release(struct latch *latch) {
    latch->is_stuck = false;
    latch->is_held = false;
}
