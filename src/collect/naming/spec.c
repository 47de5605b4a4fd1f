#include "collect/naming/spec.h"

#include "base/buffer.h"

#include <ctype.h>
#include <errno.h>

#define SPACES " \t\r\n"

static const char *after(const char *text, const char *prefix) {
    return strncasecmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

static struct error *read_period(const char *text, struct event_spec *spec) {
    char *end;
    errno = 0;
    spec->period = strtoull(text, &end, after(text, "0x") ? 16 : 10);
    if (isdigit((unsigned char)*text) && !*end && !errno && spec->period > 0 &&
        spec->period <= INT64_MAX)
        return NULL;
    return error_hint(error_new(ERROR_USAGE, "a period cannot be '%.40s'", text),
                      "give the number of events between two samples, as in :sa=100000");
}

struct modes {
    bool user, kernel, precise;
};

static bool read_letters(const char *word, struct modes *modes) {
    if (!*word || word[strspn(word, "ukpP")])
        return false;
    modes->user |= strchr(word, 'u') != NULL;
    modes->kernel |= strchr(word, 'k') != NULL;
    modes->precise |= strpbrk(word, "pP") != NULL;
    return true;
}

/* Cuts them off the end. Other colons belong to the name, as a tracepoint's does. */
static struct error *take_modifiers(char *text, struct modes *modes, struct event_spec *spec) {
    for (char *colon; (colon = strrchr(text, ':')); *colon = '\0') {
        const char *period = after(colon + 1, "sa=") ?: after(colon + 1, "period=");
        if (period)
            TRY(read_period(period, spec));
        else if (!read_letters(colon + 1, modes))
            break;
    }
    return NULL;
}

/* Two of perf's terms say nothing to the hardware. */
static struct error *read_terms(char *terms, struct arena *arena, struct event_spec *spec) {
    AUTO(buffer) struct buffer kept = {0};
    for (const char *term; (term = strsep(&terms, ","));) {
        term += strspn(term, SPACES);
        if (after(term, "period="))
            TRY(read_period(after(term, "period="), spec));
        else if (after(term, "name=") && *after(term, "name="))
            spec->label = after(term, "name=");
        else if (*term)
            buffer_printf(&kept, "%s%s", kept.size > 0 ? "," : "", term);
    }
    spec->name = arena_string(arena, buffer_string(&kept));
    return NULL;
}

static struct error *malformed(const char *text) {
    return error_hint(error_new(ERROR_USAGE, "cannot read the event '%.80s'", text),
                      "write NAME or UNIT/TERMS/, and then any of :sa=PERIOD, :u, :k and :p");
}

struct error *event_spec_parse(const char *text, struct arena *arena, struct event_spec *out) {
    char *copy = arena_string(arena, text), *open = strchr(copy, '/');
    struct event_spec spec = {.name = copy};
    struct modes modes = {0};
    TRY(take_modifiers(copy, &modes, &spec));
    if (open) {
        char *close = strchr(open + 1, '/');
        if (!close || open == copy || (close[1] && !read_letters(close + 1, &modes)))
            return malformed(text);
        *open = *close = '\0';
        spec.unit = copy;
        TRY(read_terms(open + 1, arena, &spec));
    }
    if (!*spec.name)
        return malformed(text);
    spec.is_precise = modes.precise;
    spec.excludes_user = modes.kernel && !modes.user;
    spec.excludes_kernel = modes.user && !modes.kernel;
    const char *letters = arena_format(arena, "%s%s%s", spec.excludes_kernel ? "u" : "",
                                       spec.excludes_user ? "k" : "", modes.precise ? "p" : "");
    if (spec.unit && !spec.label)
        spec.label = arena_format(arena, "%s/%s/%s", spec.unit, spec.name, letters);
    else
        spec.label =
            arena_format(arena, "%s%s%s", spec.label ?: spec.name, *letters ? ":" : "", letters);
    *out = spec;
    return NULL;
}

static size_t event_length(const char *text) {
    size_t length = 0;
    for (bool is_within = false; text[length] && (is_within || !strchr(",{}" SPACES, text[length]));
         length++)
        is_within ^= text[length] == '/';
    return length;
}

struct error *event_specs_parse(const char *list, struct arena *arena, event_spec_vector *out) {
    unsigned group = 0;
    while (*(list += strspn(list, "," SPACES))) {
        if (*list == (group ? '}' : '{')) {
            group = group ? 0 : out->count + 1;
            list++;
            continue;
        }
        size_t length = event_length(list);
        if (length == 0)
            break;
        struct event_spec spec;
        TRY(event_spec_parse(arena_copy(arena, list, length), arena, &spec));
        spec.group = group;
        vector_push(out, spec);
        list += length;
    }
    if (!*list && !group)
        return NULL;
    return error_hint(error_new(ERROR_USAGE, "the braces in the list of events do not pair up"),
                      "write events that are to count together as {A,B}");
}
