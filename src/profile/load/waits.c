/* Loads waits and what they were for, and makes samples of them. */
#include "base/memory.h"
#include "profile/load/load.h"
#include "profile/moments.h"

static const char *const activity_names[ACTIVITY_COUNT] = {
    [ACTIVITY_EFFECTIVE] = "Running",
    [ACTIVITY_SPIN_IMBALANCE... ACTIVITY_SPIN_OTHER] = "Spinning",
    [ACTIVITY_OVERHEAD_CREATION... ACTIVITY_OVERHEAD_OTHER] = "Overhead",
    [ACTIVITY_BLOCKED] = "Blocked",
    [ACTIVITY_PREEMPTED] = "Preempted",
    [ACTIVITY_OFF_CPU] = "Other Off-CPU",
    [ACTIVITY_ALLOCATE... ACTIVITY_LIVE_AT_PEAK] = "Allocating",
    [ACTIVITY_READ] = "Reading",
    [ACTIVITY_WRITE] = "Writing",
    [ACTIVITY_OTHER_IO] = "Other I/O",
    [ACTIVITY_FAULT... ACTIVITY_WATCHED_WRITE] = "Accessing Memory",
    [ACTIVITY_MPI_CALL... ACTIVITY_MPI_DELAY] = "In MPI",
    [ACTIVITY_GPU_KERNEL... ACTIVITY_GPU_TRANSFER] = "On a GPU",
    [ACTIVITY_GPU_CALL] = "Calling a GPU",
    [ACTIVITY_MPI_BLAME] = "Late for MPI",
    [ACTIVITY_EVENT] = "Running",
    [ACTIVITY_MASKED] = PROFILE_UNKNOWN_NAME,
};

void loader_init_waits(struct loader *loader) {
    struct profile *profile = loader->profile;
    uint32_t unknown = interner_add_string(&profile->strings, PROFILE_UNKNOWN_NAME);
    profile->no_blocker = interner_add_string(&profile->strings, "[No known blocker]");
    for (size_t i = 0; i < ACTIVITY_COUNT; i++)
        profile->activity_names[i] = interner_add_string(&profile->strings, activity_names[i]);
    vector_push(&profile->sync_objects, (struct profile_sync_object){unknown, SYNC_KERNEL});
}

void loader_read_sync_object(struct loader *loader, const struct record_sync_object *record) {
    struct profile *profile = loader->profile;
    uint32_t index = loader_mention_sync_object(loader, record->id);
    if (!index)
        return;
    struct profile_sync_object object = {
        .kind = record->kind < SYNC_KIND_COUNT ? record->kind : SYNC_KERNEL,
        .process = loader_mention_process(loader, record->process),
        .stack = loader_mention_stack(loader, record->stack),
        .address = record->address,
    };
    profile->sync_objects.items[index] = object;
    vector_resize(&loader->sync_objects, profile->sync_objects.count);
    struct record_sync_object *kept = &loader->sync_objects.items[index];
    *kept = *record;
    kept->type = arena_string(&profile->strings.arena, record->type);
    kept->name = arena_string(&profile->strings.arena, record->name);
    kept->module = loader_mention_module(loader, record->module);
}

void loader_read_wait(struct loader *loader, const struct record_wait *record) {
    if (record->state >= WAIT_STATE_COUNT)
        return;
    struct record_wait wait = *record;
    wait.thread = loader_mention_thread(loader, record->thread);
    wait.stack = loader_mention_stack(loader, record->stack) ?: UNKNOWN_STACK;
    wait.sync_object = loader_mention_sync_object(loader, record->sync_object);
    wait.blocker_thread = loader_mention_thread(loader, record->blocker_thread);
    wait.blocker_stack = loader_mention_stack(loader, record->blocker_stack);
    vector_push(&loader->profile->waits, wait);
    loader->profile->elapsed_ns = MAX(loader->profile->elapsed_ns, wait.end_ns);
}

/* Cuts off what lies outside the recording, as the start of a wait may in a ring buffer. */
static void bound_wait(const struct profile *profile, struct record_wait *wait) {
    struct time_range span = {wait->end_ns - MIN(wait_extent_ns(wait), wait->end_ns), wait->end_ns};
    wait->end_ns = MAX(MIN(wait->end_ns, profile->elapsed_ns), profile->begin_ns);
    struct time_range kept = {MIN(MAX(span.begin_ns, profile->begin_ns), wait->end_ns),
                              wait->end_ns};
    wait->duration_ns = span_weight_in(span, MIN(wait->duration_ns, span.end_ns), kept);
    if (wait->span_ns) {
        wait->count = span_weight_in(span, wait->count, kept);
        wait->span_ns = kept.end_ns - kept.begin_ns;
    }
    wait->ready_ns = MIN(wait->ready_ns, wait->duration_ns);
}

