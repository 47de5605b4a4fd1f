/* A ratio's value, and how far to trust it. */
#include "base/memory.h"
#include "metric/ratio.h"

#include <math.h>

enum { TERM_LIMIT = METRIC_ID_COUNT + RECORD_EVENT_LIMIT + 1 };

/* A margin is too wide past this share of the value, and for a percentage past these points too. */
static const double wide_share = 0.2, wide_points = 5;
static const double useless_points = 50;

struct reading {
    double amounts[TERM_LIMIT];
    double sampling_errors[TERM_LIMIT], drifts[TERM_LIMIT]; /* standard ones, of the amounts */
    bool is_sampled;
    uint64_t most_samples;
};

/* Samples come at regular counts, so chance decides only which row gets each, and a row that has
 * all of them is off by one at most. One that has none may have had nearly the events for one. */
static double sampling_error(const struct ratio_term *term, double amount, uint64_t samples) {
    double count = (double)samples, all = (double)MAX(term->sample_count, 1);
    double period = samples > 0 ? amount / count : (double)term->total / all;
    return period * sqrt(count * MAX(1 - count / all, 0) + 1);
}

/* `sums` is NULL for the whole run. */
static void read_terms(const struct ratios *ratios, const struct ratio_form *form,
                       const uint64_t *sums, struct reading *out) {
    out->is_sampled = false;
    out->most_samples = 0;
    for (size_t i = 0; i < form->term_count; i++) {
        const struct ratio_term *term = &ratios->terms.items[form->terms[i]];
        double amount = term->scale * (double)(sums ? sums[term->amount_input] : term->total);
        out->amounts[i] = amount;
        out->drifts[i] = amount * term->drift;
        out->sampling_errors[i] = 0;
        if (term->is_exact || (!sums && term->is_counted))
            continue;
        uint64_t samples = sums ? sums[term->samples_input] : term->sample_count;
        out->sampling_errors[i] = sampling_error(term, amount, samples);
        out->is_sampled = true;
        out->most_samples = MAX(out->most_samples, samples);
    }
}

/* Moves each input by its error, and adds the effects up as independent ones. */
static double margin_of(const struct ratio_form *form, double *amounts, const double *errors,
                        double value) {
    double squares = 0;
    for (size_t i = 0; i < form->term_count; i++) {
        double amount = amounts[i], effect = 0;
        for (int sign = -1; sign <= 1 && errors[i] > 0; sign += 2) {
            amounts[i] = MAX(amount + sign * errors[i], 0);
            effect = fmax(effect, fabs(formula_evaluate(form->formula, amounts) - value));
        }
        amounts[i] = amount;
        squares += effect * effect;
    }
    return RATIO_ERRORS_IN_MARGIN * sqrt(squares);
}

static bool is_noise(const struct ratio *ratio, double value, double margin) {
    if (ratio->unit == UNIT_PERCENT)
        return margin > MAX(useless_points, ratio->is_users ? fabs(value) : 0);
    return value != 0 && margin > fabs(value);
}

/* Estimates can put a share out of bounds, and are then wrong by that much at least. A percentage
 * of the user's own need be no share. */
static double bounded(const struct ratio *ratio, double value) {
    if (ratio->unit == UNIT_NUMBER)
        return MIN(MAX(value, 0), 0x1p63);
    return ratio->unit == UNIT_PERCENT && !ratio->is_users ? MIN(MAX(value, 0), 100) : value;
}

static struct ratio_value evaluate(const struct ratio *ratio, const uint64_t *sums) {
    const struct ratio_form *form = sums ? &ratio->of_rows : &ratio->of_whole;
    struct ratio_value out = {
        .absence = form->absence, .coverage = form->coverage, .spans_groups = form->spans_groups};
    if (!form->formula)
        return out;
    struct reading reading;
    read_terms(ratio->owner, form, sums, &reading);
    bool is_estimate = ratio->unit != UNIT_NUMBER && reading.is_sampled;
    bool is_scant = is_estimate && reading.most_samples < RATIO_MIN_SAMPLES;
    double value = is_scant ? NAN : formula_evaluate(form->formula, reading.amounts);
    double sampling =
        is_scant ? 0 : margin_of(form, reading.amounts, reading.sampling_errors, value);
    if (!isfinite(value) || (is_estimate && is_noise(ratio, value, sampling))) {
        out.absence = reading.is_sampled ? "there are too few samples" : "it divides by 0";
        return out;
    }
    if (ratio->unit == UNIT_NUMBER && ratio->is_users && round(value) < 0) {
        out.absence = "it is below 0, which `unit count` cannot show";
        return out;
    }
    double shown = bounded(ratio, value);
    out.margin = fmax(hypot(sampling, margin_of(form, reading.amounts, reading.drifts, value)),
                      fabs(value - shown));
    out.value = ratio->unit == UNIT_NUMBER ? value_integer(UNIT_NUMBER, (uint64_t)round(shown))
                                           : value_real(ratio->unit, shown);
    out.is_uncertain =
        ratio->unit != UNIT_NUMBER &&
        out.margin > MAX(wide_share * fabs(shown), ratio->unit == UNIT_PERCENT ? wide_points : 0);
    out.is_flagged = shown > ratio->above || shown < ratio->below;
    return out;
}

struct ratio_value ratio_of_row(const struct ratio *ratio, const uint64_t *sums) {
    struct ratio_value value = evaluate(ratio, sums);
    for (const struct ratio *up = ratio->parent; up && value.is_flagged; up = up->parent)
        if (!isnan(up->above) || !isnan(up->below))
            value.is_flagged = evaluate(up, sums).is_flagged;
    return value;
}

struct ratio_value ratio_of_whole(const struct ratio *ratio, const struct profile *profile) {
    if (profile->unfiltered.count == 0)
        return ratio_of_row(ratio, NULL);
    const struct ratios *ratios = ratio->owner;
    AUTO(free) uint64_t *sums = NEW_ARRAY(uint64_t, ratios->inputs.count + 1);
    for (const struct ratio *up = ratio; up; up = up->parent) {
        for (size_t i = 0; i < up->of_rows.term_count; i++) {
            const struct ratio_term *term = &ratios->terms.items[up->of_rows.terms[i]];
            size_t inputs[] = {term->amount_input, term->samples_input};
            for (size_t j = 0; j < COUNT_OF(inputs); j++)
                sums[inputs[j]] =
                    sums[inputs[j]] ?: metric_total(profile, ratios->inputs.items[inputs[j]]);
        }
    }
    return ratio_of_row(ratio, sums);
}
