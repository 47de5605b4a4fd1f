#include "collect/waits/waits.h"

#include "base/memory.h"
#include "collect/waits/objects.h"
#include "trace/property.h"

enum event_type { SWITCH_OUT, SWITCH_IN, WAKE, ENTER, LEAVE, RELEASE, GLIMPSE };

struct event {
    uint64_t clock_ns;
    uint32_t thread, object, stack, other;
    enum event_type type;
};

struct waiter {
    uint64_t since_ns;
    uint32_t depth;
    struct record_wait wait;
};

struct waits {
    struct recorder *recorder;
    struct sync_objects objects;
    struct buffer witnesses;
    VECTOR(struct event) events;
    VECTOR(struct waiter) waiters;
};

struct waits *waits_new(struct recorder *recorder, struct tasks *tasks) {
    struct waits *waits = NEW(struct waits);
    *waits = (struct waits){.recorder = recorder, .objects.tasks = tasks};
    return waits;
}

void waits_free(struct waits *waits) {
    sync_objects_deinit(&waits->objects);
    buffer_deinit(&waits->witnesses);
    vector_deinit(&waits->events);
    vector_deinit(&waits->waiters);
    free(waits);
}

void waits_add_witness(struct waits *waits, const char *word) {
    if (strstr(buffer_string(&waits->witnesses), word))
        return;
    buffer_append_string(&waits->witnesses, waits->witnesses.size > 0 ? " " : "");
    buffer_append_string(&waits->witnesses, word);
    recorder_add_property(waits->recorder, PROPERTY_WAITS, "%s", buffer_string(&waits->witnesses));
}

uint32_t waits_define_object(struct waits *waits, struct record_sync_object object) {
    return sync_objects_define(&waits->objects, object);
}

uint32_t waits_find_object(struct waits *waits, const struct process *process, enum sync_kind kind,
                           uint64_t address, const char *name, uint32_t stack) {
    return sync_objects_find(&waits->objects, process, kind, address, name, stack);
}

static void add(struct waits *waits, struct event event) {
    if (event.thread)
        vector_push(&waits->events, event);
}

void waits_switch_out(struct waits *waits, uint32_t thread, uint64_t clock_ns, bool was_preempted,
                      uint32_t stack) {
    add(waits, (struct event){clock_ns, thread, 0, stack, was_preempted, SWITCH_OUT});
}

void waits_switch_in(struct waits *waits, uint32_t thread, uint64_t clock_ns) {
    add(waits, (struct event){clock_ns, thread, .type = SWITCH_IN});
}

void waits_wake(struct waits *waits, uint32_t thread, uint64_t clock_ns, uint32_t waker,
                uint32_t waker_stack) {
    add(waits, (struct event){clock_ns, thread, 0, waker_stack, waker, WAKE});
}

void waits_enter(struct waits *waits, uint32_t thread, uint64_t clock_ns, uint32_t object,
                 uint32_t stack) {
    add(waits, (struct event){clock_ns, thread, object, stack, .type = ENTER});
}

void waits_leave(struct waits *waits, uint32_t thread, uint64_t clock_ns, uint64_t ran_ns,
                 bool was_cancelled) {
    (void)ran_ns;
    add(waits, (struct event){clock_ns, thread, .other = was_cancelled, .type = LEAVE});
}

void waits_release(struct waits *waits, uint32_t thread, uint64_t clock_ns, uint32_t object,
                   uint32_t stack) {
    add(waits, (struct event){clock_ns, thread, object, stack, .type = RELEASE});
}

void waits_glimpse(struct waits *waits, uint32_t thread, uint64_t clock_ns, uint32_t object,
                   uint32_t stack) {
    add(waits, (struct event){clock_ns, thread, object, stack, .type = GLIMPSE});
}

static void handle(struct waits *waits, const struct event *event) {
    if (event->thread >= waits->waiters.count)
        vector_resize(&waits->waiters, event->thread + 1);
    struct waiter *waiter = &waits->waiters.items[event->thread];
    struct record_wait *wait = &waiter->wait;
    if ((event->type == ENTER && waiter->depth++ == 0) ||
        (event->type == GLIMPSE && waiter->since_ns && !waiter->depth)) {
        wait->sync_object = event->object;
        wait->stack = event->stack;
    } else if (event->type == LEAVE && waiter->depth > 0 && --waiter->depth == 0) {
        *wait = (struct record_wait){0};
    } else if (event->type == SWITCH_OUT) {
        waiter->since_ns = event->clock_ns;
        wait->state = event->other ? WAIT_PREEMPTED : WAIT_BLOCKED;
    } else if (event->type == SWITCH_IN && waiter->since_ns) {
        wait->end_ns = recorder_time_ns(waits->recorder, event->clock_ns);
        wait->duration_ns = event->clock_ns - waiter->since_ns;
        wait->thread = event->thread;
        wait->count = 1;
        trace_writer_add(waits->recorder->writer, &(struct record){RECORD_WAIT, .wait = *wait});
        waiter->since_ns = 0;
        if (!waiter->depth)
            *wait = (struct record_wait){0};
    }
}

static int compare_events(const void *left, const void *right) {
    const struct event *a = left, *b = right;
    return (a->clock_ns > b->clock_ns) - (a->clock_ns < b->clock_ns);
}

void waits_settle(struct waits *waits, uint64_t clock_ns) {
    vector_sort(&waits->events, compare_events);
    size_t kept = 0;
    vector_each (event, &waits->events) {
        if (event->clock_ns <= clock_ns)
            handle(waits, event);
        else
            waits->events.items[kept++] = *event;
    }
    waits->events.count = kept;
}
