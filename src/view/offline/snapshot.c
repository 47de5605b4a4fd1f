#include "view/offline/snapshot.h"

#include "base/memory.h"
#include "output/json_value.h"
#include "view/offline/html.h"
#include "view/question.h"

#include <inttypes.h>

enum {
    STARRED_LIMIT = 8,
    MAIN_ROWS = 6000,  /* of Top-down, and of Bottom-up by function */
    OTHER_ROWS = 2000, /* of any other table */
    FOCUS_COUNT = 20,  /* functions with callers and callees, by total and again by self */
    NEIGHBOUR_ROWS = 150,
    FLAME_RESOLUTION = 10000,
    SOURCE_COUNT = 20, /* functions for each metric */
};

/* Those that the result has. Each starts with another level. */
static const char *const group_lists[] = {
    "function",
    "module,function",
    "source-file,function",
    "source-line",
    "loop",
    "process,thread,function",
    "thread,function",
    "rank,function",
    "host,rank",
    "sync-object,blocker",
    "blocker,sync-object",
    "task,function",
    "frame-domain,frame",
    "region,function",
    "memory-object,function",
    "cacheline,function",
    "file,function",
};

static const enum metric_id main_metrics[] = {
    METRIC_CPU_TIME,      METRIC_WAIT_TIME,      METRIC_SPIN_TIME,   METRIC_OVERHEAD_TIME,
    METRIC_CRITICAL_TIME, METRIC_IDLE_CORE_TIME, METRIC_EVENT_COUNT,
};

struct snapshot {
    FILE *file;
    struct viewer *viewer;
    const struct parameters *scope;
    json_t *metrics; /* the titles of those that can be starred */
    json_t *index;   /* for each answer in the file, its question */
};

