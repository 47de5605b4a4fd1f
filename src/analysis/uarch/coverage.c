/* How far to trust the counters: who took turns, what they saw, and what is missing and why. */
#include "analysis/uarch/uarch.h"
#include "base/text.h"

#include "base/memory.h"
#include "pmu/cores/cores.h"
#include "trace/property.h"

#include <math.h>

enum { NAME_LIMIT = 6 };

/* Names, under each reason that they have in common. */
struct reasons {
    struct interner texts, seen;
    VECTOR(struct reason {
        struct buffer names;
        size_t count;
    })
    list;
};

static void reasons_add(struct reasons *reasons, const char *text, const char *name) {
    bool is_new;
    uint32_t id = interner_add_string(&reasons->texts, text);
    AUTO(free) char *pair = string_format("%u %s", id, name);
    interner_add(&reasons->seen, bytes_of_string(pair), &is_new);
    vector_resize(&reasons->list, interner_count(&reasons->texts));
    struct reason *reason = &reasons->list.items[id - 1];
    if (is_new && reason->count++ < NAME_LIMIT)
        buffer_printf(&reason->names, "%s%s", reason->count > 1 ? ", " : "", name);
}

/* Releases them too. */
static void reasons_tell(struct reasons *reasons, const char *lack, struct summary *summary) {
    for (uint32_t id = 1; id <= reasons->list.count; id++) {
        struct reason *reason = &reasons->list.items[id - 1];
        if (reason->count > NAME_LIMIT)
            buffer_printf(&reason->names, " and %zu more", reason->count - NAME_LIMIT);
        summary_advise(summary, 1, "", "%s %s: %s", lack, buffer_string(&reason->names),
                       interner_string(&reasons->texts, id));
        buffer_deinit(&reason->names);
    }
    vector_deinit(&reasons->list);
    interner_deinit(&reasons->texts);
    interner_deinit(&reasons->seen);
}

static void advise_on_events(const struct profile *profile, struct summary *summary) {
    struct reasons reasons = {0};
    vector_each (event, &profile->events)
        if (event->problem)
            reasons_add(&reasons, profile_string(profile, event->problem),
                        profile_string(profile, event->name));
    reasons_tell(&reasons, "there is no count of", summary);
}

/* The next step down from what is flagged is the one that a reader will look for. */
static void advise_on_parts(const struct figure *figures, struct summary *summary) {
    struct reasons reasons = {0};
    for (const struct figure *figure = figures; figure->ratio; figure++) {
        const struct ratio *ratio = figure->ratio;
        const struct figure *parent =
            ratio->parent ? figure_named(figures, ratio->core, ratio->parent->name) : NULL;
        if (parent && parent->whole.is_flagged && !figure_is_known(figure) &&
            strcmp(figure->whole.absence, RATIO_NOT_OFFERED) != 0)
            reasons_add(&reasons, figure->whole.absence, ratio->name);
    }
    reasons_tell(&reasons, "there is no figure for", summary);
}

static void advise_on_turns(const struct profile *profile, const struct figure *figures,
                            double coverage, struct summary *summary) {
    bool spans_groups = false;
    for (; figures->ratio; figures++)
        spans_groups |= figure_is_known(figures) && figures->whole.spans_groups;
    if (coverage < 1)
        summary_advise(summary, 1,
                       profile_property(profile, PROPERTY_IMPORTER)
                           ? "count fewer events at a time to avoid that"
                           : "-allow-multiple-runs avoids that",
                       "events took turns on the counters (multiplexing), so figures are "
                       "estimates, with +/- for how far they may be off");
    if (spans_groups)
        summary_advise(summary, 1, "",
                       "some figures are of events that counted at different times, and hold only "
                       "if the program behaved alike in them");
}

static void advise_on_model(const struct profile *profile, struct summary *summary) {
    const char *models = profile_property(profile, PROPERTY_CORE_MODELS);
    if (ratios_of(profile)->problem)
        summary_advise(summary, 1, "", "%s", ratios_of(profile)->problem);
    if (!models && profile_property(profile, PROPERTY_ONLY_TOTALS))
        summary_advise(summary, 1,
                       "for the top-down tree, count the CPU's own events, as `perf stat -M "
                       "TopdownL1` does, and import with -cpu-model NAME, such as skylake or zen4",
                       "without -cpu-model there are only the ratios of perf's generic events");
    else if (models && text_starts_with(models, MODEL_GENERIC))
        summary_advise(summary, 1, "",
                       "there is no table of this CPU's slots, so there is no top-down tree");
}

struct error *section_coverage(struct findings *findings, struct summary *summary) {
    const struct profile *profile = findings->profile;
    double coverage = 1;
    bool has_counters = false, has_counts = false, lacks_kernel = false;
    vector_each (event, &profile->events) {
        has_counters |= event->flags & EVENT_IS_COUNTER;
        if (!(event->flags & EVENT_IS_COUNTER) || event->problem)
            continue;
        has_counts = true;
        coverage = MIN(coverage, profile_event_coverage(event));
        lacks_kernel |= event->flags & EVENT_IS_HARDWARE && !(event->flags & EVENT_SEES_KERNEL);
    }
    if (!has_counters)
        return NULL;
    const struct figure *figures = findings_figures(findings, &summary->arena);
    summary_add_metric(summary, 0, "Counter Coverage",
                       value_real(has_counts ? UNIT_PERCENT : UNIT_NONE, 100 * coverage))
        ->remark = has_counts ? NULL : "(nothing was counted)";
    uint64_t run_count = profile_property_number(profile, PROPERTY_RUNS);
    if (run_count > 1)
        summary_add_metric(summary, 1, "Runs", value_integer(UNIT_NUMBER, run_count));
    advise_on_turns(profile, figures, coverage, summary);
    if (lacks_kernel)
        summary_advise(summary, 1, "", "the counts are of user mode only, without the kernel");
    advise_on_model(profile, summary);
    advise_on_events(profile, summary);
    advise_on_parts(figures, summary);
    return NULL;
}
