/* The functions and files that the Source view can show, hottest first. */
#include "base/memory.h"
#include "query/stack/kind.h"
#include "query/stack/paths.h"
#include "view/source/study.h"

enum { MAX_LISTED = 200 };

struct ranked {
    uint64_t amount;
    uint32_t id;
    bool is_users; /* which comes first among equals */
};

typedef VECTOR(struct ranked) ranking;

/* As the reports by function and by source file have them, under the call-stack mode. */
static void weigh(struct source_study *study) {
    if (study->by_function)
        return;
    study->by_function = NEW_ARRAY(uint64_t, study->profile->functions.count);
    study->by_file = NEW_ARRAY(uint64_t, study->profile->files.count);
    AUTO(paths) struct paths paths;
    paths_init(&paths, study->profile, &study->query);
    for (size_t i = 0; i < study->fold.slices.count; i++) {
        uint32_t stack = study->fold.slices.items[i].stack;
        const struct frame *frame = &paths.frames.items[paths_innermost_frame(&paths, stack)];
        study->by_function[frame->function] += *sums_of(&study->fold.sums, i);
        study->by_file[frame->file] += *sums_of(&study->fold.sums, i);
    }
}

static void add_name(json_t *names, const char *type, const struct profile *profile,
                     uint32_t string) {
    AUTO(free) char *name = string_format("%s=%s", type, profile_string(profile, string));
    json_array_append_new(names, json_of_text(name));
}

json_t *source_describe_function(const struct profile *profile, uint32_t id) {
    const struct profile_function *function = &profile->functions.items[id];
    const struct profile_module *module = &profile->modules.items[function->module];
    const struct profile_file *file = &profile->files.items[function->file];
    json_t *names = json_array();
    add_name(names, "function", profile, function->full_name);
    add_name(names, "module", profile, module->path);
    if (function->file)
        add_name(names, "source-file", profile, file->path);
    return json_pack("{s:o, s:o, s:o, s:o, s:o*, s:I, s:s}", "object", names, "name",
                     source_string(profile, function->name), "fullName",
                     source_string(profile, function->full_name), "module",
                     source_string(profile, module->name), "path",
                     function->file ? source_string(profile, file->path) : NULL, "line",
                     (json_int_t)function->line, "kind", code_kind_name(code_kind_of(profile, id)));
}

static json_t *describe_file(const struct profile *profile, uint32_t id) {
    const struct profile_file *file = &profile->files.items[id];
    json_t *names = json_array();
    add_name(names, "source-file", profile, file->path);
    return json_pack("{s:o, s:o, s:o}", "object", names, "name", source_string(profile, file->name),
                     "path", source_string(profile, file->path));
}

static int compare_ranked(const void *left, const void *right) {
    const struct ranked *a = left, *b = right;
    return COMPARE(b->amount, a->amount) ?: COMPARE(b->is_users, a->is_users) ?: COMPARE(a->id, b->id);
}

static json_t *list_hottest(const struct source_study *study, ranking *all,
                            json_t *(*describe)(const struct profile *profile, uint32_t id)) {
    vector_sort(all, compare_ranked);
    json_t *list = json_array();
    for (size_t i = 0; i < MIN(all->count, MAX_LISTED); i++) {
        json_t *item = describe(study->profile, all->items[i].id);
        json_object_set_new(
            item, "amount",
            json_of_value(metric_value(study->query.metrics[0], all->items[i].amount)));
        json_array_append_new(list, item);
    }
    return json_pack("{s:o, s:I, s:o}", "list", list, "count", (json_int_t)all->count, "whole",
                     json_of_value(metric_value(study->query.metrics[0], study->fold.totals[0])));
}

json_t *source_list_candidates(struct source_study *study) {
    weigh(study);
    AUTO(vector) ranking all = {0};
    for (uint32_t id = 0; id < study->profile->functions.count; id++)
        if (study->chosen.object.has_function[id])
            vector_push(&all, (struct ranked){study->by_function[id], id});
    return list_hottest(study, &all, source_describe_function);
}

struct error *answer_source_objects(struct viewer *viewer, struct viewer *baseline,
                                    const struct parameters *parameters, json_t **out) {
    (void)baseline;
    struct source_study *study;
    TRY(source_study_find(viewer, parameters, &study));
    weigh(study);
    const struct profile *profile = study->profile;
    const char *search = parameters_text(parameters, "search", "");
    AUTO(vector) ranking functions = {0};
    for (uint32_t id = 0; id < profile->functions.count; id++) {
        const struct profile_function *function = &profile->functions.items[id];
        if (!function->is_loop && profile->modules.items[function->module].role != ROLE_MARKER &&
            strcasestr(profile_string(profile, function->name), search))
            vector_push(&functions, (struct ranked){study->by_function[id], id,
                                                    profile->modules.items[function->module].role ==
                                                        ROLE_USER});
    }
    AUTO(vector) ranking files = {0};
    for (uint32_t id = 1; id < profile->files.count; id++)
        if (strcasestr(profile_string(profile, profile->files.items[id].path), search))
            vector_push(&files, (struct ranked){study->by_file[id], id});
    *out = json_pack("{s:o, s:o}", "functions",
                     list_hottest(study, &functions, source_describe_function), "files",
                     list_hottest(study, &files, describe_file));
    return NULL;
}
