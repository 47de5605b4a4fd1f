/* The summary's totals, tables and histogram of I/O calls. */
#include "analysis/summary/section.h"
#include "base/memory.h"
#include "base/size.h"
#include "trace/property.h"

enum { TOP_COUNT = 5, WAIT_COUNT = 3 };

static bool is_timed(const struct profile *profile) {
    return metric_of(profile, METRIC_IO_TIME).unit != UNIT_NONE;
}

static void add_bytes(const struct findings *findings, const char *title, uint64_t bytes,
                      uint64_t unhooked_bytes, struct summary *summary) {
    struct summary_item *item =
        summary_add_metric(summary, 1, title, value_integer(UNIT_BYTES, bytes));
    if (unhooked_bytes > bytes / 100 && is_timed(findings->profile))
        item->remark = arena_format(&summary->arena, "(%s unhooked)",
                                    size_text((double)unhooked_bytes, &summary->arena));
}

/* The kernel has these only for the whole run. */
static void add_storage(const struct findings *findings, const char *title, const char *key,
                        struct summary *summary) {
    const struct profile *profile = findings->profile;
    if (profile_property(profile, key) && !filter_is_set(&findings->query->filter) &&
        profile->begin_ns == 0)
        summary_add_metric(summary, 1, title,
                           value_integer(UNIT_BYTES, profile_property_number(profile, key)));
}

struct error *section_io_totals(struct findings *findings, struct summary *summary) {
    static const char *const titles[IO_ROLE_COUNT] = {"File Time", "Transfer Time",
                                                      "Peer Wait Time"};
    const struct io_digest *digest = findings_io(findings);
    const struct io_sum *total = &digest->total, *unhooked = &digest->of_call[IO_CALL_UNHOOKED];
    struct summary_item *item = summary_add_metric(
        summary, 0, "I/O Time",
        metric_value(metric_of(findings->profile, METRIC_IO_TIME), total->time_ns));
    item->unit = UNIT_NANOSECONDS;
    item->remark = is_timed(findings->profile) ? NULL : "(no hooks ran)";
    for (enum io_role role = 0; role < IO_ROLE_COUNT && is_timed(findings->profile); role++)
        summary_add_metric(summary, 1, titles[role], value_of_ns(digest->of_role[role].time_ns));
    add_bytes(findings, "Bytes Read", total->read_bytes, unhooked->read_bytes, summary);
    add_bytes(findings, "Bytes Written", total->written_bytes, unhooked->written_bytes, summary);
    summary_add_metric(summary, 1, "Call Count", value_integer(UNIT_NUMBER, total->call_count));
    add_storage(findings, "Read from Storage", PROPERTY_STORAGE_READ, summary);
    add_storage(findings, "Written to Storage", PROPERTY_STORAGE_WRITTEN, summary);
    return NULL;
}

/* A file with the function that spent longest on it, or the other way round. */
struct entry {
    uint32_t file, function;
    struct io_sum sum;
};
typedef VECTOR(struct entry) entry_list;

static int compare_entries(const void *left, const void *right) {
    const struct entry *a = left, *b = right;
    return io_sum_compare(&a->sum, &b->sum) ?: memcmp(a, b, offsetof(struct entry, sum));
}

static bool is_waited_for(const struct io_digest *digest, uint32_t file) {
    return digest->files[file].waiting_ns > digest->files[file].sum.time_ns / 2;
}

enum listing { LIST_FILES, LIST_CALLERS, LIST_WAITS };

static entry_list list_entries(const struct io_digest *digest, enum listing listing) {
    entry_list entries = {0};
    AUTO(map) struct map places = {0};
    vector_each (site, &digest->sites) {
        if (is_waited_for(digest, site->file) != (listing == LIST_WAITS) ||
            site->call == IO_CALL_UNHOOKED)
            continue;
        uint32_t key = listing == LIST_CALLERS ? site->function : site->file;
        if (!map_get(&places, key)) {
            vector_push(&entries, (struct entry){site->file, site->function});
            map_put(&places, key, entries.count);
        }
        io_sum_add(&entries.items[map_get(&places, key) - 1].sum, &site->sum);
    }
    vector_sort(&entries, compare_entries);
    return entries;
}

