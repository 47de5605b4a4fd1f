/* What holds the pipeline up, in which code, and what to try. */
#include "analysis/uarch/uarch.h"

#include "analysis/snapshot/command.h"
#include "base/memory.h"
#include "pmu/cores/cores.h"
#include "trace/property.h"

#include <math.h>

enum {
    NOTABLE_PERCENT = 15, /* of a figure, for a function to be named */
    SUM_SLACK_POINTS = 10,
    LEAST_KNOWN_PERCENT = 80, /* of the slots, for no great loss to hide in the rest */
};
static const double least_doubt_points = 1;

/* Figures behind which memory-access finds the data. */
static const char *const of_memory[] = {TITLE_MEMORY_BOUND, "Resource Bound", "Machine Clears",
                                        "LLC MPKI", "DTLB MPKI"};

struct judge {
    struct findings *findings;
    struct summary *summary;
    struct arena *arena;
    const struct figure *figures;
    const char *core;
    struct buffer text;
    size_t first_size;           /* of the text's first sentence */
    const struct figure *finest; /* that it blames: the last flagged one on the way down, or NULL */
    bool wants_memory, has_doubts; /* the second for multiplexing */
};

static double real_of(const struct figure *figure) { return figure->whole.value.real; }

static const struct figure *named(const struct judge *judge, const char *name) {
    return figure_named(judge->figures, judge->core, name);
}

static bool is_loss(const struct judge *judge, const struct figure *figure) {
    return figure_is_level_1(figure) && figure->ratio->core == judge->core &&
           figure_is_known(figure) && figure != named(judge, TITLE_RETIRING);
}

/* How many of the four parts of level 1 are known, and what all parts add up to. */
static size_t add_up_level_1(const struct judge *judge, double *sum) {
    size_t count = 0;
    *sum = 0;
    for (const struct figure *figure = judge->figures; figure->ratio; figure++) {
        if (!figure_is_level_1(figure) || figure->ratio->core != judge->core ||
            !figure_is_known(figure))
            continue;
        *sum += real_of(figure);
        count += figure != named(judge, TITLE_SMT_CONTENTION);
    }
    return count;
}

static void descend(struct judge *judge, const struct figure *top) {
    for (const struct figure *figure = top; figure; figure = figure_worst_part(figure)) {
        if (figure != top)
            buffer_printf(&judge->text, "%s %s is %s",
                          judge->finest == top ? " Within it," : ", and", figure->ratio->name,
                          figure_in_words(figure, judge->arena));
        judge->finest = figure;
        for (size_t i = 0; i < COUNT_OF(of_memory); i++)
            judge->wants_memory |= strcmp(figure->ratio->name, of_memory[i]) == 0;
    }
    buffer_append_string(&judge->text, judge->finest != top ? "." : "");
    judge->wants_memory |= judge->finest == named(judge, TITLE_BACK_END_BOUND);
}

/* Returns the largest loss, flagged or not. */
static const struct figure *judge_slots(struct judge *judge, bool is_whole, double sum) {
    const struct figure *largest = NULL, *worst = NULL, *retiring = named(judge, TITLE_RETIRING);
    for (const struct figure *figure = judge->figures; figure->ratio; figure++) {
        if (is_loss(judge, figure) && (!largest || real_of(figure) > real_of(largest)))
            largest = figure;
        if (is_loss(judge, figure) && figure->whole.is_flagged &&
            (!worst || real_of(figure) > real_of(worst)))
            worst = figure;
    }
    const char *scope = is_whole ? "" : " that could be worked out";
    if (worst)
        buffer_printf(&judge->text, "The %s loss%s is %s, at %s.",
                      worst == largest ? "largest" : "most unusual", scope, worst->ratio->name,
                      figure_in_words(worst, judge->arena));
    else if (sum < LEAST_KNOWN_PERCENT)
        buffer_printf(&judge->text,
                      "The largest loss is not known: the counts explain only %.0f%% of the slots.",
                      sum);
    else if (figure_is_known(retiring))
        buffer_printf(&judge->text, "No loss%s stands out: Retiring is %s.", scope,
                      figure_in_words(retiring, judge->arena));
    else
        buffer_printf(&judge->text, "No loss%s stands out.", scope);
    judge->first_size = judge->text.size;
    if (worst || (figure_is_known(retiring) && is_whole && sum >= LEAST_KNOWN_PERCENT))
        descend(judge, worst ?: retiring);
    return worst ?: largest;
}

