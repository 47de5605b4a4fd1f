/* A result's summary as data: a tree of metrics, tables and advice for the writers to render.
 * Its text lies in its own arena or in the profile, which must outlive it. */
#pragma once

#include "analysis/histogram.h"
#include "query/query.h"
#include "query/table.h"

enum summary_kind {
    SUMMARY_HEADING,
    SUMMARY_METRIC,
    SUMMARY_TABLE,
    SUMMARY_HISTOGRAM,
    SUMMARY_ADVICE, /* about the last item before it of a lower level */
};

/* What an item is for, by which a page lays it out. Text has the items in their order. */
enum summary_purpose {
    PURPOSE_DETAIL,
    PURPOSE_SCOPE, /* says which part of the run the rest is about */
    PURPOSE_VERDICT,
    PURPOSE_TOTAL,
    PURPOSE_CHANGE,   /* of a total, between two results */
    PURPOSE_PIPELINE, /* a heading, and the tree of a core's slots under it */
    PURPOSE_ROOFLINE, /* a line, and under it the tables of its roofs and its points */
    PURPOSE_TRUST,
    PURPOSE_PLATFORM,
    PURPOSE_NEXT_STEP,
    PURPOSE_RECOMMENDATION, /* of another analysis */
};

struct summary_item {
    enum summary_kind kind;
    unsigned level;
    const char *name; /* of all but advice */
    enum summary_purpose purpose;
    enum unit unit;
    struct value value;       /* of `unit`, or none if it is not measured: a remark then says why */
    const char *remark;       /* follows the value, as in "96.3% (11.554 out of 12)"; may be NULL */
    bool is_command;          /* the value is for pasting into a shell, so it is never broken */
    const char *const *words; /* of a command that collects, up to a NULL; else NULL */
    const struct ratio *ratio; /* if it is one; its remark then only words what the value holds */
    struct table *table;
    struct histogram *histogram;
    const struct matrix *matrix; /* of which the table lists the largest cells, or NULL */
    struct record_notice advice; /* worded like an error; the hint may be "" */
};

struct summary {
    VECTOR(struct summary_item) items; /* in preorder */
    enum summary_purpose purpose;      /* of the items that are added next */
    struct arena arena;
};

/* Fills a zeroed summary. The query gives the modes, and the grouping of the top table. */
struct error *summary_build(const struct profile *profile, const struct query *query,
                            struct summary *summary) MUST_USE;
void summary_deinit(struct summary *summary);
DEFINE_AUTO_DEINIT(summary)

void summary_remove_advice(struct summary *summary);

/* For the sections. An item is valid until the next is added, and borrows its name. */
struct summary_item *summary_add(struct summary *summary, enum summary_kind kind, unsigned level,
                                 const char *name);
struct summary_item *summary_add_metric(struct summary *summary, unsigned level, const char *name,
                                        struct value value);
struct table *summary_add_table(struct summary *summary, unsigned level, const char *name);
/* It has room for so many bins, and none yet. */
struct histogram *summary_add_histogram(struct summary *summary, unsigned level, const char *name,
                                        size_t bin_count);
void summary_advise(struct summary *summary, unsigned level, const char *hint, const char *format,
                    ...) PRINTF_LIKE(4);
