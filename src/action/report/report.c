#include "action/report/report.h"

#include "action/custom.h"
#include "action/options.h"
#include "action/report/annotating.h"
#include "action/report/choices.h"
#include "action/report/comparing.h"
#include "action/report/narrowing.h"
#include "action/report/printing.h"
#include "action/report/reading.h"
#include "base/buffer.h"
#include "query/compare/compare.h"
#include "query/parameters.h"
#include "query/ratios.h"
#include "query/report/arrange.h"
#include "query/report/reports.h"

#include <assert.h>

static const struct action_option option_group_by = {
    .name = "group-by",
    .value_name = "LIST",
    .repeats = true,
    .help =
        "What a row is: function (the default), module, process, thread, source-file, "
        "source-line, loop, address, task, frame, sync-object, blocker, state, memory-object, "
        "file, rank, mpi-function, cpuid and more, which ? lists. Several go with commas between.",
};

static const struct action_option option_report_knob = {
    .name = "report-knob",
    .value_name = "NAME=VALUE",
    .repeats = true,
    .help = "show-issues=false leaves the advice out of the summary. The timeline takes "
            "column-by=CPUTime, bin-count=30, start and end in seconds, group-by and "
            "sort-column-by.",
};

static const struct report_kind {
    struct operand_choice choice;
    report_function *query; /* NULL for the summary */
    size_t terminal_limit;
    enum { WITHOUT_RATIOS, RATIOS_OF_ROWS, RATIOS_OF_STACKS } ratios;
    bool shows_events; /* in place of the default metrics */
    bool is_scaling;
    bool lacks_places; /* in the source */
} kinds[] = {
    {{"summary", "the totals, the top functions, and how far to trust them (the default)"},
     .lacks_places = true},
    {{"hotspots", "the time in each function, or in each row of -group-by"},
     query_hotspots,
     40,
     RATIOS_OF_ROWS},
    {{"top-down", "the call tree, with each call's total and own time"},
     query_top_down,
     80,
     RATIOS_OF_STACKS},
    {{"callstacks", "each hot function, with the stacks that led to it"},
     query_callstacks,
     5,
     RATIOS_OF_STACKS},
    {{"gprof-cc", "each function between its callers and its callees"},
     query_gprof_cc,
     30,
     RATIOS_OF_STACKS},
    {{"timeline", "how busy the program was in each part of the run"},
     query_timeline,
     4,
     RATIOS_OF_ROWS,
     .lacks_places = true},
    {{"critical-path", "the work and the waits that set the elapsed time"},
     query_critical_path,
     30},
    {{"traffic", "the bytes that each rank of an MPI job sent to each other"},
     query_traffic,
     40,
     .lacks_places = true},
    {{"hw-events", "the count of each sampled event, in each function or row of -group-by"},
     query_hotspots,
     40,
     .shows_events = true},
    {{"scaling", "how each function's time grows over several results"},
     query_hotspots,
     20,
     .is_scaling = true},
};

/* The request, checked before the result is opened. */
struct plan {
    const struct report_kind *kind;
    struct printing printing;
};

static bool kind_choice(size_t index, struct operand_choice *out) {
    if (index < COUNT_OF(kinds))
        *out = kinds[index].choice;
    return index < COUNT_OF(kinds);
}

static struct error *make_plan(const struct request *request, struct plan *plan) {
    *plan = (struct plan){0};
    const char *name = request->operand ?: "summary";
    if (strcmp(name, "summary") == 0 && choices_want_columns(request))
        name = "hotspots"; /* from which the summary's table comes */
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (strcmp(kinds[i].choice.name, name) == 0)
            plan->kind = &kinds[i];
    assert(plan->kind);
    TRY(printing_read(request, &plan->printing));
    if (plan->printing.format == FORMAT_EDITOR && plan->kind->lacks_places)
        return error_hint(
            error_new(ERROR_USAGE,
                      "the %s report has no places in the source for an editor to go to", name),
            "use `attune report hotspots -format editor`");
    return NULL;
}

