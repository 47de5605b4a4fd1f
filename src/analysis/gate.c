#include "analysis/gate.h"

#include "base/buffer.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/size.h"
#include "query/compare/compare.h"
#include "query/ratios.h"
#include "trace/property.h"

#include <math.h>

enum { TOP_COUNT = 5 };

static void check_ending(const struct profile *profile, struct summary *summary) {
    const char *hint = "record it again", *path = profile->path;
    if (!profile->has_end || profile->end.reason == END_STOPPED)
        summary_advise(summary, 1, hint, "the recording of %s ends before its program did", path);
    else if (profile->end.reason == END_DETACHED)
        summary_advise(summary, 1, "to compare a part of a run, give both sides the same -duration",
                       "the recording of %s was stopped before its program ended", path);
    else if (profile->end.reason == END_TARGET_KILLED)
        summary_advise(summary, 1, hint, "the program in %s was killed by signal %u", path,
                       profile->end.status);
    else if (profile->end.status != 0)
        summary_advise(summary, 1, hint, "the program in %s failed with status %u", path,
                       profile->end.status);
    else if (profile->problems.count > 0)
        summary_advise(summary, 1, hint, "a part of %s could not be read", path);
}

static const char *describe_sampler(const struct profile *profile, struct arena *arena) {
    AUTO(buffer) struct buffer text = {0};
    for (size_t i = 1; i < profile->events.count; i++) {
        const struct profile_event *event = &profile->events.items[i];
        if (event->flags & EVENT_IS_COUNTER)
            continue;
        buffer_printf(&text, "%s%s every %g ms%s", i > 1 ? " and " : "",
                      profile_string(profile, event->name), (double)event->interval_ns / NS_PER_MS,
                      event->flags & EVENT_SEES_KERNEL ? "" : " in user mode only");
    }
    return arena_string(arena, buffer_string(&text));
}

static const char *describe_cpu(const struct profile *profile, struct arena *arena) {
    const char *allowed = profile_property(profile, PROPERTY_ALLOWED_CPUS);
    return arena_format(arena, "%s%s%s",
                        profile_property(profile, PROPERTY_CPU_NAME) ?: "an unknown one",
                        allowed ? " x " : "", allowed ?: "");
}

static bool had_set_length(const struct profile *profile) {
    return profile->has_end && profile->end.reason == END_DURATION;
}

static const char *describe_extent(const struct profile *profile, struct arena *arena) {
    static const char *const options[][2] = {{PROPERTY_DURATION, "-duration"},
                                             {PROPERTY_RESUME_AFTER, " -resume-after"},
                                             {PROPERTY_RING_BUFFER, " -ring-buffer"}};
    if (!had_set_length(profile))
        return "no set length";
    AUTO(buffer) struct buffer text = {0};
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        const char *time_ns = profile_property(profile, options[i][0]);
        if (time_ns)
            buffer_printf(&text, "%s %g", options[i][1], strtod(time_ns, NULL) / NS_PER_S);
    }
    return arena_string(arena, buffer_string(&text));
}

/* Names only the first run that differs. */
static void check_alike(const struct runs *runs, const char *what,
                        const char *describe(const struct profile *, struct arena *),
                        struct summary *summary) {
    const struct profile *first = runs->list.items->profile;
    const char *expected = describe(first, &summary->arena);
    vector_each (run, &runs->list) {
        const char *own = describe(run->profile, &summary->arena);
        if (strcmp(own, expected) == 0)
            continue;
        summary_advise(summary, 1, "record both sides in the same way on one machine",
                       "the %s differs: %s has %s, and %s has %s", what, first->path, expected,
                       run->profile->path, own);
        return;
    }
}

void gate_list_obstacles(const struct runs *runs, struct summary *summary) {
    vector_each (run, &runs->list)
        check_ending(run->profile, summary);
    check_alike(runs, "recorded part", describe_extent, summary);
    check_alike(runs, "sampler", describe_sampler, summary);
    check_alike(runs, "CPU", describe_cpu, summary);
}

struct judge {
    struct runs *runs;
    const struct query *query;
    struct summary *summary;
    struct observation *observations; /* for each run, of the last total */
    size_t baseline_count;
};

