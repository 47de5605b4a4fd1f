#include "collect/heap/source.h"

#include "base/clock.h"
#include "base/memory.h"
#include "collect/agent/hooked.h"
#include "collect/agent/obstacle.h"
#include "collect/heap/curve.h"
#include "collect/heap/sites.h"
#include "collect/heap/wrapper.h"
#include "collect/procfs.h"
#include "trace/property.h"

#include <inttypes.h>

extern const struct bytes embedded_heap;

#define TOTALS_INTERVAL_NS (100 * NS_PER_MS)
#define HEAVIEST_WEIGHT 0x1p32f

struct held_event {
    struct heap_event event;
    uint32_t thread, stack; /* the thread is 0 for a free */
};

/* One that is followed. */
struct program {
    struct hooked_process *process;
    uint32_t first_thread;
    struct sites sites;
    struct curve curve;
    /* Threads' events come in no order. Those up to `settled_order` happened before the latest
     * batch was read, so all that they depend on is here. */
    VECTOR(struct held_event) held;
    uint64_t settled_order;
    struct curve_point settled_level;
    struct record_heap written;
    uint64_t written_ns;
};

struct heap {
    struct session *session;
    struct map programs;           /* by their own address */
    VECTOR(uint32_t) whole_stacks; /* by stack, with any wrapper; 0 until it is needed */
    struct interner warnings;
    bool records_all, has_ring, has_begun;
    uint64_t missed_count;
};

static const struct heap_counters *counters_of(const struct program *program) {
    return program->process->counters;
}

static void warn_once(struct heap *heap, struct error *trouble) {
    enum { MOST_WARNINGS = 8 };
    bool is_new;
    if (interner_add(&heap->warnings, bytes_of_string(trouble->message), &is_new) <=
            MOST_WARNINGS &&
        is_new)
        session_warn(heap->session, trouble);
    else
        error_free(trouble);
}

static void begin_program(struct heap *heap, struct hooked_thread *thread, struct cursor *payload) {
    struct recorder *recorder = &heap->session->recorder;
    struct heap_begin in;
    cursor_copy(payload, &in, sizeof in);
    uint32_t id = hooked_thread_id(thread, in.clock_ns);
    if (!id || thread->process->state)
        return;
    if (in.obstacle != ALLOCATOR_IS_HOOKED) {
        warn_once(heap, error_wrap(obstacle_to_allocator(in.obstacle),
                                   "a program's allocations are not recorded"));
        return;
    }
    if (!heap->has_begun)
        recorder_add_property(recorder, PROPERTY_HEAP, "%d",
                              heap->records_all ? 0 : HEAP_SAMPLING_INTERVAL);
    heap->has_begun = true;
    struct program *program = thread->process->state = NEW(struct program);
    *program = (struct program){
        .process = thread->process,
        .first_thread = id,
        .sites = {recorder},
        .curve = {recorder, annotate_gauge(recorder, NULL, GAUGE_HEAP, READING_BYTES),
                  thread->process->seen.id},
    };
    curve_add(&program->curve, (struct curve_point){in.clock_ns, 0});
    map_put_pointer(&heap->programs, (uintptr_t)program, program);
}

static uint32_t stack_of(struct heap *heap, const struct hooked_thread *thread, uint32_t slot) {
    uint32_t stack = hooked_stack(thread, slot);
    if (!stack)
        return recorder_marker_stack(&heap->session->recorder, slot == HEAP_STACK_OF_SMALL_BLOCK
                                                                   ? MARKER_SMALL_BLOCKS
                                                                   : MARKER_LOST);
    if (stack >= heap->whole_stacks.count)
        vector_resize(&heap->whole_stacks, stack + 1);
    uint32_t *whole = &heap->whole_stacks.items[stack];
    return *whole = *whole ?: wrapper_restore(heap->session, stack);
}

