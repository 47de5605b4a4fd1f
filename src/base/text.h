/* Questions about strings that the C library has no word for. */
#pragma once

#include <fnmatch.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

static inline bool text_starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

static inline bool text_ends_with(const char *text, const char *end) {
    return strlen(text) >= strlen(end) && strcmp(text + strlen(text) - strlen(end), end) == 0;
}

/* What follows `start`, or NULL if the text does not start with it. */
static inline const char *text_after(const char *text, const char *start) {
    return text_starts_with(text, start) ? text + strlen(start) : NULL;
}

/* Of decimal digits and nothing else, up to LONG_MAX; otherwise -1. */
static inline long text_whole_number(const char *text) {
    return *text && !text[strspn(text, "0123456789")] ? strtol(text, NULL, 10) : -1;
}

/* `patterns` are the shell's, up to a NULL. */
static inline bool text_matches_any(const char *text, const char *const *patterns) {
    for (; *patterns; patterns++)
        if (fnmatch(*patterns, text, 0) == 0)
            return true;
    return false;
}
