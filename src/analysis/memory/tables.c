/* The summary's Memory Time, and its tables of objects and accesses. */
#include "analysis/memory/costs.h"
#include "analysis/summary/section.h"
#include "base/size.h"
#include "trace/property.h"

enum { TOP_COUNT = 5, NOTABLE_PERCENT = 10 };

static struct value size_value(uint64_t bytes) {
    return value_integer(bytes > 0 ? UNIT_BYTES : UNIT_NONE, bytes);
}

static struct value name_value(const struct profile *profile, uint32_t name) {
    return value_text(profile_string(profile, name));
}

static void add_columns(struct table *table, const struct column *columns, size_t count) {
    for (const struct column *column = columns; column < columns + count; column++)
        *table_add_column(table, column->role, column->unit, column->title) = *column;
}

static void add_cache_sizes(const struct profile *profile, struct summary *summary) {
    struct caches caches = caches_of(profile);
    AUTO(buffer) struct buffer text = {0};
    for (unsigned i = 0; i < caches.count; i++)
        buffer_printf(&text, "%sL%u %s", i > 0 ? ", " : "", i + 1,
                      size_text((double)caches.sizes[i], &summary->arena));
    if (caches.count > 0)
        summary_add_metric(summary, 1, "Data Caches",
                           value_text(arena_string(&summary->arena, buffer_string(&text))));
}

static void add_totals(const struct findings *findings, const struct memory_costs *costs,
                       struct summary *summary) {
    const struct profile *profile = findings->profile;
    double time_ns = (double)costs->time_ns;
    summary->purpose = PURPOSE_TOTAL;
    struct summary_item *item =
        summary_add_metric(summary, 0, "Memory Time",
                           metric_value(metric_of(profile, METRIC_MEMORY_TIME), costs->time_ns));
    item->remark = "(at instructions that touch data, cache hits included)";
    summary_add_metric(summary, 1, "Share of CPU Time",
                       value_percent(time_ns, (double)findings->trust.cpu_time_ns))
        ->unit = UNIT_PERCENT;
    if (costs->time_ns == 0)
        return;
    summary->purpose = PURPOSE_TRUST;
    summary_add_metric(summary, 1, "Resolved Share",
                       value_percent((double)costs->resolved_ns, time_ns));
    if (costs->unnamed_heap_ns > 0)
        summary_add_metric(summary, 1, "Unnamed Share",
                           value_percent((double)costs->unnamed_heap_ns, time_ns));
    const char *reason = profile_property(profile, PROPERTY_UNNAMED_HEAP);
    if (reason && costs->unnamed_heap_ns > costs->time_ns / 100 * NOTABLE_PERCENT)
        summary_advise(summary, 2, "", "some heap blocks have no name: %s", reason);
    summary_add_metric(summary, 1, "Estimated Share",
                       value_percent((double)costs->estimated_ns, time_ns));
    if (costs->estimated_ns > costs->time_ns / 100 * NOTABLE_PERCENT)
        summary_advise(summary, 2, "",
                       "these loads overwrote their own address, so their time goes to the object "
                       "that they touch a little later");
    summary->purpose = PURPOSE_TOTAL;
    add_cache_sizes(profile, summary);
    summary->purpose = PURPOSE_DETAIL;
}

static void add_objects(const struct findings *findings, const struct memory_costs *costs,
                        struct summary *summary) {
    const struct profile *profile = findings->profile;
    struct table *table = summary_add_table(summary, 0, "Top Memory Objects");
    const struct column columns[] = {
        {COLUMN_KEY, UNIT_TEXT, "Memory Object"},
        {COLUMN_METRIC, UNIT_NANOSECONDS, "Memory Time", "Time"},
        {COLUMN_METRIC, UNIT_PERCENT, "% of Memory Time(%)", "Share"},
        {COLUMN_DETAIL, UNIT_PERCENT, "Estimated Share(%)", "Estimated",
         .is_dull = costs->estimated_ns == 0},
        {COLUMN_DETAIL, UNIT_BYTES, "Object Size", "Size"},
        {COLUMN_DETAIL, UNIT_TEXT, "Object Kind", "Kind"},
    };
    add_columns(table, columns, COUNT_OF(columns));
    table->share_column = 2;
    size_t count =
        table_apply_limit(table, costs->objects.count, findings->query->limit ?: TOP_COUNT);
    for (const struct object_cost *cost = costs->objects.items; count-- > 0; cost++) {
        const struct profile_memory_object *object = &profile->memory.objects.items[cost->object];
        struct value cells[] = {
            name_value(profile, object->label),
            value_of_ns(cost->time_ns),
            value_percent((double)cost->time_ns, (double)costs->time_ns),
            value_percent((double)cost->estimated_ns, (double)cost->time_ns),
            size_value(object->size),
            name_value(profile, object->kind_name),
        };
        memcpy(
            table_add_row(table, (struct row){.share = row_share(cost->time_ns, costs->time_ns)}),
            cells, sizeof cells);
    }
}

static void add_walks(const struct findings *findings, const struct memory_costs *costs,
                      struct summary *summary) {
    const struct profile *profile = findings->profile;
    struct table *table = summary_add_table(summary, 0, "Top Accesses");
    size_t count =
        table_apply_limit(table, costs->walks.count, findings->query->limit ?: TOP_COUNT);
    bool has_stride = false, has_field = false;
    for (size_t i = 0; i < count; i++) {
        has_stride |= costs->walks.items[i].site.stride > 0;
        has_field |= costs->walks.items[i].field != 0;
    }
    const struct column columns[] = {
        {COLUMN_KEY, UNIT_TEXT, "Access"},
        {COLUMN_KEY, UNIT_TEXT, "Memory Object"},
        {COLUMN_METRIC, UNIT_NANOSECONDS, "Memory Time", "Time"},
        {COLUMN_DETAIL, UNIT_TEXT, "Pattern", .is_essential = true},
        {COLUMN_DETAIL, UNIT_BYTES, "Stride", .is_dull = !has_stride},
        {COLUMN_DETAIL, UNIT_BYTES, "Working Set"},
        {COLUMN_DETAIL, UNIT_TEXT, "Field", .is_dull = !has_field},
    };
    add_columns(table, columns, COUNT_OF(columns));
    for (const struct walk_cost *walk = costs->walks.items; count-- > 0; walk++) {
        struct value cells[] = {
            name_value(profile, walk->site.label),
            name_value(profile, profile->memory.objects.items[walk->site.object].label),
            value_of_ns(walk->time_ns),
            name_value(profile, walk->site.pattern_name),
            size_value(walk->site.stride),
            size_value(walk->site.working_set),
            name_value(profile, walk->field),
        };
        memcpy(table_add_row(table, (struct row){.share = -1}), cells, sizeof cells);
    }
}

struct error *section_memory_time(struct findings *findings, struct summary *summary) {
    if (!profile_property(findings->profile, PROPERTY_ACCESSES))
        return NULL;
    AUTO(memory_costs) struct memory_costs costs;
    memory_costs_init(&costs, findings->profile);
    add_totals(findings, &costs, summary);
    if (costs.time_ns == 0)
        return NULL;
    add_objects(findings, &costs, summary);
    add_walks(findings, &costs, summary);
    summary->purpose = PURPOSE_TRUST;
    trust_advise_on_symbols(&findings->trust, 1, summary);
    return NULL;
}
