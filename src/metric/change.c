#include "metric/change.h"

#include "base/cleanup.h"
#include "base/macros.h"
#include "base/vector.h"

#include <math.h>

/* A run is disturbed if it is this many standard deviations slower than its side's reference. */
static const double DISTURBED_DEVIATIONS = 2.5;
/* A few runs may agree closely by chance, which must not make all others look disturbed. */
static const double LEAST_DEVIATION = 0.025;
/* A quarter of the gaps between draws from a normal distribution are below about this many of its
 * standard deviations. */
static const double LOWER_QUARTILE_GAP = 0.5;

/* The first terms of Fisher's expansion in the normal quantile `z`: within 1% from 3 degrees. */
static double student_t(double z, double degrees) {
    double first = (pow(z, 3) + z) / 4, second = (5 * pow(z, 5) + 16 * pow(z, 3) + 3 * z) / 96;
    double third = (3 * pow(z, 7) + 19 * pow(z, 5) + 17 * pow(z, 3) - 15 * z) / 384;
    return z + (first + (second + third / degrees) / degrees) / degrees;
}

double student_t_975(size_t degrees) {
    return degrees > 2 ? student_t(1.960, degrees) : degrees == 2 ? 4.303 : 12.706;
}

/* With no degrees, the variance is known rather than estimated. */
static double student_t_90(size_t degrees) {
    const double z = 1.2816;
    return degrees > 1 ? student_t(z, degrees) : degrees == 1 ? 3.078 : z;
}

static int compare_doubles(const void *a, const void *b) {
    return COMPARE(*(const double *)a, *(const double *)b);
}

/* From the smaller gaps between runs of one side, which disturbed runs leave alone. */
static double usual_deviation(const struct observations sides[2]) {
    AUTO(vector) VECTOR(double) gaps = {0};
    for (const struct observations *side = sides; side < sides + 2; side++)
        for (size_t i = 0; i < side->count; i++)
            for (size_t j = 0; j < i; j++)
                vector_push(&gaps, fabs(log(side->items[i].amount / side->items[j].amount)));
    vector_sort(&gaps, compare_doubles);
    return gaps.count > 0 ? gaps.items[gaps.count / 4] / LOWER_QUARTILE_GAP : 0;
}

/* The reference is a third of the way up, so it holds though most runs are disturbed. */
static void mark_disturbed(struct observations side, double deviation) {
    AUTO(vector) VECTOR(double) amounts = {0};
    for (size_t i = 0; i < side.count; i++)
        vector_push(&amounts, side.items[i].amount);
    vector_sort(&amounts, compare_doubles);
    for (struct observation *run = side.items; run < side.items + side.count; run++)
        run->is_disturbed = side.count > 2 && !run->is_own_doing &&
                            log(run->amount / amounts.items[side.count / 3]) >
                                DISTURBED_DEVIATIONS * MAX(deviation, run->sampling_error);
}

struct moments {
    size_t count;
    double mean;
    double squares;           /* of the amounts or their logarithms, about their mean */
    double sampling_variance; /* of that mean */
};

static struct moments moments_of(struct observations side, bool of_logarithms) {
    struct moments moments = {0};
    double mean_value = 0;
    for (const struct observation *run = side.items; run < side.items + side.count; run++) {
        if (run->is_disturbed)
            continue;
        double value = of_logarithms ? log(run->amount) : run->amount, step = value - mean_value;
        moments.count++;
        mean_value += step / moments.count;
        moments.squares += step * (value - mean_value);
        moments.mean += (run->amount - moments.mean) / moments.count;
        moments.sampling_variance += pow(run->sampling_error * (of_logarithms ? 1 : value), 2);
    }
    moments.sampling_variance /= pow(moments.count, 2);
    return moments;
}

static double margin_of(struct moments a, struct moments b) {
    size_t degrees = a.count + b.count - 2;
    double variance =
        degrees > 0 ? (a.squares + b.squares) / degrees * (1.0 / a.count + 1.0 / b.count) : 0;
    return MAX(student_t_90(degrees) * sqrt(variance),
               student_t_90(0) * sqrt(a.sampling_variance + b.sampling_variance));
}

static bool has_zero(struct observations side) {
    for (size_t i = 0; i < side.count; i++)
        if (side.items[i].amount == 0)
            return true;
    return false;
}

struct change change_estimate(struct observations before, struct observations after) {
    if (has_zero(before) || has_zero(after)) {
        struct moments a = moments_of(before, false), b = moments_of(after, false);
        double difference = b.mean - a.mean, margin = margin_of(a, b);
        return (struct change){a.mean, b.mean, difference - margin, difference + margin,
                               a.count + b.count > 2};
    }
    double deviation = usual_deviation((struct observations[]){before, after});
    mark_disturbed(before, MAX(deviation, LEAST_DEVIATION));
    mark_disturbed(after, MAX(deviation, LEAST_DEVIATION));
    struct moments a = moments_of(before, true), b = moments_of(after, true);
    double factor = exp(margin_of(a, b));
    return (struct change){a.mean, b.mean, b.mean / factor - a.mean, b.mean * factor - a.mean,
                           a.count + b.count > 2};
}
