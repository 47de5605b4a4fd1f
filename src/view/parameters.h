/* The names and values of a question, as its URL gave them. A name may repeat. */
#pragma once

#include "query/query.h"

struct parameter {
    const char *name, *value; /* borrowed */
};

struct parameters {
    VECTOR(struct parameter) list;
};

/* The last value, or `otherwise`. */
const char *parameters_text(const struct parameters *parameters, const char *name,
                            const char *otherwise);

/* These leave `out` as it is if the name is absent. */
struct error *parameters_count(const struct parameters *parameters, const char *name, size_t limit,
                               size_t *out) MUST_USE;
struct error *parameters_seconds(const struct parameters *parameters, const char *name,
                                 uint64_t *out_ns) MUST_USE;
struct error *parameters_metric(const struct parameters *parameters, const char *name,
                                const struct profile *profile, struct metric *out) MUST_USE;
