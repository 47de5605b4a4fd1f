#include "action/steer.h"

#include "action/job/steer.h"
#include "action/options.h"
#include "base/clock.h"
#include "base/memory.h"
#include "collect/steer/control.h"
#include "output/terminal.h"
#include "trace/result.h"

#include <inttypes.h>

#define LARGEST_AMOUNT 1e9 /* of seconds or megabytes */

const struct action_option option_start_paused = {
    .name = "start-paused",
    .help = "Record nothing until `attune command resume`, -resume-after or the program resumes.",
};

const struct action_option option_resume_after = {
    .name = "resume-after",
    .value_name = "SECONDS",
    .help = "Start paused, and resume after this time.",
};

const struct action_option option_duration = {
    .name = "duration",
    .letter = 'd',
    .value_name = "SECONDS",
    .help = "End the recording this long after its start. The program runs on.",
};

const struct action_option option_data_limit = {
    .name = "data-limit",
    .value_name = "MB",
    .help = "End the recording when it has this size. 0, the default, is no limit.",
};

const struct action_option option_ring_buffer = {
    .name = "ring-buffer",
    .value_name = "SECONDS",
    .help = "Keep only the last part of the run. 0, the default, keeps all.",
};

/* In units of which `scale` make one. An absent option and "unlimited" are 0. */
static struct error *read_amount(const struct request *request, const struct action_option *option,
                                 uint64_t scale, uint64_t *out) {
    const char *text = request_value(request, option, "0");
    if (option != &option_resume_after && strcmp(text, "unlimited") == 0)
        text = "0";
    char *end;
    double amount = strtod(text, &end);
    if (end == text || *end || !(amount >= 0 && amount <= LARGEST_AMOUNT))
        return error_hint(error_new(ERROR_USAGE, "-%s cannot be '%s'", option->name, text),
                          "give a number of %s without a unit, such as 30 or 0.5",
                          scale == NS_PER_S ? "seconds" : "megabytes");
    *out = MAX((uint64_t)(amount * (double)scale), amount > 0);
    return NULL;
}

struct error *steer_read_options(const struct request *request, struct steering_options *out) {
    TRY(read_amount(request, &option_resume_after, NS_PER_S, &out->resume_after_ns));
    TRY(read_amount(request, &option_duration, NS_PER_S, &out->duration_ns));
    TRY(read_amount(request, &option_ring_buffer, NS_PER_S, &out->ring_ns));
    TRY(read_amount(request, &option_data_limit, 1 << 20, &out->data_limit_bytes));
    out->starts_paused = request_value(request, &option_resume_after, NULL)
                             ? out->resume_after_ns > 0
                             : request_switch(request, &option_start_paused, false);
    if (!out->duration_ns &&
        strcmp(request_value(request, &option_duration, "unlimited"), "unlimited") != 0)
        return error_hint(error_new(ERROR_USAGE, "-duration 0 would record nothing"),
                          "give a number of seconds, or `unlimited`");
    if (out->duration_ns && out->duration_ns <= out->resume_after_ns)
        return error_hint(error_new(ERROR_USAGE, "the recording would end before it resumes"),
                          "-duration counts from the start, so add -resume-after to it");
    return NULL;
}

static const struct command {
    const char *name;
    enum control_verb verb;
    const char *done, *help;
} commands[] = {
    {"pause", CONTROL_PAUSE, "Collection paused.", "Leave what the program does next unrecorded"},
    {"resume", CONTROL_RESUME, "Collection resumed.", "Record again"},
    {"stop", CONTROL_STOP, "Collection stopped.",
     "End the recording, and wait until the result is ready. The program runs on"},
    {"mark", CONTROL_MARK, "Mark set.", "Note this moment in the result, under NAME if given"},
    {"status", CONTROL_STATUS, NULL, "Print the state of the collection"},
    {"detach", CONTROL_STOP, "Collection stopped.", "The same as stop"},
};

static bool describe_command(size_t index, struct operand_choice *out) {
    if (index < COUNT_OF(commands))
        *out = (struct operand_choice){commands[index].name, commands[index].help};
    return index < COUNT_OF(commands);
}