/* Without slots, the ratio that is furthest past its threshold is the best lead. */
static void judge_ratios(struct judge *judge) {
    const struct figure *cpi = named(judge, TITLE_CPI_RATE), *worst = NULL;
    for (const struct figure *figure = judge->figures; figure->ratio; figure++)
        if (figure != cpi && figure->ratio->core == judge->core && figure->whole.is_flagged &&
            figure->ratio->above > 0 &&
            (!worst ||
             real_of(figure) / figure->ratio->above > real_of(worst) / worst->ratio->above))
            worst = figure;
    if (figure_is_known(cpi))
        buffer_printf(&judge->text, "An instruction takes %s cycles%s.%s",
                      figure_in_words(cpi, judge->arena),
                      cpi->whole.is_flagged ? ", which is slow" : "", worst ? " " : "");
    if (worst)
        buffer_printf(&judge->text, "%s is high, at %s.", worst->ratio->name,
                      figure_in_words(worst, judge->arena));
    judge->first_size = judge->text.size;
    if (worst || (cpi && cpi->whole.is_flagged))
        descend(judge, worst ?: cpi);
}

static void say_culprit(struct judge *judge) {
    const struct profile *profile = judge->findings->profile;
    const struct figure *figure = judge->finest, *base = named(judge, TITLE_CLOCKTICKS);
    if (!figure->ratio->is_top_down) /* the others are per instruction, or nearly so */
        base = named(judge, TITLE_INSTRUCTIONS);
    struct culprit culprit = culprit_of(judge->findings, figure, base);
    /* A finer figure needs more samples. */
    while (figure->ratio->parent && culprit.function_percent < NOTABLE_PERCENT) {
        figure = named(judge, figure->ratio->parent->name);
        culprit = culprit_of(judge->findings, figure, base);
    }
    if (!culprit.function ||
        (culprit.function_percent < NOTABLE_PERCENT && figure->whole.is_uncertain))
        return;
    const struct profile_function *function = &profile->functions.items[culprit.function];
    const char *name = profile_string(profile, function->name);
    if (culprit.function_percent < NOTABLE_PERCENT) {
        buffer_append_string(&judge->text, " No function with enough samples stands out.");
        return;
    }
    buffer_printf(&judge->text, " About %.0f%% of %s is in %s", culprit.function_percent,
                  figure == named(judge, TITLE_CPI_RATE) ? "the time" : figure->ratio->name, name);
    const struct profile_function *loop =
        &profile->functions.items[profile->loops.items[culprit.loop].function];
    if (culprit.loop && loop->line && 2 * culprit.loop_percent > culprit.function_percent)
        buffer_printf(&judge->text, ", mostly in the loop at %s:%u",
                      profile_string(profile, profile->files.items[loop->file].name), loop->line);
    buffer_append_string(&judge->text, ".");
    if (function->file && profile_is_user_function(profile, culprit.function))
        judge->findings->source_function = culprit.function;
}

static bool took_turns(const struct figure *figure) { return figure->whole.coverage < 1; }

/* The parts of level 1 share their events, so one's error is often the other's too. */
static void say_doubts(struct judge *judge, const struct figure *top) {
    const struct figure *rival = NULL;
    for (const struct figure *figure = judge->figures; figure->ratio; figure++)
        if (figure != top && is_loss(judge, figure) &&
            (!rival ||
             real_of(figure) + figure->whole.margin > real_of(rival) + rival->whole.margin))
            rival = figure;
    double sum, margins = top->whole.margin + (rival ? rival->whole.margin : 0);
    bool is_whole = add_up_level_1(judge, &sum) == 4;
    bool is_shared = took_turns(top) || (rival && took_turns(rival));
    const char *cause = is_shared ? "Multiplexing" : "Sampling error";
    size_t size = judge->text.size;
    if (rival && margins >= least_doubt_points && real_of(top) - real_of(rival) < margins &&
        real_of(rival) + rival->whole.margin > rival->ratio->above)
        buffer_printf(&judge->text, " %s could flip this verdict: %s is %s.", cause,
                      rival->ratio->name, figure_in_words(rival, judge->arena));
    else if (top->whole.margin >= least_doubt_points &&
             fabs(real_of(top) - top->ratio->above) < top->whole.margin)
        buffer_printf(&judge->text,
                      " %s could flip this verdict: %s may be on either side of %g%%.", cause,
                      top->ratio->name, top->ratio->above);
    else if (is_shared && is_whole && fabs(sum - 100) > SUM_SLACK_POINTS)
        buffer_printf(&judge->text, " %s could flip this verdict: the parts add up to %.0f%%.",
                      cause, sum);
    judge->has_doubts = is_shared && judge->text.size > size;
}