static const char *title_of(const struct criterion *total, struct arena *arena) {
    return total->is_of_elapsed_time ? ELAPSED_TIME_TITLE
           : total->ratio            ? total->ratio->title
                                     : metric_title(total->metric, arena);
}

/* Its amount is NaN if the run has no value. */
static struct observation observe_ratio(const struct run *run, const struct ratio *first) {
    const struct ratio *own = ratios_find(ratios_of(run->profile), first->title);
    struct ratio_value seen = own ? ratio_of_whole(own, run->profile) : (struct ratio_value){0};
    double amount = seen.value.unit == first->unit ? value_number(seen.value) : NAN;
    return (struct observation){amount,
                                amount > 0 ? seen.margin / RATIO_ERRORS_IN_MARGIN / amount : 0,
                                .is_own_doing = true};
}

/* A whole run's total is exact. Of a part, the share is a matter of which samples fell in it. */
static struct observation observe(const struct run *run, const struct query *query,
                                  const struct criterion *total) {
    if (total->is_of_elapsed_time)
        return (struct observation){filter_elapsed_ns(&query->filter, run->profile)};
    if (total->ratio)
        return observe_ratio(run, total->ratio);
    double samples = run_total(run, metric_of_samples(run->profile, total->metric));
    double amount = run_total(run, total->metric), share = 1;
    if (metric_is_of_operations(total->metric)) {
        double step =
            operation_step(run->profile, total->metric, (struct estimate){amount, samples});
        return (struct observation){amount,
                                    sqrt(MAX(1 - run->kept_share, 0) * step / MAX(amount, 1)),
                                    .is_own_doing = total->metric.unit != UNIT_NANOSECONDS};
    }
    if (!metric_is_sampled(total->metric))
        return (struct observation){amount};
    if ((metric_is_part(total->metric) || total->metric.id == METRIC_MEMORY_TIME) && amount > 0)
        share = amount / run_total(run, metric_of(run->profile, METRIC_CPU_TIME));
    return (struct observation){
        amount, sqrt(MAX(1 - run->kept_share * share, 0) / MAX(samples * share, 1))};
}

/* A run without CPU time went wrong, but one that never spins or waits did well. */
static bool may_be_zero(const struct run *run, const struct criterion *total) {
    return !total->is_of_elapsed_time && metric_activities(total->metric) != ACTIVITIES_ON_CPU &&
           metric_in(run->profile, total->metric).unit != UNIT_NONE;
}

/* False, with advice, if some run has none of the total. */
static bool observe_all(struct judge *judge, const struct criterion *total) {
    bool is_filtered = filter_is_set(&judge->query->filter);
    vector_each (run, &judge->runs->list) {
        struct observation seen = observe(run, judge->query, total);
        judge->observations[run - judge->runs->list.items] = seen;
        if ((total->ratio ? seen.amount >= 0 : seen.amount > 0 || may_be_zero(run, total)) &&
            (!is_filtered || run->profile->samples.count > 0))
            continue;
        if (is_filtered)
            summary_advise(judge->summary, 1,
                           "check them with `attune report hotspots` on it alone",
                           "the filters match nothing in %s", run->profile->path);
        else
            summary_advise(judge->summary, 1, "", "there is no %s in %s",
                           title_of(total, &judge->summary->arena), run->profile->path);
        return false;
    }
    return true;
}

static void add_side(struct judge *judge, const char *name, struct value mean,
                     struct observations side) {
    size_t disturbed = 0;
    for (size_t i = 0; i < side.count; i++)
        disturbed += side.items[i].is_disturbed;
    struct arena *arena = &judge->summary->arena;
    summary_add_metric(judge->summary, 1, name, mean);
    if (side.count > 1)
        summary_add_metric(judge->summary, 2, "Runs",
                           value_integer(UNIT_NUMBER, side.count - disturbed))
            ->remark =
            disturbed ? arena_format(arena, "(and %zu set aside as disturbed)", disturbed) : NULL;
}

static struct value percent_change(struct change change, double difference) {
    return value_real(UNIT_PERCENT_CHANGE, 100 * difference / change.before);
}

