/* The totals and tables of the heap's summary. */
#include "analysis/summary/section.h"
#include "base/clock.h"
#include "base/memory.h"
#include "trace/property.h"

enum { TOP_COUNT = 5 };

static const enum metric_id metric_ids[MEASURE_COUNT] = {
    [MEASURE_ALLOCATED] = METRIC_ALLOCATION_SIZE,
    [MEASURE_FREED] = METRIC_DEALLOCATION_SIZE,
    [MEASURE_LIVE] = METRIC_LIVE_SIZE,
    [MEASURE_PEAK] = METRIC_PEAK_SIZE,
    [MEASURE_CALLS] = METRIC_ALLOCATIONS,
};

/* Of a process, or for 0 of any. 0 if there is no reading. */
/* The one or two readings of a very short run show little but its start. */
static uint64_t highest_resident_size(const struct profile *profile, uint32_t process) {
    if (profile->elapsed_ns < 30 * NS_PER_MS)
        return 0;
    return (uint64_t)gauge_summit(profile, GAUGE_RESIDENT, process, 0).value;
}

static void add_total(struct findings *findings, struct summary *summary, unsigned level,
                      enum heap_measure measure) {
    struct metric metric = metric_of(findings->profile, metric_ids[measure]);
    struct summary_item *item = summary_add_metric(
        summary, level, metric_own_title(metric),
        metric_value(metric, findings_allocators(findings)->total.amounts[measure]));
    if (metric.unit == UNIT_NONE) {
        item->unit = UNIT_BYTES;
        item->remark = "(the recording was cut short)";
    }
}

/* A static program loads no library, and so cannot say that it is one. */
static void advise_on_strangers(const struct profile *profile, struct summary *summary) {
    enum { NOTABLE_NS = 20 * NS_PER_MS, MOST_NAMED = 3 };
    AUTO(free) uint64_t *times_ns = NEW_ARRAY(uint64_t, profile->processes.count);
    const struct profile_samples *samples = &profile->samples;
    for (size_t i = 0; i < samples->count; i++)
        times_ns[profile->threads.items[sample_id(samples, i, DIMENSION_THREAD)].process] +=
            sample_weight_ns(samples, i);
    vector_each (heap, &profile->heaps)
        times_ns[heap->process] = 0;
    AUTO(map) struct map names = {0};
    AUTO(buffer) struct buffer list = {0};
    for (size_t i = 1; i < profile->processes.count; i++) {
        uint32_t name = profile->processes.items[i].name;
        if (times_ns[i] < NOTABLE_NS || map_get(&names, name))
            continue;
        map_put(&names, name, true);
        if (names.count <= MOST_NAMED)
            buffer_printf(&list, ", %s", profile_string(profile, name));
    }
    if (names.count > 0 && profile->heaps.count > 0)
        summary_advise(summary, 1,
                       "a program that is static, 32-bit, sanitized or linked to musl, or has its "
                       "own malloc, passes no hook",
                       "the totals lack the heap of %s%s", buffer_string(&list) + 2,
                       names.count > MOST_NAMED ? " and others" : "");
}

static void add_resident_size(const struct findings *findings, unsigned level,
                              struct summary *summary) {
    uint64_t bytes = highest_resident_size(findings->profile, 0);
    if (bytes > 0 && !filter_is_set(&findings->query->filter))
        summary_add_metric(summary, level, "Largest Resident Size Seen",
                           value_integer(UNIT_BYTES, bytes));
}

struct error *section_heap_totals(struct findings *findings, struct summary *summary) {
    const struct profile *profile = findings->profile;
    if (!profile_property(profile, PROPERTY_HEAP)) {
        add_resident_size(findings, 0, summary);
        return NULL;
    }
    const struct allocators *allocators = findings_allocators(findings);
    add_total(findings, summary, 0, MEASURE_ALLOCATED);
    add_total(findings, summary, 1, MEASURE_CALLS);
    add_total(findings, summary, 1, MEASURE_FREED);
    add_total(findings, summary, 1, MEASURE_LIVE);
    if (allocators->ran_on)
        summary_advise(summary, 2, "",
                       "a process ran on, so this has what was live at the end of "
                       "the recording");
    add_total(findings, summary, 1, MEASURE_PEAK);
    add_resident_size(findings, 1, summary);
    summary->purpose = PURPOSE_TRUST;
    summary_add_metric(summary, 1, "Heap Figures",
                       value_text(!allocators->has_estimates ? "Exact"
                                  : allocators->is_partial   ? "Estimates"
                                                             : "Exact totals, estimated rows"));
    if (profile_was_paused(profile))
        summary_advise(summary, 1, "", "blocks that were allocated in a pause are left out");
    advise_on_strangers(profile, summary);
    return NULL;
}

struct top_table {
    const char *title;
    enum heap_measure measures[3]; /* the first orders the rows */
    size_t measure_count;
};

