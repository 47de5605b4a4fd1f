#include "action/collect.h"

#include "action/counting.h"
#include "action/custom.h"
#include "action/job/job.h"
#include "action/knobs.h"
#include "action/options.h"
#include "action/remote/remote.h"
#include "action/repeat.h"
#include "action/report/report.h"
#include "action/selecting.h"
#include "action/sheets.h"
#include "action/steer.h"
#include "analysis/analysis.h"
#include "analysis/snapshot/command.h"
#include "base/clock.h"
#include "base/memory.h"
#include "collect/collect.h"
#include "collect/counters/request.h"
#include "collect/target.h"
#include "profile/finalize/finalize.h"
#include "trace/property.h"
#include "trace/result.h"

#include <inttypes.h>

const struct action_option option_knob = {
    .name = "knob",
    .letter = 'k',
    .value_name = "NAME=VALUE",
    .repeats = true,
    .help = "A setting of the analysis type. `attune help collect TYPE` lists them.",
};

const struct action_option option_app_working_dir = {
    .name = "app-working-dir",
    .value_name = "DIR",
    .help = "Run the program in this directory.",
};

const struct action_option option_agent = {
    .name = "agent",
    .help = "Let Attune load its libraries into the program, as deep stacks, Python and hooks "
            "need. On unless -no-agent is given.",
};

static const struct action_option option_summary = {
    .name = "summary",
    .help = "Print the summary when the program ends. On unless -no-summary is given.",
};

const struct action_option option_return_app_exitcode = {
    .name = "return-app-exitcode",
    .help = "Exit with the program's status. On unless -no-return-app-exitcode is given.",
};

static const struct action_option option_auto_finalize = {
    .name = "auto-finalize",
    .help = "-no-auto-finalize is the same as -finalization-mode none.",
};

const struct action_option option_allow_multiple_runs = {
    .name = "allow-multiple-runs",
    .help = "Where there are more events than counters, run the program once for each set of them "
            "that fits, so that none takes turns with others. Each run must do the same work.",
};

static void say_started(void *console) {
    console_say(console, MESSAGE_INFO, "Collection started.");
}

static void show_progress(void *context, const struct collect_progress *progress) {
    struct console *console = context;
    AUTO(buffer) struct buffer line = {0};
    buffer_printf(&line, "%" PRIu64 " s, %" PRIu64 " samples", progress->elapsed_ns / NS_PER_S,
                  progress->sample_count);
    if (progress->lost_count > 0)
        buffer_printf(&line, ", %" PRIu64 " lost", progress->lost_count);
    console->progress(console, buffer_string(&line));
}

static void pass_note(void *console, const char *message) {
    console_say(console, MESSAGE_INFO, "%s", message);
}

static void pass_warning(void *context, const char *message, const char *hint) {
    struct console *console = context;
    console->message(console, MESSAGE_WARNING, message, hint);
}

bool collect_wants_finalizing(const struct request *request) {
    const char *mode = request_value(request, &option_finalization_mode, "full");
    return request_switch(request, &option_auto_finalize, true) && strcmp(mode, "deferred") != 0 &&
           strcmp(mode, "none") != 0;
}

bool collect_wants_summary(const struct request *request) {
    return collect_wants_finalizing(request) && request_switch(request, &option_summary, true);
}

struct error *collect_find_analysis(const struct request *request, const struct analysis **out) {
    return analysis_find(request->operand ?: analysis_hotspots.name, out);
}

typedef VECTOR(struct record_property) property_vector;

/* For the commands that a snapshot recommends. */
static const char *spell_target_options(const struct request *request, struct arena *arena) {
    AUTO(buffer) struct buffer text = {0};
    vector_each (setting, &request->settings) {
        if (!command_repeats_option(setting->option->name))
            continue;
        buffer_append_shell_word(&text, setting_spell(setting, arena));
        buffer_append_string(&text, " ");
    }
    return arena_format(arena, "%s--", buffer_string(&text));
}

