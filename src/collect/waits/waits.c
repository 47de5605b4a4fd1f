#include "collect/waits/waits.h"

#include "base/clock.h"
#include "base/memory.h"
#include "collect/waits/blame.h"
#include "collect/waits/objects.h"
#include "collect/waits/queue.h"
#include "trace/property.h"

/* A long wait is written in parts, which are longer when there are many threads to write. */
#define SHORTEST_PART_NS (200 * NS_PER_MS)
#define PART_PER_THREAD_NS NS_PER_MS

/* What the live threads of a process share. */
struct family {
    struct switch_cost cost;
    size_t size;
};

struct waits {
    struct tasks *tasks;
    struct sync_objects objects;
    struct wait_queue queue;
    struct blamer blamer;
    struct wait_outlet outlet;
    struct buffer witnesses;
    VECTOR(struct waits_news) news; /* by thread */
    struct map waiters;             /* of live threads */
    struct map families;            /* by process */
    uint32_t met_count;             /* threads up to this id have had a waiter */
    uint64_t clock_ns;              /* every event before this has been handled */
};

struct waits *waits_new(struct recorder *recorder, struct tasks *tasks) {
    struct waits *waits = NEW(struct waits);
    *waits = (struct waits){
        .tasks = tasks, .objects.tasks = tasks, .blamer.tasks = tasks, .outlet.recorder = recorder};
    return waits;
}

static void free_waiter(struct waiter *waiter) {
    waiter_deinit(waiter);
    free(waiter);
}

void waits_free(struct waits *waits) {
    map_each (entry, &waits->waiters)
        free_waiter(entry->pointer);
    map_deinit(&waits->waiters);
    map_each (entry, &waits->families)
        free(entry->pointer);
    map_deinit(&waits->families);
    sync_objects_deinit(&waits->objects);
    wait_queue_deinit(&waits->queue);
    blamer_deinit(&waits->blamer);
    wait_outlet_deinit(&waits->outlet);
    buffer_deinit(&waits->witnesses);
    vector_deinit(&waits->news);
    free(waits);
}

bool waits_has_witness(struct waits *waits, const char *word) {
    return strstr(buffer_string(&waits->witnesses), word);
}

void waits_add_witness(struct waits *waits, const char *word) {
    if (waits_has_witness(waits, word))
        return;
    buffer_append_string(&waits->witnesses, waits->witnesses.size > 0 ? " " : "");
    buffer_append_string(&waits->witnesses, word);
    recorder_add_property(waits->outlet.recorder, PROPERTY_WAITS, "%s",
                          buffer_string(&waits->witnesses));
}

uint32_t waits_define_object(struct waits *waits, struct record_sync_object object) {
    return sync_objects_define(&waits->objects, object);
}

uint32_t waits_find_object(struct waits *waits, const struct process *process,
                           struct record_sync_object object) {
    return sync_objects_find(&waits->objects, process, object);
}

void waits_forget_object(struct waits *waits, const struct process *process, uint64_t address) {
    sync_objects_forget(&waits->objects, process, address);
}

static void note_news(struct waits_news *news, const struct wait_event *event) {
    switch (event->type) {
    case WAIT_EVENT_SWITCH_OUT:
    case WAIT_EVENT_SWITCH_IN:
        news->has_switches = true;
        news->is_blocked = event->type == WAIT_EVENT_SWITCH_OUT && !event->is_unwilling;
        break;
    case WAIT_EVENT_LOSE_TRACK:
    case WAIT_EVENT_CHARGE:
        news->has_switches = false;
        break;
    case WAIT_EVENT_ENTER:
        news->call_depth++;
        break;
    case WAIT_EVENT_LEAVE:
        news->call_depth -= news->call_depth > 0;
        break;
    default:
        return;
    }
    news->ran_ns = MAX(news->ran_ns, event->clock_ns);
}

struct waits_news waits_news(const struct waits *waits, uint32_t thread) {
    return thread < waits->news.count ? waits->news.items[thread] : (struct waits_news){0};
}

/* What a runtime's own threads wait for says nothing of the program. */
static uint32_t object_of(struct waits *waits, const struct wait_event *event) {
    const struct thread *thread =
        event->object && event->stack ? tasks_live_thread(waits->tasks, event->thread) : NULL;
    if (!thread || !thread->process->guests.has_home)
        return event->object;
    guests_each (guest, &thread->process->guests)
        if (guest->is_servant && guest->is_servant(guest, event->stack))
            return waits_find_object(waits, thread->process,
                                     (struct record_sync_object){.kind = SYNC_RUNTIME_IDLE,
                                                                 .type = guest->name,
                                                                 .name = "Idle"});
    return event->object;
}

