#include "query/report/arrange.h"

#include "base/memory.h"
#include "base/name.h"
#include "query/group/grouping.h"
#include "query/report/sort.h"

char *column_full_name(const struct column *column) {
    bool has_aspect = strstr(column->title, ":Self") || strstr(column->title, ":Total") ||
                      strstr(column->title, ":Children");
    return string_format("%s%s", column->title,
                         column->role == COLUMN_METRIC && !has_aspect ? ":Self" : "");
}

/* Without the unit that CSV adds to the title of a ratio. */
static char *name_as_string(struct bytes name) {
    char *typed = memory_copy(name.data, name.size), *unit = strstr(typed, "(%)");
    if (unit && unit > typed && strcmp(unit, "(%)") == 0)
        *unit = '\0';
    return typed;
}

/* As narrow text shows it. */
static bool is_brief_name(const char *typed, struct metric metric) {
    return metric_is_of_operations(metric) && metric.brief && strcasecmp(metric.brief, typed) == 0;
}

static bool is_part_of_name(const char *typed, const struct column *column) {
    AUTO(free) char *full_name = column_full_name(column);
    return strcasestr(full_name, typed) || is_brief_name(typed, column->metric);
}

static bool is_whole_name(const char *typed, const struct column *column) {
    return strcasecmp(column->title, typed) == 0 ||
           (column->ratio && strcasecmp(column->ratio->name, typed) == 0);
}

static struct error *unknown_column(const struct table *table, const char *typed) {
    struct error *error = error_new(ERROR_USAGE, "this report has no column '%s'", typed);
    AUTO(vector) VECTOR(const char *) titles = {0};
    vector_each (column, &table->columns)
        vector_push(&titles, column->title);
    vector_push(&titles, NULL);
    AUTO(free) char *list = name_join(titles.items, ", ");
    return error_hint(error, "choose from: %s", list);
}

/* A whole title comes before a part of one. */
static struct error *find_column(const struct table *table, struct bytes name, size_t *index) {
    AUTO(free) char *typed = name_as_string(name);
    for (int is_whole = 1; is_whole >= 0; is_whole--) {
        for (size_t i = 0; i < table->columns.count; i++) {
            const struct column *column = &table->columns.items[i];
            if (is_whole ? is_whole_name(typed, column) : is_part_of_name(typed, column)) {
                *index = i;
                return NULL;
            }
        }
    }
    return unknown_column(table, typed);
}

static struct error *sort_rows(struct table *table, const struct query *query) {
    struct sort_key keys[QUERY_MAX_SORT_KEYS] = {0};
    for (size_t i = 0; i < query->order_count; i++) {
        keys[i].is_descending = query->orders[i].is_descending;
        TRY(find_column(table, query->orders[i].column, &keys[i].column));
        struct column *column = &table->columns.items[keys[i].column];
        if (column->ratio)
            column->is_dull = column->is_minor = false;
    }
    table_sort(table, keys, query->order_count, query->limit);
    /* Lines that are out of their order form no runs. */
    vector_each (row, &table->rows)
        row->starts_block &=
            table->shape != TABLE_FLAT || table->is_chart || query->order_count == 0;
    return NULL;
}

/* Keeps the fewest rows whose shares reach the threshold. */
static struct error *drop_small_rows(struct table *table, double percent) {
    const double rounding = 1e-7; /* of shares, which are floats */
    if (table->shape != TABLE_FLAT)
        return error_hint(
            error_new(ERROR_USAGE, "-cumulative-threshold-percent needs rows that add up"),
            "use it with the hotspots report, or use -limit");
    size_t count = table->rows.count, kept = 0;
    AUTO(free) size_t *rows = table_rank_by_share(table);
    for (double sum = 0; kept < count && (percent == 100 || sum + rounding < percent / 100); kept++)
        sum += MAX(table->rows.items[rows[kept]].share, 0);
    table_keep_rows(table, rows, kept);
    return NULL;
}

static void show_as_percent(struct table *table, const struct profile *profile) {
    for (size_t i = 0; i < table->columns.count; i++) {
        struct column *column = &table->columns.items[i];
        if (column->unit == UNIT_NONE || column->unit != column->metric.unit)
            continue;
        uint64_t whole = metric_total(profile, column->metric);
        for (size_t row = 0; row < table->rows.count; row++) {
            struct value *cell = &table_cells(table, row)[i];
            if (cell->unit == column->unit)
                *cell = value_percent(cell->integer, whole);
        }
        column->unit = UNIT_PERCENT;
    }
}

/* The columns of a grouping always stay, so it is no mistake to ask for one by name. */
static bool names_grouping(const char *typed, const struct query *query) {
    for (size_t i = 0; i < query->grouping_count; i++)
        if (strcasestr(query->groupings[i]->name, typed))
            return true;
    return false;
}

static void keep_chosen_columns(struct table *table) {
    size_t width = table->columns.count, kept = 0;
    for (size_t i = 0; i < table->cells.count; i++)
        if (table->columns.items[i % width].is_chosen)
            table->cells.items[kept++] = table->cells.items[i];
    table->cells.count = kept;

    size_t indented_column = SIZE_MAX, share_column = SIZE_MAX;
    table->columns.count = 0;
    for (size_t i = 0; i < width; i++) {
        if (!table->columns.items[i].is_chosen)
            continue;
        indented_column = i == table->indented_column ? table->columns.count : indented_column;
        share_column = i == table->share_column ? table->columns.count : share_column;
        table->columns.items[table->columns.count++] = table->columns.items[i];
    }
    table->indented_column = indented_column;
    table->share_column = share_column;
}