/* What the result keeps of the request. If finalizing is put off, that includes where to search. */
static void list_properties(const struct request *request, const struct analysis *analysis,
                            struct arena *arena, property_vector *out) {
    vector_push(out, (struct record_property){PROPERTY_ANALYSIS, analysis->name});
    vector_push(out, (struct record_property){
                         PROPERTY_CALL_STACK_MODE,
                         request_value(request, &option_call_stack_mode, "user-plus-one")});
    vector_push(out, (struct record_property){PROPERTY_INLINE_MODE,
                                              request_value(request, &option_inline_mode, "on")});
    vector_push(
        out, (struct record_property){PROPERTY_LOOP_MODE,
                                      request_value(request, &option_loop_mode, "function-only")});
    if (analysis->focus == FOCUS_SNAPSHOT)
        vector_push(out, (struct record_property){PROPERTY_TARGET_OPTIONS,
                                                  spell_target_options(request, arena)});
    if (collect_wants_finalizing(request))
        return;
    AUTO(free) char *here = getcwd(NULL, 0);
    vector_each (setting, &request->settings) {
        if (setting->option != &option_search_dir && setting->option != &option_source_search_dir)
            continue;
        const char *key = setting->option == &option_search_dir ? PROPERTY_SEARCH_DIR
                                                                : PROPERTY_SOURCE_SEARCH_DIR;
        const char *folder = setting->value;
        if (here && *folder != '/')
            folder = arena_format(arena, "%s/%s", here, folder);
        vector_push(out, (struct record_property){key, folder});
    }
}

/* Makes the result and records into it. If the target never runs, nothing is left behind. */
static struct error *record(const struct request *request, struct console *console,
                            const struct collect_outlet *outlet, const char *pattern, char **path,
                            struct collection **collection) {
    const struct analysis *analysis;
    TRY(collect_find_analysis(request, &analysis));
    struct sampling_options sampling = {0};
    struct call_request calls = {0};
    struct counter_request counters = {0};
    AUTO(arena) struct arena arena = {0};
    TRY(knobs_read(request, analysis, outlet, console, &arena, &sampling, &calls, &counters));
    struct steering_options steering;
    TRY(steer_read_options(request, &steering));

    AUTO(selection) struct selection selection = {0};
    TRY(selecting_read_options(request, request_value(request, &option_duration, NULL),
                               analysis->focus == FOCUS_SYSTEM, &selection));

    AUTO(new_result) struct new_result result = {0};
    TRY(outlet->open(console, pattern, analysis->code, &result));
    console_say(console, MESSAGE_DETAIL, "Recording %s into %s, a sample every %g ms.",
                analysis->name, result.path, (double)sampling.interval_ns / NS_PER_MS);

    AUTO(vector) property_vector properties = {0};
    list_properties(request, analysis, &arena, &properties);
    for (size_t i = 0; i < outlet->property_count; i++)
        vector_push(&properties, outlet->properties[i]);
    AUTO(free) char *trace_name = string_format("%s/" RESULT_TRACE_FILE, result.path);
    AUTO(custom_collector) struct custom_collector custom = {0};
    struct error *error = sheets_open_collector(request, result.path, &custom);
    struct collect_options options = {
        .argv = request->target_argv,
        .working_directory = request_value(request, &option_app_working_dir, NULL),
        .selection = selection,
        .allows_agent = request_switch(request, &option_agent, true),
        .sampling = sampling,
        .steering = steering,
        .properties = properties.items,
        .property_count = properties.count,
        .custom_collector = custom.pid ? &custom : NULL,
        .counters = analysis->request_counters ? &counters : NULL,
        .result_path = result.path,
        .trace_fd = result.trace_fd,
        .trace_name = trace_name,
        .listener = {console, say_started, show_progress, pass_note, pass_warning},
    };
    error = error
                ?: (calls.is_made ? outlet->run_counting(calls.names, options, collection)
                                  : collect_run(&options, collection));
    sheets_finish_collector(&custom, result.path, console);
    if (error) {
        result_discard(&result);
        return error;
    }
    *path = string_copy(result.path);
    return NULL;
}