static void add(struct waits *waits, struct wait_event event) {
    if (!event.thread)
        return;
    if (event.type != WAIT_EVENT_RELEASE && event.type != WAIT_EVENT_HOLD)
        event.object = object_of(waits, &event);
    if (event.thread >= waits->news.count)
        vector_resize(&waits->news, event.thread + 1);
    note_news(&waits->news.items[event.thread], &event);
    wait_queue_push(&waits->queue, event);
}

#define ADD(type, ...) add(waits, (struct wait_event){type, thread, clock_ns, __VA_ARGS__})

void waits_switch_out(struct waits *waits, uint32_t thread, uint64_t clock_ns, bool was_preempted,
                      uint32_t object, uint32_t stack) {
    ADD(WAIT_EVENT_SWITCH_OUT, .object = object, .stack = stack, .is_unwilling = was_preempted);
}

void waits_switch_in(struct waits *waits, uint32_t thread, uint64_t clock_ns) {
    ADD(WAIT_EVENT_SWITCH_IN, .stack = 0);
}

void waits_wake(struct waits *waits, uint32_t thread, uint64_t clock_ns, uint32_t waker,
                uint32_t waker_stack) {
    ADD(WAIT_EVENT_WAKE, .waker = waker, .stack = waker_stack);
}

void waits_enter(struct waits *waits, uint32_t thread, uint64_t clock_ns, uint32_t object,
                 uint32_t stack) {
    ADD(WAIT_EVENT_ENTER, .object = object, .stack = stack);
}

void waits_leave(struct waits *waits, uint32_t thread, uint64_t clock_ns, uint64_t ran_ns,
                 bool was_cancelled) {
    ADD(WAIT_EVENT_LEAVE, .amount_ns = ran_ns, .is_unwilling = was_cancelled);
}

void waits_release(struct waits *waits, uint32_t thread, uint64_t clock_ns, uint32_t object,
                   uint32_t stack) {
    ADD(WAIT_EVENT_RELEASE, .object = object, .stack = stack);
}

void waits_hold(struct waits *waits, uint32_t thread, uint64_t clock_ns, uint32_t object,
                uint32_t stack) {
    ADD(WAIT_EVENT_HOLD, .object = object, .stack = stack);
}

void waits_glimpse(struct waits *waits, uint32_t thread, uint64_t clock_ns, uint32_t object,
                   uint32_t stack) {
    ADD(WAIT_EVENT_GLIMPSE, .object = object, .stack = stack);
}

void waits_sample(struct waits *waits, uint32_t thread, uint64_t clock_ns, uint32_t stack) {
    ADD(WAIT_EVENT_SAMPLE, .stack = stack);
}

void waits_count_blocks(struct waits *waits, uint32_t thread, uint64_t clock_ns, uint64_t count) {
    ADD(WAIT_EVENT_COUNT_BLOCKS, .count = count);
}

void waits_charge(struct waits *waits, uint32_t thread, uint64_t clock_ns, uint64_t ran_ns) {
    ADD(WAIT_EVENT_CHARGE, .amount_ns = ran_ns);
}

void waits_steal(struct waits *waits, uint32_t thread, uint64_t clock_ns, uint64_t stolen_ns) {
    ADD(WAIT_EVENT_STEAL, .amount_ns = stolen_ns);
}

void waits_lose_track(struct waits *waits, uint32_t thread, uint64_t clock_ns) {
    ADD(WAIT_EVENT_LOSE_TRACK, .stack = 0);
}

void waits_read_clock(struct waits *waits, uint32_t thread, uint64_t clock_ns,
                      uint64_t cpu_time_ns) {
    ADD(WAIT_EVENT_READ_CLOCK, .amount_ns = cpu_time_ns);
}

void waits_end_thread(struct waits *waits, uint32_t thread, uint64_t clock_ns) {
    ADD(WAIT_EVENT_END_THREAD, .stack = 0);
}

static struct family *family_of(struct waits *waits, uint32_t thread) {
    uint32_t process = tasks_life(waits->tasks, thread)->process;
    struct family *family = map_get_pointer(&waits->families, process);
    if (!family) {
        family = NEW(struct family);
        map_put_pointer(&waits->families, process, family);
    }
    return family;
}

/* A thread that never does anything waits all the same. */
static void meet_new_threads(struct waits *waits) {
    while (waits->met_count < waits->tasks->lives.count) {
        uint32_t thread = ++waits->met_count;
        struct family *family = family_of(waits, thread);
        family->size++;
        struct waiter *waiter = NEW(struct waiter);
        waiter_init(waiter, thread,
                    waits->outlet.recorder->origin_ns + tasks_life(waits->tasks, thread)->begin_ns,
                    &waits->outlet, &family->cost);
        map_put_pointer(&waits->waiters, thread, waiter);
    }
}