/* The total has been observed. */
static struct change add_change(struct judge *judge, const struct criterion *total) {
    struct observations before = {judge->observations, judge->baseline_count};
    struct observations after = {before.items + before.count,
                                 judge->runs->list.count - before.count};
    struct change change = change_estimate(before, after);
    enum unit unit = criterion_unit(total);
    struct summary *summary = judge->summary;
    add_side(judge, "Result 1", value_of_number(unit, change.before), before);
    add_side(judge, "Result 2", value_of_number(unit, change.after), after);
    if (change.before == 0)
        return change;
    summary_add_metric(summary, 1, "Change", percent_change(change, change.after - change.before));
    if (change.knows_noise || change.low < change.high) {
        summary_add_metric(summary, 2, "At Least", percent_change(change, change.low));
        summary_add_metric(summary, 2, "At Most", percent_change(change, change.high));
    }
    return change;
}

static struct error *add_differences(struct judge *judge, const struct criterion *total) {
    struct query query = *judge->query;
    query.metrics[0] = total->is_of_elapsed_time || total->ratio ? query.metrics[0] : total->metric;
    query = query_of_leading_metrics(&query);
    query.column_count = query.order_count = 0;
    query.threshold_percent = 0;
    memset(query.object_names, 0, sizeof query.object_names);
    query.show_as = SHOW_AS_USUAL;
    query.limit = TOP_COUNT;
    query.shows_ratios = total->ratio;
    vector_each (run, &judge->runs->list)
        query.shows_ratios &= query_takes_ratios(&query, run->profile);
    struct table *table = ARENA_ARRAY(&judge->summary->arena, struct table, 1);
    summary_add(judge->summary, SUMMARY_TABLE, 0, "Largest Differences")->table = table;
    return query_difference(judge->runs, (struct comparison){query_hotspots, true, true}, &query,
                            table);
}

static void leave_out_disturbed(struct judge *judge) {
    for (size_t i = 0; i < judge->runs->list.count; i++)
        judge->runs->list.items[i].is_left_out = judge->observations[i].is_disturbed;
}

static const char *describe_change(const struct criterion *criterion, struct change change,
                                   struct arena *arena) {
    enum unit unit = criterion_unit(criterion);
    double difference = change.after - change.before;
    const char *amount =
        unit == UNIT_NANOSECONDS ? arena_format(arena, "%+.3fs", difference / NS_PER_S)
        : unit == UNIT_BYTES
            ? arena_format(arena, "%s%s", difference < 0 ? "" : "+", size_text(difference, arena))
        : unit == UNIT_PERCENT  ? arena_format(arena, "%+.1f points", difference)
        : unit == UNIT_QUOTIENT ? arena_format(arena, "%+.3g", difference)
                                : arena_format(arena, "%+.0f", difference);
    if (change.before == 0)
        return arena_format(arena, "%s changed by %s, from none", title_of(criterion, arena),
                            amount);
    const char *interval =
        change.knows_noise || change.low < change.high
            ? arena_format(arena, "; %d%% interval %+.1f%% to %+.1f%%", CHANGE_CONFIDENCE_PERCENT,
                           percent_change(change, change.low).real,
                           percent_change(change, change.high).real)
            : "";
    return arena_format(arena, "%s changed by %+.1f%% (%s%s)", title_of(criterion, arena),
                        100 * difference / change.before, amount, interval);
}

static void advise_on_noise(struct summary *summary, struct change change, enum outcome outcome) {
    if (!change.knows_noise)
        summary_advise(summary, 1, "record each side with `collect -repeat 5`",
                       "with one run a side, the noise between runs is not known");
    else if (outcome == OUTCOME_DOUBT)
        summary_advise(summary, 1, "to be sure, record more runs or use a quieter machine",
                       "the change is beyond the limit, but by no more than the runs vary");
}

/* The criterion that the list of differences is about: the first that fails, or else the first. */
struct finding {
    const struct criterion *criterion;
    const char *text;
    bool fails;
};

static bool apply_criteria(struct judge *judge, const struct criterion *criteria, size_t count,
                           struct finding *finding) {
    struct summary *summary = judge->summary;
    for (const struct criterion *criterion = criteria; criterion < criteria + count; criterion++) {
        summary_add_metric(summary, 0, "Fail If", value_text(criterion->text));
        if (criterion->is_of_elapsed_time && had_set_length(judge->runs->list.items->profile)) {
            summary_advise(summary, 1, "set the limit on CPU Time",
                           "Elapsed Time is only what -duration made it");
            return false;
        }
        if (!observe_all(judge, criterion))
            return false;
        struct change change = add_change(judge, criterion);
        enum outcome outcome = criterion_judge(criterion, change);
        advise_on_noise(summary, change, outcome);
        if (criterion > criteria && (finding->fails || outcome != OUTCOME_FAIL))
            continue;
        *finding = (struct finding){criterion, describe_change(criterion, change, &summary->arena),
                                    outcome == OUTCOME_FAIL};
        leave_out_disturbed(judge);
    }
    return true;
}

