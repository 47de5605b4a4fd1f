#include "collect/time/kernel_callers.h"

#include "base/clock.h"
#include "base/memory.h"

/* With fewer, a tick's share would depend much on what the thread did around it. */
enum { ENOUGH_TICKS = 16 };
#define LONGEST_WAIT_NS (2 * NS_PER_S)

struct entry {
    uint64_t call;
    uint32_t user_stack;
};

/* What one thread has of one system call, in order of time. */
struct batch {
    VECTOR(struct record_sample) samples;
    VECTOR(struct kernel_tick) ticks;
};

struct followed_thread {
    uint64_t seen_ns;   /* a later sample may be of a call that has yet to return */
    struct map batches; /* by call */
};

static void free_thread(struct followed_thread *thread) {
    map_each (entry, &thread->batches) {
        struct batch *batch = entry->pointer;
        vector_deinit(&batch->samples);
        vector_deinit(&batch->ticks);
        free(batch);
    }
    map_deinit(&thread->batches);
    free(thread);
}

void kernel_callers_deinit(struct kernel_callers *callers) {
    map_each (entry, &callers->threads)
        free_thread(entry->pointer);
    map_each (entry, &callers->entries)
        free(entry->pointer);
    map_deinit(&callers->threads);
    map_deinit(&callers->entries);
}

void kernel_callers_see(struct kernel_callers *callers, uint32_t thread, uint64_t clock_ns,
                        bool is_woven) {
    struct followed_thread *followed = map_get_pointer(&callers->threads, thread);
    if (!followed && is_woven)
        map_put_pointer(&callers->threads, thread, followed = NEW(struct followed_thread));
    if (followed)
        followed->seen_ns = clock_ns;
}

static struct batch *batch_of(struct followed_thread *thread, uint64_t call) {
    struct batch *batch = map_get_pointer(&thread->batches, call);
    if (!batch)
        map_put_pointer(&thread->batches, call, batch = NEW(struct batch));
    return batch;
}

void kernel_callers_add_tick(struct kernel_callers *callers, uint32_t thread,
                             struct kernel_tick tick) {
    struct followed_thread *followed = map_get_pointer(&callers->threads, thread);
    if (followed && tick.stack)
        vector_push(&batch_of(followed, tick.call)->ticks, tick);
}

void kernel_callers_describe(struct kernel_callers *callers, uint32_t thread, uint32_t stack,
                             uint32_t user_stack, uint64_t call) {
    if (stack == user_stack || !map_get_pointer(&callers->threads, thread))
        return;
    struct entry *entry = map_get_pointer(&callers->entries, stack) ?: NEW(struct entry);
    *entry = (struct entry){call, user_stack};
    map_put_pointer(&callers->entries, stack, entry);
}

/* Without the right to sample the kernel, its time has a marker for its only frame. */
static bool find_entry(const struct kernel_callers *callers, uint32_t stack, struct entry *out) {
    const struct entry *entry = map_get_pointer(&callers->entries, stack);
    *out = entry ? *entry : (struct entry){0};
    if (entry || !stack)
        return entry != NULL;
    struct recorded_frame frame = recorder_innermost_frame(&callers->session->recorder, stack);
    return !frame.parent && !frame.module && frame.offset == MARKER_KERNEL;
}

void kernel_callers_add_sample(struct kernel_callers *callers, struct record_sample sample) {
    struct followed_thread *followed = map_get_pointer(&callers->threads, sample.thread);
    struct entry entry;
    if (followed && find_entry(callers, sample.stack, &entry) &&
        !session_was_paused_at(callers->session, sample.time_ns))
        vector_push(&batch_of(followed, entry.call)->samples, sample);
    else
        recorder_add_sample(&callers->session->recorder, sample);
}

/* The kernel's part of `stack`, inside another user part. */
static uint32_t graft(struct kernel_callers *callers, uint32_t stack, uint32_t user_stack) {
    struct recorder *recorder = &callers->session->recorder;
    struct entry entry;
    find_entry(callers, stack, &entry);
    AUTO(vector) VECTOR(struct recorded_frame) frames = {0};
    for (; stack && stack != entry.user_stack; stack = vector_last(&frames)->parent)
        vector_push(&frames, recorder_innermost_frame(recorder, stack));
    for (size_t i = frames.count; i-- > 0;)
        user_stack = recorder_push_frame(recorder, user_stack, frames.items[i].module,
                                         frames.items[i].offset);
    return user_stack;
}

/* Hands on the batch's first `count` samples, and uses up its ticks. */
static void share_out(struct kernel_callers *callers, struct batch *batch, size_t count) {
    double samples_ns = 0, ticks_ns = 0;
    for (size_t i = 0; i < count; i++)
        samples_ns += (double)batch->samples.items[i].weight_ns;
    vector_each (tick, &batch->ticks)
        ticks_ns += (double)tick->weight_ns;
    const struct kernel_tick *tick = batch->ticks.items;
    double given_ns = 0, passed_ns = 0;
    for (size_t i = 0; i < count; i++) {
        struct record_sample sample = batch->samples.items[i];
        double middle = (given_ns + (double)sample.weight_ns / 2) / samples_ns;
        given_ns += (double)sample.weight_ns;
        if (batch->ticks.count > 0) {
            for (; tick < vector_last(&batch->ticks) &&
                   passed_ns + (double)tick->weight_ns < middle * ticks_ns;
                 tick++)
                passed_ns += (double)tick->weight_ns;
            sample.stack = graft(callers, sample.stack, tick->stack);
        }
        recorder_add_sample(&callers->session->recorder, sample);
    }
    batch->ticks.count = 0;
    batch->samples.count -= count;
    if (count > 0)
        memmove(batch->samples.items, batch->samples.items + count,
                batch->samples.count * sizeof *batch->samples.items);
}

static void settle_batch(struct kernel_callers *callers, struct batch *batch, uint64_t seen_ns,
                         bool has_ended) {
    size_t count = 0;
    while (count < batch->samples.count && batch->samples.items[count].time_ns <= seen_ns)
        count++;
    uint64_t oldest_ns = MIN(count > 0 ? batch->samples.items->time_ns : seen_ns,
                             batch->ticks.count > 0 ? batch->ticks.items->clock_ns : seen_ns);
    if (has_ended || batch->ticks.count >= ENOUGH_TICKS ||
        seen_ns - MIN(seen_ns, oldest_ns) > LONGEST_WAIT_NS)
        share_out(callers, batch, count);
    if (has_ended) /* no tick tells of its last steps, such as the exit itself */
        share_out(callers, batch, batch->samples.count);
}

void kernel_callers_settle(struct kernel_callers *callers, bool is_final) {
    AUTO(vector) VECTOR(uint32_t) ended = {0};
    map_each (entry, &callers->threads) {
        struct followed_thread *thread = entry->pointer;
        bool has_ended = is_final || !tasks_live_thread(&callers->session->tasks, entry->key);
        map_each (item, &thread->batches)
            settle_batch(callers, item->pointer, thread->seen_ns, has_ended);
        if (has_ended)
            vector_push(&ended, (uint32_t)entry->key);
    }
    vector_each (id, &ended) {
        free_thread(map_get_pointer(&callers->threads, *id));
        map_remove(&callers->threads, *id);
    }
}
