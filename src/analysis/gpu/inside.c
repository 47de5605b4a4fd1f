/* The summary's verdict and tables on what goes on inside GPUs. */
#include "analysis/gpu/levels.h"
#include "analysis/summary/section.h"
#include "base/clock.h"
#include "query/counters.h"
#include "trace/property.h"

enum { TOP_COUNT = 5, SATURATED_PERCENT = 80, HALF_PERCENT = 50 };

/* A name such as "ccs x4" stands for the mean of so many engines. One of them may be the limit. */
static double load_of(const struct gpu_part *engine) {
    const char *count = strstr(engine->name, " x");
    return engine->mean * (count ? MAX(strtod(count + 2, NULL), 1) : 1);
}

static bool holds_memory(const struct gpu_levels *levels, const char *device) {
    vector_each (region, &levels->regions)
        if (strcmp(region->device, device) == 0)
            return true;
    return false;
}

static void say_engines(const struct gpu_levels *levels, struct buffer *text) {
    const struct gpu_part *busiest = NULL;
    vector_each (engine, &levels->engines)
        if ((engine->is_targets || holds_memory(levels, engine->device)) &&
            (!busiest || load_of(engine) > load_of(busiest)))
            busiest = engine;
    if (!busiest)
        return;
    double load = MIN(load_of(busiest), 100);
    buffer_printf(text, "%s: ",
                  load >= SATURATED_PERCENT ? "GPU-bound"
                  : load >= HALF_PERCENT    ? "Partly GPU-bound"
                                            : "Not GPU-bound");
    if (busiest->is_targets)
        buffer_printf(text,
                      "the program's busiest engine, %s of %s, had work for %.0f%% of the time. ",
                      busiest->name, busiest->device, load);
    else
        buffer_printf(text, "%s had work, of any program, for %.0f%% of the time. ",
                      busiest->device, load);
}

static void say_units(const struct gpu_figures *figures, struct buffer *text) {
    const double *means = figures->means;
    if (isnan(means[GPU_ACTIVE] + means[GPU_STALLED] + means[GPU_IDLE]))
        return;
    buffer_printf(text, figures->kernel ? "In %s, " : "In all of %s, with other programs' work, ",
                  figures->kernel ?: figures->device);
    if (means[GPU_IDLE] > HALF_PERCENT) {
        buffer_printf(text, "the execution units were idle for %.0f%% of the time: %s. ",
                      means[GPU_IDLE],
                      figures->kernel ? "launch more threads at once" : "give them more work");
    } else if (means[GPU_STALLED] > means[GPU_ACTIVE]) {
        buffer_printf(text, "the execution units were stalled for %.0f%% of the time",
                      means[GPU_STALLED]);
        if (!isnan(means[GPU_READS] + means[GPU_WRITES]))
            buffer_printf(text, ", while memory moved %.1f GB/s",
                          (means[GPU_READS] + means[GPU_WRITES]) / 1e9);
        buffer_append_string(text, ". Near the device's peak bandwidth, move less data; else hide "
                                   "latency with more threads and fewer dependent steps. ");
    } else {
        buffer_printf(text,
                      "the execution units were active for %.0f%% of the time: only fewer or "
                      "cheaper instructions will help. ",
                      means[GPU_ACTIVE]);
    }
}

/* A kernel speaks for the run only if no other took longer. */
static const struct gpu_figures *find_subject(struct findings *findings,
                                              const struct gpu_levels *levels) {
    const gpu_entry_list *kernels = &findings_gpu(findings)->kernels;
    vector_each (figures, &levels->kernels)
        if (kernels->count > 0 &&
            strcmp(figures->kernel, gpu_callee_name(findings->profile, kernels->items)) == 0)
            return figures;
    const struct gpu_figures *busiest = NULL;
    vector_each (device, &levels->devices)
        if (!busiest || device->means[GPU_IDLE] < busiest->means[GPU_IDLE])
            busiest = device;
    return kernels->count + levels->regions.count > 0 ? busiest : NULL;
}

/* Kernels and frames say best which side limits the program. Without them, the engines do. */
struct error *section_gpu_inside_verdict(struct findings *findings, struct summary *summary) {
    AUTO(gpu_levels) struct gpu_levels levels =
        gpu_levels_of(findings->profile, findings->query, &summary->arena);
    AUTO(buffer) struct buffer text = {0};
    bool is_filtered = findings->query->filter.condition_count > 0;
    if (!is_filtered && !findings->has_verdict && findings_gpu(findings)->devices.count == 0)
        say_engines(&levels, &text);
    const char *title = text.size > 0 ? "Verdict" : "Inside the GPU";
    if (text.size == 0)
        TRY(section_gpu_verdict(findings, summary));
    findings->has_verdict = true;
    const struct gpu_figures *subject = is_filtered ? NULL : find_subject(findings, &levels);
    if (subject)
        say_units(subject, &text);
    if (text.size > 0)
        summary_add_metric(summary, 0, title,
                           value_text(arena_format(&summary->arena, "%.*s", (int)text.size - 1,
                                                   (const char *)text.data)));
    return NULL;
}

