#include "analysis/snapshot/command.h"

#include "base/buffer.h"
#include "base/text.h"
#include "base/utf8.h"
#include "base/vector.h"

#include <string.h>

/* clang-format off */
static const char *const attaching_options[] = {"target-pid", "target-process", NULL};
static const char *const other_options[] = {
    "analyze-system", "target-system", "target-tmp-dir", "target-install-dir", "app-working-dir",
    "follow-child", "strategy", "cpu-mask", "agent", "duration", "start-paused", "resume-after",
    "ring-buffer", "search-dir", "source-search-dir", NULL};
/* clang-format on */

typedef VECTOR(const char *) word_vector;

/* `name` may go on with "=VALUE". */
static bool is_among(const char *name, const char *const *names) {
    for (size_t size = strcspn(name, "="); *names; names++)
        if (strlen(*names) == size && strncmp(name, *names, size) == 0)
            return true;
    return false;
}

bool command_repeats_option(const char *name) {
    return is_among(name, attaching_options) || is_among(name, other_options);
}

/* Undoes `buffer_append_shell_word`. Whatever else a shell would act on stays text. */
static void split(const char *text, struct arena *arena, word_vector *out) {
    while (text && *(text += strspn(text, " "))) {
        AUTO(buffer) struct buffer word = {0};
        for (bool is_quoted = false; *text && (is_quoted || *text != ' '); text++) {
            if (*text == '\'') {
                is_quoted = !is_quoted;
                continue;
            }
            text += *text == '\\' && !is_quoted && text[1];
            buffer_append(&word, text, 1);
        }
        vector_push(out, arena_string(arena, buffer_string(&word)));
    }
}

const char *const *command_words(const char *analysis, struct command_target target,
                                 struct arena *arena) {
    AUTO(vector) word_vector words = {0}, options = {0};
    split("attune collect", arena, &words);
    vector_push(&words, analysis);
    split(target.options, arena, &options);
    bool is_attached = false;
    vector_each (option, &options) {
        const char *name = *option + (text_starts_with(*option, "-no-") ? 4 : **option == '-');
        if (name == *option || !command_repeats_option(name))
            continue;
        vector_push(&words, *option);
        is_attached |= is_among(name, attaching_options);
    }
    if (!is_attached && !(target.program && strcmp(target.program, "[System]") == 0)) {
        vector_push(&words, "--");
        vector_push(&words, target.program ?: "PROGRAM");
        /* An export withholds both the options and the arguments. */
        split(target.options ? target.arguments : target.arguments ?: "ARGUMENTS", arena, &words);
    }
    vector_push(&words, NULL);
    return arena_copy(arena, words.items, words.count * sizeof *words.items);
}

/* Of the character that starts the text; 0 if output would escape it. */
static size_t printable_size(const char *text) {
    uint32_t character;
    size_t size = utf8_decode(text, &character);
    return character < ' ' || character == 0x7f || utf8_is_wide_control(character) ? 0 : size;
}

/* Output escapes what is not printable, which plain quotes would then keep as it is spelled. */
static void append_word(struct buffer *line, const char *word) {
    const char *odd = word;
    while (printable_size(odd) > 0)
        odd += printable_size(odd);
    if (!*odd) {
        buffer_append_shell_word(line, word);
        return;
    }
    buffer_append_string(line, "$'");
    while (*word) {
        size_t size = *word == '\'' || *word == '\\' ? 0 : printable_size(word);
        if (size > 0)
            buffer_append(line, word, size);
        else
            buffer_printf(line, "\\%03o", (unsigned char)*word);
        word += size ?: 1;
    }
    buffer_append_string(line, "'");
}

const char *command_line(const char *const *words, struct arena *arena) {
    AUTO(buffer) struct buffer line = {0};
    for (; *words; words++) {
        buffer_append_string(&line, line.size > 0 ? " " : "");
        append_word(&line, *words);
    }
    return arena_string(arena, buffer_string(&line));
}
