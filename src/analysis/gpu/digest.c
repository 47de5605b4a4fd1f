#include "analysis/gpu/digest.h"

#include "analysis/gpu/cover.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "query/filter/sieve.h"
#include "query/stack/paths.h"

/* Calls are merged over no more than this, so a longer one is known to lie where its sum does. */
#define MERGED_NS (20 * NS_PER_MS)

/* How the names of loaders and drivers begin. */
static const char *const driver_modules[] = {
    "libOpenCL.", "libpocl",       "libintelocl", "libcpu_device", "libigdrcl", "libamdocl",
    "libhsa-",    "libMesaOpenCL", "libRusticl",  "libcuda.",      "libcupti.", "libnvidia-",
    "libze_",     "libvulkan",     "libgallium",  "swrast_dri.so",
};

/* By module. The caller frees the array. */
static bool *find_drivers(const struct profile *profile) {
    bool *of_module = NEW_ARRAY(bool, profile->modules.count);
    for (size_t id = 0; id < profile->modules.count; id++) {
        const char *name = profile_string(profile, profile->modules.items[id].name);
        for (size_t i = 0; i < COUNT_OF(driver_modules); i++)
            of_module[id] |= text_starts_with(name, driver_modules[i]);
    }
    return of_module;
}

struct blame {
    const struct profile *profile;
    const struct paths *paths;
    const bool *is_driver; /* by module */
};

/* nvcc links CUDA's runtime into the program, with a stub for each kernel. */
static bool is_linked_runtime(const char *name) {
    static const char *const starts[] = {"libcudart_static_", "__cudart", "__cudaLaunch",
                                         "__device_stub_"};
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (text_starts_with(name, starts[i]))
            return true;
    return text_starts_with(name, "cuda") && name[4] >= 'A' && name[4] <= 'Z';
}

/* The user's function that called a driver, or else the one that any report would blame. */
static uint32_t blamed_function(const struct blame *blame, size_t sample) {
    const struct profile *profile = blame->profile;
    const struct paths *paths = blame->paths;
    uint32_t stack = sample_id(&profile->samples, sample, DIMENSION_STACK);
    uint32_t blamed = paths_blamed_frame(paths, profile, stack)->function;
    bool is_in_driver = false;
    for (uint32_t path = paths->of_stack[stack]; path; path = paths->paths.items[path].parent) {
        uint32_t function = paths->frames.items[paths->paths.items[path].frame].function;
        if (blame->is_driver[profile->functions.items[function].module] ||
            is_linked_runtime(profile_function_name(profile, function))) {
            is_in_driver = true;
        } else if (is_in_driver && profile_is_user_function(profile, function)) {
            blamed = function;
            is_in_driver = false;
        }
    }
    return blamed;
}

/* By stack, whether a frame lies in a driver. The caller frees the array. */
static bool *find_driver_stacks(const struct profile *profile, const bool *of_module) {
    bool *of_stack = NEW_ARRAY(bool, profile->stacks.count);
    for (size_t id = 1; id < profile->stacks.count; id++) {
        struct profile_stack stack = profile->stacks.items[id];
        of_stack[id] =
            of_stack[stack.parent] || of_module[profile->locations.items[stack.location].module];
    }
    return of_stack;
}

/* Those that ran a driver's code without ever calling one, and are not their process's first. The
 * caller frees the array. */
static bool *find_driver_threads(const struct profile *profile, const bool *is_driver_stack) {
    const struct profile_samples *samples = profile_all_samples(profile);
    bool *of_thread = NEW_ARRAY(bool, profile->threads.count);
    for (size_t i = 0; i < samples->count; i++)
        of_thread[sample_id(samples, i, DIMENSION_THREAD)] |=
            is_driver_stack[sample_id(samples, i, DIMENSION_STACK)];
    for (size_t i = 0; i < samples->count; i++)
        if (sample_is_among(samples, i, ACTIVITY_BIT(ACTIVITY_GPU_CALL)))
            of_thread[sample_id(samples, i, DIMENSION_THREAD)] = false;
    for (size_t id = 0; id < profile->threads.count; id++) {
        const struct profile_thread *thread = &profile->threads.items[id];
        of_thread[id] &= thread->tid != profile->processes.items[thread->process].pid;
    }
    return of_thread;
}

