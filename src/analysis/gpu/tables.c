/* The summary's totals and tables of GPUs. */
#include "analysis/summary/section.h"
#include "base/clock.h"
#include "trace/property.h"

enum { TOP_COUNT = 5 };

static void add_time(const struct gpu_digest *digest, unsigned level, const char *title,
                     uint64_t time_ns, struct summary *summary) {
    summary_add_metric(summary, level, title, value_of_ns(time_ns))->remark =
        arena_format(&summary->arena, "(%.1f%%)", value_percent(time_ns, digest->elapsed_ns).real);
}

/* Frames have figures of their own. Their work has no launches to tell idle time by, and OpenGL's
 * includes its gaps. */
static bool only_draws(const struct findings *findings) {
    return findings->judged_series && !profile_property(findings->profile, PROPERTY_GPU);
}

/* It takes the launches and the waits to tell why a device was idle, and a filter may hide work. */
static bool explains_idle_time(const struct findings *findings) {
    return profile_property(findings->profile, PROPERTY_GPU) &&
           findings->query->filter.condition_count == 0;
}

struct error *section_gpu_devices(struct findings *findings, struct summary *summary) {
    if (only_draws(findings))
        return NULL;
    const struct gpu_digest *digest = findings_gpu(findings);
    if (digest->devices.count == 0)
        return NULL;
    add_time(digest, 0, "GPU Busy Time", digest->kernel_ns + digest->transfer_ns, summary);
    add_time(digest, 1, "In Kernels", digest->kernel_ns, summary);
    add_time(digest, 1, "In Transfers Alone", digest->transfer_ns, summary);
    if (!explains_idle_time(findings))
        return NULL;
    add_time(digest, 0, "GPU Idle Time", digest->idle_ns + digest->latency_ns + digest->startup_ns,
             summary);
    add_time(digest, 1, "Waiting for the Program", digest->idle_ns, summary);
    add_time(digest, 1, "Driver Latency", digest->latency_ns, summary);
    add_time(digest, 1, "Start-up and Builds", digest->startup_ns, summary);
    return NULL;
}

static void add_devices(struct findings *findings, struct summary *summary) {
    const struct profile *profile = findings->profile;
    const struct gpu_digest *digest = findings_gpu(findings);
    struct table *table = summary_add_table(summary, 0, "GPUs");
    table_add_column(table, COLUMN_KEY, UNIT_TEXT, "GPU");
    table_add_column(table, COLUMN_METRIC, UNIT_NANOSECONDS, "GPU Busy Time");
    table_add_column(table, COLUMN_METRIC, UNIT_NANOSECONDS, "GPU Idle Time");
    table_add_column(table, COLUMN_METRIC, UNIT_PERCENT, "Busy Share");
    table_add_column(table, COLUMN_DETAIL, UNIT_NANOSECONDS, "In Kernels");
    bool has_hosts = false, has_idle_time = findings->query->filter.condition_count == 0;
    vector_each (device, &digest->devices)
        has_hosts |= device->host != digest->devices.items[0].host;
    vector_each (device, &digest->devices) {
        const char *name = profile_string(profile, device->name);
        struct value *cell = table_add_row(table, (struct row){.share = -1});
        *cell++ = value_text(has_hosts ? arena_format(&summary->arena, "%s on %s", name,
                                                      profile_string(profile, device->host))
                                       : name);
        *cell++ = value_of_ns(device->busy_ns);
        *cell++ =
            has_idle_time ? value_of_ns(digest->elapsed_ns - device->busy_ns) : (struct value){0};
        *cell++ = value_percent(device->busy_ns, digest->elapsed_ns);
        *cell = value_of_ns(device->kernel_ns);
    }
}

static struct value symbol(const char *name) { return (struct value){UNIT_SYMBOL, .text = name}; }

static struct value mean_time(const struct gpu_entry *entry) {
    return entry->count ? value_integer(UNIT_LATENCY, entry->time_ns / entry->count)
                        : (struct value){0};
}

static struct value bandwidth(const struct gpu_entry *entry) {
    return value_of_number(UNIT_BYTES_PER_S,
                           entry->bytes && entry->time_ns
                               ? (double)entry->bytes * NS_PER_S / (double)entry->time_ns
                               : (double)NAN);
}

