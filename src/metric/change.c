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
        run->is_disturbed =
            side.count > 2 && log(run->amount / amounts.items[side.count / 3]) >
                                  DISTURBED_DEVIATIONS * MAX(deviation, run->sampling_error);
}

struct moments {
    size_t count;
    double mean;
    double squares;           /* of the logarithms, about their mean */
    double sampling_variance; /* of the mean's logarithm */
};

static struct moments moments_of(struct observations side) {
    struct moments moments = {0};
    double mean_log = 0;
    for (const struct observation *run = side.items; run < side.items + side.count; run++) {
        if (run->is_disturbed)
            continue;
        double step = log(run->amount) - mean_log;
        moments.count++;
        mean_log += step / moments.count;
        moments.squares += step * (log(run->amount) - mean_log);
        moments.mean += (run->amount - moments.mean) / moments.count;
        moments.sampling_variance += pow(run->sampling_error, 2);
    }
    moments.sampling_variance /= pow(moments.count, 2);
    return moments;
}

struct change change_estimate(struct observations before, struct observations after) {
    double deviation = usual_deviation((struct observations[]){before, after});
    mark_disturbed(before, MAX(deviation, LEAST_DEVIATION));
    mark_disturbed(after, MAX(deviation, LEAST_DEVIATION));
    struct moments a = moments_of(before), b = moments_of(after);
    size_t degrees = a.count + b.count - 2;
    double variance =
        degrees > 0 ? (a.squares + b.squares) / degrees * (1.0 / a.count + 1.0 / b.count) : 0;
    double margin = MAX(student_t_90(degrees) * sqrt(variance),
                        student_t_90(0) * sqrt(a.sampling_variance + b.sampling_variance));
    double ratio = b.mean / a.mean;
    return (struct change){a.mean, b.mean, ratio * exp(-margin), ratio * exp(margin), degrees > 0};
}
