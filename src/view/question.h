/* What the GUI asks about a result: a name and parameters in, JSON out. The server and the offline
 * page both get their answers here, from the queries that the command line's reports use. */
#pragma once

#include "view/viewer.h"

#include <jansson.h>

/* `baseline` is the result that this one is compared with, or NULL. */
typedef struct error *answer_function(struct viewer *viewer, struct viewer *baseline,
                                      const struct parameters *parameters, json_t **out);

/* NULL if there is no such question. */
answer_function *question_find(const char *name);

/* How much the filters keep, or why they keep nothing. */
answer_function answer_filters;

/* The largest values of one grouping, to filter by. Takes group-by, metric and search. */
answer_function answer_choices;

/* The visible rows of a grid. */
answer_function answer_grid;

/* The result's metrics and groupings. */
answer_function answer_result;

/* The summary's items in preorder, and its text. With a baseline, those of the comparison. */
answer_function answer_summary;

/* The Source view. All but the text take metric, and column for each further metric. */
answer_function answer_source;           /* the lines and the outline of a source-object */
answer_function answer_source_text;      /* the stored text of a file, by its id */
answer_function answer_source_objects;   /* the hottest functions and files that fit a search */
answer_function answer_assembly;         /* a source-object's rows, by first and count */
answer_function answer_assembly_of_line; /* which of those rows come from a file's line */

/* One of the stacks of a row. Takes row (filters), metric, role and index; and for a row in a tree,
 * each callee from the root, or each caller from the innermost frame, or with skip from the next.
 */
answer_function answer_stacks;

/* The timeline: its tracks; what they hold, from tracks, start, end and bin-count; and what one
 * mostly did, from track, state, start and end. All take rows, and ignore the time filter. */
answer_function answer_tracks, answer_timeline, answer_moment;

/* The frames of a flame graph that are wide enough to see. Takes metric, inverted, by-thread, zoom,
 * search, and resolution: the number of the narrowest frames that would fill the graph's width. */
answer_function answer_flame;
