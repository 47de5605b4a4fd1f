#include "view/parameters.h"

const char *parameters_text(const struct parameters *parameters, const char *name,
                            const char *otherwise) {
    vector_each (parameter, &parameters->list)
        if (strcmp(parameter->name, name) == 0)
            otherwise = parameter->value;
    return otherwise;
}

struct error *parameters_count(const struct parameters *parameters, const char *name, size_t limit,
                               size_t *out) {
    const char *text = parameters_text(parameters, name, NULL);
    if (!text)
        return NULL;
    char *end;
    unsigned long long count = strtoull(text, &end, 10);
    if (end == text || *end || count > limit)
        return error_new(ERROR_USAGE, "%s takes a whole number up to %zu, not '%s'", name, limit,
                         text);
    *out = count;
    return NULL;
}

struct error *parameters_seconds(const struct parameters *parameters, const char *name,
                                 uint64_t *out_ns) {
    const char *text = parameters_text(parameters, name, NULL);
    return text ? filter_parse_seconds(name, text, out_ns) : NULL;
}

struct error *parameters_metric(const struct parameters *parameters, const char *name,
                                const struct profile *profile, struct metric *out) {
    const char *title = parameters_text(parameters, name, NULL);
    if (!title)
        return NULL;
    AUTO(arena) struct arena arena = {0};
    struct metric metrics[METRIC_LIMIT];
    for (size_t i = 0, count = metrics_available(profile, metrics); i < count; i++) {
        if (strcmp(metric_title(metrics[i], &arena), title) == 0) {
            *out = metrics[i];
            return NULL;
        }
    }
    return error_new(ERROR_USAGE, "this result has no metric '%s'", title);
}
