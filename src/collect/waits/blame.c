#include "collect/waits/blame.h"

#include "base/clock.h"
#include "base/memory.h"
#include "collect/waits/objects.h"

/* To split a crowd's waits at every release would cost the product of the two. */
enum { CROWD = 16 };
#define GRID_PER_WAITER_NS (5 * NS_PER_US)

/* The threads that wait for one object. */
struct line {
    VECTOR(struct waiter *) waiters;
    struct blame last;
    struct blame opener; /* of a barrier's latest round */
    uint64_t opened_ns;
};

static void free_line(struct line *line) {
    vector_deinit(&line->waiters);
    free(line);
}

void blamer_deinit(struct blamer *blamer) {
    map_each (entry, &blamer->lines)
        free_line(entry->pointer);
    map_deinit(&blamer->lines);
    map_deinit(&blamer->places);
    map_deinit(&blamer->holders);
}

static bool is_barrier(enum sync_kind kind) {
    return kind == SYNC_BARRIER || kind == SYNC_OPENMP_BARRIER;
}

void blamer_enter(struct blamer *blamer, struct waiter *waiter) {
    struct wait_site site = waiter->call.site;
    struct line *line = map_get_pointer(&blamer->lines, site.object);
    if (!line) {
        line = NEW(struct line);
        map_put_pointer(&blamer->lines, site.object, line);
    }
    vector_push(&line->waiters, waiter);
    map_put(&blamer->places, waiter->thread, line->waiters.count);
    waiter->has_idled |= site.kind == SYNC_RUNTIME_IDLE;
    waiter->has_awaited_condition |= site.kind == SYNC_CONDITION;
    if (is_barrier(site.kind))
        line->last = (struct blame){waiter->thread, site.stack, waiter->call.begin_ns};
}

/* Any one of the thread's samples since then, each as likely as the others; 0 if it has none. */
static uint32_t stack_of_work(const struct waiter *holder, uint64_t since_ns, uint64_t clock_ns) {
    uint32_t stacks[WAIT_RECENT_SAMPLES], count = 0;
    for (size_t i = 0; i < WAIT_RECENT_SAMPLES; i++)
        if (holder->recent_samples[i].clock_ns > since_ns)
            stacks[count++] = holder->recent_samples[i].stack;
    return count ? stacks[(clock_ns * UINT64_C(0x9e3779b97f4a7c15) >> 32) % count] : 0;
}

void blamer_release(struct blamer *blamer, const struct waiter *holder, uint32_t object,
                    uint32_t stack, uint64_t clock_ns) {
    struct line *line = map_get_pointer(&blamer->lines, object);
    if (!line)
        return;
    uint64_t held_since_ns = line->last.clock_ns;
    const struct waiter *first = line->waiters.items[0];
    /* No code asks for the interpreter's lock. Whatever runs has it. */
    if (first->call.site.kind == SYNC_GIL)
        stack = stack_of_work(holder, held_since_ns ?: first->call.begin_ns, clock_ns) ?: stack;
    struct blame release = line->last = (struct blame){holder->thread, stack, clock_ns};
    if (!sync_kind_is_held(first->call.site.kind))
        return;
    /* Only holds that span a point of a grid are blamed then, which favours none for its length. */
    uint64_t grid_ns = line->waiters.count * GRID_PER_WAITER_NS;
    if (line->waiters.count > CROWD && held_since_ns / grid_ns == release.clock_ns / grid_ns)
        return;
    vector_each (waiter, &line->waiters)
        if ((*waiter)->thread != release.thread)
            waiter_blame(*waiter, release.clock_ns, release);
}

void blamer_end_thread(struct blamer *blamer, const struct waiter *waiter, uint64_t clock_ns) {
    if (waiter->has_idled && !waiter->has_awaited_condition)
        return; /* it is a runtime's own, which nobody joins */
    blamer->endings[blamer->ending_count++ % COUNT_OF(blamer->endings)] =
        (struct blame){waiter->thread, waiter->sample_stack, clock_ns};
}

/* The latest end of a sibling or a child, if that is what the waiter waits for. */
static struct blame find_ending(const struct blamer *blamer, const struct waiter *waiter,
                                enum sync_kind kind) {
    const struct life *lives = blamer->tasks->lives.items, *own = &lives[waiter->thread - 1];
    size_t count = kind == SYNC_THREAD || kind == SYNC_PROCESS ? COUNT_OF(blamer->endings) : 0;
    for (size_t i = 1; i <= MIN(count, blamer->ending_count); i++) {
        struct blame ending = blamer->endings[(blamer->ending_count - i) % count];
        const struct life *life = &lives[ending.thread - 1];
        if ((kind == SYNC_THREAD ? life->pid : life->parent_pid) == own->pid)
            return ending;
    }
    return (struct blame){0};
}

