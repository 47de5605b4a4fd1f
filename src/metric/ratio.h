/* Ratios: the metrics of a core model, built in or the user's own, bound to a result's events.
 * They do not add up. Each is worked out from the sums of a row, or of the whole, when it is shown.
 *
 * A formula may name events, the constants of PROPERTY_CONSTANTS, the elapsed `seconds`, and any
 * metric that adds up, by its title: "CPU Time", in seconds. */
#pragma once

#include "metric/metric.h"
#include "pmu/model/formula.h"

#define TITLE_CLOCKTICKS "Clockticks"
#define TITLE_INSTRUCTIONS "Instructions Retired"

/* The absence of a metric that a model has no formula for. */
#define RATIO_NOT_OFFERED "this CPU has no events for it"

/* A row has no value unless one of the ratio's events has so many samples in it. */
enum { RATIO_MIN_SAMPLES = 10 };

/* A margin is so many standard errors. */
enum { RATIO_ERRORS_IN_MARGIN = 2 };

/* A formula and what it reads. */
struct ratio_form {
    const struct formula *formula; /* NULL if it cannot be had */
    const char *absence;           /* then why, as in "cycles was not counted" */
    const size_t *terms;           /* for each of its inputs, an index in the ratios' terms */
    size_t term_count;
    bool spans_groups; /* its events did not all count at the same times */
    double coverage;   /* the least share of the time for which one of them counted */
};

struct ratio {
    const struct ratios *owner;
    const struct ratio *parent; /* an earlier one, or NULL */
    unsigned level;             /* 0 without a parent */
    bool is_users;              /* their own file defines it */
    bool is_top_down;           /* a part of the pipeline's slots, or below one */
    const char *name;           /* "Memory Bound" */
    const char *core;           /* the title of its core type where there are several, or NULL */
    const char *title;          /* "P-core:Back-End Bound:Memory Bound" */
    enum unit unit;             /* UNIT_PERCENT, UNIT_QUOTIENT, or UNIT_NUMBER for a count */
    const char *unit_name;      /* all that the model says of that; may be NULL */
    double above, below;        /* the thresholds, in the unit of its values; NaN for none */
    const char *help, *advice;  /* may be NULL */
    struct ratio_form of_whole; /* which may use events that were only counted */
    struct ratio_form of_rows;
};

/* Something that formulas read. */
struct ratio_term {
    struct metric metric; /* UNIT_NONE for the elapsed seconds */
    /* Among the inputs, if rows read it: its amount, and the number of samples behind that. */
    size_t amount_input, samples_input;
    double scale;                 /* from amounts to what formulas read */
    uint64_t total, sample_count; /* without a filter */
    bool is_sampled;              /* so rows have it */
    bool is_counted;              /* so its total has no sampling error */
    bool is_exact;                /* nor has a row, as each occurrence is a sample */
    double coverage;              /* 0 if it never had the hardware */
    double drift; /* the standard error of scaling it to the whole time, as a share of it */
};

struct ratios {
    VECTOR(struct ratio *) list;     /* in preorder, one core type after another */
    VECTOR(struct ratio_term) terms; /* the seconds, then each event by its id, then others */
    VECTOR(struct metric) inputs;    /* what must be added up for a row */
    const char *problem;             /* with the result's models, for which ratios are missing */
    struct arena arena;
};

struct ratio_value {
    struct value value;  /* UNIT_NONE if there is none. A share lies between 0 and 100% */
    const char *absence; /* then why */
    double margin;       /* in its unit: it is off by more about once in twenty times */
    double coverage;     /* as in its form */
    bool spans_groups;
    bool is_uncertain; /* the margin is too wide to act on it */
    bool is_flagged;   /* it passes its threshold, and so do its parents that have one */
};

/* Never NULL, and empty for a result without counters. They are kept with the profile. */
const struct ratios *ratios_of(const struct profile *profile);

/* By its title or else its name, in any case; the first core type's if there are several. */
const struct ratio *ratios_find(const struct ratios *ratios, const char *name);

/* Over the profile's samples: under a filter, that is as for a row. */
struct ratio_value ratio_of_whole(const struct ratio *ratio, const struct profile *profile);

/* `sums` has the row's amount of each of the owner's inputs, in their order. */
struct ratio_value ratio_of_row(const struct ratio *ratio, const uint64_t *sums);
