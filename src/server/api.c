#include "server/api.h"

#include "view/question.h"

struct error *api_answer(struct project *project, const char *name,
                         const struct parameters *parameters, json_t **out) {
    if (strcmp(name, "project") == 0)
        return project_list(project, out);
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