static const struct listing {
    const char *title, *key, *caller;
    enum metric_id time, count, third; /* the last is 0 for none */
} kernels = {"Top Kernels",   "Computing Task",     "Launched By",
             METRIC_GPU_TIME, METRIC_GPU_INSTANCES, METRIC_GPU_QUEUE_TIME},
  transfers = {"Top Transfers", "Computing Task",     "Launched By",
               METRIC_GPU_TIME, METRIC_GPU_INSTANCES, METRIC_GPU_BYTES},
  calls = {"Top GPU Calls", "GPU Call", "Main Caller", METRIC_GPU_CALL_TIME, METRIC_GPU_CALLS};

static void add_callees(const struct findings *findings, const struct listing *listing,
                        const gpu_entry_list *list, struct summary *summary) {
    const struct profile *profile = findings->profile;
    if (list->count == 0)
        return;
    bool has_bytes = listing->third == METRIC_GPU_BYTES;
    struct table *table = summary_add_table(summary, 0, listing->title);
    table_add_column(table, COLUMN_KEY, UNIT_SYMBOL, listing->key);
    table_add_metric(table, metric_of(profile, listing->time), NULL);
    table_add_metric(table, metric_of(profile, listing->count), NULL);
    if (listing->third)
        table_add_metric(table, metric_of(profile, listing->third), NULL);
    table_add_column(table, COLUMN_DETAIL, has_bytes ? UNIT_BYTES_PER_S : UNIT_LATENCY,
                     has_bytes ? "Bandwidth" : "Average Time")
        ->is_essential = has_bytes;
    table_add_column(table, COLUMN_DETAIL, UNIT_SYMBOL, listing->caller);
    size_t count = table_apply_limit(table, list->count, findings->query->limit ?: TOP_COUNT);
    for (const struct gpu_entry *entry = list->items; entry < list->items + count; entry++) {
        struct value *cell = table_add_row(table, (struct row){.share = -1});
        *cell++ = symbol(gpu_callee_name(profile, entry));
        *cell++ = value_of_ns(entry->time_ns);
        *cell++ = value_integer(UNIT_NUMBER, entry->count);
        if (listing->third)
            *cell++ =
                has_bytes ? value_integer(UNIT_BYTES, entry->bytes) : value_of_ns(entry->queued_ns);
        *cell++ = has_bytes ? bandwidth(entry) : mean_time(entry);
        *cell = symbol(gpu_function_name(profile, entry));
    }
}

static void add_idle_work(struct findings *findings, struct summary *summary) {
    const struct profile *profile = findings->profile;
    const gpu_entry_list *list = &findings_gpu(findings)->idle_work;
    if (list->count == 0 || !explains_idle_time(findings))
        return;
    struct table *table = summary_add_table(summary, 0, "CPU Work While the GPU Was Idle");
    table_add_column(table, COLUMN_KEY, UNIT_SYMBOL, "Function");
    table_add_metric(table, metric_of(profile, METRIC_CPU_TIME), NULL);
    table_add_column(table, COLUMN_DETAIL, UNIT_TEXT, "Module");
    size_t count = table_apply_limit(table, list->count, findings->query->limit ?: TOP_COUNT);
    for (const struct gpu_entry *entry = list->items; entry < list->items + count; entry++) {
        uint32_t module = profile->functions.items[entry->function].module;
        struct value *cell = table_add_row(table, (struct row){.share = -1});
        *cell++ = symbol(gpu_function_name(profile, entry));
        *cell++ = value_of_ns(entry->time_ns);
        *cell = value_text(profile_string(profile, profile->modules.items[module].name));
    }
}

struct error *section_gpu_tables(struct findings *findings, struct summary *summary) {
    if (only_draws(findings))
        return section_top_hotspots(findings, summary);
    const struct gpu_digest *digest = findings_gpu(findings);
    if (digest->devices.count > 0)
        add_devices(findings, summary);
    add_callees(findings, &kernels, &digest->kernels, summary);
    add_callees(findings, &transfers, &digest->transfers, summary);
    add_callees(findings, &calls, &digest->calls, summary);
    if (digest->devices.count > 0 && profile_property(findings->profile, PROPERTY_GPU))
        add_idle_work(findings, summary);
    else
        return section_top_hotspots(findings, summary);
    return NULL;
}
