/* What the sections about a core's counters share. */
#pragma once

#include "analysis/summary/section.h"
#include "metric/ratio.h"

#define TITLE_TOP_DOWN "Top-Down Analysis"

/* A ratio over all that the summary is about. */
struct figure {
    const struct ratio *ratio;
    struct ratio_value whole;
};

/* In the order of the profile's ratios, up to one without a ratio. They last as the arena does. */
const struct figure *findings_figures(struct findings *findings, struct arena *arena);

static inline bool figure_is_known(const struct figure *figure) {
    return figure && figure->whole.value.unit != UNIT_NONE;
}

static inline bool figure_is_level_1(const struct figure *figure) {
    return figure->ratio->is_top_down && !figure->ratio->parent;
}

/* Of that type of core, which is NULL where there is only one. NULL if there is no such figure. */
const struct figure *figure_named(const struct figure *figures, const char *core, const char *name);

/* The largest flagged one right below it that is more than its margin, or NULL. */
const struct figure *figure_worst_part(const struct figure *figure);

/* Its share of the cycles of all types of core, in percent. */
double core_percent(const struct figure *figures, const char *core);

/* The one with the most cycles, or else the first. */
const char *busiest_core(const struct figure *figures);

/* As in "48.8% +/- 2.1 of slots". */
const char *figure_in_words(const struct figure *figure, struct arena *arena);

/* The model's advice, worded as a summary's is; NULL if it has none. */
const char *figure_advice(const struct figure *figure, struct arena *arena);

/* One line, with the reason if it has no value. */
void summary_add_ratio(struct summary *summary, unsigned level, const struct ratio *ratio,
                       struct ratio_value value);

/* The top-down tree of each type of core, as far as it was counted. A brief one has two levels, and
 * no advice. */
void summary_add_pipeline(struct findings *findings, bool is_brief, struct summary *summary);

/* Where most of a ratio comes from. An id is 0 if there are too few samples to tell. */
struct culprit {
    uint32_t function, loop;
    double function_percent, loop_percent; /* of all of it */
};

struct culprit culprit_of(const struct findings *findings, const struct figure *figure,
                          const struct figure *base);
