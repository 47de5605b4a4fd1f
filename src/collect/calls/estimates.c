#include "collect/calls/estimates.h"

#include "base/clock.h"
#include "base/memory.h"
#include "collect/calls/traps.h"
#include "collect/perf/events.h"
#include "trace/property.h"

#include <inttypes.h>
#include <sys/ioctl.h>

enum {
    HITS_PER_WINDOW = 32,
    CANDIDATE_LIMIT = 8,
    /* With less than this seen, there is no estimate. */
    FEWEST_CALLS = 4,
    FEWEST_SAMPLES = 20,
    REMEMBERED_ROUNDS = 32, /* samples come up to a flush late */
};
#define ROUND_NS (40 * NS_PER_MS)
#define HEAT_KEPT 0.95 /* from round to round */
#define HOT_SHARE 0.02
#define PARTS_SHARE 0.8 /* of a function's time, that its known parts must have */
#define DENSE_SHARE 0.1 /* of the calls, from which on the estimate is only a minimum */

struct round {
    uint64_t begin_ns, end_ns;
    uint32_t thread;
};

struct function {
    struct module *module;
    uint64_t entry, site; /* offsets; `site` is 0 until it is needed, or if there is none */
    bool is_examined;
    /* If this is the part of a function that one instruction calls: its offset, and the index of
     * the whole. */
    uint64_t caller;
    uint32_t whole;
    bool is_counted_in_parts;
    uint32_t thread; /* of its last sample */
    double heat_ns;
    uint64_t time_ns, seen_ns, seen_samples; /* of all its samples, and of those in its rounds */
    double calls, dense_calls;
    uint64_t round_count;
    struct round *rounds; /* the last REMEMBERED_ROUNDS, in a ring; NULL before the first */
};

struct window {
    uint32_t function, thread;
    int breakpoint_fd, clock_fd;
    struct {
        uint64_t hits, running_ns;
    } reading;
};

struct estimates {
    struct source source;
    struct session *session;
    const struct calls_options *options;
    VECTOR(struct function) functions;
    struct map by_stack;  /* indexes plus 2, of a part if there is one; or 1 for no function */
    struct interner keys; /* of the functions, in their order */
    bool slows_loops;
    struct window windows[TRAP_BREAKPOINT_LIMIT];
    size_t window_count;
    double heat_ns;
    uint64_t round_begin_ns, hit_ns, hit_count;
};

static uint32_t intern_function(struct estimates *estimates, struct function function) {
    uint64_t key[] = {function.module->index, function.entry, function.caller};
    bool is_new;
    uint32_t index = interner_add(&estimates->keys, bytes_of(key, sizeof key), &is_new) - 1;
    if (is_new)
        vector_push(&estimates->functions, function);
    return index;
}

static uint64_t find_function(struct estimates *estimates, struct recorded_frame frame) {
    struct module *module = NULL;
    vector_each (each, &estimates->session->modules.all)
        if (frame.module && (*each)->record.id == frame.module)
            module = *each;
    const struct calls_options *options = estimates->options;
    uint64_t entry = module && module->record.kind == MODULE_FILE
                         ? options->find_entry(options->context, module, frame.offset)
                         : 0;
    if (!entry)
        return 1;
    uint32_t index = intern_function(estimates, (struct function){module, entry});
    struct recorded_frame caller =
        frame.parent ? recorder_innermost_frame(&estimates->session->recorder, frame.parent)
                     : (struct recorded_frame){0};
    if (estimates->slows_loops && caller.module == frame.module)
        index = intern_function(
            estimates, (struct function){module, entry, .caller = caller.offset, .whole = index});
    return index + 2;
}

static struct function *function_of(struct estimates *estimates, uint32_t stack) {
    uint64_t code = map_get(&estimates->by_stack, stack);
    if (!code) {
        code = find_function(estimates,
                             recorder_innermost_frame(&estimates->session->recorder, stack));
        map_put(&estimates->by_stack, stack, code);
    }
    return code > 1 ? &estimates->functions.items[code - 2] : NULL;
}

static void add_sample(struct function *function, const struct record_sample *sample) {
    function->thread = sample->thread;
    function->heat_ns += sample->weight_ns;
    function->time_ns += sample->weight_ns;
    for (size_t i = 0; i < MIN(function->round_count, REMEMBERED_ROUNDS); i++) {
        const struct round *round = &function->rounds[i];
        if (round->thread == sample->thread && sample->time_ns >= round->begin_ns &&
            sample->time_ns < round->end_ns) {
            function->seen_ns += sample->weight_ns;
            function->seen_samples++;
        }
    }
}

static void on_sample(void *context, const struct record_sample *sample) {
    struct estimates *estimates = context;
    if (!sample->stack || !sample->thread ||
        session_was_paused_at(estimates->session, sample->time_ns))
        return;
    estimates->heat_ns += sample->weight_ns;
    struct function *function = function_of(estimates, sample->stack);
    if (!function)
        return;
    add_sample(function, sample);
    if (function->caller)
        add_sample(&estimates->functions.items[function->whole], sample);
}

