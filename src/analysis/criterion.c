#include "analysis/criterion.h"

#include "base/clock.h"
#include "base/name.h"

#include <math.h>

static const char *skip_spaces(const char *text) { return text + strspn(text, " \t"); }

static char *trimmed(const char *begin, const char *end, struct arena *arena) {
    begin = skip_spaces(begin);
    while (end > begin && strchr(" \t", end[-1]))
        end--;
    return arena_copy(arena, begin, end - begin);
}

static struct error *malformed(const char *text, const char *problem) {
    return error_hint(error_new(ERROR_USAGE, "-fail-if '%s' %s", text, problem),
                      "write it in quotes, as 'CPU Time > +5%%' or 'Elapsed Time > +0.2s'");
}

static struct error *find_metric(const char *name, const struct profile *profile,
                                 struct criterion *criterion) {
    criterion->is_of_elapsed_time = strcasecmp(name, ELAPSED_TIME_TITLE) == 0;
    if (criterion->is_of_elapsed_time)
        return NULL;
    const struct ratio *ratio = ratios_find(ratios_of(profile), name);
    if (ratio && ratio->of_whole.formula) {
        criterion->ratio = ratio;
        return NULL;
    }
    AUTO(arena) struct arena arena = {0};
    struct metric metrics[METRIC_LIMIT];
    const char *titles[METRIC_LIMIT + 2] = {ELAPSED_TIME_TITLE};
    size_t count = metrics_available(profile, metrics), title_count = 1;
    for (size_t i = 0; i < count; i++) {
        if (metrics[i].unit == UNIT_NONE)
            continue;
        criterion->metric = metrics[i];
        titles[title_count++] = metric_title(metrics[i], &arena);
        if (metric_is_named(metrics[i], name))
            return NULL;
    }
    struct error *error = error_new(ERROR_USAGE, "%s has no metric '%s'", profile->path, name);
    if (ratio)
        return error_hint(error, "%s", ratio->of_whole.absence);
    vector_each (other, &ratios_of(profile)->list)
        if ((*other)->of_whole.formula && title_count <= METRIC_LIMIT)
            titles[title_count++] = (*other)->title;
    const char *suggestion = name_suggest(name, titles, title_count);
    AUTO(free) char *list = name_join(titles, ", ");
    return suggestion ? error_hint(error, "did you mean '%s'?", suggestion)
                      : error_hint(error, "choose from: %s", list);
}

static struct error *read_limit(const char *text, struct criterion *criterion) {
    static const struct {
        const char *symbol;
        enum unit unit;
        double scale;
    } units[] = {
        {"s", UNIT_NANOSECONDS, NS_PER_S},
        {"ms", UNIT_NANOSECONDS, NS_PER_MS},
        {"us", UNIT_NANOSECONDS, NS_PER_US},
        {"", UNIT_NUMBER, 1},
        {"", UNIT_PERCENT, 1},
        {"", UNIT_QUOTIENT, 1},
        {"", UNIT_BYTES, 1},
        {"B", UNIT_BYTES, 1},
        {"KB", UNIT_BYTES, 1 << 10},
        {"MB", UNIT_BYTES, 1 << 20},
        {"GB", UNIT_BYTES, 1 << 30},
    };
    char *end;
    double number = strtod(text, &end);
    if (end == text || !isfinite(number))
        return malformed(criterion->text, "has no limit");
    const char *symbol = skip_spaces(end);
    criterion->is_relative = strcmp(symbol, "%") == 0;
    criterion->limit = number / 100;
    if (criterion->is_relative)
        return NULL;
    enum unit unit = criterion_unit(criterion);
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        if (units[i].unit != unit || strcasecmp(symbol, units[i].symbol) != 0)
            continue;
        criterion->limit = number * units[i].scale;
        /* Without one it reads like a bound on the amount itself. */
        bool has_sign = *text == '+' || *text == '-' || number == 0;
        return has_sign ? NULL : malformed(criterion->text, "limits a change, so it needs + or -");
    }
    return malformed(criterion->text, unit == UNIT_NANOSECONDS ? "needs a limit in %, s, ms or us"
                                      : unit == UNIT_BYTES
                                          ? "needs a limit in %, B, KB, MB or GB"
                                          : "needs a plain number, or a limit in %");
}

struct error *criterion_parse(const char *text, const struct profile *profile,
                              struct criterion *out) {
    const char *sign = strpbrk(text, "<>");
    if (!sign)
        return malformed(text, "has neither > nor <");
    AUTO(arena) struct arena arena = {0};
    struct criterion criterion = {text, .is_above = *sign == '>'};
    TRY(find_metric(trimmed(text, sign, &arena), profile, &criterion));
    TRY(read_limit(trimmed(sign + 1 + (sign[1] == '='), text + strlen(text), &arena), &criterion));
    *out = criterion;
    return NULL;
}

static bool is_beyond(const struct criterion *criterion, struct change change, double difference) {
    double limit = criterion->limit * (criterion->is_relative ? change.before : 1);
    return criterion->is_above ? difference > limit : difference < limit;
}

enum outcome criterion_judge(const struct criterion *criterion, struct change change) {
    if (is_beyond(criterion, change, criterion->is_above ? change.low : change.high))
        return OUTCOME_FAIL;
    return is_beyond(criterion, change, change.after - change.before) ? OUTCOME_DOUBT
                                                                      : OUTCOME_PASS;
}
