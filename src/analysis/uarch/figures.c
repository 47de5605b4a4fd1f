/* The ratios of the whole: cycles and CPI, the top-down tree, and the rest. */
#include "analysis/uarch/uarch.h"

#include "base/memory.h"
#include "pmu/cores/cores.h"

#include <math.h>

static const double least_margin = 0.005; /* of the value; a smaller one is not worth a mention */

enum detail { TWO_LEVELS, ALL_LEVELS, WITH_ADVICE };

const struct figure *findings_figures(struct findings *findings, struct arena *arena) {
    if (findings->figures)
        return findings->figures;
    const struct ratios *ratios = ratios_of(findings->profile);
    struct figure *figures = ARENA_ARRAY(arena, struct figure, ratios->list.count + 1);
    for (size_t i = 0; i < ratios->list.count; i++)
        figures[i] = (struct figure){ratios->list.items[i],
                                     ratio_of_whole(ratios->list.items[i], findings->profile)};
    return findings->figures = figures;
}

const struct figure *figure_named(const struct figure *figures, const char *core,
                                  const char *name) {
    for (; figures->ratio; figures++)
        if (figures->ratio->core == core && strcmp(figures->ratio->name, name) == 0)
            return figures;
    return NULL;
}

static bool is_below(const struct figure *figure, const struct figure *top) {
    return figure->ratio && figure->ratio->level > top->ratio->level;
}

static bool matters(const struct figure *figure) {
    bool is_noise = figure->ratio->is_top_down && figure->whole.margin >= figure->whole.value.real;
    return figure->whole.is_flagged && !is_noise;
}

const struct figure *figure_worst_part(const struct figure *figure) {
    const struct figure *worst = NULL;
    for (const struct figure *part = figure + 1; is_below(part, figure); part++)
        if (part->ratio->parent == figure->ratio && matters(part) &&
            (!worst || part->whole.value.real > worst->whole.value.real))
            worst = part;
    return worst;
}

double core_percent(const struct figure *figures, const char *core) {
    double own = 0, all = 0;
    for (; figures->ratio; figures++) {
        if (figure_is_known(figures) && figures->ratio->unit == UNIT_NUMBER &&
            strcmp(figures->ratio->name, TITLE_CLOCKTICKS) == 0) {
            all += (double)figures->whole.value.integer;
            own += figures->ratio->core == core ? (double)figures->whole.value.integer : 0;
        }
    }
    return value_percent(own, all).real;
}

const char *busiest_core(const struct figure *figures) {
    const char *busiest = NULL;
    for (const struct figure *figure = figures; figure->ratio; figure++) {
        const char *core = figure->ratio->core;
        if (core && core != busiest && figure_is_known(figure) &&
            (!busiest || core_percent(figures, core) > core_percent(figures, busiest)))
            busiest = core;
    }
    return busiest;
}

/* What follows the number: its margin and its unit, each after a space. */
static const char *ending_of(const struct ratio *ratio, struct ratio_value value,
                             struct arena *arena) {
    const char *unit = ratio->unit == UNIT_NUMBER ? "" : ratio->unit_name ?: "";
    unit += strspn(unit, "% ");
    bool is_percent = ratio->unit == UNIT_PERCENT;
    const char *margin = "";
    if (is_percent
            ? value.margin >= 0.05
            : ratio->unit != UNIT_NUMBER && value.margin > least_margin * fabs(value.value.real))
        margin =
            arena_format(arena, is_percent ? " +/- %.1f" : " +/- %.2g",
                         is_percent && !ratio->is_users ? MIN(value.margin, 100) : value.margin);
    return arena_format(arena, "%s%s%s", margin, *unit ? " " : "", unit);
}

const char *figure_in_words(const struct figure *figure, struct arena *arena) {
    return arena_format(arena, figure->ratio->unit == UNIT_PERCENT ? "%.1f%%%s" : "%.2f%s",
                        figure->whole.value.real, ending_of(figure->ratio, figure->whole, arena));
}

const char *figure_advice(const struct figure *figure, struct arena *arena) {
    if (!figure->ratio->advice || !*figure->ratio->advice)
        return NULL;
    char *text = arena_string(arena, figure->ratio->advice), *last = text + strlen(text) - 1;
    if (*last == '.')
        *last = '\0';
    return text;
}

void summary_add_ratio(struct summary *summary, unsigned level, const struct ratio *ratio,
                       struct ratio_value value) {
    struct arena *arena = &summary->arena;
    struct summary_item *item = summary_add_metric(summary, level, ratio->name, value.value);
    item->value.margin = (float)value.margin;
    item->value.is_flagged = value.is_flagged;
    item->ratio = ratio;
    item->unit = ratio->unit;
    const char *mark = !value.is_flagged                 ? ""
                       : value.value.real < ratio->below ? " (low)"
                                                         : " (high)";
    const char *remark = value.value.unit == UNIT_NONE
                             ? arena_format(arena, " (%s)", value.absence)
                             : arena_format(arena, "%s%s", ending_of(ratio, value, arena), mark);
    item->remark = *remark ? remark + 1 : NULL;
}

