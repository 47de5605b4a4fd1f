#include "action/repeat.h"

#include "action/options.h"
#include "base/memory.h"
#include "base/text.h"
#include "trace/result.h"

#include <sys/stat.h>

enum { MOST_RUNS = 1000 };

const struct action_option option_repeat = {
    .name = "repeat",
    .value_name = "N",
    .help = "Run the program N times, for a comparison that knows the noise. -r then names a "
            "folder for the results, unless it has @@@.",
};

/* A name without a number becomes a folder, in which runs of another build must not be waiting. */
static struct error *put_runs_in_folder(char **pattern) {
    const char *slash = strrchr(*pattern, '/');
    if (!**pattern || strstr(slash ?: *pattern, "@@@"))
        return NULL;
    if (strstr(*pattern, "{at}") || strstr(*pattern, "@@@"))
        return error_hint(error_new(ERROR_USAGE, "%s cannot name several runs", *pattern),
                          "give -r a plain name, or one whose last part has @@@");
    AUTO(arena) struct arena arena = {0};
    AUTO(vector) result_list earlier = {0};
    error_free(result_find_runs(*pattern, &arena, &earlier));
    if (earlier.count > 0)
        return error_hint(error_new(ERROR_FAILED, "%s already holds a result", *pattern),
                          "remove it, or add to its runs with -r '%s/" RESULT_DEFAULT_PATTERN "'",
                          *pattern);
    AUTO(free) char *folder = *pattern;
    *pattern = string_format("%s/" RESULT_DEFAULT_PATTERN, folder);
    return NULL;
}

struct error *repetition_init(struct repetition *repetition, const struct request *request,
                              struct console *console) {
    const char *text = request_value(request, &option_repeat, "1");
    long count = text_whole_number(text);
    if (count < 1 || count > MOST_RUNS)
        return error_hint(error_new(ERROR_USAGE, "-repeat cannot be '%s'", text),
                          "give a number of runs from 1 to %d", MOST_RUNS);
    repetition->count = count;
    repetition->pattern = request_result_name(request, RESULT_DEFAULT_PATTERN);
    if (count == 1)
        return NULL;
    TRY(put_runs_in_folder(&repetition->pattern));
    repetition->input_offset = lseek(STDIN_FILENO, 0, SEEK_CUR);
    struct stat input;
    if (fstat(STDIN_FILENO, &input) == 0 && S_ISFIFO(input.st_mode))
        console_say(console, MESSAGE_INFO,
                    "Standard input is a pipe: what one run reads, the next does not get.");
    return NULL;
}

void repetition_deinit(struct repetition *repetition) { free(repetition->pattern); }

bool repetition_begin_run(struct repetition *repetition, struct console *console) {
    if (repetition->is_over)
        return false;
    if (repetition->begun_count++ > 0 && repetition->input_offset >= 0)
        lseek(STDIN_FILENO, repetition->input_offset, SEEK_SET);
    if (repetition->count > 1)
        console_say(console, MESSAGE_INFO, "Run %u of %u.", repetition->begun_count,
                    repetition->count);
    return true;
}

void repetition_note_end(struct repetition *repetition, const struct collection *collection,
                         struct console *console) {
    struct record_end end = collection_end(collection);
    bool has_failed = end.reason == END_TARGET_KILLED || end.status != 0;
    bool was_interrupted = collection_was_interrupted(collection);
    bool was_last = repetition->begun_count == repetition->count;
    repetition->is_over = was_last || has_failed || was_interrupted;
    if (repetition->is_over && !was_last)
        console_say(console, MESSAGE_WARNING, "run %u of %u %s, so no more are made",
                    repetition->begun_count, repetition->count,
                    was_interrupted ? "was interrupted" : "failed");
}
