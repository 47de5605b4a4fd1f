/* The flame graph: the boxes from the root to the zoom, and those beyond it that can be seen. */
#include "query/flame/flame.h"

#include "base/memory.h"
#include "output/json_value.h"
#include "query/compare/runs.h"
#include "query/stack/kind.h"
#include "view/question.h"

#include <inttypes.h>
#include <math.h>

enum { USUAL_RESOLUTION = 2500, MAX_RESOLUTION = 100000, MAX_PLAIN_STEP = 24, DIGEST_SHIFT = 24 };

struct kept_flames {
    struct forest forest;
    struct flame flames[2]; /* upright and inverted; without a forest until it is asked for */
};

static void release_flames(void *value) {
    struct kept_flames *kept = value;
    for (size_t i = 0; i < COUNT_OF(kept->flames); i++)
        flame_deinit(&kept->flames[i]);
    forest_deinit(&kept->forest);
    free(kept);
}

struct graph {
    struct flame *flame;
    struct metric metric;
    const struct profile *profiles[SIDE_LIMIT]; /* the baseline may be NULL */
    id_vector boxes;                            /* that are sent */
};

static void graph_deinit(struct graph *graph) { vector_deinit(&graph->boxes); }
DEFINE_AUTO_DEINIT(graph)

static struct error *check_metric(const struct viewer *viewer, struct metric metric) {
    if (metric_in(viewer_profile(viewer), metric).unit != UNIT_NONE)
        return NULL;
    AUTO(arena) struct arena arena = {0};
    return error_hint(error_new(ERROR_FAILED, "%s is unavailable in %s",
                                metric_title(metric, &arena), viewer_name(viewer)),
                      "choose another Data of Interest");
}

static struct error *find_flame(struct graph *graph, struct viewer *viewer, struct viewer *baseline,
                                const struct parameters *parameters) {
    struct scope *scope, *other;
    TRY(viewer_scope(viewer, parameters, &scope));
    struct query query = scope->query;
    TRY(parameters_metric(parameters, "metric", scope->whole, &query.metrics[0]));
    graph->metric = query.metrics[0];
    graph->profiles[SIDE_RESULT] = scope->whole;
    TRY(check_metric(viewer, graph->metric));
    bool is_by_thread = parameters_text(parameters, "by-thread", NULL);
    AUTO(buffer) struct buffer key = {0};
    buffer_printf(&key, "flame %u %u %d", graph->metric.id, graph->metric.event, is_by_thread);
    if (baseline) {
        TRY(check_metric(baseline, graph->metric));
        TRY(viewer_scope(baseline, parameters, &other));
        graph->profiles[SIDE_BASELINE] = &other->profile;
        buffer_printf(&key, " %" PRIu64, viewer_serial(baseline));
    }
    struct kept_flames *kept = scope_recall(scope, buffer_string(&key));
    if (!kept) {
        kept = NEW(struct kept_flames);
        forest_init(&kept->forest, &scope->profile, graph->profiles[SIDE_BASELINE], &query,
                    is_by_thread);
        scope_keep(scope, buffer_string(&key), kept, release_flames);
    }
    bool is_inverted = parameters_text(parameters, "inverted", NULL);
    graph->flame = &kept->flames[is_inverted];
    if (!graph->flame->forest)
        flame_init(graph->flame, &kept->forest, is_inverted);
    return NULL;
}

static const struct label *label_of(const struct flame *flame, uint32_t box) {
    return &flame->forest->labels.items[flame->boxes.items[box].label];
}

/* How a zoom names a label. A digest keeps the address short, and tells namesakes apart. */
static json_t *spell_step(const struct label *label) {
    bool is_plain = label->is_unique && *label->name && strlen(label->name) <= MAX_PLAIN_STEP &&
                    !strpbrk(label->name, "~;*\\");
    for (const char *letter = label->name; is_plain && *letter; letter++)
        is_plain = (unsigned char)*letter < 0x80;
    return is_plain ? json_string(label->name)
                    : json_sprintf("~%" PRIx64, label->hash >> DIGEST_SHIFT);
}

static uint32_t find_child(struct flame *flame, uint32_t parent, const char *step) {
    uint64_t digest = *step == '~' ? strtoull(step + 1, NULL, 16) : 0;
    const struct box *box = flame_open(flame, parent);
    for (uint32_t child = box->first; child < box->first + box->count; child++) {
        const struct label *label = label_of(flame, child);
        if (*step == '~' ? label->hash >> DIGEST_SHIFT == digest
                         : label->is_unique && strcmp(step, label->name) == 0)
            return child;
    }
    return 0;
}

/* A zoom is steps from the root, as in "main;walk*3;leaf". This goes as far as there are boxes, and
 * returns whether that is all the way. */
static bool follow_zoom(struct graph *graph, const char *zoom) {
    AUTO(free) char *copy = string_copy(zoom);
    vector_push(&graph->boxes, 0);
    for (char *rest = *copy ? copy : NULL, *repeats; (repeats = strsep(&rest, ";"));) {
        const char *step = strsep(&repeats, "*");
        for (unsigned long left = repeats ? strtoul(repeats, NULL, 10) : 1; left > 0; left--) {
            uint32_t child = find_child(graph->flame, *vector_last(&graph->boxes), step);
            if (!child)
                return false;
            vector_push(&graph->boxes, child);
        }
    }
    return true;
}

