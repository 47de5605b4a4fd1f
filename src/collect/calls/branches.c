#include "collect/calls/branches.h"

#include "base/clock.h"
#include "base/memory.h"
#include "collect/calls/branch_tally.h"
#include "collect/perf/events.h"
#include "pmu/cores/cores.h"
#include "trace/property.h"

#include <inttypes.h>

enum {
    BRANCHES_PER_MS = 400009, /* roughly, of busy code */
    FEWEST_RECORDS = 20,      /* that a function must be in to get an estimate */
};

/* Of one type of core. */
struct kind {
    struct perf_tap tap;
    struct perf_tap clock; /* runs whenever the target is on these cores, with a counter or not */
    struct branches *owner;
    struct branch_tally tally;
};

struct function {
    struct module *module;
    uint64_t entry;
};

struct branches {
    struct source source;
    struct session *session;
    const struct calls_options *options;
    struct cores cores; /* whose lists of CPUs the taps borrow */
    struct catalogue catalogue;
    VECTOR(struct kind) kinds;         /* they never move */
    VECTOR(struct function) functions; /* by id */
    struct interner targets;           /* each a module's index and an offset */
    VECTOR(uint32_t) ids;              /* by target */
    const struct process *process;     /* of the sample at hand */
};

/* Where the first instruction is not the one site, a loop or a clone would spoil the count. */
static uint32_t add_function(struct branches *branches, struct module *module, uint64_t offset) {
    const struct calls_options *options = branches->options;
    if (module->record.kind != MODULE_FILE ||
        options->find_entry(options->context, module, offset) != offset ||
        options->find_sole_site(options->context, module, offset, 0).offset != offset)
        return 0;
    vector_push(&branches->functions, (struct function){module, offset});
    return branches->functions.count - 1;
}

static uint32_t find_function(void *context, uint64_t address) {
    struct branches *branches = context;
    const struct range *range = range_table_find(&branches->process->code, address);
    uint64_t offset = range ? address - range->begin + range->offset : 0;
    if (!offset)
        return 0;
    uint64_t key[] = {range->value, offset};
    bool is_new;
    uint32_t target = interner_add(&branches->targets, bytes_of(key, sizeof key), &is_new);
    if (is_new)
        vector_push(
            &branches->ids,
            add_function(branches, branches->session->modules.all.items[range->value], offset));
    return branches->ids.items[target - 1];
}

static void on_sample(void *context, const struct tapped_sample *sample) {
    struct kind *kind = context;
    if (!sample->stack || session_was_paused_at(kind->owner->session, sample->record->clock_ns))
        return;
    kind->owner->process = sample->thread->process;
    branch_tally_add(&kind->tally, sample->record->sample.branches, kind->tap.attr.sample_period,
                     find_function, kind->owner);
}

bool branches_are_recorded(const struct source *source) {
    bool is_open = false;
    vector_each (kind, &((const struct branches *)source)->kinds) {
        if (kind->tap.refusal || kind->clock.refusal)
            return false;
        is_open |= kind->tap.is_open;
    }
    return is_open;
}

/* For the time without a counter, and for samples that were lost or had no record. */
static double scale_of(const struct kind *kind) {
    if (kind->tally.record_count == 0)
        return 0;
    uint64_t running_ns = perf_events_read(kind->tap.events, &kind->tap).running_ns;
    uint64_t whole_ns = perf_events_read(kind->clock.events, &kind->clock).running_ns;
    double missed = (double)(kind->tally.empty_count + kind->tap.lost_count);
    return (1 + missed / (double)kind->tally.record_count) *
           (running_ns > 0 && running_ns < whole_ns ? (double)whole_ns / (double)running_ns : 1);
}