/* The one result that is being recorded, among those that the request could mean. */
static struct error *find_collection(const struct request *request, struct console *console,
                                     char **path) {
    bool is_named = request_value(request, &option_result_dir, NULL);
    AUTO(free) char *name = request_result_name(request, ".");
    AUTO(arena) struct arena arena = {0};
    AUTO(vector) result_list results = {0};
    error_free(result_find_runs(name, &arena, &results));
    AUTO(vector) result_list live = {0};
    vector_each (result, &results)
        if (result_is_recording(*result))
            vector_push(&live, *result);
    if (live.count > 1)
        return error_hint(error_new(ERROR_USAGE, "%zu collections are running, such as %s and %s",
                                    live.count, live.items[0], live.items[1]),
                          "name one with -r DIR");
    if (live.count == 0 && results.count == 0 && !is_named)
        return error_hint(error_new(ERROR_FAILED, "no collection is running in this directory"),
                          "name its result with -r DIR");
    if (live.count == 0)
        return request_find_result(request, console, path);
    *path = string_copy(live.items[0]);
    if (!is_named)
        console_say(console, MESSAGE_INFO, "Using result path `%s'", *path);
    return NULL;
}

#define STATUS_TITLES "PID      STATE      ELAPSED    SAMPLES  NAME\n"

static void print_status(const struct control_status *status, FILE *file) {
    static const char *const states[] = {
        [CONTROL_RECORDING] = "RESUME", [CONTROL_PAUSED] = "PAUSE", [CONTROL_STOPPED] = "STOP"};
    AUTO(buffer) struct buffer program = {0};
    terminal_escape(status->program, &program);
    fprintf(file, "%-8d %-7s %9.1fs %10" PRIu64 "  %s\n", status->pid, states[status->state],
            (double)status->elapsed_ns / NS_PER_S, status->sample_count, buffer_string(&program));
}

static struct error *command_job(const struct command *command,
                                 const struct control_request *message, const char *path,
                                 struct console *console) {
    struct job_answers answers = {0};
    TRY(job_ask(path, message, &answers));
    if (command->verb == CONTROL_STATUS) {
        fputs("RANK     " STATUS_TITLES, console->out.file);
        vector_each (part, &answers.parts) {
            fprintf(console->out.file, "%-8u ", part->rank);
            print_status(&part->status, console->out.file);
        }
    } else {
        console_say(console, MESSAGE_INFO, "%s Ranks reached: %zu.", command->done,
                    answers.parts.count);
    }
    if (answers.silent_count > 0)
        console_warn(console,
                     error_hint(error_new(ERROR_FAILED,
                                          "ranks not reached: %zu, of which the first is rank %u",
                                          answers.silent_count, answers.first_silent),
                                "they are on other hosts, or were killed; run this on each host"));
    vector_deinit(&answers.parts);
    return NULL;
}

static struct error *run_command(const struct request *request, struct console *console) {
    const struct command *command = commands;
    while (strcmp(command->name, request->operand) != 0)
        command++;
    const char *name = request->second_operand ?: "Mark";
    struct control_request message = {command->verb};
    if (request->second_operand && command->verb != CONTROL_MARK)
        return error_hint(error_new(ERROR_USAGE, "%s does not take '%s'", command->name, name),
                          "name the result with -r DIR");
    if (strlen(name) >= sizeof message.name)
        return error_new(ERROR_USAGE, "a mark's name has at most %d bytes", CONTROL_TEXT_SIZE - 1);
    memcpy(message.name, name, strlen(name) + 1);

    AUTO(free) char *path = NULL;
    TRY(find_collection(request, console, &path));
    if (job_has_parts(path))
        return command_job(command, &message, path, console);
    struct control_status status;
    TRY(control_ask(path, &message, &status));
    if (command->verb == CONTROL_STATUS) {
        fputs(STATUS_TITLES, console->out.file);
        print_status(&status, console->out.file);
        return NULL;
    }
    if (status.state == CONTROL_STOPPED && command->verb != CONTROL_STOP)
        return error_hint(error_new(ERROR_FAILED, "the collection of %s has already ended", path),
                          "`attune report -r %s` shows what it recorded", path);
    console_say(console, MESSAGE_INFO, "%s", command->done);
    return NULL;
}

const struct action command_action = {
    .name = "command",
    .letter = 'C',
    .needs_operand = true,
    .operand_name = "COMMAND",
    .second_operand_name = "NAME",
    .operand_choice = describe_command,
    .summary = "Pause, resume, mark or stop a running collection",
    .description = "Steers the collection that is writing a result, and returns when it has "
                   "obeyed. Without -r, that is the one which is running in this directory.",
    .examples =
        (const char *const[]){
            "attune command resume -r r000hs",
            "attune command mark 'cache is warm'",
            "attune command stop",
            NULL,
        },
    .options =
        (const struct action_option *const[]){&option_result_dir, &option_user_data_dir, NULL},
    .run = run_command,
};