static struct error *choose_columns(struct table *table, const struct query *query) {
    for (size_t i = 0; i < query->column_count; i++) {
        AUTO(free) char *typed = name_as_string(query->columns[i]);
        bool is_known = names_grouping(typed, query);
        vector_each (column, &table->columns) {
            bool is_named = is_part_of_name(typed, column);
            column->is_chosen |= is_named || column->role == COLUMN_KEY;
            column->is_dull &= !(is_named && column->ratio);
            is_known |= is_named;
        }
        if (!is_known)
            return unknown_column(table, typed);
    }
    keep_chosen_columns(table);
    return NULL;
}

static bool reorders(const struct query *query) {
    return query->order_count > 0 || query->threshold_percent > 0;
}

static void count_samples(struct query *query, const struct profile *profile) {
    if (query->metrics[0].id == METRIC_EVENT_COUNT) {
        for (size_t i = 0; i < query->metric_count; i++)
            query->metrics[i].id = METRIC_EVENT_SAMPLES;
    } else {
        query->metrics[0] = metric_of(profile, METRIC_SAMPLE_COUNT);
        query->metric_count = 1;
    }
}

/* A metric that is not shown by default is added when its whole title is asked for. */
static void add_named_metric(struct query *query, const struct profile *profile,
                             struct bytes name) {
    AUTO(arena) struct arena arena = {0};
    const char *typed = arena_copy(&arena, name.data, name.size);
    struct metric available[METRIC_LIMIT];
    size_t count = metrics_available(profile, available);
    for (const struct metric *metric = available; metric < available + count; metric++) {
        const char *title = metric_title(*metric, &arena);
        bool is_wanted =
            strncasecmp(typed, title, strlen(title)) == 0 && strchr(":", typed[strlen(title)]);
        /* By title, which the calls of I/O and of MPI share. */
        for (size_t i = 0; is_wanted && i < query->metric_count; i++)
            is_wanted = strcmp(metric_title(query->metrics[i], &arena), title) != 0;
        if (is_wanted)
            query->metrics[query->metric_count++] = *metric;
    }
}

/* Whether a column's name, which may be a comparison's, could be that of one of the metric's. */
static bool may_name(struct bytes name, struct metric metric) {
    AUTO(arena) struct arena arena = {0};
    const char *typed = arena_copy(&arena, name.data, name.size);
    const char *title = metric_title(metric, &arena);
    const char *inside = strcasestr(typed, title);
    return is_brief_name(typed, metric) ||
           strcasestr(arena_format(&arena, "%s:Self", title), typed) ||
           strcasestr(arena_format(&arena, "%s:Total", title), typed) ||
           (inside && (inside == typed || inside[-1] == ':'));
}

static bool is_asked_for(const struct query *query, struct metric metric) {
    bool is_so = false;
    for (size_t i = 0; i < query->column_count; i++)
        is_so |= may_name(query->columns[i], metric);
    for (size_t i = 0; i < query->order_count; i++)
        is_so |= may_name(query->orders[i].column, metric);
    return is_so;
}

static bool chooses_metrics(const struct query *query) {
    for (size_t i = 0; i < query->column_count; i++)
        for (size_t j = 0; j < query->metric_count; j++)
            if (may_name(query->columns[i], query->metrics[j]))
                return true;
    return false;
}

static void add_named_metrics(struct query *query, const struct profile *profile) {
    for (size_t i = 0; i < query->column_count; i++)
        add_named_metric(query, profile, query->columns[i]);
    for (size_t i = 0; i < query->order_count; i++)
        add_named_metric(query, profile, query->orders[i].column);
}

static bool asks_for_mpi(const struct query *query, const struct profile *profile) {
    for (enum metric_id id = METRIC_MPI_TIME; id <= METRIC_MPI_BYTES; id++)
        if (metric_of(profile, id).unit != UNIT_NONE && is_asked_for(query, metric_of(profile, id)))
            return true;
    return false;
}

void query_follow_columns(struct query *query, const struct profile *profile) {
    if (!metric_leads(query->metrics[0]) && !asks_for_mpi(query, profile))
        return;
    add_named_metrics(query, profile);
    if (chooses_metrics(query)) {
        size_t kept = 0;
        for (size_t i = 0; i < query->metric_count; i++)
            if (is_asked_for(query, query->metrics[i]))
                query->metrics[kept++] = query->metrics[i];
        query->metric_count = kept;
    }
    for (size_t i = 0; query->order_count > 0 && i < query->metric_count; i++) {
        if (may_name(query->orders[0].column, query->metrics[i])) {
            query_lead_with(query, query->metrics[i]);
            return;
        }
    }
}

struct query query_before_arranging(const struct query *query, const struct profile *profile) {
    struct query whole = *query;
    if (reorders(query))
        whole.limit = 0;
    if (query->show_as == SHOW_AS_SAMPLES)
        count_samples(&whole, profile);
    add_named_metrics(&whole, profile);
    return whole;
}

struct error *table_arrange(struct table *table, const struct query *query,
                            const struct profile *profile) {
    if (query->threshold_percent > 0)
        TRY(drop_small_rows(table, query->threshold_percent));
    if (reorders(query))
        TRY(sort_rows(table, query));
    if (query->show_as == SHOW_AS_PERCENT && profile)
        show_as_percent(table, profile);
    return query->column_count > 0 ? choose_columns(table, query) : NULL;
}