static void add_row(const struct profile *profile, const struct top_table *top, struct value name,
                    const uint64_t *amounts, const char *place, uint64_t total,
                    struct table *table) {
    struct value *cell =
        table_add_row(table, (struct row){.share = row_share(amounts[top->measures[0]], total)});
    *cell++ = name;
    for (size_t i = 0; i < top->measure_count; i++)
        *cell++ = metric_value(metric_of(profile, metric_ids[top->measures[i]]),
                               amounts[top->measures[i]]);
    *cell = value_text(place);
}

static void add_top_table(struct findings *findings, const struct top_table *top,
                          struct summary *summary) {
    const struct profile *profile = findings->profile;
    const struct allocators *allocators = findings_allocators(findings);
    enum heap_measure first = top->measures[0];
    AUTO(vector) allocator_list list = allocators_rank(allocators, first);
    if (list.count == 0 || metric_of(profile, metric_ids[first]).unit == UNIT_NONE)
        return;
    struct table *table = summary_add_table(summary, 0, top->title);
    table_add_column(table, COLUMN_KEY, UNIT_SYMBOL, "Function");
    table->share_column = table->columns.count;
    for (size_t i = 0; i < top->measure_count; i++)
        table_add_metric(table, metric_of(profile, metric_ids[top->measures[i]]), NULL);
    table_add_column(table, COLUMN_DETAIL, UNIT_TEXT, "Allocated In");

    size_t count = MIN(list.count, findings->query->limit ?: TOP_COUNT);
    uint64_t total = allocators->total.amounts[first], rest[MEASURE_COUNT];
    memcpy(rest, allocators->total.amounts, sizeof rest);
    for (size_t row = 0; row < count; row++) {
        const struct allocator *allocator = list.items[row];
        const struct profile_function *function = &profile->functions.items[allocator->function];
        const char *place =
            allocator_line(allocator, profile, first, &table->arena)
                ?: profile_string(profile, profile->modules.items[function->module].name);
        add_row(profile, top,
                (struct value){UNIT_SYMBOL, .text = profile_string(profile, function->name)},
                allocator->amounts, place, total, table);
        for (size_t i = 0; i < MEASURE_COUNT; i++)
            rest[i] -= allocator->amounts[i];
    }
    if (count < list.count)
        add_row(profile, top, value_text("[Others]"), rest, "N/A", total, table);
}

static int compare_peaks(const void *left, const void *right) {
    const struct profile_heap *a = left, *b = right;
    return COMPARE(b->totals.peak_bytes, a->totals.peak_bytes) ?: COMPARE(a->process, b->process);
}

/* From the counters, which know nothing of filters or pauses. */
static void add_processes(const struct findings *findings, struct summary *summary) {
    const struct profile *profile = findings->profile;
    AUTO(free) struct profile_heap *heaps =
        memory_copy(profile->heaps.items, profile->heaps.count * sizeof *heaps);
    qsort(heaps, profile->heaps.count, sizeof *heaps, compare_peaks);
    struct table *table = summary_add_table(summary, 0, "Largest Processes");
    table_add_column(table, COLUMN_KEY, UNIT_TEXT, "Process");
    table_add_column(table, COLUMN_KEY, UNIT_NUMBER, "PID");
    table_add_metric(table, metric_of(profile, METRIC_PEAK_SIZE), NULL);
    table_add_metric(table, metric_of(profile, METRIC_LIVE_SIZE), NULL);
    table_add_column(table, COLUMN_METRIC, UNIT_BYTES, "Largest Resident Size Seen")->short_title =
        "Resident";
    size_t count =
        table_apply_limit(table, profile->heaps.count, findings->query->limit ?: TOP_COUNT);
    for (const struct profile_heap *heap = heaps; heap < heaps + count; heap++) {
        const struct profile_process *process = &profile->processes.items[heap->process];
        uint64_t resident = highest_resident_size(profile, heap->process);
        struct value cells[] = {
            value_text(profile_string(profile, process->name)),
            value_integer(UNIT_NUMBER, process->pid),
            value_integer(UNIT_BYTES, heap->totals.peak_bytes),
            value_integer(UNIT_BYTES, heap->totals.live_bytes),
            value_integer(resident > 0 ? UNIT_BYTES : UNIT_UNKNOWN, resident),
        };
        memcpy(table_add_row(table, (struct row){.share = -1}), cells, sizeof cells);
    }
}

struct error *section_heap_tables(struct findings *findings, struct summary *summary) {
    static const struct top_table tops[] = {
        {"Top Memory-Consuming Functions", {MEASURE_ALLOCATED, MEASURE_CALLS, MEASURE_LIVE}, 3},
        {"Largest at the Peak", {MEASURE_PEAK}, 1},
        {"Largest Never Freed", {MEASURE_LIVE, MEASURE_FREED}, 2},
    };
    for (size_t i = 0; i < COUNT_OF(tops); i++)
        add_top_table(findings, &tops[i], summary);
    if (findings->profile->heaps.count > 1 && !findings_allocators(findings)->is_partial)
        add_processes(findings, summary);
    return NULL;
}