struct covers {
    struct cover kernels, all;
};

static void covers_add(struct covers *covers, const struct profile_interval *interval,
                       bool is_kernel) {
    cover_add(&covers->all, interval->begin_ns, interval->end_ns);
    if (is_kernel)
        cover_add(&covers->kernels, interval->begin_ns, interval->end_ns);
}

static uint64_t measure(struct cover *cover, const struct profile *profile,
                        const struct query *query) {
    cover_join(cover);
    return cover_length_ns(cover, &query->filter, profile);
}

/* Leaves the moments in which any was busy in `busy`. */
static void measure_devices(struct gpu_digest *digest, const struct profile *profile,
                            const struct query *query, struct cover *busy) {
    AUTO(sieve) struct sieve sieve;
    sieve_init(&sieve, profile, &query->filter);
    AUTO(map) struct map numbers = {0};
    AUTO(vector) VECTOR(struct covers) of_device = {0};
    struct covers any = {0};
    for (uint32_t id = 1; id < profile->timed.intervals.count; id++) {
        const struct profile_interval *interval = &profile->timed.intervals.items[id];
        enum topic_kind kind = interval_kind(profile, id);
        if (!topic_is_on_gpu(kind) || !sieve.intervals[id])
            continue;
        const struct profile_gpu_queue *queue = &profile->gpu_queues.items[interval->gpu_queue];
        struct gpu_device device = {queue->device, profile->processes.items[queue->process].host,
                                    queue->flags & GPU_QUEUE_IS_ON_CPU};
        uint64_t key = map_pair(device.name, device.host);
        if (!map_get(&numbers, key)) {
            vector_push(&digest->devices, device);
            vector_resize(&of_device, digest->devices.count);
            map_put(&numbers, key, digest->devices.count);
        }
        covers_add(&of_device.items[map_get(&numbers, key) - 1], interval,
                   kind == TOPIC_GPU_KERNEL);
        covers_add(&any, interval, kind == TOPIC_GPU_KERNEL);
    }
    for (size_t i = 0; i < of_device.count; i++) {
        AUTO(cover) struct cover kernels = of_device.items[i].kernels, all = of_device.items[i].all;
        digest->devices.items[i].kernel_ns = measure(&kernels, profile, query);
        digest->devices.items[i].busy_ns = measure(&all, profile, query);
    }
    digest->kernel_ns = measure(&any.kernels, profile, query);
    digest->transfer_ns = measure(&any.all, profile, query) - digest->kernel_ns;
    cover_deinit(&any.kernels);
    *busy = any.all;
}

/* A loader brings in its drivers before it lets a layer see any call, so only samples show that. */
static void cover_loading(struct cover *cover, const struct profile *profile,
                          const bool *is_driver_stack, uint64_t first_call_ns) {
    const struct profile_samples *samples = profile_all_samples(profile);
    struct time_range loading = {UINT64_MAX, 0};
    for (size_t i = 0; i < samples->count; i++) {
        uint64_t time_ns = sample_time_ns(samples, i);
        if (time_ns < first_call_ns && sample_is_on_cpu(samples, i) &&
            is_driver_stack[sample_id(samples, i, DIMENSION_STACK)])
            loading = (struct time_range){
                MIN(loading.begin_ns, time_ns - MIN(sample_weight_ns(samples, i), time_ns)),
                MAX(loading.end_ns, time_ns)};
    }
    cover_add(cover, loading.begin_ns, loading.end_ns);
}

