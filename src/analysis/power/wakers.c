#include "analysis/power/wakers.h"

#include "base/clock.h"
#include "query/stack/paths.h"

enum { SITE_KEY_SIZE = offsetof(struct waker, cause) + sizeof(enum wake_cause) };

static enum wake_cause cause_of(const struct profile *profile, size_t sample) {
    uint32_t object = sample_id(&profile->samples, sample, DIMENSION_SYNC_OBJECT);
    if (profile->waits.items[sample_wait(&profile->samples, sample)].flags & WAIT_WAS_CANCELLED)
        return WAKE_TIMER;
    if (!object)
        return WAKE_UNKNOWN;
    switch (profile->sync_objects.items[object].kind) {
    case SYNC_SLEEP:
        return WAKE_TIMER;
    case SYNC_POLL:
        return WAKE_POLL;
    case SYNC_FILE:
    case SYNC_SOCKET:
    case SYNC_PIPE:
        return WAKE_IO;
    case SYNC_PROCESS:
    case SYNC_SIGNAL:
    case SYNC_KERNEL:
        return WAKE_OTHER;
    default:
        return WAKE_THREAD;
    }
}

static uint32_t caller_of(const struct profile *profile, const struct paths *paths, uint32_t stack,
                          const struct frame *callee) {
    bool is_above = false;
    for (uint32_t path = paths->of_stack[stack]; path; path = paths->paths.items[path].parent) {
        const struct frame *frame = &paths->frames.items[paths->paths.items[path].frame];
        if (is_above)
            return profile_is_user_function(profile, frame->function) ? frame->function : 0;
        is_above = frame == callee;
    }
    return 0;
}

/* The entry for the first `size` bytes of `waker`, which is added if it is new. */
static struct waker *entry_of(waker_list *list, struct interner *keys, struct waker waker,
                              size_t size) {
    bool is_new;
    uint32_t id = interner_add(keys, bytes_of(&waker, size), &is_new);
    waker.count = 0;
    if (is_new)
        vector_push(list, waker);
    return &list->items[id - 1];
}

static int compare_wakers(const void *left, const void *right) {
    const struct waker *a = left, *b = right;
    return COMPARE(b->count, a->count) ?: memcmp(a, b, SITE_KEY_SIZE);
}

/* By thread, line and cause, with the most first. */
static waker_list count_wake_ups(struct wakers *wakers, const struct profile *profile,
                                 const struct query *query) {
    const struct profile_samples *samples = &profile->samples;
    struct metric metric = metric_of(profile, METRIC_WAIT_COUNT);
    AUTO(paths) struct paths paths;
    paths_init(&paths, profile, query);
    AUTO(interner) struct interner keys = {0};
    waker_list list = {0};
    for (size_t i = 0; i < samples->count; i++) {
        uint64_t count = metric_amount(profile, &metric, i);
        if (count == 0)
            continue;
        uint32_t stack = sample_id(samples, i, DIMENSION_STACK);
        const struct frame *frame = paths_blamed_frame(&paths, profile, stack);
        struct waker waker = {.thread = sample_id(samples, i, DIMENSION_THREAD),
                              .function = frame->function,
                              .file = frame->file,
                              .line = frame->line,
                              .caller = caller_of(profile, &paths, stack, frame),
                              .cause = cause_of(profile, i)};
        entry_of(&list, &keys, waker, SITE_KEY_SIZE)->count += count;
        wakers->count += count;
        wakers->counts[waker.cause] += count;
        if (profile->waits.items[sample_wait(samples, i)].flags & WAIT_IS_SAMPLED)
            wakers->sampled_count += count;
    }
    vector_sort(&list, compare_wakers);
    return list;
}

static double seconds_between(const struct profile *profile, const struct filter *filter,
                              uint64_t begin_ns, uint64_t end_ns) {
    return (double)filter_unpaused_ns(filter, profile, begin_ns, end_ns) / NS_PER_S;
}

void wakers_init(struct wakers *wakers, const struct profile *profile, const struct query *query) {
    const struct filter *filter = &query->filter;
    *wakers = (struct wakers){
        .seconds = seconds_between(profile, filter, profile->begin_ns, profile->elapsed_ns)};
    AUTO(vector) waker_list parts = count_wake_ups(wakers, profile, query);
    AUTO(interner) struct interner thread_keys = {0};
    AUTO(interner) struct interner site_keys = {0};
    vector_each (part, &parts) {
        const struct profile_thread *thread = &profile->threads.items[part->thread];
        struct waker waker = *part;
        waker.site_count = part->count;
        waker.seconds = seconds_between(profile, filter, thread->begin_ns, thread->end_ns);
        entry_of(&wakers->threads, &thread_keys, waker, sizeof waker.thread)->count += part->count;
        waker.thread = 0;
        waker.seconds = wakers->seconds;
        entry_of(&wakers->sites, &site_keys, waker, SITE_KEY_SIZE)->count += part->count;
    }
    vector_sort(&wakers->threads, compare_wakers);
    vector_sort(&wakers->sites, compare_wakers);
}

void wakers_deinit(struct wakers *wakers) {
    vector_deinit(&wakers->threads);
    vector_deinit(&wakers->sites);
}

struct value wake_rate(uint64_t count, double seconds) {
    return seconds > 0 ? value_real(UNIT_PER_S, (double)count / seconds) : (struct value){0};
}
