/* What a result offers, from which the GUI draws its menus and columns. */
#include "output/json_value.h"
#include "query/group/grouping.h"
#include "query/ratios.h"
#include "trace/property.h"
#include "view/glossary.h"
#include "view/question.h"

static json_t *list_metrics(const struct profile *profile) {
    AUTO(arena) struct arena arena = {0};
    struct metric metrics[METRIC_LIMIT], usual[METRIC_LIMIT];
    size_t usual_count = metrics_default(profile, usual);
    json_t *list = json_array();
    for (size_t i = 0, count = metrics_available(profile, metrics); i < count; i++) {
        bool is_default = false;
        for (size_t j = 0; j < usual_count; j++)
            is_default |= usual[j].id == metrics[i].id && usual[j].event == metrics[i].event;
        json_array_append_new(list,
                              json_pack("{s:s*, s:o, s:o, s:s, s:b}", "brief",
                                        metric_leads(metrics[i]) ? metrics[i].brief : NULL, "title",
                                        json_of_text(metric_title(metrics[i], &arena)), "ownTitle",
                                        json_of_text(metric_own_title(metrics[i])), "unit",
                                        unit_full_name(metrics[i].unit), "isDefault", is_default));
    }
    return list;
}

static const char *explain_ratio(const struct ratio *ratio, struct arena *arena) {
    const char *text = ratio->help ?: ratio->is_users ? "From your file of metrics." : "";
    const char *unit = ratio->unit == UNIT_PERCENT ? "%" : "";
    if (!isnan(ratio->above))
        text = arena_format(arena, "%s It is flagged above %g%s.", text, ratio->above, unit);
    if (!isnan(ratio->below))
        text = arena_format(arena, "%s It is flagged below %g%s.", text, ratio->below, unit);
    return ratio->advice ? arena_format(arena, "%s %s", text, ratio->advice) : text;
}

/* Lists those that rows have, and explains all of them in the glossary. */
static json_t *list_ratios(const struct profile *profile, json_t *glossary) {
    AUTO(arena) struct arena arena = {0};
    json_t *list = json_array();
    vector_each (item, &ratios_of(profile)->list) {
        const struct ratio *ratio = *item;
        json_auto_t *term = json_of_text(ratio->name);
        const char *text = explain_ratio(ratio, &arena);
        if (*text && ratio->of_whole.formula)
            json_object_set_new(glossary, json_string_value(term), json_of_text(text));
        if (!ratio->of_rows.formula)
            continue;
        const char *own = ratio->core && !ratio->parent
                              ? arena_format(&arena, "%s %s", ratio->core, ratio->name)
                              : ratio->name;
        json_array_append_new(
            list,
            json_pack("{s:o, s:o, s:o, s:s, s:b, s:f, s:b}", "brief",
                      json_of_text(ratio_brief(ratio, &arena)), "title", json_of_text(ratio->title),
                      "ownTitle", json_of_text(own), "unit", unit_full_name(ratio->unit),
                      "isDefault", ratio_is_usual(ratio, profile), "coverage",
                      ratio->of_rows.coverage, "spansGroups", ratio->of_rows.spans_groups));
    }
    return list;
}

static bool has_intervals(const struct profile *profile, enum topic_kind kind) {
    for (size_t topic = 1; topic < profile->timed.topics.count; topic++)
        if (profile->timed.topics.items[topic].kind == kind)
            return true;
    return false;
}

static bool has_classes(const struct profile *profile) {
    vector_each (function, &profile->functions)
        if (strstr(profile_string(profile, function->name), "::"))
            return true;
    return false;
}

/* Those of a snapshot serve its summary alone, and no metric is of them. */
static bool has_accesses(const struct profile *profile) {
    struct metric usual[METRIC_LIMIT];
    metrics_default(profile, usual);
    return profile->memory.accesses.count > 1 && metric_leads(usual[0]);
}