static struct error *finalize(const struct request *request, struct console *console,
                              const char *path, struct collection *collection,
                              struct buffer *symbols) {
    AUTO(arena) struct arena arena = {0};
    struct finalize_options options = request_finalize_options(request, console, &arena);
    if (collection)
        options.binaries = collection_binaries(collection, &options.binary_count);

    uint64_t begin_ns = clock_now_ns();
    console->progress(console, "finalizing");
    TRY(finalize_result(path, &options, symbols));
    console->progress(console, NULL);
    console_say(console, MESSAGE_DETAIL, "Finalized in %.3f s.",
                (double)(clock_now_ns() - begin_ns) / NS_PER_S);

    struct error *error = result_store_file(path, RESULT_SYMBOLS_FILE, buffer_bytes(symbols));
    if (error)
        console_warn(console,
                     error_hint(error,
                                "the samples are kept: make room, then run `attune finalize -r %s`",
                                path));
    return NULL;
}

int collect_exit_status(struct record_end end) {
    if (end.reason == END_TARGET_KILLED)
        return 128 + (int)end.status;
    return end.reason == END_TARGET_EXITED ? (int)end.status : EXIT_FAILURE;
}

static void say_stopped(struct console *console, struct record_end end) {
    console->progress(console, NULL);
    if (end.reason == END_TARGET_KILLED)
        console_say(console, MESSAGE_WARNING, "the program was ended by signal %u (%s)", end.status,
                    strsignal((int)end.status));
    console_say(console, MESSAGE_INFO, "Collection stopped.");
}

struct error *collect_present(const struct request *request, struct console *console,
                              const char *path, struct collection *collection, bool is_last) {
    console_say(console, MESSAGE_INFO, "Using result path `%s'", path);
    if (!collect_wants_finalizing(request))
        return NULL;
    AUTO(buffer) struct buffer symbols = {0};
    TRY(finalize(request, console, path, collection, &symbols));
    if (!request_switch(request, &option_summary, true) || !is_last)
        return NULL;
    return report_print_summary(path, buffer_bytes(&symbols), &console->err);
}

/* If we left, the shell would take the terminal back from under the target. */
static bool holds_terminal(void) { return tcgetpgrp(STDIN_FILENO) == getpgrp(); }

/* For a target that outlives its recording. True if it has then been waited for. */
static bool see_target_off(const struct request *request, struct console *console,
                           struct collection *collection, bool must_wait) {
    pid_t pid = collection_running_target(collection);
    bool waits = must_wait || target_dies_with_us() ||
                 request_switch(request, &option_return_app_exitcode, holds_terminal());
    console_say(console, MESSAGE_INFO, "The program runs on as process %d%s.", pid,
                waits ? "; waiting for it to end" : "");
    collection_announce_result(collection);
    if (waits)
        collection_wait(collection);
    return waits;
}

static struct error *collect_once(const struct request *request, struct console *console,
                                  const struct collect_outlet *outlet,
                                  struct repetition *repetition) {
    AUTO(free) char *path = NULL;
    AUTO(collection) struct collection *collection = NULL;
    TRY(record(request, console, outlet, repetition->pattern, &path, &collection));
    repetition_note_end(repetition, collection, console);
    say_stopped(console, collection_end(collection));
    struct error *error = outlet->present(request, console, path, collection, repetition->is_over);
    if (collection_running_target(collection)) {
        if (!see_target_off(request, console, collection,
                            !repetition->is_over || outlet->stays_with_target))
            return error;
        if (!repetition->is_over)
            repetition_note_end(repetition, collection, console);
    }
    if (request->target_argv && request_switch(request, &option_return_app_exitcode, true))
        console->exit_status = collect_exit_status(collection_end(collection));
    return error;
}

struct error *collect_here(const struct request *request, struct console *console,
                           const struct collect_outlet *outlet) {
    AUTO(repetition) struct repetition repetition = {0};
    TRY(repetition_init(&repetition, request, console));
    while (repetition_begin_run(&repetition, console))
        TRY(collect_once(request, console, outlet, &repetition));
    return NULL;
}

static struct error *open_result(struct console *console, const char *pattern, const char *code,
                                 struct new_result *out) {
    (void)console;
    return result_create(pattern, code, out);
}