static void end_thread(struct waits *waits, struct waiter *waiter, uint64_t clock_ns) {
    uint32_t thread = waiter->thread;
    blamer_abandon(&waits->blamer, waiter, clock_ns);
    blamer_end_thread(&waits->blamer, waiter, clock_ns);
    waiter_end(waiter, clock_ns);
    free_waiter(waiter);
    map_remove(&waits->waiters, thread);
    struct family *family = family_of(waits, thread);
    if (--family->size == 0) {
        map_remove(&waits->families, tasks_life(waits->tasks, thread)->process);
        free(family);
    }
}

static struct wait_site site_of(const struct waits *waits, const struct wait_event *event) {
    return (struct wait_site){event->object, event->stack,
                              sync_objects_kind(&waits->objects, event->object)};
}

static void enter(struct waits *waits, struct waiter *waiter, const struct wait_event *event) {
    if (waiter->call.depth > 0) {
        waiter->call.depth++;
        return;
    }
    waiter_enter(waiter, event->clock_ns, site_of(waits, event));
    blamer_enter(&waits->blamer, waiter);
}

static void leave(struct waits *waits, struct waiter *waiter, const struct wait_event *event) {
    if (waiter->call.depth != 1) {
        waiter->call.depth -= waiter->call.depth > 0;
        return;
    }
    blamer_leave(&waits->blamer, waiter, event->clock_ns, event->is_unwilling);
    waiter_leave(waiter, event->clock_ns, event->amount_ns, event->is_unwilling);
}

static void handle(struct waits *waits, struct waiter *waiter, const struct wait_event *event) {
    uint64_t clock_ns = event->clock_ns;
    switch ((enum wait_event_type)event->type) {
    case WAIT_EVENT_SWITCH_OUT:
        waiter_switch_out(waiter, clock_ns, event->is_unwilling, site_of(waits, event));
        break;
    case WAIT_EVENT_SWITCH_IN:
        blamer_wake(&waits->blamer, waiter, clock_ns);
        waiter_switch_in(waiter, clock_ns);
        break;
    case WAIT_EVENT_SAMPLE:
        waiter_sample(waiter, clock_ns, event->stack);
        break;
    case WAIT_EVENT_WAKE:
        waiter_wake(waiter, (struct blame){event->waker, event->stack, clock_ns});
        break;
    case WAIT_EVENT_ENTER:
        enter(waits, waiter, event);
        break;
    case WAIT_EVENT_LEAVE:
        leave(waits, waiter, event);
        break;
    case WAIT_EVENT_RELEASE:
        blamer_release(&waits->blamer, waiter, event->object, event->stack, clock_ns);
        break;
    case WAIT_EVENT_HOLD:
        blamer_hold(&waits->blamer, waiter, event->object, event->stack);
        break;
    case WAIT_EVENT_GLIMPSE:
        waiter_glimpse(waiter, clock_ns, site_of(waits, event));
        break;
    case WAIT_EVENT_CHARGE:
        waiter_charge(waiter, clock_ns, event->amount_ns);
        break;
    case WAIT_EVENT_COUNT_BLOCKS:
        waiter_count_blocks(waiter, clock_ns, event->count);
        break;
    case WAIT_EVENT_STEAL:
        waiter_steal(waiter, clock_ns, event->amount_ns);
        break;
    case WAIT_EVENT_LOSE_TRACK:
        waiter_lose_track(waiter, clock_ns);
        break;
    case WAIT_EVENT_READ_CLOCK:
        switch_cost_read_clock(waiter->cost, clock_ns, event->amount_ns);
        break;
    case WAIT_EVENT_END_THREAD:
        end_thread(waits, waiter, clock_ns);
        break;
    }
}

void waits_advance(struct waits *waits, uint64_t clock_ns) {
    meet_new_threads(waits);
    for (struct wait_event event; wait_queue_pop(&waits->queue, clock_ns, &event);) {
        event.clock_ns = waits->clock_ns = MAX(event.clock_ns, waits->clock_ns);
        struct waiter *waiter = map_get_pointer(&waits->waiters, event.thread);
        if (waiter)
            handle(waits, waiter, &event);
    }
}

void waits_settle(struct waits *waits, uint64_t clock_ns) {
    waits_advance(waits, clock_ns);
    uint64_t patience_ns = MAX(SHORTEST_PART_NS, waits->waiters.count * PART_PER_THREAD_NS);
    map_each (entry, &waits->waiters)
        waiter_settle(entry->pointer, clock_ns, patience_ns);
    wait_outlet_settle(&waits->outlet, clock_ns);
}

void waits_end(struct waits *waits, uint64_t clock_ns) {
    waits_advance(waits, clock_ns);
    map_each (entry, &waits->waiters) {
        blamer_abandon(&waits->blamer, entry->pointer, clock_ns);
        waiter_end(entry->pointer, clock_ns);
    }
    wait_outlet_settle(&waits->outlet, UINT64_MAX);
}