/* `option` may be NULL. Gives NULL if the result does not say what ran. */
static const char *collect_command(const struct judge *judge, const char *analysis,
                                   const char *option) {
    const struct profile *profile = judge->findings->profile;
    struct command_target target = {profile_property(profile, PROPERTY_TARGET_OPTIONS),
                                    profile_property(profile, PROPERTY_PROGRAM),
                                    profile_property(profile, PROPERTY_ARGUMENTS)};
    if (!target.program)
        return NULL;
    const char *const *words = command_words(analysis, target, judge->arena);
    const char *line = command_line(words, judge->arena);
    judge->findings->next_words = option ? NULL : words;
    const char *rest = strstr(line, " -- "); /* only a program that is launched can run again */
    if (!option || !rest)
        return option ? NULL : line;
    return arena_format(judge->arena, "%.*s %s%s", (int)(rest - line), line, option, rest);
}

static void choose_next_step(const struct judge *judge, const char *verdict) {
    struct findings *findings = judge->findings;
    bool has_rows = ratios_of(findings->profile)->inputs.count > 0;
    const char *command = NULL, *shows = NULL;
    if (judge->has_doubts) {
        command = collect_command(judge, "uarch-exploration", "-allow-multiple-runs");
        shows = "With a run for each group of events, none has to take turns.";
    } else if (judge->wants_memory) {
        command = collect_command(judge, "memory-access", NULL);
        shows = "This finds the data that the code waits for.";
    } else if (!has_rows) {
        command = collect_command(judge, "uarch-exploration", NULL);
        shows = "This gives the figures of each function.";
    }
    if (!command && has_rows) {
        command = arena_format(judge->arena, "attune report hotspots -group-by source-line -r %s",
                               quote_for_shell(findings->profile->path, judge->arena));
        shows = "The report shows the figures of each line.";
    }
    findings->next_command = command;
    if (command)
        findings->next_reason =
            arena_format(judge->arena, "%.*s %s", (int)judge->first_size, verdict, shows);
}

static void add_verdict(struct judge *judge) {
    struct summary *summary = judge->summary;
    const char *verdict = arena_string(judge->arena, buffer_string(&judge->text));
    summary_add_metric(summary, 0, "Verdict", value_text(verdict));
    if (judge->has_doubts)
        summary_advise(summary, 1,
                       profile_property(judge->findings->profile, PROPERTY_IMPORTER)
                           ? "count fewer events at a time, or use `attune collect "
                             "uarch-exploration -allow-multiple-runs`"
                           : "collect again with -allow-multiple-runs",
                       "settle that before you change any code");
    const struct figure *adviser = judge->finest;
    if (adviser && adviser == named(judge, TITLE_RETIRING)) /* which has no advice of its own */
        adviser = named(judge, "Light Operations");
    const char *advice = adviser ? figure_advice(adviser, judge->arena) : NULL;
    if (advice)
        summary_advise(summary, 1, "", "%s", advice);
    judge->findings->judged = judge->finest;
    judge->findings->has_verdict = true;
    choose_next_step(judge, verdict);
}

static void add_absence(struct judge *judge) {
    struct findings *findings = judge->findings;
    const char *reason = profile_property(findings->profile, PROPERTY_NO_COUNTERS);
    const struct figure *cpi = named(judge, TITLE_CPI_RATE);
    const char *text =
        reason ? arena_format(judge->arena, "The pipeline was not measured: %s.", reason)
               : arena_format(judge->arena, "No figure of the pipeline can be given%s%s.",
                              cpi ? ": " : "", cpi ? cpi->whole.absence : "");
    summary_add_metric(judge->summary, 0, "Verdict", value_text(text));
    findings->has_verdict = true;
    findings->next_command = reason ? collect_command(judge, "memory-access", NULL) : NULL;
    if (findings->next_command)
        findings->next_reason = "It needs no counters to tell whether the code waits for memory.";
}

struct error *section_pipeline_verdict(struct findings *findings, struct summary *summary) {
    struct judge judge = {findings, summary, &summary->arena,
                          findings_figures(findings, &summary->arena)};
    judge.core = busiest_core(judge.figures);
    if (judge.core)
        buffer_printf(&judge.text, "%s, with %.0f%% of the cycles: ", judge.core,
                      core_percent(judge.figures, judge.core));
    size_t start = judge.text.size;
    double sum;
    size_t count = add_up_level_1(&judge, &sum);
    const struct figure *loss = NULL;
    if (count > 0)
        loss = judge_slots(&judge, count == 4, sum);
    else
        judge_ratios(&judge);
    if (judge.finest)
        say_culprit(&judge);
    if (loss)
        say_doubts(&judge, loss);
    if (judge.text.size > start)
        add_verdict(&judge);
    else
        add_absence(&judge);
    buffer_deinit(&judge.text);
    return NULL;
}