static struct error *run_collect(const struct request *request, struct console *console) {
    vector_each (setting, &request->settings) {
        if (setting->option == &option_knob && strcmp(setting->value, EVENTS_QUESTION) == 0) {
            custom_list_events(console);
            return NULL;
        }
    }
    if (request_value(request, &option_target_system, NULL))
        return remote_collect(request, console);
    return job_collect(
        request, console,
        &(struct collect_outlet){open_result, collect_present, counting_run, &all_name_sources});
}

static bool describe_type(size_t index, struct operand_choice *out) {
    const struct analysis *analysis = analyses[index];
    if (analysis)
        *out = (struct operand_choice){analysis->name, analysis->summary, analysis->description,
                                       analysis->knobs};
    return analysis != NULL;
}

static struct error *expand_type(const char *typed, const char **name) {
    const struct analysis *analysis;
    TRY(analysis_find(typed, &analysis));
    *name = analysis->name;
    return NULL;
}

static bool describe_collector(size_t index, struct operand_choice *out) {
    for (size_t type = 0; analyses[type]; type++)
        if (analyses[type]->is_custom && index-- == 0)
            return describe_type(type, out);
    return false;
}

const struct action_option *const collect_option_rows[] = {
    &option_result_dir,
    &option_user_data_dir,
    &option_knob,
    &option_duration,
    &option_start_paused,
    &option_resume_after,
    &option_data_limit,
    &option_ring_buffer,
    &option_custom_collector,
    &option_repeat,
    &option_app_working_dir,
    &option_target_system,
    &option_target_tmp_dir,
    &option_target_install_dir,
    &option_target_pid,
    &option_target_process,
    &option_analyze_system,
    &option_follow_child,
    &option_strategy,
    &option_cpu_mask,
    &option_ranks,
    &option_agent,
    &option_summary,
    &option_return_app_exitcode,
    &option_call_stack_mode,
    &option_inline_mode,
    &option_loop_mode,
    &option_search_dir,
    &option_source_search_dir,
    &option_finalization_mode,
    &option_auto_finalize,
    &option_discard_raw_data,
    &option_allow_multiple_runs,
    &(const struct action_option){.name = "mrte-mode", .value_name = "MODE"},
    &(const struct action_option){.name = "run-pass-thru", .value_name = "FLAG"},
    &(const struct action_option){.name = "target-duration-type", .value_name = "TYPE"},
    &(const struct action_option){.name = "trace-mpi",
                                  .help = "Accepted, as ranks are always told apart."},
    NULL,
};

const struct action collect_action = {
    .name = "collect",
    .letter = 'c',
    .operand_name = "TYPE",
    .operand_choice = describe_type,
    .expand_operand = expand_type,
    .takes_target = true,
    .summary = "Record a program or a running process, and print a summary",
    .description =
        "Runs the program and records it into a new result directory. The type is hotspots "
        "unless another is given. Standard input and output stay the program's: Attune writes to "
        "standard error, and exits with the program's status. Ctrl-C ends the program and keeps "
        "what was recorded. In place of a program, -target-pid and -target-process attach to a "
        "running one, which Ctrl-C leaves running.",
    .examples =
        (const char *const[]){
            "attune collect hotspots -- ./app input.dat",
            "attune collect hotspots -knob sampling-interval=0.1 -r before -- ./app",
            "attune collect hotspots -target-process server -duration 10",
            "mpirun -n 4 attune collect hotspots -r job -- ./app",
            NULL,
        },
    .options = collect_option_rows,
    .run = run_collect,
};

const struct action collect_with_action = {
    .name = "collect-with",
    .operand_name = "COLLECTOR",
    .needs_operand = true,
    .operand_choice = describe_collector,
    .takes_target = true,
    .summary = "Record events and formulas of your own choice",
    .description = "As collect, with its options, but you say what is recorded.",
    .examples =
        (const char *const[]){
            "attune collect-with runsa -knob event-config=page-faults,cs -- ./app",
            "attune collect-with runsa -knob event-config=cycles:sa=200000 -- ./app",
            "attune collect-with runsa -knob metrics=mine.txt -- ./app",
            NULL,
        },
    .options = collect_option_rows,
    .run = run_collect,
};