/* Whether the grouping is worth offering. Each table's first entry stands for the unknown. */
static bool has_data(const struct profile *profile, const struct grouping *grouping) {
    enum dimension dimension = grouping->keys[0]->dimension;
    if (dimension_is_timed(dimension))
        return has_intervals(profile, dimension_kind(dimension));
    if (dimension_is_of_waits(dimension) || dimension == DIMENSION_ACTIVITY)
        return metric_of(profile, METRIC_WAIT_TIME).unit != UNIT_NONE;
    if (dimension_is_of_io(dimension))
        return profile->open_files.count > 1;
    if (grouping_activities(grouping) == ACTIVITIES_ON_GPU ||
        grouping == &groupings[GROUPING_GPU_CALL])
        return profile_property(profile, PROPERTY_GPU);
    if (grouping == &groupings[GROUPING_MPI_FUNCTION])
        return profile_property(profile, PROPERTY_MPI);
    if (dimension == DIMENSION_ACCESS && !has_accesses(profile))
        return false;
    switch (grouping - groupings) {
    case GROUPING_MEMORY_LEVEL:
        return profile_property(profile, PROPERTY_PRECISE);
    case GROUPING_MEMORY_NODE:
        return profile_property(profile, PROPERTY_MEMORY_NODES);
    case GROUPING_RANK:
        return profile->job.ranks.count > 0;
    case GROUPING_HOST:
        return profile->job.shows_hosts;
    case GROUPING_CLASS:
        return has_classes(profile);
    case GROUPING_LOOP:
        return profile->loops.count > 1;
    case GROUPING_SOURCE_FILE ... GROUPING_SOURCE_LINE:
        return profile->files.count > 1;
    case GROUPING_PROCESS ... GROUPING_PROCESS_ID:
        return profile->processes.count > 2;
    default:
        return dimension != DIMENSION_CPU || profile->cpus.count > 1;
    }
}

static json_t *list_groupings(const struct profile *profile) {
    json_t *list = json_array();
    for (const struct grouping *grouping = groupings; grouping < groupings + GROUPING_COUNT;
         grouping++)
        json_array_append_new(list,
                              json_pack("{s:s, s:s, s:b, s:b}", "name", grouping->name, "title",
                                        (grouping->keys[1] ?: grouping->keys[0])->title,
                                        "isOfFrames", grouping_is_of_frames(grouping), "hasData",
                                        has_data(profile, grouping)));
    return list;
}

static json_t *list_modes(const struct profile *profile) {
    struct query query = query_default(profile);
    return json_pack("{s:s, s:s, s:s}", "call-stack-mode",
                     call_stack_mode_names[query.call_stack_mode], "inline-mode",
                     query.shows_inlines ? "on" : "off", "loop-mode",
                     loop_mode_names[query.loop_mode]);
}

/* The Data of Interest, the levels of Bottom-up and the timeline's rows, until others are chosen.
 */
static json_t *describe_start(const struct profile *profile) {
    AUTO(arena) struct arena arena = {0};
    struct metric metrics[METRIC_LIMIT];
    metrics_default(profile, metrics);
    bool is_of_system = profile_property(profile, PROPERTY_SYSTEM_SCOPE);
    const char *levels =
        is_of_system                                             ? "process,function"
        : has_data(profile, &groupings[GROUPING_OPEN_FILE])      ? "file,function"
        : has_data(profile, &groupings[GROUPING_COMPUTING_TASK]) ? "computing-task,function"
        : has_data(profile, &groupings[GROUPING_MEMORY_OBJECT])  ? "memory-object,function"
                                                                 : "function";
    return json_pack("{s:o, s:s, s:s}", "interest", json_of_text(metric_title(metrics[0], &arena)),
                     "levels", levels, "timelineRows",
                     is_of_system                   ? "cpuid"
                     : profile->job.ranks.count > 1 ? "rank"
                                                    : "thread");
}

struct error *answer_result(struct viewer *viewer, struct viewer *baseline,
                            const struct parameters *parameters, json_t **out) {
    (void)baseline, (void)parameters;
    const struct profile *profile = viewer_profile(viewer);
    *out = json_pack(
        "{s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "name", json_of_text(viewer_name(viewer)),
        "analysis", json_of_text(profile_property(profile, PROPERTY_ANALYSIS) ?: ""), "program",
        json_of_text(profile_property(profile, PROPERTY_PROGRAM) ?: ""), "begin",
        json_of_seconds(profile->begin_ns), "end", json_of_seconds(profile->elapsed_ns), "metrics",
        list_metrics(profile), "groupings", list_groupings(profile));
    json_object_update_new(*out, describe_start(profile));
    json_object_set_new(*out, "modes", list_modes(profile));
    json_object_set_new(*out, "glossary", glossary_as_json());
    json_object_set_new(*out, "ratios", list_ratios(profile, json_object_get(*out, "glossary")));
    return NULL;
}