/* What the breakpoints of the window's thread cost in the first `running_ns` of the round. */
static double cost_ns(const struct estimates *estimates, const struct window *window,
                      uint64_t running_ns) {
    double hits = 0;
    for (size_t i = 0; i < estimates->window_count; i++) {
        const struct window *other = &estimates->windows[i];
        if (other->thread == window->thread && other->reading.hits > 0)
            hits += other->reading.hits * MIN(1, (double)running_ns / other->reading.running_ns);
    }
    return hits * estimates->hit_ns;
}

static void add_round(struct estimates *estimates, const struct window *window) {
    struct function *function = &estimates->functions.items[window->function];
    double calls = window->reading.hits;
    uint64_t round_ns;
    if (calls >= HITS_PER_WINDOW &&
        read(window->clock_fd, &round_ns, sizeof round_ns) == sizeof round_ns) {
        double traps_ns = cost_ns(estimates, window, window->reading.running_ns);
        double own_ns = window->reading.running_ns - traps_ns;
        /* Calls that are closer than a hit is long vanish in the noise of the hits. */
        bool is_dense = own_ns < traps_ns;
        double rest_ns = round_ns - cost_ns(estimates, window, round_ns) - own_ns;
        /* The window began between two calls, and ended at one. */
        calls += (calls - 0.5) / MAX(own_ns, traps_ns) * MAX(rest_ns, 0);
        function->dense_calls += is_dense ? calls : 0;
    }
    function->calls += calls;
    function->rounds[(function->round_count - 1) % REMEMBERED_ROUNDS].end_ns = clock_now_ns();
    estimates->hit_count += window->reading.hits;
}

static void close_windows(struct estimates *estimates) {
    struct window *end = estimates->windows + estimates->window_count;
    for (struct window *window = estimates->windows; window < end; window++)
        if (read(window->breakpoint_fd, &window->reading, sizeof window->reading) < 0)
            window->reading.hits = 0;
    for (struct window *window = estimates->windows; window < end; window++) {
        add_round(estimates, window);
        close(window->breakpoint_fd);
        close(window->clock_fd);
    }
    estimates->window_count = 0;
}

static uint64_t site_address(struct estimates *estimates, const struct function *function) {
    struct tasks *tasks = &estimates->session->tasks;
    const struct life *life = &tasks->lives.items[function->thread - 1];
    const struct process *process = life->record.end_ns ? NULL : tasks_process(tasks, life->pid);
    if (process)
        vector_each (range, &process->code.ranges)
            if (range->value == function->module->index &&
                function->site - range->offset < range->end - range->begin)
                return range->begin + function->site - range->offset;
    return 0;
}

static void open_window(struct estimates *estimates, struct function *function) {
    struct perf_event_attr attr = trap_breakpoint(site_address(estimates, function));
    if (!attr.bp_addr)
        return;
    attr.disabled = 1;
    attr.sample_period = HITS_PER_WINDOW;
    attr.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING;
    struct perf_event_attr clock = {.size = sizeof clock,
                                    .type = PERF_TYPE_SOFTWARE,
                                    .config = PERF_COUNT_SW_TASK_CLOCK,
                                    .exclude_kernel = 1,
                                    .exclude_hv = 1};
    pid_t tid = (pid_t)tasks_life(&estimates->session->tasks, function->thread)->tid;
    AUTO(fd) int breakpoint_fd = perf_open_event(&attr, tid, -1);
    AUTO(fd) int clock_fd = perf_open_event(&clock, tid, -1);
    /* It is enabled until its first overflow. */
    if (breakpoint_fd < 0 || clock_fd < 0 || ioctl(breakpoint_fd, PERF_EVENT_IOC_REFRESH, 1) != 0)
        return;
    function->rounds = function->rounds ?: NEW_ARRAY(struct round, REMEMBERED_ROUNDS);
    function->rounds[function->round_count++ % REMEMBERED_ROUNDS] =
        (struct round){clock_now_ns(), UINT64_MAX, function->thread};
    estimates->windows[estimates->window_count++] =
        (struct window){function - estimates->functions.items, function->thread,
                        MOVE_FD(breakpoint_fd), MOVE_FD(clock_fd)};
}

static int compare_heat(const void *left, const void *right) {
    return COMPARE((*(struct function *const *)right)->heat_ns,
                   (*(struct function *const *)left)->heat_ns);
}

static uint64_t last_turn_ns(const struct function *function) {
    return function->rounds
               ? function->rounds[(function->round_count - 1) % REMEMBERED_ROUNDS].begin_ns
               : 0;
}