static json_t *describe_label(const struct graph *graph, const struct label *label) {
    const struct profile *profile = graph->profiles[label->side];
    static const struct profile_function none;
    const struct profile_function *function =
        label->is_function ? &profile->functions.items[label->function] : &none;
    uint32_t module = label->is_function ? profile->modules.items[function->module].name : 0;
    uint32_t file = function->file ? profile->files.items[function->file].name : 0;
    return json_pack(
        "{s:o, s:o, s:o, s:o, s:o, s:I, s:s*}", "step", spell_step(label), "name",
        json_of_text(label->name), "fullName",
        json_of_text(profile_string(profile, function->full_name)), "module",
        json_of_text(profile_string(profile, module)), "file",
        json_of_text(profile_string(profile, file)), "line", (json_int_t)function->line, "kind",
        label->is_function ? code_kind_name(code_kind_of(profile, label->function)) : NULL);
}

static bool is_noise(const struct graph *graph, const struct box *box) {
    struct estimate sides[SIDE_LIMIT];
    for (size_t side = 0; side < SIDE_LIMIT; side++)
        sides[side] = (struct estimate){box->total[side].amount, box->total[side].samples, 1};
    return fabs(sides[0].mean - sides[1].mean) <=
           sampling_margin(graph->profiles[SIDE_BASELINE], graph->metric, sides[0], sides[1]);
}

static json_t *add_column(json_t *object, const char *name) {
    json_object_set_new(object, name, json_array());
    return json_object_get(object, name);
}

static void add_shape(const struct graph *graph, json_t *answer) {
    const struct flame *flame = graph->flame;
    json_t *labels = add_column(answer, "labels"), *label_column = add_column(answer, "label");
    json_t *parents = add_column(answer, "parent"), *inlined = add_column(answer, "inlined");
    json_t *changed = add_column(answer, "changed");
    AUTO(map) struct map places = {0}; /* both count from 1 */
    AUTO(map) struct map label_places = {0};
    for (size_t i = 0; i < graph->boxes.count; i++) {
        uint32_t id = graph->boxes.items[i];
        const struct box *box = &flame->boxes.items[id];
        if (!map_get(&label_places, box->label)) {
            json_array_append_new(labels, describe_label(graph, label_of(flame, id)));
            map_put(&label_places, box->label, json_array_size(labels));
        }
        json_array_append_new(label_column,
                              json_integer((json_int_t)map_get(&label_places, box->label) - 1));
        json_array_append_new(parents, json_integer((json_int_t)map_get(&places, box->parent) - 1));
        map_put(&places, id, i + 1);
        if (box->is_inlined)
            json_array_append_new(inlined, json_integer((json_int_t)i));
        if (graph->profiles[SIDE_BASELINE] && !is_noise(graph, box))
            json_array_append_new(changed, json_integer((json_int_t)i));
    }
}

static void add_amount(json_t *column, struct metric metric, uint64_t amount) {
    json_array_append_new(column, json_of_value(metric_value(metric, amount)));
}

static void add_sides(const struct graph *graph, const char *search, json_t *answer) {
    struct flame *flame = graph->flame;

    json_t *sides = add_column(answer, "sides");
    for (enum side side = 0; side < flame->forest->side_count; side++) {
        AUTO(free) uint64_t *found = *search ? flame_search(flame, side, search) : NULL;
        json_t *columns = json_object();
        json_array_append_new(sides, columns);
        json_t *totals = add_column(columns, "total"), *selves = add_column(columns, "self");
        json_t *matched = add_column(columns, "matched");
        vector_each (id, &graph->boxes) {
            add_amount(totals, graph->metric, flame->boxes.items[*id].total[side].amount);
            add_amount(selves, graph->metric, flame_self(flame, *id, side));
            if (found)
                add_amount(matched, graph->metric, found[*id]);
        }
    }
}

struct error *answer_flame(struct viewer *viewer, struct viewer *baseline,
                           const struct parameters *parameters, json_t **out) {
    size_t resolution = USUAL_RESOLUTION;
    TRY(parameters_count(parameters, "resolution", MAX_RESOLUTION, &resolution));
    AUTO(graph) struct graph graph = {0};
    TRY(find_flame(&graph, viewer, baseline, parameters));
    const char *zoom = parameters_text(parameters, "zoom", "");
    const char *search = parameters_text(parameters, "search", "");
    bool has_zoom = follow_zoom(&graph, zoom);
    size_t depth = graph.boxes.count - 1;
    flame_list_visible(graph.flame, graph.boxes.items[depth], MAX(resolution, 1), &graph.boxes);

    AUTO(arena) struct arena arena = {0};
    *out =
        json_pack("{s:o, s:s, s:b, s:I, s:b, s:o}", "metric",
                  json_of_text(metric_title(graph.metric, &arena)), "unit",
                  unit_full_name(graph.metric.unit), "isInverted", graph.flame->is_inverted, "zoom",
                  (json_int_t)depth, "hasWholeZoom", has_zoom, "search", json_of_text(search));
    add_shape(&graph, *out);
    add_sides(&graph, search, *out);
    return NULL;
}
