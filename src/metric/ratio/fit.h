/* Fits a formula to the events of a result, so that as much of it as can be is of one group. */
#pragma once

#include "metric/ratio.h"
#include "pmu/model/model.h"

enum { TERM_SECONDS = 0 };

struct fitting {
    const struct profile *profile;
    struct ratios *ratios;
    const struct core_model *model;
    const char *core; /* whose events to take; NULL unless there are several core types */
    const struct model_entry *entries[RECORD_EVENT_LIMIT + 1]; /* of each event, or NULL */
};

/* Sets up the terms of the seconds and of each event. */
void terms_measure(struct ratios *ratios, const struct profile *profile);

/* The index of the term of a metric that adds up, which is added if it is new. */
size_t terms_add_sum(struct ratios *ratios, const struct profile *profile, struct metric metric);

/* The core type that an event counted on, or NULL for any. */
const char *event_core(const struct profile *profile, uint32_t event);

/* Fills in `entries`, by the events' names. */
void fitting_find_entries(struct fitting *fitting);

struct ratio_form fit_formula(const struct fitting *fitting, const struct formula *formula,
                              bool is_for_rows);
