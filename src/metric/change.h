/* How much a total changed between two sets of runs, on a machine that others use too.
 *
 * Interference only adds time, and now and then much of it. So runs that are far slower than the
 * faster ones of their side are set aside, and Student's t on the logarithms of the others gives
 * the interval. A total that is 0 in some run has no logarithm, so there it is t on all the
 * amounts. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { CHANGE_CONFIDENCE_PERCENT = 80 }; /* of an interval: each end is wrong once in ten */

struct observation {
    double amount;
    double sampling_error; /* its standard error from sampling alone, as a share of it */
    bool is_disturbed;     /* set by `change_estimate` */
    bool is_own_doing;     /* it is no time, so other programs add nothing to it */
};

struct observations {
    struct observation *items;
    size_t count; /* at least 1 */
};

struct change {
    double before, after; /* the means of the undisturbed runs */
    double low, high;     /* the interval of after - before */
    bool knows_noise;     /* whether some side had runs enough to show how they vary */
};

struct change change_estimate(struct observations before, struct observations after);

/* The value that Student's t exceeds once in forty draws. */
double student_t_975(size_t degrees);