static void add_lack(const struct profile *profile, const char *title, const char *const sources[2],
                     struct summary *summary) {
    summary_add_metric(summary, 0, title, (struct value){0})->remark = "(no source gave any)";
    for (int i = 0; i < 2; i++) {
        const char *key = arena_format(&summary->arena, PROPERTY_GPU_LACK "%s", sources[i]);
        const char *lack = profile_property(profile, key) ?: "";
        int length = (int)strcspn(lack, "\n");
        if (length > 0)
            summary_advise(summary, 1, lack + length + (lack[length] != '\0'), "%.*s", length,
                           lack);
    }
}

static void add_parts(const struct gpu_part *parts, size_t count, const char *const titles[4],
                      enum unit unit, struct summary *summary) {
    struct table *table = summary_add_table(summary, 0, titles[0]);
    table_add_column(table, COLUMN_KEY, UNIT_TEXT, "GPU");
    table_add_column(table, COLUMN_KEY, UNIT_TEXT, titles[1]);
    table_add_column(table, COLUMN_METRIC, unit, titles[2]);
    table_add_column(table, COLUMN_METRIC, unit, titles[3]);
    for (const struct gpu_part *part = parts; part < parts + count; part++) {
        struct value cells[] = {value_text(part->device), value_text(part->name),
                                counter_value(unit, part->mean), counter_value(unit, part->peak)};
        memcpy(table_add_row(table, (struct row){.share = -1}), cells, sizeof cells);
    }
}

static void add_figures(const struct gpu_figures *rows, size_t count, size_t limit,
                        struct summary *summary) {
    static const struct column columns[GPU_FIGURE_COUNT] = {
        {COLUMN_METRIC, UNIT_PERCENT, GAUGE_GPU_ACTIVE, "Active"},
        {COLUMN_METRIC, UNIT_PERCENT, GAUGE_GPU_STALLED, "Stalled"},
        {COLUMN_METRIC, UNIT_PERCENT, GAUGE_GPU_IDLE, "Idle"},
        {COLUMN_METRIC, UNIT_BYTES_PER_S, GAUGE_GPU_READS, "Reads"},
        {COLUMN_METRIC, UNIT_BYTES_PER_S, GAUGE_GPU_WRITES, "Writes"},
        {COLUMN_METRIC, UNIT_PER_S, GAUGE_GPU_MISSES, "Misses"},
    };
    struct table *table =
        summary_add_table(summary, 0, rows->kernel ? "Counters by Kernel" : "GPU Counters");
    table_add_column(table, COLUMN_KEY, rows->kernel ? UNIT_SYMBOL : UNIT_TEXT,
                     rows->kernel ? "Computing Task" : "GPU");
    for (const struct column *column = columns; column < columns + GPU_FIGURE_COUNT; column++)
        *table_add_column(table, column->role, column->unit, column->title) = *column;
    table_add_column(table, COLUMN_DETAIL, UNIT_NANOSECONDS, "Sampled GPU Time");
    if (rows->kernel)
        table_add_column(table, COLUMN_DETAIL, UNIT_TEXT, "GPU");
    count = table_apply_limit(table, count, limit);
    for (const struct gpu_figures *row = rows; row < rows + count; row++) {
        struct value *cell = table_add_row(table, (struct row){.share = -1});
        *cell++ = row->kernel ? (struct value){UNIT_SYMBOL, .text = row->kernel}
                              : value_text(row->device);
        for (int i = 0; i < GPU_FIGURE_COUNT; i++)
            *cell++ = counter_value(columns[i].unit, row->means[i]);
        *cell++ = counter_value(UNIT_NANOSECONDS, row->seconds * NS_PER_S);
        if (row->kernel)
            *cell = value_text(row->device);
    }
}

struct error *section_gpu_inside(struct findings *findings, struct summary *summary) {
    const struct profile *profile = findings->profile;
    if (findings->query->filter.condition_count > 0) /* which gauges cannot follow */
        return NULL;
    AUTO(gpu_levels) struct gpu_levels levels =
        gpu_levels_of(profile, findings->query, &summary->arena);
    if (levels.engines.count > 0)
        add_parts(levels.engines.items, levels.engines.count,
                  (const char *const[]){"GPU Engines", "Engine", "Mean Busy", "Peak Busy"},
                  UNIT_PERCENT, summary);
    if (levels.regions.count > 0)
        add_parts(levels.regions.items, levels.regions.count,
                  (const char *const[]){"GPU Memory", "Memory Region", "Mean Held", "Peak Held"},
                  UNIT_BYTES, summary);
    if (levels.engines.count + levels.regions.count == 0)
        add_lack(profile, "GPU Engines", (const char *const[]){"drm", "nvml"}, summary);
    if (levels.devices.count > 0)
        add_figures(levels.devices.items, levels.devices.count, levels.devices.count, summary);
    else
        add_lack(profile, "GPU Counters", (const char *const[]){"cupti", "level-zero"}, summary);
    if (levels.kernels.count > 0)
        add_figures(levels.kernels.items, levels.kernels.count, findings->query->limit ?: TOP_COUNT,
                    summary);
    return NULL;
}