static int compare_turns(const void *left, const void *right) {
    return COMPARE(last_turn_ns(*(struct function *const *)left),
                   last_turn_ns(*(struct function *const *)right));
}

/* A whole comes before its parts, and is at least as hot. */
static void examine(const struct estimates *estimates, struct function *function) {
    const struct calls_options *options = estimates->options;
    function->is_examined = true;
    if (function->caller && !estimates->functions.items[function->whole].is_counted_in_parts)
        return;
    struct call_site site = options->find_sole_site(options->context, function->module,
                                                    function->entry, function->caller);
    if (site.is_by_loop && estimates->slows_loops)
        function->is_counted_in_parts = !function->caller;
    else
        function->site = site.offset;
}

static void open_windows(struct estimates *estimates) {
    AUTO(vector) VECTOR(struct function *) hot = {0};
    estimates->heat_ns *= HEAT_KEPT;
    vector_each (function, &estimates->functions) {
        function->heat_ns *= HEAT_KEPT;
        if (function->heat_ns <= HOT_SHARE * estimates->heat_ns)
            continue;
        if (!function->is_examined)
            examine(estimates, function);
        if (function->site)
            vector_push(&hot, function);
    }
    vector_sort(&hot, compare_heat);
    hot.count = MIN(hot.count, CANDIDATE_LIMIT);
    vector_sort(&hot, compare_turns);
    vector_each (function, &hot)
        if (estimates->window_count < TRAP_BREAKPOINT_LIMIT)
            open_window(estimates, *function);
}

static void drain(struct source *source) {
    struct estimates *estimates = (struct estimates *)source;
    bool is_paused = session_is_paused(estimates->session);
    if (!is_paused && clock_now_ns() - estimates->round_begin_ns < ROUND_NS)
        return;
    close_windows(estimates);
    if (!is_paused)
        open_windows(estimates);
    estimates->round_begin_ns = clock_now_ns();
}

static void settle(struct source *source) { (void)source; }

static bool is_known(const struct function *function) {
    return function->calls >= FEWEST_CALLS && function->seen_samples >= FEWEST_SAMPLES &&
           function->seen_ns > 0;
}

/* Each part that is known counts as seen in full. */
static void join_parts(struct estimates *estimates) {
    vector_each (part, &estimates->functions) {
        if (!part->caller || !is_known(part))
            continue;
        struct function *whole = &estimates->functions.items[part->whole];
        double scale = (double)part->time_ns / part->seen_ns;
        whole->calls += scale * part->calls;
        whole->dense_calls += scale * part->dense_calls;
        whole->seen_ns += part->time_ns;
        whole->seen_samples += part->seen_samples;
    }
}

static void stop(struct source *source) {
    struct estimates *estimates = (struct estimates *)source;
    struct recorder *recorder = &estimates->session->recorder;
    close_windows(estimates);
    join_parts(estimates);
    uint64_t end_ns = recorder_time_ns(recorder, clock_now_ns());
    uint32_t id = 0;
    vector_each (function, &estimates->functions) {
        if (function->caller || !is_known(function) ||
            (function->is_counted_in_parts && function->seen_ns < PARTS_SHARE * function->time_ns))
            continue;
        bool is_dense = function->dense_calls > DENSE_SHARE * function->calls;
        uint32_t stack =
            recorder_push_frame(recorder, 0, function->module->record.id, function->entry);
        TRACE_ADD(recorder->writer, RECORD_COUNTED, counted, ++id, stack,
                  COUNTED_IS_ESTIMATE | (is_dense ? COUNTED_IS_MINIMUM : 0));
        TRACE_ADD(recorder->writer, RECORD_CALLS, calls, end_ns, end_ns, id, 0,
                  (uint64_t)(function->calls * function->time_ns / function->seen_ns + 0.5));
    }
    recorder_add_property(recorder, PROPERTY_CALL_COST, "%" PRIu64,
                          estimates->hit_count * estimates->hit_ns);
}

static void free_source(struct source *source) {
    struct estimates *estimates = (struct estimates *)source;
    estimates->session->recorder.on_sample = NULL;
    close_windows(estimates);
    vector_each (function, &estimates->functions)
        free(function->rounds);
    vector_deinit(&estimates->functions);
    map_deinit(&estimates->by_stack);
    interner_deinit(&estimates->keys);
    free(estimates);
}

struct source *estimates_source_new(struct session *session, const struct calls_options *options,
                                    uint64_t hit_ns) {
    struct estimates *estimates = NEW(struct estimates);
    *estimates = (struct estimates){
        .source = {.drain = drain, .settle = settle, .stop = stop, .free = free_source},
        .session = session,
        .options = options,
        .hit_ns = hit_ns,
        .slows_loops = trap_loop_slowdown() > 0,
    };
    session->recorder.on_sample = on_sample;
    session->recorder.sample_context = estimates;
    return &estimates->source;
}
