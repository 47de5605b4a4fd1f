#include "action/report/comparing.h"

#include "action/options.h"
#include "action/report/narrowing.h"
#include "action/report/reading.h"
#include "analysis/gate.h"
#include "base/clock.h"
#include "base/memory.h"
#include "query/compare/compare.h"
#include "trace/result.h"

#include <math.h>

enum { MOST_RUNS = 2000 };

const struct action_option option_baseline = {
    .name = "baseline",
    .value_name = "DIR",
    .repeats = true,
    .help = "Compare these runs with those of -r. Either may name a result, a folder that "
            "`collect -repeat` filled, or a pattern with @@@.",
};

const struct action_option option_fail_if = {
    .name = "fail-if",
    .value_name = "CONDITION",
    .repeats = true,
    .help = "Exit with status 3 if a total changed this much from -baseline, beyond noise, or if "
            "that cannot be judged: 'CPU Time > +5%', 'Elapsed Time > +0.2s', 'Peak Size > +10MB'.",
};

const struct action_option option_sizes = {
    .name = "sizes",
    .value_name = "LIST",
    .help = "For scaling: the size of each result's input, as in 100,200,400.",
};

const struct action_option option_thread_counts = {
    .name = "thread-counts",
    .value_name = "LIST",
    .help =
        "For scaling: each result's number of threads, in place of those that are seen at work.",
};

static size_t count_given(const struct request *request, const struct action_option *option) {
    size_t count = 0;
    vector_each (setting, &request->settings)
        count += setting->option == option;
    return count;
}

static struct error *check_request(const struct request *request, bool is_scaling) {
    size_t results = count_given(request, &option_result_dir);
    bool has_baseline = count_given(request, &option_baseline) > 0;
    bool has_gate = count_given(request, &option_fail_if) > 0;
    size_t scales =
        count_given(request, &option_sizes) + count_given(request, &option_thread_counts);
    if (is_scaling && (has_baseline || has_gate || results == 0 || scales > 1))
        return error_hint(error_new(ERROR_USAGE, "scaling takes -r for each case, and at most one "
                                                 "of -sizes and -thread-counts"),
                          "write: attune report scaling -r A -r B -r C -sizes 100,200,400");
    if (!is_scaling && scales > 0)
        return error_hint(error_new(ERROR_USAGE, "only scaling takes -sizes and -thread-counts"),
                          "use `attune report scaling`");
    if ((has_gate && !has_baseline) || (has_baseline && results == 0))
        return error_hint(error_new(ERROR_USAGE, "name the old runs with -baseline, and the new "
                                                 "ones with -r"),
                          "write: -baseline OLD -r NEW -fail-if 'CPU Time > +5%%'");
    if (!is_scaling && !has_baseline && results > 2)
        return error_hint(
            error_new(ERROR_USAGE, "a comparison has two sides, and -r names %zu", results),
            "name the old runs with -baseline, or use `attune report scaling`");
    return NULL;
}

static bool has_run(const struct runs *runs, const char *path) {
    AUTO(free) char *real_path = realpath(path, NULL);
    vector_each (run, &runs->list) {
        AUTO(free) char *known = realpath(run->profile->path, NULL);
        if (run->side == runs->side_count && real_path && known && strcmp(known, real_path) == 0)
            return true;
    }
    return false;
}

/* A side is open until `side_count` passes it. A run that is named twice counts once. */
static struct error *open_run(const struct request *request, const char *path,
                              struct console *console, struct runs *runs) {
    if (has_run(runs, path))
        return NULL;
    struct run run = {.side = runs->side_count, .kept_share = 1};
    TRY(reading_open_path(request, path, console, &run.profile));
    reading_warn(run.profile, console);
    vector_push(&runs->list, run);
    return NULL;
}

enum division { ONE_SIDE, SIDE_PER_NAME, SIDE_PER_RUN };

static struct error *open_sides(const struct request *request, const struct action_option *option,
                                enum division division, struct console *console,
                                struct runs *runs) {
    vector_each (setting, &request->settings) {
        if (setting->option != option)
            continue;
        AUTO(arena) struct arena arena = {0};
        AUTO(vector) result_list paths = {0};
        AUTO(free) char *name = request_place_result(request, setting->value);
        TRY(result_find_runs(name, &arena, &paths));
        if (runs->list.count + paths.count > MOST_RUNS)
            return error_new(ERROR_USAGE, "a report takes at most %d runs", MOST_RUNS);
        vector_each (path, &paths) {
            TRY(open_run(request, *path, console, runs));
            runs->side_count += division == SIDE_PER_RUN;
        }
        runs->side_count += division == SIDE_PER_NAME;
    }
    runs->side_count += division == ONE_SIDE;
    return NULL;
}

/* "A", or "A to E, the mean of 5 runs". The caller frees it. */
static char *describe_side(const struct runs *runs, size_t side, double *elapsed_s) {
    const char *first = "", *last = "";
    size_t count = 0;
    *elapsed_s = 0;
    vector_each (run, &runs->list) {
        if (run->side != side)
            continue;
        last = run->profile->path;
        first = count++ > 0 ? first : last;
        *elapsed_s += ((double)run->profile->elapsed_ns / NS_PER_S - *elapsed_s) / count;
    }
    return count == 1 ? string_copy(first)
                      : string_format("%zu runs, %s to %s", count, first, last);
}

