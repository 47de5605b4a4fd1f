/* Puts the events of all sources in order of time. Those of the same time keep the order in which
 * they came. A zeroed queue is empty. */
#pragma once

#include "base/vector.h"

#include <stdbool.h>
#include <stdint.h>

/* Each is the function of that name in waits.h. */
enum wait_event_type {
    WAIT_EVENT_SWITCH_OUT,
    WAIT_EVENT_SWITCH_IN,
    WAIT_EVENT_SAMPLE,
    WAIT_EVENT_WAKE,
    WAIT_EVENT_ENTER,
    WAIT_EVENT_LEAVE,
    WAIT_EVENT_RELEASE,
    WAIT_EVENT_HOLD,
    WAIT_EVENT_GLIMPSE,
    WAIT_EVENT_COUNT_BLOCKS,
    WAIT_EVENT_CHARGE,
    WAIT_EVENT_STEAL,
    WAIT_EVENT_LOSE_TRACK,
    WAIT_EVENT_READ_CLOCK,
    WAIT_EVENT_END_THREAD,
};

struct wait_event {
    uint8_t type; /* enum wait_event_type */
    uint32_t thread;
    uint64_t clock_ns;
    union {
        uint64_t amount_ns, count;
        uint32_t object, waker;
    };
    uint32_t stack;
    bool is_unwilling; /* the thread was preempted, or its call was cancelled */
    uint64_t serial;
};

struct wait_queue {
    /* Private. Most events are switches, which come in order and so need no heap. */
    VECTOR(struct wait_event) switches, heap;
    size_t first_switch;
    uint64_t serial;
};

void wait_queue_deinit(struct wait_queue *queue);
void wait_queue_push(struct wait_queue *queue, struct wait_event event);

/* False if there is no event up to that time. */
bool wait_queue_pop(struct wait_queue *queue, uint64_t clock_ns, struct wait_event *out);