static struct error *read_query(const struct request *request, struct query *query) {
    query_set_call_stack_mode(query, request_value(request, &option_call_stack_mode, NULL));
    query_set_inline_mode(query, request_value(request, &option_inline_mode, NULL));
    TRY(narrowing_read(request, query));
    vector_each (setting, &request->settings)
        if (setting->option == &option_report_knob)
            TRY(query_set_knob(query, setting->value));
    AUTO(buffer) struct buffer list = {0};
    vector_each (setting, &request->settings)
        if (setting->option == &option_group_by)
            buffer_printf(&list, ",%s", setting->value);
    return list.size > 0 ? query_set_groupings(query, buffer_string(&list) + 1) : NULL;
}

static void note_sampled_waits(const struct profile *profile, struct table *table) {
    const double notable_share = 0.01;
    double sampled = metric_total(profile, metric_of(profile, METRIC_SAMPLED_WAIT_TIME));
    double share =
        sampled > 0 ? sampled / metric_total(profile, metric_of(profile, METRIC_WAIT_TIME)) : 0;
    if (share >= notable_share && !table->note)
        table->note = arena_format(&table->arena,
                                   "%.0f%% of the Wait Time was sampled, so its stacks and objects "
                                   "are estimates. -column 'Sampled Wait Time' shows where.",
                                   100 * share);
}

static struct error *build_table(report_function *report, const struct profile *profile,
                                 const struct query *query, struct table *table) {
    struct query whole = query_before_arranging(query, profile);
    TRY(query_run_with_ratios(report, profile, profile, &whole, table));
    if (query_activities(&whole) & ACTIVITY_BIT(ACTIVITY_BLOCKED))
        note_sampled_waits(profile, table);
    if (query_activities(&whole) & ACTIVITY_BIT(ACTIVITY_ALLOCATE) && !table->note &&
        profile_has_sampled_heaps(profile))
        table->note = "Rows are estimates from a sample of the allocations. Collect with "
                      "-knob record-all-allocations=true for exact ones.";
    return table_arrange(table, query, profile);
}

/* Under -fail-if there is a summary, which is the verdict, beside any table. */
static struct error *compare(const struct request *request, const struct plan *plan,
                             struct runs *runs, const struct query *query, struct console *console,
                             struct table *table, struct summary *summary) {
    if (!plan->kind->query || request_value(request, &option_fail_if, NULL))
        TRY(comparing_summarize(request, runs, query, console, summary));
    if (!plan->kind->query)
        return NULL;
    if (plan->kind->query == query_traffic)
        return error_hint(error_new(ERROR_USAGE, "traffic is shown for one result at a time"),
                          "compare the bytes with `attune report hotspots -group-by rank`");
    /* CSV has VTune's header, unless columns are asked for by name. */
    struct comparison comparison = {plan->kind->query,
                                    plan->printing.format != FORMAT_CSV || query->column_count > 0,
                                    printing_is_fitted(&plan->printing, console) &&
                                        query->column_count + query->order_count == 0};
    TRY(plan->kind->is_scaling ? comparing_scale(request, runs, query, console, table)
                               : query_difference(runs, comparison, query, table));
    return table_arrange(table, query, NULL);
}

static void choose_ratios(const struct report_kind *kind, const struct runs *runs,
                          struct console *console, struct query *query) {
    const struct profile *first = runs->list.items->profile;
    if (ratios_of(first)->problem)
        console_say(console, MESSAGE_WARNING, "some ratios are missing: %s",
                    ratios_of(first)->problem);
    query->shows_ratios = kind->ratios != WITHOUT_RATIOS;
    vector_each (ratio, &ratios_of(first)->list)
        if (query->shows_ratios && (*ratio)->is_users && !(*ratio)->of_rows.formula)
            console_say(console, MESSAGE_INFO, "%s has no column: %s", (*ratio)->title,
                        (*ratio)->of_rows.absence);
    bool have_stacks = true;
    vector_each (run, &runs->list) {
        query->shows_ratios &= query_takes_ratios(query, run->profile);
        have_stacks &= ratios_have_stacks(run->profile);
    }
    if (query->shows_ratios && !have_stacks &&
        (kind->ratios == RATIOS_OF_STACKS || query_groups_stacks(query))) {
        query->shows_ratios = false;
        console->message(
            console, MESSAGE_INFO,
            "The counters' samples have no stacks, so this report has no ratios",
            "use `attune report hotspots`, or collect with -knob enable-stack-collection=true");
    }
}

