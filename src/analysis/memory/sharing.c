/* The summary's section on shared cache lines, and its verdict where they cost much. */
#include "analysis/summary/section.h"
#include "base/clock.h"
#include "base/memory.h"
#include "query/stack/paths.h"
#include "trace/property.h"

enum { LISTED_COUNT = 5, DETAILED_COUNT = 3, SIDE_COUNT = 8 };

#define LEADING_SHARE 0.1 /* of the CPU time */

/* Findings of one name are one entry, as they are one row in reports. */
struct entry {
    const struct shared_data *data; /* the one with the most time */
    uint64_t time_ns;
    double cost_ns; /* the part that sharing may be to blame for */
};
typedef VECTOR(struct entry) entry_list;

static int compare_entries(const void *left, const void *right) {
    const struct entry *a = left, *b = right;
    if (a->data->is_rarely_written != b->data->is_rarely_written)
        return a->data->is_rarely_written ? 1 : -1;
    return COMPARE(b->time_ns, a->time_ns) ?: COMPARE(a->data, b->data);
}

/* Of the samples that the filter left. */
static void rank(const struct profile *profile, entry_list *entries) {
    const struct profile_memory *memory = &profile->memory;
    AUTO(vector) entry_list all = {0};
    vector_resize(&all, memory->sharing.found.count);
    for (size_t i = 0; all.count > 1 && i < profile->samples.count; i++) {
        uint32_t id =
            memory->accesses.items[sample_id(&profile->samples, i, DIMENSION_ACCESS)].shared;
        all.items[id].data = &memory->sharing.found.items[id];
        all.items[id].time_ns += sample_weight_ns(&profile->samples, i);
    }
    size_t kept = 0;
    for (size_t id = 1; id < all.count; id++) {
        struct entry entry = all.items[id];
        if (!entry.data)
            continue;
        if (!entry.data->is_rarely_written)
            entry.cost_ns = entry.data->company_share * (double)entry.time_ns;
        all.items[kept++] = entry;
    }
    all.count = kept;
    vector_sort(&all, compare_entries);
    AUTO(map) struct map indexes = {0};
    vector_each (entry, &all) {
        uint64_t key = map_pair(entry->data->label, entry->data->kind);
        size_t index = (map_get(&indexes, key) ?: entries->count + 1) - 1;
        if (index >= entries->count) {
            vector_push(entries, (struct entry){entry->data});
            map_put(&indexes, key, entries->count);
        }
        entries->items[index].time_ns += entry->time_ns;
        entries->items[index].cost_ns += entry->cost_ns;
    }
    vector_sort(entries, compare_entries);
}

static const char *title_of(const struct shared_data *data) {
    return data->kind == SHARING_FALSE ? "False Sharing" : "True Sharing";
}

static const char *remedy_for(const struct shared_data *data) {
    if (data->period)
        return "give each thread one contiguous part of the array, or pad the elements to 64 bytes";
    if (data->kind == SHARING_FALSE)
        return "give what each thread uses a cache line of its own, with alignas(64) or padding, "
               "or have it work in a local variable";
    return "give each thread its own copy and combine them later, or write less often; if it is a "
           "lock, `attune collect threading` tells who holds it";
}

static struct value time_value(const struct profile *profile, uint64_t time_ns) {
    return metric_value(metric_of(profile, METRIC_MEMORY_TIME), time_ns);
}

static void add_list(const struct findings *findings, const entry_list *entries,
                     struct summary *summary) {
    const struct profile *profile = findings->profile;
    struct table *table = summary_add_table(summary, 0, "Shared Cache Lines");
    table_add_column(table, COLUMN_KEY, UNIT_TEXT, "Cache Line");
    table_add_column(table, COLUMN_KEY, UNIT_TEXT, "Sharing");
    table_add_column(table, COLUMN_METRIC, time_value(profile, 0).unit, "Memory Time");
    size_t count = table_apply_limit(table, entries->count, findings->query->limit ?: LISTED_COUNT);
    for (const struct entry *entry = entries->items; entry < entries->items + count; entry++) {
        struct value cells[] = {
            value_text(profile_string(profile, entry->data->label)),
            value_text(
                profile_string(profile, profile->memory.sharing.kind_names[entry->data->kind])),
            time_value(profile, entry->time_ns),
        };
        memcpy(table_add_row(table, (struct row){.share = -1}), cells, sizeof cells);
    }
}

