#include "server/api.h"

#include "server/catalog.h"
#include "server/sample.h"
#include "server/settings.h"
#include "view/question.h"

void api_deinit(struct api *api) {
    auto_run(&api->run);
    project_deinit(&api->project);
}

static struct error *answer_of_result(struct project *project, const char *name,
                                      const struct parameters *parameters, json_t **out) {
    answer_function *answer = question_find(name);
    if (!answer)
        return error_new(ERROR_USAGE, "there is no question '%s'", name);
    struct viewer *viewer, *baseline = NULL;
    TRY(project_open(project, parameters_text(parameters, "r", ""), &viewer));
    const char *baseline_name = parameters_text(parameters, "baseline", NULL);
    if (baseline_name && strcmp(baseline_name, viewer_name(viewer)) == 0)
        baseline = viewer;
    else if (baseline_name)
        TRY(project_open(project, baseline_name, &baseline));
    return answer(viewer, baseline, parameters, out);
}

static json_t *describe_run(struct api *api) {
    return api->run ? run_describe(api->run) : json_pack("{s:s}", "state", "none");
}

struct error *api_answer(struct api *api, const char *name, const struct parameters *parameters,
                         json_t **out) {
    if (strcmp(name, "project") == 0)
        return project_list(&api->project, out);
    if (strcmp(name, "run") == 0)
        *out = describe_run(api);
    else if (strcmp(name, "events") == 0)
        *out = catalog_events();
    else if (strcmp(name, "catalog") == 0)
        *out = json_pack("{s:o, s:o, s:o, s:o}", "analyses", catalog_analyses(), "options",
                         catalog_options(), "sample", sample_describe(), "settings",
                         settings_read(api->project.folder));
    else
        return answer_of_result(&api->project, name, parameters, out);
    return NULL;
}

static struct error *start(struct api *api, json_t *body) {
    if (api->run && run_is_collecting(api->run))
        return error_hint(error_new(ERROR_FAILED, "a collection is already running"),
                          "stop it first");
    struct run *run;
    TRY(run_start(api->project.folder, body, &run));
    auto_run(&api->run);
    api->run = run;
    return NULL;
}

static struct error *carry_out(struct api *api, const char *name, json_t *body) {
    if (strcmp(name, "start") == 0)
        return start(api, body);
    if (strcmp(name, "remember") == 0)
        return settings_write(api->project.folder, body);
    if (strcmp(name, "unpack-sample") == 0)
        return sample_unpack(api->project.folder);
    if (strcmp(name, "steer") != 0)
        return error_new(ERROR_USAGE, "there is no command '%s'", name);
    if (!api->run)
        return error_new(ERROR_FAILED, "no collection has been started");
    return run_steer(api->run, json_string_value(json_object_get(body, "verb")) ?: "");
}

struct error *api_obey(struct api *api, const char *name, json_t *body, json_t **out) {
    TRY(carry_out(api, name, body));
    *out = describe_run(api);
    return NULL;
}