/* Blames what is left of the call on what has let it go on. */
static void blame_on_last(struct blamer *blamer, struct waiter *waiter, const struct line *line,
                          uint64_t clock_ns) {
    struct blame blame = line->last;
    if (blame.clock_ns < waiter->call.begin_ns)
        blame = find_ending(blamer, waiter, waiter->call.site.kind);
    if (blame.clock_ns >= waiter->call.begin_ns && blame.thread != waiter->thread)
        waiter_blame(waiter, clock_ns, blame);
}

void blamer_wake(struct blamer *blamer, struct waiter *waiter, uint64_t clock_ns) {
    if (waiter->whereabouts != WHEREABOUTS_BLOCKED)
        return;
    enum sync_kind kind = waiter->call.site.kind;
    if (waiter->call.depth == 0 && waiter->glimpse.clock_ns) {
        struct blame ending = find_ending(blamer, waiter, waiter->glimpse.site.kind);
        if (ending.clock_ns >= waiter->glimpse.clock_ns)
            waiter_blame(waiter, clock_ns, ending);
    } else if (waiter->call.depth > 0 && !sync_kind_is_held(kind) && !is_barrier(kind) &&
               /* Once signalled, it may sleep again for the mutex, while others are signalled. */
               !(kind == SYNC_CONDITION && waiter->call.blame.clock_ns)) {
        blame_on_last(blamer, waiter, map_get_pointer(&blamer->lines, waiter->call.site.object),
                      clock_ns);
    }
}

/* The first to leave fixes who came last, before it arrives for the next round. */
static void leave_barrier(struct waiter *waiter, struct line *line, uint64_t clock_ns) {
    if (waiter->call.begin_ns >= line->opened_ns) {
        line->opener = line->last;
        line->opened_ns = clock_ns;
    }
    if (line->opener.thread != waiter->thread)
        waiter_blame(waiter, clock_ns, line->opener);
}

static void leave_line(struct blamer *blamer, const struct waiter *waiter) {
    struct wait_site site = waiter->call.site;
    struct line *line = map_get_pointer(&blamer->lines, site.object);
    size_t place = map_get(&blamer->places, waiter->thread);
    struct waiter *moved = line->waiters.items[--line->waiters.count];
    line->waiters.items[place - 1] = moved;
    map_put(&blamer->places, moved->thread, place);
    map_remove(&blamer->places, waiter->thread);
    if (line->waiters.count == 0) {
        map_remove(&blamer->lines, site.object);
        free_line(line);
    }
}

void blamer_hold(struct blamer *blamer, struct waiter *waiter, uint32_t object, uint32_t stack) {
    if (waiter->call.depth == 0 || waiter->call.held_count == WAIT_MOST_HOLDS)
        return;
    waiter->call.held[waiter->call.held_count++] = object;
    map_put(&blamer->holders, object, map_pair(waiter->thread, stack));
}

static void forget_holds(struct blamer *blamer, const struct waiter *waiter) {
    for (uint32_t i = 0; i < waiter->call.held_count; i++)
        if (map_get(&blamer->holders, waiter->call.held[i]) >> 32 == waiter->thread)
            map_remove(&blamer->holders, waiter->call.held[i]);
}

void blamer_leave(struct blamer *blamer, struct waiter *waiter, uint64_t clock_ns,
                  bool was_cancelled) {
    struct wait_site site = waiter->call.site;
    struct line *line = map_get_pointer(&blamer->lines, site.object);
    if (!was_cancelled && is_barrier(site.kind))
        leave_barrier(waiter, line, clock_ns);
    else if (!was_cancelled && (sync_kind_is_held(site.kind) || !waiter->call.blame.clock_ns))
        blame_on_last(blamer, waiter, line, clock_ns);
    forget_holds(blamer, waiter);
    leave_line(blamer, waiter);
}

/* Its own locks stay held, since the threads of a killed program end one by one. */
void blamer_abandon(struct blamer *blamer, struct waiter *waiter, uint64_t clock_ns) {
    if (waiter->call.depth == 0)
        return;
    uint64_t holder = map_get(&blamer->holders, waiter->call.site.object);
    if (holder)
        waiter_blame(waiter, clock_ns, (struct blame){holder >> 32, (uint32_t)holder, clock_ns});
    leave_line(blamer, waiter);
}
