#include "import/csv/cells.h"

#include "base/clock.h"
#include "base/memory.h"

#include <ctype.h>
#include <errno.h>
#include <iconv.h>
#include <math.h>

#define DIGITS "0123456789"

static bool starts_with(struct bytes file, const char *mark) {
    return bytes_equal(bytes_slice(file, 0, strlen(mark)), bytes_of_string(mark));
}

bool csv_decode(struct bytes file, struct buffer *text) {
    if (!starts_with(file, "\xff\xfe") && !starts_with(file, "\xfe\xff")) {
        size_t mark_size = starts_with(file, "\xef\xbb\xbf") ? 3 : 0;
        buffer_append(text, file.data + mark_size, file.size - mark_size);
        return true;
    }
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter == -1)
        return false;
    size_t room = 2 * file.size;
    char *from = (char *)file.data, *to = (char *)buffer_reserve(text, room);
    iconv(converter, &from, &file.size, &to, &room);
    iconv_close(converter);
    text->size = (uint8_t *)to - text->data;
    return file.size == 0;
}

void csv_row_deinit(struct csv_row *row) {
    vector_deinit(&row->cells);
    buffer_deinit(&row->text);
}

static bool is_line_end(const char *text) {
    return *text == '\n' || (*text == '\r' && text[1] != '\n');
}

static bool is_padding(char character, char separator) {
    return (character == ' ' || character == '\t') && character != separator;
}

/* The quote that ends the cell which the one at `text` opens, or NULL. */
static const char *find_closing_quote(const char *text, char separator) {
    for (text = strchr(text + 1, '"'); text && text[1] == '"';)
        text = strchr(text + 2, '"');
    const char *after = text ? text + 1 : "";
    while (is_padding(*after, separator))
        after++;
    return *after == separator || strchr("\r\n", *after) ? text : NULL;
}

static const char *read_cell(const char *text, char separator, struct csv_row *row) {
    while (is_padding(*text, separator))
        text++;
    const char *closing = *text == '"' ? find_closing_quote(text, separator) : NULL;
    row->has_open_quote |= *text == '"' && !closing;
    size_t start = row->text.size;
    if (closing) {
        for (text++; text < closing; text += 1 + (*text == '"')) {
            row->line_count += is_line_end(text);
            if (*text != '\r' && (row->text.size > start || *text != ' '))
                buffer_append(&row->text, text, 1);
        }
        text++;
    }
    size_t length = strcspn(text, (char[]){separator, '\r', '\n', '\0'});
    buffer_append(&row->text, text, length);
    while (row->text.size > start && is_padding((char)row->text.data[row->text.size - 1], 0))
        row->text.size--;
    buffer_append(&row->text, "", 1);
    return text + length;
}

const char *csv_read_row(const char *text, char separator, struct csv_row *row) {
    row->cells.count = row->text.size = 0;
    row->line_count = 1;
    row->has_open_quote = false;
    for (text = read_cell(text, separator, row); *text == separator;)
        text = read_cell(text + 1, separator, row);
    const char *cells = (const char *)row->text.data;
    for (size_t offset = 0; offset < row->text.size; offset += strlen(cells + offset) + 1)
        vector_push(&row->cells, cells + offset);
    while (row->cells.count > 0 && !**vector_last(&row->cells))
        row->cells.count--;
    text += *text == '\r';
    return text + (*text == '\n');
}

struct error *csv_parse_integer(const char *cell, uint64_t *out) {
    char *end;
    errno = 0;
    uint64_t number = strtoull(cell, &end, 10);
    if (strcmp(end, ".0") == 0 || strcmp(end, ".00") == 0)
        end += strlen(end);
    if (!isdigit((unsigned char)*cell) || *end || errno)
        return error_hint(error_new(ERROR_FORMAT, "'%.60s' is not a whole number", cell),
                          "write all of its digits and nothing else; a spreadsheet rounds long "
                          "numbers unless their cells are text");
    *out = number;
    return NULL;
}

struct error *csv_parse_real(const char *cell, double *out) {
    AUTO(free) char *copy = string_copy(cell);
    char *comma = strchr(copy, ','), *digits = copy + strspn(copy, "+-"), *end;
    if (comma && comma - digits <= 3 && *digits != '0' && strspn(comma + 1, DIGITS) == 3)
        return error_hint(error_new(ERROR_FORMAT, "the comma in '%.60s' is ambiguous", cell),
                          "write a decimal point, and nothing between thousands");
    if (comma)
        *comma = '.';
    double number = strtod(copy, &end);
    if (end == copy || *end || !isfinite(number))
        return error_hint(error_new(ERROR_FORMAT, "'%.60s' is not a number", cell),
                          "leave the cell empty where there is no value");
    *out = number;
    return NULL;
}

struct error *csv_parse_date(const char *cell, uint64_t *time_ns) {
    struct tm parts = {0}, zone = {0};
    const char *rest = strptime(cell, "%Y-%m-%d", &parts) ?: strptime(cell, "%Y/%m/%d", &parts);
    rest = rest ? strptime(rest + (*rest == 'T'), " %H:%M:%S", &parts) : NULL;
    uint64_t fraction_ns = 0;
    if (rest && (*rest == '.' || *rest == ','))
        for (uint64_t unit_ns = NS_PER_S; isdigit((unsigned char)*++rest);)
            fraction_ns += (*rest - '0') * (unit_ns /= 10);
    if (rest && *rest && strcmp(rest, " UTC") != 0)
        rest = strptime(rest, " %z", &zone);
    else if (rest)
        rest = "";
    int day = parts.tm_mday;
    time_t seconds = timegm(&parts) - zone.tm_gmtoff;
    if (!rest || *rest || seconds <= 0 || seconds > INT64_MAX / (time_t)NS_PER_S ||
        parts.tm_mday != day)
        return error_hint(error_new(ERROR_FORMAT, "'%.60s' is not a time in UTC", cell),
                          "write it as 2025-03-31 17:02:03.0004");
    *time_ns = seconds * NS_PER_S + fraction_ns;
    return NULL;
}