static struct error *run_report(const struct request *request, struct console *console) {
    if (choices_list_fixed(request, console->out.file))
        return NULL;
    struct plan plan;
    TRY(make_plan(request, &plan));
    AUTO(runs) struct runs runs = {0};
    TRY(comparing_open(request, plan.kind->is_scaling, console, &runs));
    const struct profile *profile = runs.list.items->profile;
    struct query query = query_default(profile);
    if (plan.kind->shows_events)
        TRY(query_show_events(&query, profile));
    TRY(read_query(request, &query));
    if (plan.kind->query) {
        reading_warn_of_totals(profile, console);
        TRY(query_suit_metrics(&query, profile));
        query_follow_columns(&query, profile);
    }
    /* A summary has these among its notes, and one screen need not show them twice. */
    if (runs.side_count == 1 &&
        (plan.kind->query || query.hides_issues || !printing_is_watched(&plan.printing, console)))
        reading_warn(profile, console);
    TRY(annotating_read(request, profile, plan.kind->query == query_hotspots, &query));
    choose_ratios(plan.kind, &runs, console, &query);
    comparing_narrow(&runs, &query, console);
    if (!plan.kind->query)
        narrowing_warn_of_table_options(request, console);
    printing_fit_query(&plan.printing, console,
                       query_has_source_object(&query) ? 0 : plan.kind->terminal_limit, &query);

    query.draws_matrix = plan.printing.format == FORMAT_TEXT &&
                         !request_value(request, &option_limit, NULL) &&
                         query.column_count + query.order_count == 0;

    /* The answer comes first, so that a query that fails leaves an existing file alone. */
    AUTO(table) struct table table = {0};
    AUTO(summary) struct summary summary = {0};
    TRY(runs.side_count > 1 ? compare(request, &plan, &runs, &query, console, &table, &summary)
        : plan.kind->query  ? build_table(plan.kind->query, profile, &query, &table)
                            : summary_build(profile, &query, &summary));
    if (choices_want_columns(request)) {
        choices_list_columns(&table, console->out.file);
        return NULL;
    }
    if (query.hides_issues)
        summary_remove_advice(&summary);
    if (plan.printing.format == FORMAT_EDITOR)
        TRY(annotating_check_places(&table, &query, console));
    annotating_explain(&table, console);
    return printing_write(&plan.printing, profile, plan.kind->query ? &table : NULL, &summary,
                          console);
}

struct error *report_print_summary(const char *result_path, struct bytes symbols,
                                   const struct console_stream *stream) {
    AUTO(profile) struct profile *profile = NULL;
    TRY(profile_open(result_path, &(struct profile_options){.symbols = symbols}, &profile));
    struct query query = query_default(profile);
    AUTO(summary) struct summary summary = {0};
    TRY(summary_build(profile, &query, &summary));
    printing_write_text_summary(&summary, stream);
    return NULL;
}

const struct action report_action = {
    .name = "report",
    .letter = 'R',
    .operand_name = "NAME",
    .operand_choice = kind_choice,
    .summary = "Show where the time went",
    .description = "Prints a view of a result. On a terminal, text is fitted to the window; "
                   "elsewhere it has every row and whole names. Scripts should read CSV or JSON.",
    .examples =
        (const char *const[]){"attune report top-down", "attune report hotspots -r before -r after",
                              "attune report hotspots -group-by source-line -limit 10",
                              "attune report hotspots -source-object function=main",
                              "attune report hotspots -r r000hs -format csv", NULL},
    .options = (const struct action_option *const[]){&option_result_dir,
                                                     &option_baseline,
                                                     &option_fail_if,
                                                     &option_sizes,
                                                     &option_thread_counts,
                                                     &option_group_by,
                                                     &option_call_stack_mode,
                                                     &option_inline_mode,
                                                     &option_loop_mode,
                                                     &option_source_object,
                                                     &option_filter,
                                                     &option_time_filter,
                                                     &option_column,
                                                     &option_sort_asc,
                                                     &option_sort_desc,
                                                     &option_show_as,
                                                     &option_cumulative_threshold,
                                                     &option_limit,
                                                     &option_format,
                                                     &option_csv_delimiter,
                                                     &option_report_output,
                                                     &option_report_width,
                                                     &option_report_knob,
                                                     &option_metrics,
                                                     &option_search_dir,
                                                     &option_source_search_dir,
                                                     &option_user_data_dir,
                                                     NULL},
    .run = run_report,
};
