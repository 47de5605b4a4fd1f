#include "base/name.h"

#include "base/buffer.h"

#include <ctype.h>

enum { LONGEST_NAME = 63 };

bool name_abbreviates(const char *typed, const char *name) {
    for (;;) {
        size_t length = strcspn(typed, "-");
        if (length == 0 || strncmp(typed, name, length) != 0)
            return false;
        if (!typed[length])
            return true;
        name = strchr(name, '-');
        if (!name)
            return false;
        typed += length + 1;
        name++;
    }
}

static bool same_letter(char a, char b) {
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Insertions, deletions, changes, and swaps of neighbours. */
static size_t edit_distance(const char *a, const char *b) {
    size_t a_length = strnlen(a, LONGEST_NAME), b_length = strnlen(b, LONGEST_NAME);
    uint8_t cost[LONGEST_NAME + 1][LONGEST_NAME + 1] = {0};
    for (size_t i = 0; i <= a_length; i++) {
        for (size_t j = 0; j <= b_length; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            int best = cost[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]);
            best = MIN(best, MIN(cost[i - 1][j], cost[i][j - 1]) + 1);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = best;
        }
    }
    return cost[a_length][b_length];
}

const char *name_suggest(const char *typed, const char *const *names, size_t count) {
    const char *nearest = NULL;
    size_t too_far = strlen(typed) / 3 + 2;
    for (size_t i = 0; i < count; i++) {
        size_t distance = edit_distance(typed, names[i]);
        if (distance < too_far && distance < strlen(names[i])) {
            nearest = names[i];
            too_far = distance;
        }
    }
    for (size_t i = 0; !nearest && i < count; i++) {
        const char *dash = strrchr(names[i], '-');
        if (dash && strcmp(dash + 1, typed) == 0)
            nearest = names[i];
    }
    return nearest;
}

static size_t count_dashes(const char *name) {
    size_t count = 0;
    for (; *name; name++)
        count += *name == '-';
    return count;
}

enum name_fit name_fit(const char *typed, const char *name) {
    if (strcmp(typed, name) == 0)
        return FIT_EXACT;
    if (!name_abbreviates(typed, name))
        return FIT_NONE;
    return count_dashes(typed) == count_dashes(name) ? FIT_EVERY_WORD : FIT_FIRST_WORDS;
}

static struct error *unknown_name(const char *what, const char *typed, const char *const *names,
                                  size_t count, size_t listed_count) {
    struct error *error = error_new(ERROR_USAGE, "there is no %s '%s'", what, typed);
    const char *suggestion = name_suggest(typed, names, count);
    if (suggestion)
        return error_hint(error, "did you mean '%s'?", suggestion);
    AUTO(buffer) struct buffer list = {0};
    for (size_t i = 0; i < listed_count; i++)
        buffer_printf(&list, "%s%s", i > 0 ? ", " : "", names[i]);
    return error_hint(error, "choose from: %s", buffer_string(&list));
}

struct error *name_choose_among(const char *what, const char *typed, const char *const *names,
                                size_t count, size_t listed_count, size_t *index) {
    enum name_fit best = FIT_NONE;
    for (size_t i = 0; i < count; i++)
        best = MAX(best, name_fit(typed, names[i]));
    if (best == FIT_NONE)
        return unknown_name(what, typed, names, count, listed_count);

    AUTO(buffer) struct buffer matches = {0};
    size_t match = 0, match_count = 0;
    for (size_t i = 0; i < count && (best != FIT_EXACT || match_count == 0); i++) {
        if (name_fit(typed, names[i]) == best) {
            buffer_printf(&matches, "%s%s", match_count++ > 0 ? ", " : "", names[i]);
            match = i;
        }
    }
    if (match_count > 1)
        return error_hint(error_new(ERROR_USAGE, "the %s '%s' is ambiguous", what, typed),
                          "write one of: %s", buffer_string(&matches));
    *index = match;
    return NULL;
}

struct error *name_choose(const char *what, const char *typed, const char *const *names,
                          size_t count, size_t *index) {
    return name_choose_among(what, typed, names, count, count, index);
}

size_t name_count(const char *const *names) {
    size_t count = 0;
    while (names[count])
        count++;
    return count;
}

char *name_join(const char *const *names, const char *separator) {
    struct buffer text = {0};
    for (size_t i = 0; names[i]; i++)
        buffer_printf(&text, "%s%s", i > 0 ? separator : "", names[i]);
    return buffer_take_string(&text);
}