static void on_message(void *context, struct hooked_thread *thread, uint32_t kind,
                       struct cursor *payload) {
    struct program *program = thread->process->state;
    if (kind == HEAP_BEGIN)
        begin_program(context, thread, payload);
    if (!program || (kind != HEAP_ALLOCATE && kind != HEAP_FREE))
        return;
    struct held_event held = {0};
    cursor_copy(payload, &held.event, sizeof held.event);
    if (kind == HEAP_ALLOCATE) {
        if (!(held.event.weight >= 1 && held.event.weight <= HEAVIEST_WEIGHT))
            return;
        held.thread = hooked_thread_id(thread, held.event.clock_ns) ?: program->first_thread;
        held.stack = stack_of(context, thread, held.event.stack);
    }
    if (!payload->failed)
        vector_push(&program->held, held);
}

static void add_level(struct heap *heap, struct program *program, struct curve_point level) {
    if (!session_was_paused_at(heap->session, level.clock_ns))
        curve_add(&program->curve, level);
}

static void note_peak(struct heap *heap, struct program *program, uint64_t peak_bytes) {
    if (peak_bytes <= program->sites.peak_bytes)
        return;
    sites_note_peak(&program->sites, peak_bytes);
    add_level(heap, program, (struct curve_point){program->sites.peak_ns, peak_bytes});
}

static void apply(struct heap *heap, struct program *program, const struct held_event *held) {
    const struct heap_event *event = &held->event;
    note_peak(heap, program, event->peak_bytes);
    if (held->thread)
        sites_allocate(&program->sites, event,
                       (struct site_key){held->thread, held->stack, event->weight != 1,
                                         session_was_paused_at(heap->session, event->clock_ns)});
    else
        sites_free(&program->sites, event);
    add_level(heap, program, (struct curve_point){event->clock_ns, event->live_bytes});
}

static int compare_orders(const void *a, const void *b) {
    return COMPARE(((const struct held_event *)a)->event.order,
                   ((const struct held_event *)b)->event.order);
}

static void apply_up_to(struct heap *heap, struct program *program, uint64_t order) {
    struct held_event *held = program->held.items;
    size_t count = program->held.count, done = 1;
    while (done < count && compare_orders(&held[done - 1], &held[done]) <= 0)
        done++;
    if (done < count)
        vector_sort(&program->held, compare_orders);
    for (done = 0; done < count && held[done].event.order <= order; done++)
        apply(heap, program, &held[done]);
    if (done > 0)
        memmove(held, held + done, (count - done) * sizeof *held);
    program->held.count -= done;
}

static void write_totals(struct heap *heap, struct program *program, uint64_t clock_ns,
                         uint32_t flags) {
    const struct heap_counters *counters = counters_of(program);
    struct record_heap totals = {
        .time_ns = recorder_time_ns(&heap->session->recorder, clock_ns),
        .thread = program->first_thread,
        .flags = flags,
        .live_bytes = counters->live_bytes,
        .peak_bytes = counters->peak_bytes,
    };
    for (size_t i = 0; i < HEAP_TALLY_COUNT; i++) {
        totals.allocation_count += counters->tallies[i].count;
        totals.allocated_bytes += counters->tallies[i].bytes;
    }
    const struct record_heap *written = &program->written;
    if (flags || !written->thread || totals.allocation_count != written->allocation_count ||
        totals.live_bytes != written->live_bytes)
        trace_writer_add(heap->session->recorder.writer,
                         &(struct record){RECORD_HEAP, .heap = totals});
    program->written = totals;
    program->written_ns = clock_ns;
}

static void on_drained(void *context) {
    struct heap *heap = context;
    uint64_t now_ns = clock_now_ns();
    map_each (entry, &heap->programs) {
        struct program *program = entry->pointer;
        apply_up_to(heap, program, program->settled_order);
        if (program->settled_level.clock_ns && program->held.count == 0)
            add_level(heap, program, program->settled_level);
        program->settled_order = counters_of(program)->order;
        program->settled_level = (struct curve_point){now_ns, counters_of(program)->live_bytes};
        if (now_ns - program->written_ns < TOTALS_INTERVAL_NS)
            continue;
        sites_flush(&program->sites);
        curve_flush(&program->curve);
        write_totals(heap, program, now_ns, 0);
    }
}