static const char *evidence_for(const struct shared_data *data, struct arena *arena) {
    AUTO(buffer) struct buffer text = {0};
    buffer_printf(&text, "%u threads met here %u times (%u while both ran), by sampled addresses",
                  data->thread_count, data->meeting_count, data->overlap_count);
    if (data->evidence & EVIDENCE_WATCHPOINTS)
        buffer_append_string(&text, " and watchpoints");
    if (data->evidence & EVIDENCE_OTHER_CORE)
        buffer_append_string(&text, " and loads from another core's cache");
    if (!data->evidence)
        buffer_append_string(&text, " alone");
    if (data->period)
        buffer_printf(&text, "; the owners of the elements repeat every %u bytes", data->period);
    return arena_string(arena, buffer_string(&text));
}

static const char *access_text(uint32_t flags) {
    return flags & ACCESS_IS_ATOMIC   ? "Atomic"
           : !(flags & ACCESS_WRITES) ? "Read"
           : flags & ACCESS_READS     ? "Read, Write"
                                      : "Write";
}

/* Where a line holds several objects, a side says which. */
static const char *field_text(const struct profile *profile, const struct shared_data *data,
                              const struct profile_datum *datum) {
    const struct profile_access *accesses = profile->memory.accesses.items;
    uint32_t name = data->period ? datum->field : datum->member;
    vector_each (side, &data->sides)
        if (!name && accesses[side->access].datum.object != datum->object)
            name = profile->memory.objects.items[datum->object].label;
    return name ? profile_string(profile, name) : NULL;
}

static void add_sides(const struct profile *profile, const struct paths *paths,
                      const struct shared_data *data, struct summary *summary) {
    struct table *table = summary_add_table(summary, 1, "Sides");
    table_add_column(table, COLUMN_KEY, UNIT_NUMBER, "TID");
    table_add_column(table, COLUMN_KEY, UNIT_ADDRESS, "Offset");
    table_add_column(table, COLUMN_KEY, UNIT_TEXT, "Field");
    table_add_column(table, COLUMN_KEY, UNIT_TEXT, "Use");
    table_add_column(table, COLUMN_KEY, UNIT_SYMBOL, "Function");
    table_add_column(table, COLUMN_KEY, UNIT_TEXT, "Place");
    bool has_fields = false;
    size_t count = table_apply_limit(table, data->sides.count, SIDE_COUNT);
    for (const struct sharing_side *side = data->sides.items; count-- > 0; side++) {
        const struct profile_datum *datum = &profile->memory.accesses.items[side->access].datum;
        const struct frame *frame = paths_blamed_frame(paths, profile, side->stack);
        const char *file = profile_string(profile, profile->files.items[frame->file].name);
        struct value cells[] = {
            value_integer(UNIT_NUMBER, profile->threads.items[side->thread].tid),
            value_integer(UNIT_ADDRESS,
                          data->period ? datum->offset % data->period : datum->offset),
            value_text(field_text(profile, data, datum)),
            value_text(access_text(side->flags)),
            {UNIT_SYMBOL, .text = profile_function_name(profile, frame->function)},
            value_text(frame->line ? arena_format(&table->arena, "%s:%u", file, frame->line)
                                   : NULL),
        };
        has_fields |= cells[2].text != NULL;
        memcpy(table_add_row(table, (struct row){.share = -1}), cells, sizeof cells);
    }
    table->columns.items[2].is_dull = !has_fields;
}

static void advise(const struct shared_data *data, struct summary *summary) {
    if (data->is_rarely_written)
        summary_advise(
            summary, 1, "",
            "it is written less than %u times a millisecond, so sharing causes little of "
            "the time on it",
            (unsigned)(NS_PER_MS / SHARING_RARE_WRITE_NS));
    else
        summary_advise(summary, 1, remedy_for(data), "%s",
                       data->is_both ? "threads take the line from each other both for the same "
                                       "bytes and for different ones"
                       : data->kind == SHARING_TRUE
                           ? "threads use the same bytes, and each write takes them from the others"
                           : "threads use different bytes, but each write takes the whole line "
                             "from the others");
}

