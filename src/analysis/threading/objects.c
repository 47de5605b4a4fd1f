/* The summary's tables of what threads waited for. */
#include "analysis/summary/section.h"

enum { TOP_COUNT = 5, WORK_COUNT = 3 };

/* Of the elapsed time: below these, a wait is not listed, and not counted as critical. */
static const double least_share = 0.001, critical_share = 0.05;

typedef VECTOR(const struct ranked_object *) object_list;

static struct value function_value(const struct profile *profile, uint32_t name) {
    return (struct value){name ? UNIT_SYMBOL : UNIT_NONE, .text = profile_string(profile, name)};
}

static void add_top_columns(struct table *table, enum unit idle_unit,
                            const struct ranked_object *const *objects, size_t count) {
    bool has_contention = false, has_critical = false, has_spin = false, has_blocker = false;
    /* With both functions, 80 columns have no room for the object's name. */
    bool needs_waiter = !objects[0]->blocker && objects[0]->waiter;
    for (size_t i = 0; i < count; i++) {
        has_contention |= objects[i]->role == WAIT_FOR_HOLDER;
        has_critical |= objects[i]->role != WAIT_FOR_HOLDER;
        has_spin |= objects[i]->spin_ns > objects[i]->wait_ns / 100;
        has_blocker |= objects[i]->blocker != 0;
    }
    const struct column columns[] = {
        {COLUMN_KEY, UNIT_TEXT, "Sync Object"},
        {COLUMN_METRIC, idle_unit, "Idle Core Time", "Idle Cores", .is_dull = !has_contention},
        {COLUMN_METRIC, UNIT_NANOSECONDS, "Critical Time", "Critical", .is_dull = !has_critical},
        {COLUMN_METRIC, UNIT_NANOSECONDS, "Wait Time", "Wait"},
        {COLUMN_METRIC, UNIT_NANOSECONDS, "Spin Time", "Spin", .is_dull = !has_spin},
        {COLUMN_KEY, UNIT_SYMBOL, "Blocker", .is_dull = !has_blocker},
        {COLUMN_KEY, UNIT_SYMBOL, "Waiter", .is_dull = !needs_waiter},
        {COLUMN_DETAIL, UNIT_NUMBER, "Wait Count", "Count"},
    };
    for (const struct column *column = columns; column < columns + COUNT_OF(columns); column++)
        *table_add_column(table, column->role, column->unit, column->title) = *column;
}

static void add_top_objects(const struct findings *findings, const object_list *objects,
                            struct summary *summary) {
    const struct profile *profile = findings->profile;
    struct table *table = summary_add_table(summary, 0, "Top Waiting Objects");
    size_t count = table_apply_limit(table, objects->count, findings->query->limit ?: TOP_COUNT);
    struct metric idle = metric_of(profile, METRIC_IDLE_CORE_TIME);
    add_top_columns(table, idle.unit, objects->items, count);
    for (size_t i = 0; i < count; i++) {
        const struct ranked_object *object = objects->items[i];
        bool is_contention = object->role == WAIT_FOR_HOLDER;
        struct value cells[] = {
            value_text(profile_string(profile, object->label)),
            is_contention ? metric_value(idle, object->idle_core_ns) : (struct value){0},
            is_contention ? (struct value){0} : value_of_ns(object->critical_ns),
            value_of_ns(object->wait_ns),
            value_of_ns(object->spin_ns),
            function_value(profile, object->blocker),
            function_value(profile, object->waiter),
            /* Spins are not counted, and a 0 would read as no contention. */
            object->wait_count ? value_integer(UNIT_NUMBER, object->wait_count) : (struct value){0},
        };
        memcpy(table_add_row(table, (struct row){.share = -1}), cells, sizeof cells);
    }
}

/* Joins come last: one that lasts the whole run is in most programs, and tells nothing. */
static int compare_wait_times(const void *left, const void *right) {
    const struct ranked_object *a = *(const struct ranked_object *const *)left;
    const struct ranked_object *b = *(const struct ranked_object *const *)right;
    return COMPARE(a->role == WAIT_FOR_END, b->role == WAIT_FOR_END) ?: COMPARE(b->wait_ns, a->wait_ns) ?: COMPARE(a, b);
}

static void add_waits_for_work(const struct findings *findings, object_list *objects,
                               struct summary *summary) {
    const struct profile *profile = findings->profile;
    vector_sort(objects, compare_wait_times);
    struct table *table = summary_add_table(summary, 0, "Waits for Work");
    table_add_column(table, COLUMN_KEY, UNIT_TEXT, "Sync Object");
    table_add_column(table, COLUMN_METRIC, UNIT_NANOSECONDS, "Wait Time");
    table_add_column(table, COLUMN_KEY, UNIT_SYMBOL, "Waiter");
    table_add_column(table, COLUMN_DETAIL, UNIT_NUMBER, "Wait Count")->short_title = "Count";
    size_t count = table_apply_limit(table, objects->count, findings->query->limit ?: WORK_COUNT);
    for (size_t i = 0; i < count; i++) {
        const struct ranked_object *object = objects->items[i];
        struct value cells[] = {
            value_text(profile_string(profile, object->label)),
            value_of_ns(object->wait_ns),
            function_value(profile, object->waiter),
            value_integer(UNIT_NUMBER, object->wait_count),
        };
        memcpy(table_add_row(table, (struct row){.share = -1}), cells, sizeof cells);
    }
}

struct error *section_objects(struct findings *findings, struct summary *summary) {
    double elapsed_ns = (double)filter_elapsed_ns(&findings->query->filter, findings->profile);
    AUTO(vector) object_list top = {0};
    AUTO(vector) object_list for_work = {0};
    vector_each (object, &findings_ranking(findings)->objects) {
        bool is_contention = object->role == WAIT_FOR_HOLDER;
        uint64_t time_ns = object->wait_ns + (is_contention ? object->spin_ns : 0);
        if ((double)time_ns <= least_share * elapsed_ns ||
            findings->profile->sync_objects.items[object->id].kind == SYNC_RUNTIME_IDLE)
            continue;
        bool is_critical = (double)object->critical_ns >= critical_share * elapsed_ns;
        vector_push(is_contention || is_critical ? &top : &for_work, object);
    }
    if (top.count > 0)
        add_top_objects(findings, &top, summary);
    if (for_work.count > 0)
        add_waits_for_work(findings, &for_work, summary);
    return NULL;
}