static void add_table(struct findings *findings, enum listing listing, struct summary *summary) {
    static const char *const titles[] = {"Top Files", "Top Callers", "Waits for a Peer"};
    static const enum metric_id metrics[] = {METRIC_IO_TIME, METRIC_BYTES_READ,
                                             METRIC_BYTES_WRITTEN, METRIC_IO_CALLS};
    const struct profile *profile = findings->profile;
    AUTO(vector) entry_list entries = list_entries(findings_io(findings), listing);
    if (entries.count == 0)
        return;
    struct table *table = summary_add_table(summary, 0, titles[listing]);
    bool is_by_file = listing != LIST_CALLERS;
    table_add_column(table, COLUMN_KEY, is_by_file ? UNIT_PATH : UNIT_SYMBOL,
                     is_by_file ? "File" : "Function");
    for (size_t i = 0; i < COUNT_OF(metrics); i++)
        table_add_metric(table, metric_of(profile, metrics[i]), NULL);
    latency_add_columns(table, COLUMN_DETAIL);
    table_add_column(table, COLUMN_DETAIL, is_by_file ? UNIT_SYMBOL : UNIT_PATH,
                     is_by_file ? "Main Caller" : "Main File");
    size_t usual = listing == LIST_WAITS ? WAIT_COUNT : TOP_COUNT;
    size_t count = table_apply_limit(table, entries.count, findings->query->limit ?: usual);
    for (const struct entry *entry = entries.items; entry < entries.items + count; entry++) {
        struct value file = {UNIT_PATH, .text = io_file_name(profile, entry->file)};
        struct value function = {UNIT_SYMBOL,
                                 .text = profile_function_name(profile, entry->function)};
        struct value *cell = table_add_row(table, (struct row){.share = -1});
        *cell++ = is_by_file ? file : function;
        *cell++ = value_of_ns(entry->sum.time_ns);
        *cell++ = value_integer(UNIT_BYTES, entry->sum.read_bytes);
        *cell++ = value_integer(UNIT_BYTES, entry->sum.written_bytes);
        *cell++ = value_integer(UNIT_NUMBER, entry->sum.call_count);
        *latency_fill(&entry->sum.latency, cell) = is_by_file ? function : file;
    }
}

static const char *edge_text(size_t bin, struct arena *arena) {
    static const char *const units[] = {"us", "ms", "s"};
    uint64_t amount = io_latency_bin_begin_ns(bin) / 1000;
    size_t unit = 0;
    for (; amount >= 1000 && unit + 1 < COUNT_OF(units); unit++)
        amount /= 1000;
    return arena_format(arena, "%u %s", (unsigned)amount, units[unit]);
}

static const char *bin_label(size_t bin, struct arena *arena) {
    return bin == 0 ? arena_format(arena, "under %s", edge_text(1, arena))
           : bin + 1 == IO_LATENCY_BINS
               ? arena_format(arena, "%s or more", edge_text(bin, arena))
               : arena_format(arena, "%s to %s", edge_text(bin, arena), edge_text(bin + 1, arena));
}

static void add_histogram(const uint64_t *counts, struct summary *summary) {
    size_t first = 0, end = IO_LATENCY_BINS;
    while (end > 0 && counts[end - 1] == 0)
        end--;
    while (first < end && counts[first] == 0)
        first++;
    if (first == end)
        return;
    struct histogram *histogram =
        summary_add_histogram(summary, 0, "Latency Histogram", end - first);
    histogram->axis = "Latency";
    histogram->measure = "Call Count";
    histogram->unit = UNIT_NUMBER;
    for (size_t bin = first; bin < end; bin++)
        histogram->bins[histogram->count++] = (struct histogram_bin){
            (double)io_latency_bin_begin_ns(bin) / 1e9,
            bin + 1 < IO_LATENCY_BINS ? (double)io_latency_bin_begin_ns(bin + 1) / 1e9
                                      : (double)INFINITY,
            counts[bin], .label = bin_label(bin, &summary->arena)};
}

struct error *section_io_tables(struct findings *findings, struct summary *summary) {
    for (enum listing listing = LIST_FILES; listing <= LIST_WAITS; listing++)
        add_table(findings, listing, summary);
    add_histogram(findings_io(findings)->latency_counts, summary);
    return NULL;
}