static void warn_of_obstacles(const struct runs *runs, struct console *console) {
    AUTO(summary) struct summary obstacles = {0};
    gate_list_obstacles(runs, &obstacles);
    vector_each (item, &obstacles.items)
        console->message(console, MESSAGE_WARNING, item->advice.message, NULL);
}

struct error *comparing_open(const struct request *request, bool is_scaling,
                             struct console *console, struct runs *runs) {
    TRY(check_request(request, is_scaling));
    size_t results = count_given(request, &option_result_dir);
    if (count_given(request, &option_baseline) > 0) {
        TRY(open_sides(request, &option_baseline, ONE_SIDE, console, runs));
        TRY(open_sides(request, &option_result_dir, ONE_SIDE, console, runs));
    } else if (results > 1 || is_scaling) {
        TRY(open_sides(request, &option_result_dir, results > 1 ? SIDE_PER_NAME : SIDE_PER_RUN,
                       console, runs));
    } else {
        struct run run = {.kept_share = 1};
        TRY(reading_open(request, console, &run.profile));
        vector_push(&runs->list, run);
        runs->side_count = 1;
        return NULL;
    }
    if (runs->side_count < 2)
        return error_hint(error_new(ERROR_USAGE, "scaling needs two results or more"),
                          "give -r for each number of threads, or each size of input");
    for (size_t side = 0; side < runs->side_count; side++) {
        double elapsed_s;
        AUTO(free) char *text = describe_side(runs, side, &elapsed_s);
        if (elapsed_s > 0)
            console_say(console, MESSAGE_INFO, "Result %zu: %s (%.3fs elapsed)", side + 1, text,
                        elapsed_s);
        else /* the counts of `perf stat` need not have it */
            console_say(console, MESSAGE_INFO, "Result %zu: %s", side + 1, text);
    }
    if (count_given(request, &option_fail_if) == 0)
        warn_of_obstacles(runs, console);
    return NULL;
}

static void say_nothing(struct console *console, enum message_level level, const char *text,
                        const char *hint) {
    (void)console, (void)level, (void)text, (void)hint;
}

/* A side's first run speaks for it. */
void comparing_narrow(struct runs *runs, const struct query *query, struct console *console) {
    if (!filter_is_set(&query->filter))
        return;
    struct console silent = {.message = say_nothing};
    vector_each (run, &runs->list) {
        double whole = run_total(run, query->metrics[0]);
        bool is_first = run == runs->list.items || run[-1].side != run->side;
        narrowing_apply(query, is_first ? console : &silent, run->profile);
        run->kept_share = whole > 0 ? run_total(run, query->metrics[0]) / whole : 1;
    }
}

struct error *comparing_summarize(const struct request *request, struct runs *runs,
                                  const struct query *query, struct console *console,
                                  struct summary *summary) {
    size_t count;
    AUTO(free) const char **texts = request_values(request, &option_fail_if, &count);
    AUTO(free) struct criterion *criteria = NEW_ARRAY(struct criterion, count);
    for (size_t i = 0; i < count; i++)
        TRY(criterion_parse(texts[i], runs->list.items->profile, &criteria[i]));
    const char *objection;
    TRY(gate_summarize(runs, query, criteria, count, summary, &objection));
    if (objection) {
        console->exit_status = EXIT_GATE_FAILED;
        console_say(console, MESSAGE_WARNING, "the gate fails: %s", objection);
    }
    return NULL;
}

static struct error *read_scale(const char *list, size_t count, double *values) {
    const char *rest = list;
    bool differs = false;
    for (size_t i = 0; i < count; i++) {
        char *end;
        values[i] = strtod(rest, &end);
        if (!isfinite(values[i]) || values[i] <= 0 || *end != (i + 1 < count ? ',' : '\0'))
            return error_hint(
                error_new(ERROR_USAGE, "'%s' is not %zu numbers above 0", list, count),
                "give one for each result, with commas between");
        differs |= values[i] != values[0];
        rest = end + 1;
    }
    return differs ? NULL : error_new(ERROR_USAGE, "nothing grows in '%s'", list);
}

static enum scale_kind count_threads(const struct runs *runs, struct console *console,
                                     double *values) {
    vector_each (run, &runs->list)
        values[run->side] = MAX(values[run->side], profile_working_threads(run->profile));
    AUTO(buffer) struct buffer list = {0};
    bool differs = false;
    for (size_t side = 0; side < runs->side_count; side++) {
        buffer_printf(&list, "%s%.0f", side > 0 ? "," : "", values[side]);
        differs |= values[side] != values[0];
    }
    console_say(console, MESSAGE_INFO, "Threads at work: %s. %s", buffer_string(&list),
                differs ? "-thread-counts corrects them, and -sizes compares inputs instead."
                        : "To see how time grows with the input, give -sizes.");
    return differs ? SCALE_THREADS : SCALE_UNKNOWN;
}

struct error *comparing_scale(const struct request *request, const struct runs *runs,
                              const struct query *query, struct console *console,
                              struct table *table) {
    AUTO(free) double *values = NEW_ARRAY(double, runs->side_count);
    const char *sizes = request_value(request, &option_sizes, NULL);
    const char *list = request_value(request, &option_thread_counts, sizes);
    struct scale scale = {sizes ? SCALE_SIZES : SCALE_THREADS, values};
    if (list)
        TRY(read_scale(list, runs->side_count, values));
    else
        scale.kind = count_threads(runs, console, values);
    return query_scaling(runs, scale, query, table);
}