/* Setting up between the first command and the last is a part of the program's work. */
static void cover_startup(struct cover *cover, const struct profile *profile,
                          const bool *is_driver_stack) {
    const struct profile_samples *samples = profile_all_samples(profile);
    struct time_range work = {UINT64_MAX, 0};
    vector_each (interval, &profile->timed.intervals)
        if (topic_is_on_gpu(profile->timed.topics.items[interval->topic].kind))
            work = (struct time_range){MIN(work.begin_ns, interval->begin_ns),
                                       MAX(work.end_ns, interval->end_ns)};
    uint64_t first_call_ns = work.begin_ns;
    for (size_t i = 0; i < samples->count; i++) {
        if (!sample_is_among(samples, i, ACTIVITY_BIT(ACTIVITY_GPU_CALL)))
            continue;
        struct time_range span = sample_known_span(samples, i);
        enum callee_kind kind =
            profile->callees.items[sample_id(samples, i, DIMENSION_CALLEE)].kind;
        bool is_outside = span.end_ns <= work.begin_ns || span.begin_ns >= work.end_ns;
        if (kind == CALLEE_BUILD || is_outside)
            cover_add(cover, span.begin_ns, span.end_ns);
        first_call_ns = MIN(first_call_ns, span.begin_ns);
    }
    cover_loading(cover, profile, is_driver_stack, first_call_ns);
}

static bool is_wait(const struct profile *profile, const struct profile_samples *samples,
                    size_t sample) {
    return sample_is_among(samples, sample, ACTIVITY_BIT(ACTIVITY_GPU_CALL)) &&
           profile->callees.items[sample_id(samples, sample, DIMENSION_CALLEE)].kind == CALLEE_WAIT;
}

static void cover_waits(struct cover *cover, const struct profile *profile) {
    const struct profile_samples *samples = profile_all_samples(profile);
    for (size_t i = 0; i < samples->count; i++)
        if (is_wait(profile, samples, i) &&
            (sample_event_count(samples, i) == 1 || sample_longest_ns(samples, i) >= MERGED_NS))
            cover_add(cover, sample_known_span(samples, i).begin_ns, sample_time_ns(samples, i));
}

/* Of any one thread. Merged waits have no place in time, but what is beyond the rest is latency. */
static uint64_t longest_waiting_ns(const struct profile *profile) {
    const struct profile_samples *samples = &profile->samples;
    AUTO(free) uint64_t *of_thread = NEW_ARRAY(uint64_t, profile->threads.count);
    uint64_t longest_ns = 0;
    for (size_t i = 0; i < samples->count; i++) {
        if (!is_wait(profile, samples, i))
            continue;
        uint64_t *total_ns = &of_thread[sample_id(samples, i, DIMENSION_THREAD)];
        *total_ns += sample_duration_ns(samples, i);
        longest_ns = MAX(longest_ns, *total_ns);
    }
    return longest_ns;
}

static void add_amounts(struct gpu_entry *sum, const struct gpu_entry *part) {
    sum->time_ns += part->time_ns;
    sum->count += part->count;
    sum->queued_ns += part->queued_ns;
    sum->bytes += part->bytes;
}

static void add_entry(gpu_entry_list *list, struct map *places, uint64_t key,
                      struct gpu_entry entry) {
    size_t place = map_get(places, key);
    if (place > 0 && place <= list->count) {
        add_amounts(&list->items[place - 1], &entry);
        return;
    }
    vector_push(list, entry);
    map_put(places, key, list->count);
}

static int compare_entries(const void *left, const void *right) {
    const struct gpu_entry *a = left, *b = right;
    return COMPARE(b->time_ns, a->time_ns) ?: memcmp(a, b, offsetof(struct gpu_entry, time_ns));
}

static gpu_entry_list list_callees(const struct blame *blame, enum activity activity) {
    const struct profile *profile = blame->profile;
    const struct profile_samples *samples = &profile->samples;
    AUTO(vector) gpu_entry_list sites = {0};
    AUTO(map) struct map site_places = {0}, places = {0};
    for (size_t i = 0; i < samples->count; i++) {
        if (!sample_is_among(samples, i, ACTIVITY_BIT(activity)))
            continue;
        struct gpu_entry site = {sample_id(samples, i, DIMENSION_CALLEE),
                                 blamed_function(blame, i),
                                 sample_duration_ns(samples, i),
                                 sample_event_count(samples, i),
                                 sample_queued_ns(samples, i),
                                 sample_bytes(samples, i)};
        add_entry(&sites, &site_places, map_pair(site.callee, site.function), site);
    }
    vector_sort(&sites, compare_entries);
    gpu_entry_list list = {0};
    vector_each (site, &sites) {
        const struct profile_callee *callee = &profile->callees.items[site->callee];
        add_entry(&list, &places, map_pair(callee->name, callee->api), *site);
    }
    vector_sort(&list, compare_entries);
    return list;
}

