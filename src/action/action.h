/* Actions and their options, as constant rows. Parsing, checking and help all derive from them.
 * An action prints nothing itself: it speaks through the front end's console. */
#pragma once

#include "analysis/knob.h"
#include "base/arena.h"
#include "base/error.h"
#include "base/vector.h"

#include <stdbool.h>

struct action_option {
    const char *name;       /* "result-dir" */
    char letter;            /* its short form, or 0 */
    const char *value_name; /* "DIR"; NULL for a switch, which -no-NAME turns off */
    /* The values allowed, up to a NULL; NULL for any. The parser expands an abbreviated value. */
    const char *const *choices;
    bool repeats;
    const char *help; /* NULL for an option that is accepted only for VTune's sake */
};

/* An option as the user gave it. */
struct setting {
    const struct action_option *option;
    const char *value; /* a switch's is "true" or "false" */
};

/* As one word of a command line. */
const char *setting_spell(const struct setting *setting, struct arena *arena);

struct request {
    const struct action *action;
    const char *operand; /* the word after the action, such as a report's name; may be NULL */
    const char *second_operand;
    VECTOR(struct setting) settings;
    char *const *target_argv; /* NULL if there is none */
};

void request_deinit(struct request *request);
DEFINE_AUTO_DEINIT(request)

/* The last value given for the option, or `otherwise`. */
const char *request_value(const struct request *request, const struct action_option *option,
                          const char *otherwise);
bool request_switch(const struct request *request, const struct action_option *option,
                    bool otherwise);

/* Every value given for the option, in order. The caller frees the array. */
const char **request_values(const struct request *request, const struct action_option *option,
                            size_t *count);

enum message_level {
    MESSAGE_DETAIL, /* shown under -verbose */
    MESSAGE_INFO,   /* hidden by -quiet */
    MESSAGE_WARNING,
};

/* Where an action's output goes. */
struct console_stream {
    FILE *file;
    unsigned width; /* of the terminal; 0 if it is none */
    bool has_colour;
    bool has_unicode;
};

struct console {
    struct console_stream out, err;
    /* `hint` may be NULL. The front end escapes both texts. */
    void (*message)(struct console *console, enum message_level level, const char *text,
                    const char *hint);
    /* A line that the next one replaces, shown on a terminal only. NULL clears it. */
    void (*progress)(struct console *console, const char *text);
    int exit_status; /* for when the action succeeds */
};

void console_say(struct console *console, enum message_level level, const char *format, ...)
    PRINTF_LIKE(3);

/* Shows the error as a warning, and frees it. Takes NULL too. */
void console_warn(struct console *console, struct error *error);

/* One value of an action's operand, for help and for suggestions. */
struct operand_choice {
    const char *name;
    const char *help;                /* one line */
    const char *description;         /* a paragraph or two; may be NULL */
    const struct knob *const *knobs; /* up to a NULL; may be NULL */
};

struct action {
    const char *name;
    char letter; /* its short form, or 0 */
    bool needs_operand;
    bool takes_target;
    const char *operand_name;        /* "NAME"; NULL if it takes none */
    const char *second_operand_name; /* likewise; it is optional, and any word will do */
    /* Gives the operand's choices one by one, and false past the last; NULL if any word will do.
     * The parser expands an abbreviated operand. */
    bool (*operand_choice)(size_t index, struct operand_choice *out);
    /* For an operand that has more spellings than choices: gives the name of the one meant. */
    struct error *(*expand_operand)(const char *typed, const char **name);
    const char *summary;                        /* one line */
    const char *description;                    /* a paragraph or two */
    const char *const *examples;                /* up to a NULL */
    const struct action_option *const *options; /* up to a NULL */
    struct error *(*run)(const struct request *request, struct console *console);
};

/* The choice that `typed` stands for, of an action that has choices. */
struct error *action_choose_operand(const struct action *action, const char *typed,
                                    struct operand_choice *out) MUST_USE;

/* The actions that do Attune's work, up to a NULL. */
extern const struct action *const actions[];