static struct error *add_verdict(struct judge *judge, const struct criterion *criteria,
                                 size_t count, const char **objection) {
    struct summary *summary = judge->summary;
    struct finding finding = {criteria};
    summary_add(summary, SUMMARY_HEADING, 0, "Results That Cannot Be Compared");
    gate_list_obstacles(judge->runs, summary);
    bool can_judge = summary->items.count == 1;
    summary->items.count -= can_judge;
    if (!can_judge || !apply_criteria(judge, criteria, count, &finding)) {
        *objection = arena_format(&summary->arena, "cannot judge, as %s",
                                  vector_last(&summary->items)->advice.message);
    } else {
        TRY(add_differences(judge, finding.criterion));
        *objection = finding.fails ? finding.text : NULL;
    }
    summary_add_metric(summary, 0, "Verdict", value_text(*objection ? "FAIL" : "PASS"));
    summary_add_metric(summary, 1, "Reason", value_text(*objection ?: finding.text));
    return NULL;
}

static void add_other_totals(struct judge *judge) {
    const struct query *query = judge->query;
    for (size_t i = 1; i < query->metric_count; i++) {
        const struct criterion total = {.metric = query->metrics[i]};
        bool is_shown = i == query_companion(query) || metric_leads(query->metrics[0]);
        vector_each (run, &judge->runs->list)
            is_shown = is_shown && (run_total(run, total.metric) > 0 ||
                                    (metric_leads(total.metric) && may_be_zero(run, &total)));
        if (!is_shown)
            continue;
        summary_add(judge->summary, SUMMARY_HEADING, 0, title_of(&total, &judge->summary->arena));
        if (observe_all(judge, &total))
            add_change(judge, &total);
    }
}

static void add_ratios(struct judge *judge) {
    const struct profile *first = judge->runs->list.items->profile;
    vector_each (ratio, &ratios_of(first)->list) {
        const struct criterion total = {.ratio = *ratio};
        bool is_shown = ratio_is_usual(*ratio, first);
        vector_each (run, &judge->runs->list)
            is_shown = is_shown && observe_ratio(run, *ratio).amount >= 0;
        if (!is_shown)
            continue;
        summary_add(judge->summary, SUMMARY_HEADING, 0, (*ratio)->title);
        if (observe_all(judge, &total))
            add_change(judge, &total);
    }
}

static struct error *add_totals(struct judge *judge) {
    const struct criterion totals[] = {{.is_of_elapsed_time = true},
                                       {.metric = judge->query->metrics[0]}};
    struct summary *summary = judge->summary;
    summary->purpose = PURPOSE_CHANGE;
    for (const struct criterion *total = totals; total < totals + COUNT_OF(totals); total++) {
        summary_add(summary, SUMMARY_HEADING, 0, title_of(total, &summary->arena));
        if (!observe_all(judge, total))
            continue;
        struct change change = add_change(judge, total);
        if (total->is_of_elapsed_time)
            continue;
        advise_on_noise(summary, change, OUTCOME_PASS);
        leave_out_disturbed(judge);
    }
    add_other_totals(judge);
    add_ratios(judge);
    summary->purpose = PURPOSE_DETAIL;
    return add_differences(judge, &totals[1]);
}

struct error *gate_summarize(struct runs *runs, const struct query *query,
                             const struct criterion *criteria, size_t criterion_count,
                             struct summary *summary, const char **objection) {
    AUTO(free) struct observation *observations = NEW_ARRAY(struct observation, runs->list.count);
    struct judge judge = {runs, query, summary, observations};
    vector_each (run, &runs->list)
        judge.baseline_count += run->side == 0;
    *objection = NULL;
    return criterion_count > 0 ? add_verdict(&judge, criteria, criterion_count, objection)
                               : add_totals(&judge);
}