/* Each thread's waits are written nearly in order. */
static void sort_by_end(struct record_wait *waits, size_t count) {
    size_t sorted = 1;
    while (sorted < count && waits[sorted - 1].end_ns <= waits[sorted].end_ns)
        sorted++;
    if (sorted >= count)
        return;
    AUTO(free) struct moment *moments = NEW_ARRAY(struct moment, count);
    for (size_t i = 0; i < count; i++)
        moments[i] = (struct moment){waits[i].end_ns, i};
    moments_sort(moments, count);
    AUTO(free) struct record_wait *old = NEW_ARRAY(struct record_wait, count);
    memcpy(old, waits, count * sizeof *old);
    for (size_t i = 0; i < count; i++)
        waits[i] = old[moments[i].index];
}

/* Returns where each thread's waits end. */
static size_t *sort_waits(struct profile *profile) {
    size_t *next = NEW_ARRAY(size_t, profile->threads.count + 1);
    vector_each (wait, &profile->waits)
        next[wait->thread + 1]++;
    for (size_t thread = 1; thread < profile->threads.count; thread++)
        next[thread] += next[thread - 1];
    struct record_wait *sorted = NEW_ARRAY(struct record_wait, profile->waits.count);
    vector_each (wait, &profile->waits)
        sorted[next[wait->thread]++] = *wait;
    free(profile->waits.items);
    profile->waits.items = sorted;
    profile->waits.capacity = profile->waits.count;
    for (size_t thread = 0, first = 0; thread < profile->threads.count; first = next[thread++])
        sort_by_end(sorted + first, next[thread] - first);
    return next;
}

/* Leaves the columns untouched where it can, so that they take no memory. */
static void describe(struct profile_samples *samples, size_t sample, const struct record_wait *wait,
                     enum activity activity) {
    sample_set_id(samples, sample, DIMENSION_ACTIVITY, activity);
    if (wait->sync_object)
        sample_set_id(samples, sample, DIMENSION_SYNC_OBJECT, wait->sync_object);
    if (wait->blocker_stack)
        sample_set_id(samples, sample, DIMENSION_BLOCKER, wait->blocker_stack);
    if (wait->blocker_thread)
        sample_set_id(samples, sample, DIMENSION_BLOCKER_THREAD, wait->blocker_thread);
}

static enum activity spin_activity(const struct profile *profile, const struct record_wait *wait) {
    switch (profile->sync_objects.items[wait->sync_object].kind) {
    case SYNC_MUTEX:
    case SYNC_RWLOCK:
    case SYNC_SPIN_LOCK:
    case SYNC_ONCE:
    case SYNC_OPENMP_LOCK:
    case SYNC_GIL:
        return ACTIVITY_SPIN_LOCK;
    case SYNC_BARRIER:
    case SYNC_OPENMP_BARRIER:
    case SYNC_OPENMP_IDLE:
        return ACTIVITY_SPIN_IMBALANCE;
    default:
        return ACTIVITY_SPIN_OTHER;
    }
}

/* Whether `stack` is inside the call that the user's code made in `wait_stack`. */
static bool is_in_call(const struct profile *profile, uint32_t stack, uint32_t wait_stack) {
    const struct profile_stack *stacks = profile->stacks.items;
    while (
        stacks[wait_stack].parent &&
        profile->modules.items[profile->locations.items[stacks[wait_stack].location].module].role !=
            ROLE_USER)
        wait_stack = stacks[wait_stack].parent;
    while (stack > wait_stack)
        stack = stacks[stack].parent;
    return stack == wait_stack;
}

/* The spin that a sample was taken in, of the `count` of its thread that `spins` gives, or NULL.
 * Merged spins overlap and have gaps, so there the stack decides. */
