/* Ranks on other hosts are not our children. So the launcher is told to start each of them under
 * Attune, and is itself run as it is: nothing of ours is in the environment that it passes on. */
#include "action/job/job.h"
#include "action/options.h"
#include "action/report/report.h"
#include "analysis/analysis.h"
#include "base/memory.h"
#include "collect/target.h"

typedef VECTOR(const char *) word_list;

/* Takes Attune, the result, and the rest of Attune's words. A host that lacks one of the two runs
 * the program, which follows the first "--". */
static const char script[] =
    "if [ -x \"$0\" ] && [ -d \"$1\" ]; then shift; exec \"$0\" \"$@\"; fi; "
    "while [ \"$1\" != -- ]; do shift; done; shift; exec \"$@\"";

static bool is_for_us_alone(const struct action_option *option) {
    return option == &option_result_dir || option == &option_user_data_dir ||
           option == &option_app_working_dir || option == &option_return_app_exitcode ||
           !option->help;
}

static void list_prefix(const struct request *request, const char *attune, const char *result,
                        struct arena *arena, word_list *out) {
    const char *const start[] = {"/bin/sh", "-c", script, attune, result, request->action->name};
    for (size_t i = 0; i < COUNT_OF(start); i++)
        vector_push(out, start[i]);
    if (request->operand)
        vector_push(out, request->operand);
    vector_each (setting, &request->settings)
        if (!is_for_us_alone(setting->option))
            vector_push(out, setting_spell(setting, arena));
    vector_push(out, arena_format(arena, "-%s=%s", option_result_dir.name, result));
    vector_push(out, "-no-summary");
    vector_push(out, "-quiet");
    vector_push(out, "--");
}

static struct error *run_launcher(const struct request *request, const struct launch *launch,
                                  const char *path, struct record_end *end) {
    AUTO(free) char *attune = realpath("/proc/self/exe", NULL);
    AUTO(free) char *result = realpath(path, NULL);
    if (!attune || !result)
        return error_from_errno("cannot find the full path of %s", attune ? path : "Attune");
    AUTO(arena) struct arena arena = {0};
    AUTO(vector) word_list argv = {0};
    for (size_t i = 0, next = 0; request->target_argv[i]; i++) {
        if (next < launch->programs.count && launch->programs.items[next] == i) {
            list_prefix(request, attune, result, &arena, &argv);
            next++;
        }
        vector_push(&argv, request->target_argv[i]);
    }
    vector_push(&argv, NULL);
    AUTO(target) struct target target = {0};
    TRY(target_prepare(&target, (char *const *)argv.items,
                       request_value(request, &option_app_working_dir, NULL)));
    TRY(target_release(&target));
    target_wait(&target);
    *end = target.has_ended ? target.end : (struct record_end){.reason = END_STOPPED};
    return NULL;
}

struct error *job_collect_through(const struct request *request, struct console *console,
                                  const struct launch *launch) {
    const struct analysis *analysis;
    TRY(collect_find_analysis(request, &analysis));
    AUTO(free) char *pattern = request_result_name(request, RESULT_DEFAULT_PATTERN);
    AUTO(new_result) struct new_result result = {0};
    TRY(result_create(pattern, analysis->code, &result));
    result_reserve(&result); /* the ranks know the job, and write its head */

    console_say(console, MESSAGE_INFO, "Collection started: each rank records itself into `%s'.",
                result.path);
    struct record_end end = {0};
    struct error *error = run_launcher(request, launch, result.path, &end);
    result_unreserve(&result);
    AUTO(free) char *found = NULL;
    AUTO(error) struct error *absence = result_locate(result.path, &found);
    if (absence)
        result_discard(&result);
    TRY(error);
    if (request_switch(request, &option_return_app_exitcode, true))
        console->exit_status = collect_exit_status(end);
    console_say(console, MESSAGE_INFO, "Collection stopped.");
    if (absence) {
        console->message(console, MESSAGE_WARNING, "no rank was recorded",
                         "each host must have Attune and the result's folder at the paths that "
                         "they have here; or start each rank under Attune: `mpirun ... attune "
                         "collect TYPE -r DIR -- PROGRAM`");
        return NULL;
    }
    console_say(console, MESSAGE_INFO, "Using result path `%s'", result.path);
    return collect_wants_summary(request)
               ? report_print_summary(result.path, (struct bytes){0}, &console->err)
               : NULL;
}