static void list_idle_work(struct gpu_digest *digest, const struct blame *blame,
                           const struct cover *not_idle, const bool *is_driver_thread) {
    const struct profile_samples *samples = &blame->profile->samples;
    AUTO(map) struct map places = {0};
    for (size_t i = 0; i < samples->count; i++) {
        uint64_t weight_ns = sample_is_on_cpu(samples, i) ? sample_weight_ns(samples, i) : 0;
        if (is_driver_thread[sample_id(samples, i, DIMENSION_THREAD)]) {
            digest->driver_cpu_ns += weight_ns;
            continue;
        }
        uint64_t end_ns = sample_time_ns(samples, i);
        struct time_range span = {end_ns - MIN(weight_ns, end_ns), end_ns};
        struct gpu_entry work = {.time_ns = weight_ns - cover_overlap_ns(not_idle, span)};
        if (work.time_ns == 0)
            continue;
        work.function = blamed_function(blame, i);
        add_entry(&digest->idle_work, &places, work.function, work);
    }
    vector_sort(&digest->idle_work, compare_entries);
}

void gpu_digest_init(struct gpu_digest *digest, const struct profile *profile,
                     const struct query *query) {
    *digest = (struct gpu_digest){.is_made = true};
    AUTO(paths) struct paths paths;
    paths_init(&paths, profile, query);
    AUTO(free) bool *is_driver = find_drivers(profile);
    struct blame blame = {profile, &paths, is_driver};
    digest->kernels = list_callees(&blame, ACTIVITY_GPU_KERNEL);
    digest->transfers = list_callees(&blame, ACTIVITY_GPU_TRANSFER);
    digest->calls = list_callees(&blame, ACTIVITY_GPU_CALL);

    AUTO(free) bool *is_driver_stack = find_driver_stacks(profile, is_driver);
    AUTO(free) bool *is_driver_thread = find_driver_threads(profile, is_driver_stack);
    AUTO(cover) struct cover not_idle = {0};
    measure_devices(digest, profile, query, &not_idle);
    cover_startup(&not_idle, profile, is_driver_stack);
    uint64_t started_ns = measure(&not_idle, profile, query);
    cover_waits(&not_idle, profile);
    uint64_t not_idle_ns = measure(&not_idle, profile, query);
    digest->elapsed_ns =
        filter_unpaused_ns(&query->filter, profile, profile->begin_ns, profile->elapsed_ns);
    digest->startup_ns = started_ns - digest->kernel_ns - digest->transfer_ns;
    uint64_t waited_ns = MIN(longest_waiting_ns(profile), digest->elapsed_ns);
    digest->latency_ns = MAX(not_idle_ns, waited_ns) - started_ns;
    digest->idle_ns = digest->elapsed_ns - MAX(not_idle_ns, waited_ns);
    list_idle_work(digest, &blame, &not_idle, is_driver_thread);
}

void gpu_digest_deinit(struct gpu_digest *digest) {
    vector_deinit(&digest->devices);
    vector_deinit(&digest->kernels);
    vector_deinit(&digest->transfers);
    vector_deinit(&digest->calls);
    vector_deinit(&digest->idle_work);
}

struct gpu_entry gpu_entries_sum(const gpu_entry_list *list, const struct profile *profile,
                                 enum callee_kind kind) {
    struct gpu_entry sum = {0};
    vector_each (entry, list)
        if (kind == CALLEE_KIND_COUNT || profile->callees.items[entry->callee].kind == kind)
            add_amounts(&sum, entry);
    return sum;
}