static const struct record_wait *find_spin(const struct profile *profile, const uint32_t *spins,
                                           size_t count, size_t sample) {
    enum { OVERLAP_LIMIT = 64 };
    uint64_t time_ns = sample_time_ns(&profile->samples, sample);
    size_t first = 0;
    for (size_t end = count; first < end;) {
        size_t middle = first + (end - first) / 2;
        if (profile->waits.items[spins[middle]].end_ns < time_ns)
            first = middle + 1;
        else
            end = middle;
    }
    for (size_t i = first; i < MIN(count, first + OVERLAP_LIMIT); i++) {
        const struct record_wait *spin = &profile->waits.items[spins[i]];
        if (spin->end_ns - time_ns < wait_extent_ns(spin) &&
            (!spin->span_ns ||
             is_in_call(profile, sample_id(&profile->samples, sample, DIMENSION_STACK),
                        spin->stack)))
            return spin;
        if (!spin->span_ns)
            break;
    }
    return NULL;
}

/* Merged spins are taken apart from the others, among which they would lie far from their samples.
 */
static void mark_spinning(struct profile *profile, const size_t *thread_ends, bool are_merged) {
    AUTO(vector) id_vector spins = {0};
    AUTO(free) size_t *starts = NEW_ARRAY(size_t, profile->threads.count + 1);
    for (size_t thread = 0, i = 0; thread < profile->threads.count; thread++) {
        for (; i < thread_ends[thread]; i++)
            if (profile->waits.items[i].state == WAIT_SPINNING &&
                (profile->waits.items[i].span_ns > 0) == are_merged)
                vector_push(&spins, i);
        starts[thread + 1] = spins.count;
    }
    struct profile_samples *samples = &profile->samples;
    for (size_t i = 0; spins.count > 0 && i < samples->count; i++) {
        const size_t *start = &starts[sample_id(samples, i, DIMENSION_THREAD)];
        const struct record_wait *spin =
            find_spin(profile, spins.items + start[0], start[1] - start[0], i);
        if (spin && sample_id(samples, i, DIMENSION_EVENT))
            describe(samples, i, spin, spin_activity(profile, spin));
    }
}

/* The early parts of a long wait were written before anything had let go. */
static void pass_blame_back(struct profile *profile) {
    enum { LONGEST_SWITCH_NS = 100000 };
    const struct record_wait *next = NULL;
    for (size_t i = profile->waits.count; i-- > 0;) {
        struct record_wait *wait = &profile->waits.items[i];
        if (wait->span_ns)
            continue;
        if (wait->flags & WAIT_AWAITS_BLAME && next && next->thread == wait->thread &&
            (next->end_ns - next->duration_ns <= wait->end_ns + LONGEST_SWITCH_NS ||
             (next->count == 0 && next->sync_object == wait->sync_object))) {
            wait->blocker_thread = next->blocker_thread;
            wait->blocker_stack = next->blocker_stack;
        }
        next = wait;
    }
}

void loader_finish_waits(struct loader *loader) {
    struct profile *profile = loader->profile;
    if (profile->waits.count == 0)
        return;
    vector_each (wait, &profile->waits)
        bound_wait(profile, wait);
    AUTO(free) size_t *thread_ends = sort_waits(profile);
    pass_blame_back(profile);
    mark_spinning(profile, thread_ends, true);
    mark_spinning(profile, thread_ends, false);
}

static uint32_t blocked_stack(struct profile *profile, uint32_t *copies, uint32_t id) {
    if (!copies[id]) {
        struct profile_stack stack = profile->stacks.items[id];
        copies[id] = profile->stacks.count;
        vector_push(&profile->stacks, (struct profile_stack){stack.parent, stack.location, true});
    }
    return copies[id];
}

void loader_sample_waits(struct loader *loader) {
    AUTO(free) uint32_t *copies = NEW_ARRAY(uint32_t, loader->profile->stacks.count);
    struct profile_samples *samples = &loader->profile->samples;
    vector_each (wait, &loader->profile->waits) {
        if (wait->state == WAIT_SPINNING)
            continue;
        size_t i = profile_samples_add(samples);
        sample_set_id(samples, i, DIMENSION_STACK,
                      wait->state == WAIT_BLOCKED
                          ? blocked_stack(loader->profile, copies, wait->stack)
                          : wait->stack);
        sample_set_id(samples, i, DIMENSION_THREAD, wait->thread);
        sample_set_wait(samples, i, wait - loader->profile->waits.items);
        sample_set_time_ns(samples, i, wait->end_ns);
        sample_set_off_cpu_ns(samples, i, wait->duration_ns);
        sample_set_event_count(samples, i, wait->count);
        if (wait->span_ns)
            sample_set_span_ns(samples, i, wait->span_ns);
        describe(samples, i, wait, ACTIVITY_BLOCKED + wait->state);
    }
}
