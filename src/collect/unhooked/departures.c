#include "collect/unhooked/departures.h"

#include "base/clock.h"
#include "base/memory.h"
#include "collect/runtimes/python/outside.h"
#include "collect/unhooked/kernel_calls.h"

/* A sample that is older than this is of another switch, whose record was lost. */
#define LONGEST_LEAD_NS NS_PER_MS
#define RATE_WINDOW_NS (25 * NS_PER_MS)
/* A sample costs the thread some microseconds. The kernel's own way of thinning them is of no use:
 * after a burst it goes on to skip most of the long waits too. */
enum { MOST_SWITCHES_PER_S = 12000 };
enum { DESCRIPTOR_SLOTS = 1021 };

struct pending {
    uint32_t thread, stack, user_stack;
    uint64_t clock_ns, argument;
    const struct call *call;
};

/* What a descriptor was found to be at both of these times. */
struct sighting {
    uint64_t key;
    uint32_t object;
    uint64_t first_ns, last_ns;
};

struct departures {
    struct session *session;
    uint32_t stack_size;
    bool is_off;
    uint64_t window_ns, switch_count; /* since when, and how many */
    struct kernel_calls calls;
    VECTOR(struct pending) pending; /* by CPU */
    struct sighting sightings[DESCRIPTOR_SLOTS];
};

struct departures *departures_new(struct session *session, uint32_t stack_size) {
    struct departures *departures = NEW(struct departures);
    departures->session = session;
    departures->stack_size = stack_size;
    kernel_calls_init(&departures->calls);
    return departures;
}

void departures_free(struct departures *departures) {
    kernel_calls_deinit(&departures->calls);
    vector_deinit(&departures->pending);
    free(departures);
}

static bool is_truncated(const struct recorder *recorder, uint32_t stack) {
    struct recorded_frame frame = {.parent = stack};
    while (frame.parent)
        frame = recorder_innermost_frame(recorder, frame.parent);
    return frame.module == 0 && frame.offset == MARKER_TRUNCATED;
}

void departures_add(struct departures *departures, uint32_t cpu, const struct perf_record *sample) {
    struct session *session = departures->session;
    const struct snapshot *snapshot = &sample->sample.snapshot;
    const struct thread *thread = tasks_live_tid(&session->tasks, sample->tid);
    if (!thread || session_will_drop(session, sample->clock_ns))
        return;
    if (python_of(session, thread->process)) /* whose frames only a glimpse can see */
        return;
    session->walker.clock_ns = sample->clock_ns;
    uint32_t user_stack = walker_unwind_user(&session->walker, thread->process, snapshot);
    /* A glimpse can see all of a stack that is too deep for the copy. */
    if (snapshot->stack.size == departures->stack_size &&
        is_truncated(&session->recorder, user_stack))
        return;
    uint32_t stack =
        walker_push_kernel_frames(&session->walker, user_stack, snapshot->kernel_chain);
    if (cpu >= departures->pending.count)
        vector_resize(&departures->pending, cpu + 1);
    departures->pending.items[cpu] =
        (struct pending){thread->id,
                         stack,
                         user_stack,
                         sample->clock_ns,
                         snapshot->registers.values[CPU_FIRST_ARGUMENT],
                         call_may_be_32_bit(&snapshot->registers)
                             ? NULL
                             : kernel_calls_find(&departures->calls, snapshot->kernel_chain)};
}

/* By now the descriptor may be another file's, so it counts only if it was the same both before and
 * after the call. */
static uint32_t descriptor_object(struct departures *departures, const struct thread *thread,
                                  const struct pending *pending) {
    uint64_t key = map_pair(thread->process->id, (uint32_t)pending->argument);
    struct sighting *sighting = &departures->sightings[key % DESCRIPTOR_SLOTS];
    if (sighting->key != key || sighting->last_ns < pending->clock_ns) {
        uint32_t object = call_object(departures->session->waits, thread, pending->call,
                                      pending->argument, pending->stack);
        uint64_t now_ns = clock_now_ns();
        if (sighting->key != key || sighting->object != object)
            *sighting = (struct sighting){key, object, now_ns};
        sighting->last_ns = now_ns;
    }
    return sighting->first_ns <= pending->clock_ns ? sighting->object : 0;
}

struct departure departures_take(struct departures *departures, uint32_t cpu,
                                 const struct perf_record *record, const struct thread *thread) {
    departures->switch_count++;
    if (cpu >= departures->pending.count)
        return (struct departure){0};
    struct pending pending = departures->pending.items[cpu];
    departures->pending.items[cpu].thread = 0;
    if (!thread->id || pending.thread != thread->id ||
        record->clock_ns - pending.clock_ns > LONGEST_LEAD_NS)
        return (struct departure){0};
    /* The interrupt that took the CPU away is not what was held up. */
    if (record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT)
        return (struct departure){pending.user_stack};
    /* What a runtime's futex stands for, only a glimpse is in time to see. */
    if (!pending.call || (pending.call->subject == CALL_ON_ADDRESS &&
                          guests_find_futex_owner(&thread->process->guests, pending.user_stack)))
        return (struct departure){pending.stack};
    return (struct departure){pending.stack,
                              pending.call->subject == CALL_ON_DESCRIPTOR
                                  ? descriptor_object(departures, thread, &pending)
                                  : call_object(departures->session->waits, thread, pending.call,
                                                pending.argument, pending.stack)};
}

void departures_regulate(struct departures *departures, const struct perf_events *events) {
    uint64_t now_ns = clock_now_ns(), length_ns = now_ns - departures->window_ns;
    if (length_ns < RATE_WINDOW_NS)
        return;
    uint64_t rate = departures->switch_count * NS_PER_S / length_ns;
    bool is_off = rate > (departures->is_off ? MOST_SWITCHES_PER_S / 2 : MOST_SWITCHES_PER_S);
    if (is_off != departures->is_off)
        perf_events_switch(events, NULL, !is_off);
    departures->is_off = is_off;
    departures->window_ns = now_ns;
    departures->switch_count = 0;
}
