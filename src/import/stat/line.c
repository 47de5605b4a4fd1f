#include "import/stat/line.h"

#include "base/text.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

enum { LINE_LIMIT = 4096, DIALECT_LINE_LIMIT = 200, TIME_DECIMALS = 9 };
enum { MOST_FIELDS_BEFORE_TIMES = 3 }; /* a cgroup, and a variance with a decimal comma */

static const char digits[] = "0123456789";

void stat_line_deinit(struct stat_line *line) {
    vector_deinit(&line->fields);
    buffer_deinit(&line->text);
    buffer_deinit(&line->event_text);
    buffer_deinit(&line->place_text);
}

static const char *field(const struct stat_line *line, size_t index) {
    return index < line->fields.count ? line->fields.items[index] : "";
}

static bool is_integer(const char *text) { return *text && !text[strspn(text, digits)]; }
static bool is_two_digits(const char *text) { return is_integer(text) && strlen(text) == 2; }

static bool is_number(const char *text) {
    const char *rest = text + strspn(text, digits);
    return rest > text && (!*rest || (strchr(".,", *rest) && is_integer(rest + 1)));
}

static double number_of(const char *text) {
    char copy[64];
    snprintf(copy, sizeof copy, "%s", text);
    if (strchr(copy, ','))
        *strchr(copy, ',') = '.';
    return strtod(copy, NULL);
}

static bool is_absent(const char *text) { return text_starts_with(text, "<not_"); }
static bool is_value(const char *text) { return is_number(text) || is_absent(text); }

/* A spreadsheet may have added quotes. */
static char *trimmed(char *text) {
    text += strspn(text, " \"");
    for (char *end = text + strlen(text); end > text && strchr(" \"\r", end[-1]); end--)
        end[-1] = '\0';
    return text;
}

static void split(struct stat_line *line, char separator) {
    char *text = (char *)buffer_string(&line->text), *absent = strstr(text, "<not ");
    if (absent)
        absent[strlen("<not")] = '_';
    char *first = text + strspn(text, " "), *point = first + strspn(first, digits);
    if (*point == '.' && strspn(point + 1, digits) == TIME_DECIMALS) /* a time, which is padded */
        text = first;
    line->fields.count = 0;
    while (text)
        vector_push(&line->fields, trimmed(strsep(&text, (char[]){separator, '\0'})));
}

static size_t find_value(const struct stat_line *line) {
    size_t i = 0;
    while (i < line->fields.count && !(is_value(field(line, i)) && !is_value(field(line, i + 1)) &&
                                       *field(line, i + 2) && !is_value(field(line, i + 2))))
        i++;
    return i;
}

static bool is_open(const char *event) {
    return strchr(event, '/') && strchr(event, '/') == strrchr(event, '/');
}

/* Joins what the separator cut, as in "cpu/event=0x3c,any/". Returns the index of the next field.
 */
static size_t read_event(struct stat_line *line, size_t first, char separator) {
    struct buffer *text = &line->event_text;
    text->size = 0;
    size_t end = first + 1;
    if (is_open(field(line, first))) {
        while (end < line->fields.count && !strchr(field(line, end), '/'))
            end++;
        end = end < line->fields.count ? end + 1 : first + 1;
    }
    while (separator == ':' && isalpha((unsigned char)*field(line, end)))
        end++;
    for (size_t i = first; i < end; i++)
        buffer_printf(text, "%.*s%s", i > first, &separator, field(line, i));
    line->event = buffer_string(text);
    return end;
}

/* Also adds a cgroup to the place, and notes whether a decimal comma split the percentage. */
static bool read_times(struct stat_line *line, size_t first, char separator, bool *has_commas) {
    for (size_t i = first; i <= first + MOST_FIELDS_BEFORE_TIMES; i++) {
        const char *percent = field(line, i + 1), *decimals = field(line, i + 2);
        if (!is_integer(field(line, i)) || !is_number(percent) || number_of(percent) > 100)
            continue;
        *has_commas = separator == ',' && is_integer(percent) && is_two_digits(decimals);
        line->running_ns = number_of(field(line, i));
        line->coverage = (number_of(percent) + (*has_commas ? number_of(decimals) / 100 : 0)) / 100;
        if (i > first && !isdigit((unsigned char)*field(line, first)))
            buffer_append_string(&line->place_text, field(line, first));
        return true;
    }
    return false;
}

/* The lines of perf's further metrics have none of a count's fields. */
static bool is_metric(const struct stat_line *line, size_t value_index) {
    for (size_t i = 0; i + 2 <= value_index; i++)
        if (!*field(line, i) && !*field(line, i + 1))
            return true;
    return false;
}

static enum stat_line_kind read_count(struct stat_line *line, struct stat_dialect dialect) {
    size_t at = find_value(line), end = at;
    if (is_metric(line, at))
        return STAT_NOTHING;
    if (at == line->fields.count)
        return STAT_OTHER;
    const char *value = field(line, at);
    line->unit = field(line, at + 1);
    line->value = number_of(value);
    line->running_ns = line->place_text.size = 0;
    line->coverage = 1;
    bool has_commas = false;
    size_t rest = read_event(line, at + 2, dialect.separator);
    if (!read_times(line, rest, dialect.separator, &has_commas) &&
        (dialect.has_times || (*line->unit && strcmp(line->unit, "msec") != 0)))
        return STAT_OTHER;
    /* Only what has a unit has decimals. */
    if (has_commas && *line->unit && strcmp(line->unit, "ns") != 0 && is_two_digits(value) &&
        at > 0 && is_integer(field(line, at - 1)))
        line->value = number_of(field(line, --end)) + line->value / 100;
    bool has_time = end > 0 && is_number(field(line, 0));
    line->seconds = has_time ? number_of(field(line, 0)) : -1;
    if (end > has_time) /* the number of CPUs that may follow differs among events */
        buffer_printf(&line->place_text, " %s", field(line, has_time));
    line->place = buffer_string(&line->place_text);
    return !is_absent(value)            ? STAT_COUNT
           : strstr(value, "supported") ? STAT_NOT_SUPPORTED
                                        : STAT_NOT_COUNTED;
}

const char *stat_line_read(const char *text, struct stat_dialect dialect, struct stat_line *line) {
    const char *end = strchrnul(text, '\n'), *start = text + strspn(text, " \t\r");
    if (start == end || *start == '#') {
        bool starts = text_starts_with(start, "# started on");
        line->kind = starts ? STAT_START : STAT_NOTHING;
    } else if (end - text > LINE_LIMIT) {
        line->kind = STAT_OTHER;
    } else {
        line->text.size = 0;
        buffer_append(&line->text, text, end - text);
        split(line, dialect.separator);
        line->kind = read_count(line, dialect);
    }
    return *end ? end + 1 : end;
}

static bool has_count(const char *text, struct stat_dialect dialect) {
    AUTO(stat_line) struct stat_line line = {0};
    for (size_t i = 0; *text && i < DIALECT_LINE_LIMIT; i++) {
        text = stat_line_read(text, dialect, &line);
        if (line.kind >= STAT_COUNT && (dialect.has_times || (!*line.place && line.seconds < 0)))
            return true;
    }
    return false;
}

bool stat_find_dialect(const char *text, struct stat_dialect *out) {
    for (int has_times = 1; has_times >= 0; has_times--) {
        for (const char *separator = has_times ? ",;\t|@:#~ " : ",;\t|"; *separator; separator++) {
            *out = (struct stat_dialect){*separator, has_times};
            if (has_count(text, *out))
                return true;
        }
    }
    return false;
}