static void add_details(const struct findings *findings, const entry_list *entries,
                        struct summary *summary) {
    const struct profile *profile = findings->profile;
    AUTO(paths) struct paths paths;
    paths_init(&paths, profile,
               &(struct query){.call_stack_mode = CALL_STACK_USER_ONLY,
                               .shows_inlines = findings->query->shows_inlines});
    size_t count = MIN(entries->count, findings->query->limit ?: DETAILED_COUNT);
    for (const struct entry *entry = entries->items; entry < entries->items + count; entry++) {
        const struct shared_data *data = entry->data;
        summary_add_metric(summary, 0, title_of(data),
                           value_text(profile_string(profile, data->label)));
        advise(data, summary);
        summary_add_metric(summary, 1, "Time on It", time_value(profile, entry->time_ns));
        summary_add_metric(summary, 1, "Evidence", value_text(evidence_for(data, &summary->arena)));
        add_sides(profile, &paths, data, summary);
    }
}

static void add_absence(const struct profile *profile, struct summary *summary) {
    uint32_t line = profile->memory.sharing.line_used_in_turns;
    summary_add_metric(summary, 0, "Shared Cache Lines", value_text("none found"));
    if (line)
        summary_advise(summary, 1,
                       "if they were short of CPUs, measure again where they have enough",
                       "threads take turns at %s, which one writes, but were too seldom seen there "
                       "at the same time",
                       profile_string(profile, line));
}

struct error *section_sharing(struct findings *findings, struct summary *summary) {
    const struct profile *profile = findings->profile;
    AUTO(vector) entry_list entries = {0};
    rank(profile, &entries);
    if (entries.count > 1)
        add_list(findings, &entries, summary);
    if (entries.count > 0)
        add_details(findings, &entries, summary);
    if (profile->memory.sharing.found.count <= 1 && profile->memory.sharing.has_threads)
        add_absence(profile, summary);
    const char *lack = profile_property(profile, PROPERTY_NO_WATCHPOINTS);
    if (lack && profile->memory.sharing.has_threads) {
        summary_add_metric(summary, 0, "Watchpoints", value_text("unavailable"));
        summary_advise(summary, 1, lack,
                       "cache lines were judged by sampled addresses alone, which miss a thread "
                       "that seldom writes");
    }
    return NULL;
}

bool sharing_verdict(struct findings *findings, struct summary *summary) {
    const struct profile *profile = findings->profile;
    AUTO(vector) entry_list entries = {0};
    rank(profile, &entries);
    if (entries.count == 0)
        return false;
    const struct entry *costliest = entries.items;
    vector_each (entry, &entries)
        costliest = entry->cost_ns > costliest->cost_ns ? entry : costliest;
    const struct shared_data *first = costliest->data;
    double cost_ns = 0, cpu_time_ns = (double)findings->trust.cpu_time_ns;
    size_t count = 0;
    vector_each (entry, &entries) {
        if (entry->data->kind == first->kind && entry->cost_ns > 0) {
            cost_ns += entry->cost_ns;
            count++;
        }
    }
    if (cost_ns == 0 || cost_ns < LEADING_SHARE * cpu_time_ns)
        return false;
    struct arena *arena = &summary->arena;
    const char *verdict = arena_format(
        arena,
        "%s sharing: threads take %s%s from each other, which costs up to %.0f%% of the CPU time.",
        profile_string(profile, profile->memory.sharing.kind_names[first->kind]),
        arena_format(arena, first->period ? "the cache lines of %s" : "the cache line %s",
                     profile_string(profile, first->label)),
        count > 1 ? arena_format(arena, " and %zu more", count - 1) : "",
        100 * cost_ns / cpu_time_ns);
    summary_add_metric(summary, 0, "Verdict", value_text(verdict));
    summary_advise(summary, 1, "", "%s", remedy_for(first));
    findings->has_verdict = true;
    findings->next_command =
        arena_format(arena, "attune report hotspots -r %s -group-by cacheline,function",
                     quote_for_shell(profile->path, arena));
    findings->next_reason =
        arena_format(arena, "%s The report shows all code that uses it.", verdict);
    return true;
}