static bool has_value(const struct figure *figure) {
    bool is_so = figure_is_known(figure);
    for (const struct figure *part = figure + 1; is_below(part, figure); part++)
        is_so |= figure_is_known(part);
    return is_so;
}

/* The advice goes to the last flagged one on each way down, unless the verdict has given it. */
static void add_family(struct findings *findings, const struct figure *top, unsigned level,
                       enum detail detail, struct summary *summary) {
    for (const struct figure *figure = top; figure == top || is_below(figure, top); figure++) {
        if ((figure != top && !has_value(figure)) ||
            (detail == TWO_LEVELS && figure->ratio->level > 1))
            continue;
        unsigned own_level = level + figure->ratio->level;
        summary_add_ratio(summary, own_level, figure->ratio, figure->whole);
        const char *advice = figure_advice(figure, &summary->arena);
        if (detail == WITH_ADVICE && advice && matters(figure) && !figure_worst_part(figure) &&
            figure != findings->judged)
            summary_advise(summary, own_level + 1, "", "%s", advice);
    }
}

static bool is_of_cycles(const struct ratio *ratio) {
    return strcmp(ratio->name, TITLE_CLOCKTICKS) == 0 ||
           strcmp(ratio->name, TITLE_INSTRUCTIONS) == 0 || strcmp(ratio->name, TITLE_CPI_RATE) == 0;
}

static bool has_top_down(const struct figure *figures, const char *core) {
    for (; figures->ratio; figures++)
        if (figures->ratio->is_top_down && figures->ratio->core == core && figure_is_known(figures))
            return true;
    return false;
}

static const char *heading_of(const char *core, const char *title, struct arena *arena) {
    return core ? arena_format(arena, "%s: %s", core, title) : title;
}

struct error *section_cycles(struct findings *findings, struct summary *summary) {
    const struct figure *figures = findings_figures(findings, &summary->arena);
    const char *core = NULL;
    unsigned level = 0;
    for (const struct figure *figure = figures; figure->ratio; figure++) {
        if (!is_of_cycles(figure->ratio) || !figure_is_known(figure))
            continue;
        if (figure->ratio->core != core) {
            core = figure->ratio->core;
            level = core != NULL;
            if (core)
                summary_add_metric(summary, 0, core,
                                   value_real(UNIT_PERCENT, core_percent(figures, core)))
                    ->remark = "of the cycles";
        }
        summary_add_ratio(summary, level, figure->ratio, figure->whole);
        level = 1;
    }
    return NULL;
}

void summary_add_pipeline(struct findings *findings, bool is_brief, struct summary *summary) {
    const struct figure *figures = findings_figures(findings, &summary->arena), *last = NULL;
    for (const struct figure *figure = figures; figure->ratio; figure++) {
        const char *core = figure->ratio->core;
        /* Only some cores have a fifth part. */
        if (!figure_is_level_1(figure) || !has_top_down(figures, core) ||
            (!has_value(figure) && strcmp(figure->ratio->name, TITLE_SMT_CONTENTION) == 0))
            continue;
        if (!last || last->ratio->core != core)
            summary_add(summary, SUMMARY_HEADING, 0,
                        heading_of(core, TITLE_TOP_DOWN, &summary->arena));
        add_family(findings, figure, 1, is_brief ? TWO_LEVELS : WITH_ADVICE, summary);
        last = figure;
    }
}

struct error *section_pipeline(struct findings *findings, struct summary *summary) {
    summary_add_pipeline(findings, false, summary);
    return NULL;
}

static void add_others(struct findings *findings, bool are_users, struct summary *summary) {
    const struct figure *figures = findings_figures(findings, &summary->arena), *last = NULL;
    for (const struct figure *figure = figures; figure->ratio; figure++) {
        const struct ratio *ratio = figure->ratio;
        if (ratio->parent || ratio->is_top_down || is_of_cycles(ratio) ||
            ratio->is_users != are_users || !(are_users || has_value(figure)))
            continue;
        if (!last || last->ratio->core != ratio->core)
            summary_add(summary, SUMMARY_HEADING, 0,
                        heading_of(ratio->core, are_users ? "Custom Metrics" : "Event Ratios",
                                   &summary->arena));
        /* A miss matters only if it stalls, which the tree tells better. */
        add_family(findings, figure, 1,
                   are_users || !has_top_down(figures, ratio->core) ? WITH_ADVICE : ALL_LEVELS,
                   summary);
        last = figure;
    }
}

struct error *section_own_metrics(struct findings *findings, struct summary *summary) {
    add_others(findings, true, summary);
    return NULL;
}

struct error *section_ratios(struct findings *findings, struct summary *summary) {
    add_others(findings, true, summary);
    add_others(findings, false, summary);
    return NULL;
}