static void stop(struct source *source) {
    struct branches *branches = (struct branches *)source;
    struct session *session = branches->session;
    if (!branches_are_recorded(source))
        return;
    AUTO(free) struct tallied_function *sums =
        NEW_ARRAY(struct tallied_function, branches->functions.count);
    uint64_t record_count = 0, end_ns = recorder_time_ns(&session->recorder, clock_now_ns());
    uint32_t flags = COUNTED_IS_ESTIMATE, counted = 0;
    vector_each (kind, &branches->kinds) {
        double scale = scale_of(kind);
        for (size_t id = 1; id < kind->tally.functions.count; id++) {
            sums[id].calls += scale * kind->tally.functions.items[id].calls;
            sums[id].record_count += kind->tally.functions.items[id].record_count;
        }
        record_count += kind->tally.record_count;
        flags |= kind->tap.was_throttled ? COUNTED_IS_MINIMUM : 0;
    }
    for (size_t id = 1; id < branches->functions.count; id++) {
        const struct function *function = &branches->functions.items[id];
        if (sums[id].record_count < FEWEST_RECORDS)
            continue;
        uint32_t stack = recorder_push_frame(&session->recorder, 0,
                                             modules_id_of(&session->modules, function->module),
                                             function->entry);
        TRACE_ADD(session->recorder.writer, RECORD_COUNTED, counted, ++counted, stack, flags);
        TRACE_ADD(session->recorder.writer, RECORD_CALLS, calls, end_ns, end_ns, counted, 0,
                  (uint64_t)(sums[id].calls + 0.5));
    }
    recorder_add_property(&session->recorder, PROPERTY_BRANCH_RECORDS, "%" PRIu64, record_count);
}

static void do_nothing(struct source *source) { (void)source; }

static void free_source(struct source *source) {
    struct branches *branches = (struct branches *)source;
    vector_each (kind, &branches->kinds)
        vector_deinit(&kind->tally.functions);
    vector_deinit(&branches->kinds);
    vector_deinit(&branches->functions);
    vector_deinit(&branches->ids);
    interner_deinit(&branches->targets);
    cores_deinit(&branches->cores);
    catalogue_deinit(&branches->catalogue);
    free(branches);
}

/* The kernel names the event of Zen 3's records itself. */
static bool add_kind(struct branches *branches, const struct core_type *core, uint64_t period) {
    const struct model_entry *entry = model_find(core->model, "taken-branches");
    struct pmu_event code;
    AUTO(error) struct error *error = entry ? event_encode(core->unit, entry, &code)
                                            : pmu_encode(core->unit, "branch-brs", &code);
    if (error)
        return false;
    vector_push(&branches->kinds, (struct kind){.owner = branches});
    struct kind *kind = vector_last(&branches->kinds);
    kind->tap = (struct perf_tap){pmu_event_attr(&code), &core->unit->cpus, .ring_divisor = 4,
                                  on_sample, kind};
    kind->clock = kind->tap;
    kind->clock.wanted = (struct perf_event_attr){.type = PERF_TYPE_SOFTWARE,
                                                  .config = PERF_COUNT_SW_DUMMY,
                                                  .read_format = PERF_GROUP_FORMAT};
    struct perf_event_attr *attr = &kind->tap.wanted;
    attr->sample_period = period;
    attr->sample_type = PERF_SAMPLE_BRANCH_STACK;
    attr->branch_sample_type = PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_ANY;
    attr->exclude_kernel = 1;
    attr->read_format = PERF_GROUP_FORMAT;
    return true;
}

struct source *branches_source_new(struct session *session, const struct collect_options *options) {
    struct branches *branches = NEW(struct branches);
    *branches = (struct branches){
        {.drain = do_nothing, .settle = do_nothing, .stop = stop, .free = free_source},
        session,
        options->calls};
    catalogue_read_built_in(&branches->catalogue);
    cores_detect(&branches->catalogue, "", &branches->cores);
    vector_resize(&branches->functions, 1);
    vector_reserve(&branches->kinds, branches->cores.types.count);
    uint64_t period = (BRANCHES_PER_MS * options->sampling.interval_ns / NS_PER_MS) | 1;
    bool is_known = branches->cores.types.count > 0;
    vector_each (core, &branches->cores.types)
        is_known &= add_kind(branches, core, period);
    if (!is_known) {
        free_source(&branches->source);
        return NULL;
    }
    vector_each (kind, &branches->kinds) {
        vector_push(&session->taps, &kind->tap);
        vector_push(&session->taps, &kind->clock);
    }
    return &branches->source;
}
