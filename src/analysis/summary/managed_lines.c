#include "analysis/summary/section.h"

#include "base/memory.h"
#include "query/stack/paths.h"

enum { TOP_COUNT = 5, LEAST_PERCENT = 10 };

struct line {
    struct frame frame;
    uint64_t amount;
};

typedef VECTOR(struct line) line_vector;

static int compare_lines(const void *left, const void *right) {
    const struct line *a = left, *b = right;
    return COMPARE(b->amount, a->amount)          ?:
           COMPARE(a->frame.function, b->frame.function) ?: COMPARE(a->frame.line, b->frame.line);
}

/* A native method of Java is a managed frame without a line. */
static struct frame innermost_line(const struct paths *paths, uint32_t stack) {
    for (uint32_t path = paths->of_stack[stack]; path; path = paths->paths.items[path].parent)
        if (paths->frames.items[paths->paths.items[path].frame].line)
            return paths->frames.items[paths->paths.items[path].frame];
    return (struct frame){0};
}

/* Returns their sum. */
static uint64_t find_lines(const struct findings *findings, line_vector *lines) {
    const struct fold *fold = &findings->trust.fold;
    AUTO(paths) struct paths paths;
    paths_init(&paths, findings->profile,
               &(struct query){.call_stack_mode = CALL_STACK_MANAGED,
                               .shows_inlines = findings->query->shows_inlines});
    AUTO(map) struct map indexes = {0};
    uint64_t sum = 0;
    for (size_t i = 0; i < fold->slices.count; i++) {
        uint32_t stack = fold->slices.items[i].stack;
        struct frame frame = innermost_line(&paths, stack);
        uint64_t amount = sums_of(&fold->sums, i)[TRUST_SHARE];
        if (amount == 0 || !frame.line || !profile_is_managed(findings->profile, frame.function))
            continue;
        uint64_t key = map_pair(frame.function, frame.line);
        size_t index = map_get(&indexes, key);
        if (index == 0 || index > lines->count) {
            vector_push(lines, (struct line){frame});
            map_put(&indexes, key, index = lines->count);
        }
        lines->items[index - 1].amount += amount;
        sum += amount;
    }
    vector_sort(lines, compare_lines);
    return sum;
}

static bool has_managed_code(const struct profile *profile) {
    for (uint32_t i = 0; i < profile->functions.count; i++)
        if (profile_is_managed(profile, i))
            return true;
    return false;
}

/* The lines of Python, Java and the like, each with the native code that it called. */
struct error *section_managed_lines(struct findings *findings, struct summary *summary) {
    const struct trust *trust = &findings->trust;
    const struct profile *profile = trust->profile;
    AUTO(vector) line_vector lines = {0};
    uint64_t sum = has_managed_code(profile) ? find_lines(findings, &lines) : 0;
    if (lines.count == 0 || value_percent(sum, trust->total).real < LEAST_PERCENT)
        return NULL;
    struct table *table = summary_add_table(summary, 0, "Top Lines with Their Native Calls");
    table_add_column(table, COLUMN_KEY, UNIT_TEXT, "Line");
    table_add_column(table, COLUMN_KEY, UNIT_TEXT, "Function");
    table_add_metric(table, trust->metric, NULL);
    table->share_column = table->columns.count;
    table_add_column(table, COLUMN_METRIC, UNIT_PERCENT,
                     arena_format(&table->arena, "%% of %s(%%)", metric_own_title(trust->metric)))
        ->short_title = "Share";
    for (const struct line *line = lines.items; line < lines.items + MIN(lines.count, TOP_COUNT);
         line++) {
        const char *file = profile_string(profile, profile->files.items[line->frame.file].name);
        struct value *cell =
            table_add_row(table, (struct row){.share = row_share(line->amount, trust->total)});
        *cell++ = value_text(arena_format(&table->arena, "%s:%u", file, line->frame.line));
        *cell++ = value_text(profile_function_name(profile, line->frame.function));
        *cell++ = metric_value(trust->metric, line->amount);
        *cell = value_percent(line->amount, trust->total);
    }
    findings->source_function = findings->source_function ?: lines.items->frame.function;
    return NULL;
}