static void on_process_ended(void *context, struct hooked_process *process) {
    struct heap *heap = context;
    struct program *program = process->state;
    if (!program)
        return;
    const struct heap_counters *counters = counters_of(program);
    const struct session *session = heap->session;
    const struct process *running = tasks_process(&session->tasks, process->pid);
    bool runs_on = running && running->id == process->seen.id && procfs_is_alive(process->pid);
    uint64_t life_end_ns = tasks_life(&session->tasks, program->first_thread)->end_ns;
    uint64_t end_ns = clock_now_ns();
    apply_up_to(heap, program, UINT64_MAX);
    note_peak(heap, program, counters->peak_bytes);
    if (!runs_on && life_end_ns > 0)
        end_ns = MAX(session->recorder.origin_ns + life_end_ns, program->sites.peak_ns);
    add_level(heap, program, (struct curve_point){end_ns, counters->live_bytes});
    curve_flush(&program->curve);
    if (heap->has_ring) /* which would drop an early peak */
        program->sites.peak_ns = end_ns;
    sites_finish(&program->sites, end_ns);
    write_totals(heap, program, end_ns,
                 HEAP_IS_FINAL | (runs_on || counters->has_retired ? HEAP_RAN_ON : 0));
    if (counters->has_retired)
        warn_once(heap, error_new(ERROR_FAILED, "a program entered a seccomp sandbox, and its "
                                                "heap was followed only up to then"));
    heap->missed_count += counters->missed_count;
    map_remove(&heap->programs, (uintptr_t)program);
    sites_deinit(&program->sites);
    vector_deinit(&program->held);
    free(program);
}

static void on_stopped(void *context, uint64_t dropped_count) {
    struct heap *heap = context;
    if (dropped_count > 0)
        session_warn(heap->session,
                     error_hint(error_new(ERROR_FAILED,
                                          "%" PRIu64 " reports of blocks were dropped: the totals "
                                          "hold, but a freed block may show as live",
                                          dropped_count),
                                "leave Attune a CPU of its own"));
    if (heap->missed_count > 0)
        session_warn(heap->session,
                     error_new(ERROR_FAILED,
                               "%" PRIu64 " allocations or changes of mappings could not be "
                               "followed, and are not in the totals",
                               heap->missed_count));
}

static void free_heap(void *context) {
    struct heap *heap = context;
    map_deinit(&heap->programs);
    vector_deinit(&heap->whole_stacks);
    interner_deinit(&heap->warnings);
    free(heap);
}

static struct error *find_obstacle(const struct collect_options *options,
                                   const struct target *target) {
    if (target->kind != TARGET_LAUNCHED)
        return error_hint(error_new(ERROR_FAILED, "Attune did not start the program"),
                          "launch it, as in `attune collect memory-consumption -- PROGRAM`");
    if (!options->allows_agent)
        return error_hint(error_new(ERROR_FAILED, "no library may be loaded into the program"),
                          "leave out -no-agent");
    return NULL;
}

struct source *heap_source_open(struct session *session, const struct collect_options *options,
                                struct target *target) {
    const struct sampling_options *sampling = &options->sampling;
    struct heap *heap = NEW(struct heap);
    *heap = (struct heap){session, .records_all = sampling->records_all_blocks,
                          .has_ring = options->steering.ring_ns > 0};
    struct hooked_library library = {HEAP_LIBRARY, HEAP_VARIABLE, embedded_heap,
                                     2 * sampling->smallest_block + heap->records_all,
                                     .goes_first = true};
    struct hooked_listener listener = {heap,
                                       on_message,
                                       .process_ended = on_process_ended,
                                       .stopped = on_stopped,
                                       .free = free_heap,
                                       .drained = on_drained};
    struct source *source = NULL;
    struct error *error = find_obstacle(options, target)
                              ?: hooked_source_open(session, target, library, listener, &source);
    if (error) {
        free_heap(heap);
        session_warn(session, error_wrap(error, "allocations are not recorded"));
    } else if ((error = obstacle_to_preloading(target->program, target->directory))) {
        /* Its children may still load the library. */
        session_warn(session,
                     error_wrap(error, "the allocations of %s are not recorded", target->program));
    }
    return source;
}