#define each_item(item, array)                                                                     \
    for (size_t item##_index = 0; json_array_get(array, item##_index); item##_index++)             \
        for (json_t *item = json_array_get(array, item##_index); item; item = NULL)

static const char *text_of(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key)) ?: "";
}

static uint64_t number_of(const json_t *object, const char *key) {
    return json_integer_value(json_object_get(object, key));
}

/* The first object in the list with this text under the key, or NULL. */
static json_t *find_item(const json_t *list, const char *key, const char *text) {
    each_item (item, list)
        if (strcmp(text_of(item, key), text) == 0)
            return item;
    return NULL;
}

static bool has_item(const json_t *list, const json_t *wanted) {
    each_item (item, list)
        if (json_equal(item, wanted))
            return true;
    return false;
}

/* Each value is a text or a list of texts. */
static void add_parameters(json_t *object, struct parameters *out) {
    const char *name;
    json_t *value;
    json_object_foreach(object, name, value) {
        if (json_is_string(value))
            vector_push(&out->list, (struct parameter){name, json_string_value(value)});
        each_item (item, value)
            vector_push(&out->list, (struct parameter){name, json_string_value(item)});
    }
}

/* The page finds the answer by `key`; `more` is for the parameters that it does not know of. A
 * refusal is an answer too, as it is from the server. */
static json_t *ask(const struct snapshot *snapshot, const char *question, json_t *key,
                   json_t *more) {
    struct parameters parameters = {0};
    vector_each (parameter, &snapshot->scope->list)
        vector_push(&parameters.list, *parameter);
    add_parameters(key, &parameters);
    add_parameters(more, &parameters);
    json_t *answer = NULL;
    AUTO(error)
    struct error *error = question_find(question)(snapshot->viewer, NULL, &parameters, &answer);
    vector_deinit(&parameters.list);
    if (!error)
        return answer;
    return json_pack("{s:o, s:o}", "error", json_of_text(error->message), "hint",
                     json_of_text(error->hint ?: ""));
}

static void keep(struct snapshot *snapshot, const char *question, json_t *key, json_t *answer) {
    html_add_value(snapshot->file, answer);
    json_array_append_new(snapshot->index,
                          json_pack("[s, o]", question, key ? json_copy(key) : json_object()));
}

/* Takes `key` and `more`, which may be NULL. */
static void add(struct snapshot *snapshot, const char *question, json_t *key, json_t *more) {
    json_auto_t *answer = ask(snapshot, question, key, more);
    keep(snapshot, question, key, answer);
    json_decref(key);
    json_decref(more);
}

/* The usual columns with all their parts. The caller releases the answer. */
static json_t *add_grid(struct snapshot *snapshot, json_t *key, unsigned row_count) {
    json_auto_t *more = json_pack("{s:s, s:[]}", "whole", "1", "expand");
    json_auto_t *heading = ask(snapshot, "grid", key, more);
    each_item (column, json_object_get(heading, "columns"))
        json_array_append(json_object_get(more, "expand"), json_object_get(column, "metric"));
    json_object_set_new(more, "whole", json_sprintf("%u", row_count));
    json_t *answer = ask(snapshot, "grid", key, more);
    keep(snapshot, "grid", key, answer);
    return answer;
}

/* The page can star any column. Only a metric that has none needs an answer of its own. Takes
 * `key`, and appends what the first rows name to `things`, unless that is NULL. */
static void add_grids(struct snapshot *snapshot, json_t *key, unsigned row_count, json_t *things) {
    json_auto_t *usual = add_grid(snapshot, key, row_count);
    each_item (metric, snapshot->metrics) {
        if (find_item(json_object_get(usual, "columns"), "metric", json_string_value(metric)))
            continue;
        json_object_set(key, "metric", metric);
        json_decref(add_grid(snapshot, key, MIN(row_count, OTHER_ROWS)));
    }
    json_decref(key);
    size_t count = 0;
    each_item (row, json_object_get(usual, "rows")) {
        json_t *thing = json_object_get(row, "thing");
        if (things && number_of(row, "depth") == 0 && count++ < FOCUS_COUNT &&
            !has_item(things, thing))
            json_array_append(things, thing);
    }
}

static bool has_groupings(const json_t *result, const char *list) {
    AUTO(free) char *first = memory_copy(list, strcspn(list, ","));
    const json_t *grouping = find_item(json_object_get(result, "groupings"), "name", first);
    return json_is_true(json_object_get(grouping, "hasData"));
}

/* Returns the lists of groupings that Bottom-up has. */
static json_t *add_tables(struct snapshot *snapshot, const json_t *result) {
    json_t *lists = json_array();
    json_auto_t *things = json_array();
    for (size_t i = 0; i < COUNT_OF(group_lists); i++) {
        if (!has_groupings(result, group_lists[i]))
            continue;
        json_array_append_new(lists, json_string(group_lists[i]));
        add_grids(snapshot, json_pack("{s:s, s:s}", "rows", "groups", "group-by", group_lists[i]),
                  i == 0 ? MAIN_ROWS : OTHER_ROWS, i == 0 ? things : NULL);
    }
    add_grids(snapshot, json_pack("{s:s}", "rows", "callees"), MAIN_ROWS, NULL);
    add_grids(snapshot, json_pack("{s:s}", "rows", "functions"), OTHER_ROWS, things);
    static const char *const sides[] = {"callers", "callees"};
    each_item (thing, things) {
        for (size_t i = 0; i < COUNT_OF(sides); i++) {
            json_auto_t *key = json_pack("{s:s, s:O}", "rows", sides[i], "focus", thing);
            json_decref(add_grid(snapshot, key, NEIGHBOUR_ROWS));
        }
    }
    return lists;
}

static void add_flames(struct snapshot *snapshot) {
    each_item (metric, snapshot->metrics)
        for (unsigned shape = 0; shape < 4; shape++)
            add(snapshot, "flame",
                json_pack("{s:O, s:s*, s:s*}", "metric", metric, "inverted", shape & 1 ? "1" : NULL,
                          "by-thread", shape & 2 ? "1" : NULL),
                json_pack("{s:o}", "resolution",
                          json_sprintf("%d", shape ? FLAME_RESOLUTION / 5 : FLAME_RESOLUTION)));
}

/* The GUI dims the threads and processes of which the filters leave nothing. An export does not
 * even name them. `owners` says which are kept, by the ids of their tracks; NULL keeps all. */
static void thin_tracks(json_t *answer, const bool *owners, const bool *processes) {
    json_t *kept = json_array(), *groups = json_object_get(answer, "groups");
    each_item (track, json_object_get(answer, "tracks")) {
        const char *key = json_object_get(track, "life") ? "id" : "parent";
        if (!json_is_true(json_object_get(track, "isDropped")) &&
            (!owners || !json_object_get(track, key) || owners[number_of(track, key)]))
            json_array_append(kept, track);
    }
    json_object_set_new(answer, "tracks", kept);
    for (size_t id = 0; id < json_array_size(groups); id++)
        if (!processes[id])
            json_array_set_new(groups, id, json_null());
}

static void add_timeline(struct snapshot *snapshot, const char *rows, const bool *owners,
                         const bool *processes) {
    AUTO(buffer) struct buffer ids = {0};
    for (size_t i = 0; i <= json_array_size(snapshot->metrics); i++) {
        json_t *metric = json_array_get(snapshot->metrics, i); /* the last round has none */
        json_auto_t *key = json_pack("{s:s*, s:O*}", "rows", rows, "metric", metric);
        json_auto_t *answer = ask(snapshot, "tracks", key, NULL);
        thin_tracks(answer, owners, processes);
        keep(snapshot, "tracks", key, answer);
        each_item (track, metric ? NULL : json_object_get(answer, "tracks"))
            buffer_printf(&ids, "%" PRIu64 ",", number_of(track, "id"));
    }
    add(snapshot, "timeline", json_pack("{s:s*}", "rows", rows),
        json_pack("{s:s}", "tracks", buffer_string(&ids)));
}

static void add_timelines(struct snapshot *snapshot, struct scope *scope) {
    const struct profile *profile = scope->whole;
    const struct profile_samples *kept = &scope_copy(scope)->samples;
    AUTO(free) bool *threads = NEW_ARRAY(bool, profile->threads.count);
    memset(threads, !filter_is_set(&scope->query.filter), profile->threads.count);
    for (size_t i = 0; i < kept->count; i++)
        threads[sample_id(kept, i, DIMENSION_THREAD)] = true;
    AUTO(free) bool *processes = NEW_ARRAY(bool, profile->processes.count);
    for (size_t id = 0; id < profile->threads.count; id++)
        processes[profile->threads.items[id].process] |= threads[id];
    add_timeline(snapshot, NULL, threads, processes);
    add_timeline(snapshot, "process", processes, processes);
    add_timeline(snapshot, "cpuid", NULL, processes);
    /* Ranks and hosts have no names to withhold. */
    AUTO(free) bool *hosts = NEW_ARRAY(bool, profile->job.hosts.count + 1);
    memset(hosts, true, profile->job.hosts.count + 1);
    if (profile->job.ranks.count > 0)
        add_timeline(snapshot, "rank", NULL, hosts);
    if (profile->job.shows_hosts)
        add_timeline(snapshot, "host", NULL, hosts);
}

/* No export has machine code, or text that is not what was compiled. `files` has the ids of those
 * that are there already. Returns whether the function has any text. */
static bool add_source(struct snapshot *snapshot, json_t *key, json_t *files) {
    json_auto_t *source = ask(snapshot, "source", key, NULL);
    if (!find_item(json_object_get(source, "files"), "state", "found"))
        return false;
    json_object_del(source, "assembly");
    json_object_set_new(source, "noAssembly",
                        json_pack("{s:s}", "text", "an exported file has no machine code"));
    each_item (file, json_object_get(source, "files")) {
        json_t *id = json_object_get(file, "id");
        if (strcmp(text_of(file, "state"), "found") != 0) {
            json_object_set_new(file, "state", json_string("missing"));
        } else if (!has_item(files, id)) {
            json_array_append(files, id);
            add(snapshot, "source-text",
                json_pack("{s:o}", "file", json_sprintf("%lld", json_integer_value(id))), NULL);
        }
    }
    keep(snapshot, "source", key, source);
    return true;
}

static void add_sources(struct snapshot *snapshot) {
    json_auto_t *files = json_array();
    each_item (metric, snapshot->metrics) {
        json_auto_t *key = json_pack("{s:O}", "metric", metric);
        json_auto_t *objects = ask(snapshot, "source-objects", key, NULL);
        json_t *ranking = json_object_get(objects, "functions");
        json_auto_t *kept = json_array();
        each_item (function, json_object_get(ranking, "list")) {
            if (json_array_size(kept) == SOURCE_COUNT ||
                json_number_value(json_object_get(function, "amount")) == 0)
                continue;
            json_auto_t *own = json_pack("{s:O, s:O}", "metric", metric, "source-object",
                                         json_object_get(function, "object"));
            if (add_source(snapshot, own, files))
                json_array_append(kept, function);
        }
        json_object_set(ranking, "list", kept);
        keep(snapshot, "source-objects", key, ranking);
    }
}

static void add_metric(json_t *titles, struct metric metric) {
    AUTO(arena) struct arena arena = {0};
    metric.stands_alone = false;
    json_auto_t *title = json_of_text(metric_title(metric, &arena));
    if (json_array_size(titles) < STARRED_LIMIT && !has_item(titles, title))
        json_array_append(titles, title);
}

/* The count of a timer's ticks says what CPU time does. */
static bool is_worth_starring(const struct profile *profile, struct metric metric) {
    if (metric.event &&
        !(profile->events.items[metric.event].flags & (EVENT_IS_HARDWARE | EVENT_LACKS_TIME)))
        return false;
    return metric.unit != UNIT_NONE && metric_total(profile, metric) > 0;
}

static json_t *list_metrics(const struct scope *scope, struct metric first) {
    json_t *titles = json_array();
    add_metric(titles, first);
    for (size_t i = 0; i < scope->query.metric_count; i++)
        if (i == 0 || metric_leads(scope->query.metrics[i]))
            add_metric(titles, scope->query.metrics[i]);
    for (size_t i = 0; i < COUNT_OF(main_metrics); i++) {
        struct metric metrics[METRIC_LIMIT];
        for (size_t j = 0, count = metrics_with_id(scope->whole, main_metrics[i], metrics);
             j < count; j++)
            if (is_worth_starring(&scope->profile, metrics[j]))
                add_metric(titles, metrics[j]);
    }
    return titles;
}

static json_t *json_of_scope(const struct parameters *scope) {
    json_t *pairs = json_array();
    vector_each (parameter, &scope->list)
        json_array_append_new(pairs,
                              json_pack("[s, o]", parameter->name, json_of_text(parameter->value)));
    return pairs;
}

struct error *snapshot_write(FILE *file, struct viewer *viewer,
                             const struct snapshot_options *options) {
    struct scope *scope;
    TRY(viewer_scope(viewer, &options->scope, &scope));
    html_begin(file);
    struct snapshot snapshot = {file, viewer, &options->scope, list_metrics(scope, options->metric),
                                json_array()};
    json_auto_t *result = ask(&snapshot, "result", NULL, NULL);
    keep(&snapshot, "result", NULL, result);
    add(&snapshot, "summary", NULL, NULL);
    add(&snapshot, "filters", NULL, NULL);
    json_t *lists = add_tables(&snapshot, result);
    add_flames(&snapshot);
    add_timelines(&snapshot, scope);
    if (options->has_source)
        add_sources(&snapshot);
    json_auto_t *contents =
        json_pack("{s:o, s:o, s:o, s:o, s:b, s:o}", "name", json_of_text(viewer_name(viewer)),
                  "scope", json_of_scope(&options->scope), "metrics", snapshot.metrics, "groupings",
                  lists, "hasSource", options->has_source, "index", snapshot.index);
    html_add_value(file, contents);
    return NULL;
}
