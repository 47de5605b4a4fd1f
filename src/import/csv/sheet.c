#include "import/csv/sheet.h"

#include "import/csv/cells.h"

#include <errno.h>

enum { SIZE_LIMIT_MB = 1024, LISTED_ROW_LIMIT = 10 };

const char *const sheet_clock_names[SHEET_CLOCK_COUNT] = {
    [SHEET_RAW] = "CLOCK_MONOTONIC_RAW",
    [SHEET_MONOTONIC] = "CLOCK_MONOTONIC",
    [SHEET_TICKS] = "RDTSC",
    [SHEET_UTC] = "UTC",
};

enum role { ROLE_NAME, ROLE_BEGIN, ROLE_END, ROLE_TIME, ROLE_PID, ROLE_TID, ROLE_COUNT };

struct counter_column {
    size_t column;
    enum topic_kind kind;
    uint32_t name;
};

struct reader {
    struct sheet *sheet;
    char separator;
    size_t columns[ROLE_COUNT]; /* SIZE_MAX for those that the header lacks */
    VECTOR(struct counter_column) counters;
    struct csv_row header, row;
    size_t line, bad_count;
};

static void reader_deinit(struct reader *reader) {
    vector_deinit(&reader->counters);
    csv_row_deinit(&reader->header);
    csv_row_deinit(&reader->row);
}
DEFINE_AUTO_DEINIT(reader)

void sheet_deinit(struct sheet *sheet) {
    interner_deinit(&sheet->names);
    vector_deinit(&sheet->entries);
    vector_each (warning, &sheet->warnings)
        error_free(*warning);
    vector_deinit(&sheet->warnings);
}

static const char *after(const char *text, const char *start) {
    return strncasecmp(text, start, strlen(start)) == 0 ? text + strlen(start) : NULL;
}

static const char *clock_of(const char *title) {
    return after(title, "start_tsc.") ?: after(title, "tsc.");
}

/* The header is the first line that one of the separators splits so that a cell names a clock. */
static const char *find_header(const char *text, struct reader *reader) {
    for (reader->line = 1; *text; reader->line++) {
        for (const char *separator = ",;\t|"; *separator; separator++) {
            csv_read_row(text, *separator, &reader->header);
            reader->separator = *separator;
            vector_each (title, &reader->header.cells)
                if (clock_of(*title) && reader->header.cells.count > 1 &&
                    !strpbrk(*title, ",;\t|") && !reader->header.has_open_quote)
                    return text;
        }
        text += strcspn(text, "\r\n");
        text += *text == '\r';
        text += *text == '\n';
    }
    return NULL;
}

static bool recognizes(struct bytes start) {
    AUTO(buffer) struct buffer text = {0};
    csv_decode(start, &text);
    AUTO(reader) struct reader reader = {0};
    return find_header(buffer_string(&text), &reader) != NULL;
}

const struct importer sheet_importer = {"CSV with a column called start_tsc.CLOCK or tsc.CLOCK",
                                        recognizes};

static struct error *read_clock(struct reader *reader, const char *name) {
    for (enum sheet_clock clock = 0; clock < SHEET_CLOCK_COUNT; clock++) {
        if (strcasecmp(name, sheet_clock_names[clock]) == 0) {
            reader->sheet->clock = clock;
            return NULL;
        }
    }
    return error_hint(error_new(ERROR_FORMAT, "the clock '%s' is not one that Attune knows", name),
                      "use CLOCK_MONOTONIC_RAW, CLOCK_MONOTONIC, RDTSC or UTC");
}

static bool read_counter_title(struct reader *reader, size_t column, const char *title) {
    const char *dot = strrchr(title, '.');
    bool is_total = dot && strcasecmp(dot, ".COUNT") == 0;
    if (!is_total && !(dot && strcasecmp(dot, ".INST") == 0))
        return false;
    vector_push(&reader->counters,
                (struct counter_column){
                    column, is_total ? TOPIC_COUNTER : TOPIC_GAUGE,
                    interner_add(&reader->sheet->names, bytes_of(title, dot - title), NULL)});
    return true;
}

static enum role role_of(const char *title) {
    static const char *const titles[ROLE_COUNT] = {
        [ROLE_NAME] = "name", [ROLE_END] = "end_tsc", [ROLE_PID] = "pid", [ROLE_TID] = "tid"};
    if (clock_of(title))
        return after(title, "tsc.") ? ROLE_TIME : ROLE_BEGIN;
    if (after(title, "end_tsc."))
        return ROLE_END;
    enum role role = 0;
    while (role < ROLE_COUNT && !(titles[role] && strcasecmp(title, titles[role]) == 0))
        role++;
    return role;
}

static bool has(const struct reader *reader, enum role role) {
    return reader->columns[role] != SIZE_MAX;
}

static struct error *read_header(struct reader *reader) {
    struct sheet *sheet = reader->sheet;
    memset(reader->columns, 0xff, sizeof reader->columns);
    for (size_t column = 0; column < reader->header.cells.count; column++) {
        const char *title = reader->header.cells.items[column];
        if (!*title || read_counter_title(reader, column, title))
            continue;
        enum role role = role_of(title);
        if (role == ROLE_COUNT) {
            struct error *warning =
                error_new(ERROR_FORMAT, "%s: the column '%s' was left out", sheet->name, title);
            vector_push(&sheet->warnings,
                        error_hint(warning, "a counter's name ends in .COUNT or .INST"));
            continue;
        }
        if (has(reader, role))
            return error_new(ERROR_FORMAT, "the column '%s' comes twice", title);
        reader->columns[role] = column;
        if (clock_of(title))
            TRY(read_clock(reader, clock_of(title)));
    }
    if (reader->counters.count > 0
            ? has(reader, ROLE_TIME) && !has(reader, ROLE_BEGIN)
            : has(reader, ROLE_NAME) && has(reader, ROLE_BEGIN) && has(reader, ROLE_END))
        return NULL;
    return error_hint(error_new(ERROR_FORMAT, "the header is not that of intervals or counters"),
                      "write name,start_tsc.CLOCK,end_tsc,pid,tid or "
                      "tsc.CLOCK,NAME.COUNT,NAME.INST,pid,tid");
}

static const char *cell_of(const struct reader *reader, enum role role) {
    return csv_cell(&reader->row, reader->columns[role]);
}

static struct error *read_time(const struct reader *reader, enum role role, uint64_t *out) {
    const char *cell = cell_of(reader, role);
    if (!*cell)
        return error_new(ERROR_FORMAT, "it has no %s",
                         csv_cell(&reader->header, reader->columns[role]));
    return reader->sheet->clock == SHEET_UTC ? csv_parse_date(cell, out)
                                             : csv_parse_integer(cell, out);
}

static struct error *read_id(const struct reader *reader, enum role role, uint32_t *out) {
    uint64_t id = 0;
    if (*cell_of(reader, role))
        TRY(csv_parse_integer(cell_of(reader, role), &id));
    if (id > INT32_MAX)
        return error_hint(
            error_new(ERROR_FORMAT, "%s is no id of a process or thread", cell_of(reader, role)),
            "write what getpid and gettid return");
    *out = id;
    return NULL;
}

static void report_bad(struct reader *reader, struct error *error) {
    if (reader->bad_count++ < LISTED_ROW_LIMIT)
        vector_push(&reader->sheet->warnings,
                    error_wrap(error, "%s, line %zu", reader->sheet->name, reader->line));
    else
        error_free(error);
}

/* A bad value costs its own counter a reading, and not the others. */
static void read_values(struct reader *reader, struct sheet_entry entry) {
    vector_each (counter, &reader->counters) {
        const char *cell = csv_cell(&reader->row, counter->column);
        entry.kind = counter->kind;
        entry.name = counter->name;
        struct error *error = *cell ? csv_parse_real(cell, &entry.value) : NULL;
        if (error)
            report_bad(reader, error);
        else if (*cell)
            vector_push(&reader->sheet->entries, entry);
    }
}

static struct error *read_entries(struct reader *reader) {
    if (reader->row.has_open_quote)
        return error_new(ERROR_FORMAT, "a quote is not closed at the end of its cell");
    if (reader->row.cells.count > reader->header.cells.count)
        return error_hint(error_new(ERROR_FORMAT, "it has %zu cells, and the header has %zu",
                                    reader->row.cells.count, reader->header.cells.count),
                          "put quotes around a cell that has the separator in it");
    struct sheet_entry entry = {0};
    TRY(read_id(reader, ROLE_PID, &entry.pid));
    TRY(read_id(reader, ROLE_TID, &entry.tid));
    if (reader->counters.count > 0) {
        TRY(read_time(reader, ROLE_TIME, &entry.begin));
        entry.end = entry.begin;
        read_values(reader, entry);
        return NULL;
    }
    TRY(read_time(reader, ROLE_BEGIN, &entry.begin));
    TRY(read_time(reader, ROLE_END, &entry.end));
    if (entry.end < entry.begin)
        return error_new(ERROR_FORMAT, "the interval ends before it starts");
    entry.kind = entry.tid ? TOPIC_TASK : TOPIC_FRAME;
    entry.name = interner_add_string(&reader->sheet->names, cell_of(reader, ROLE_NAME));
    vector_push(&reader->sheet->entries, entry);
    return NULL;
}

/* Files that were joined, or appended to by several processes, repeat their header. */
static struct error *read_rows(struct reader *reader, const char *text) {
    size_t clock_column = MIN(reader->columns[ROLE_BEGIN], reader->columns[ROLE_TIME]);
    for (; *text; reader->line += reader->row.line_count) {
        text = csv_read_row(text, reader->separator, &reader->row);
        if (reader->row.cells.count == 0)
            continue;
        if (clock_of(csv_cell(&reader->row, clock_column))) {
            bool is_same = reader->row.cells.count == reader->header.cells.count;
            for (size_t i = 0; i < reader->row.cells.count; i++)
                is_same &= strcmp(csv_cell(&reader->row, i), csv_cell(&reader->header, i)) == 0;
            if (is_same)
                continue;
            return error_hint(error_new(ERROR_FORMAT, "another header starts a second table"),
                              "put each table in a file of its own");
        }
        struct error *error = read_entries(reader);
        if (error)
            report_bad(reader, error);
    }
    return NULL;
}

static struct error *read_text(struct input *input, struct buffer *text) {
    size_t limit = (size_t)SIZE_LIMIT_MB << 20;
    bool is_known_large = input->is_seekable && input->size > limit;
    struct bytes file = input_peek(input, is_known_large ? 0 : limit + 1);
    errno = input->read_errno;
    if (errno)
        return error_from_errno("cannot read %s", input->name);
    if (is_known_large || file.size > limit)
        return error_hint(
            error_new(ERROR_FORMAT, "%s is larger than %d MB", input->name, SIZE_LIMIT_MB),
            "split it, and import the parts one by one");
    if (!csv_decode(file, text) || strlen(buffer_string(text)) < text->size)
        return error_hint(error_new(ERROR_FORMAT, "%s holds more than text", input->name),
                          "save it again as UTF-8");
    return NULL;
}

struct error *sheet_read(struct input *input, struct sheet *sheet) {
    sheet->name = input->name;
    AUTO(buffer) struct buffer text = {0};
    TRY(read_text(input, &text));
    AUTO(reader) struct reader reader = {sheet};
    const char *header = find_header(buffer_string(&text), &reader);
    if (!header)
        return error_hint(error_new(ERROR_FORMAT, "%s has no header", sheet->name),
                          "a column must be called start_tsc.CLOCK or tsc.CLOCK");
    struct error *error = read_header(&reader) ?: read_rows(&reader, header);
    if (error)
        return error_wrap(error, "%s, line %zu", sheet->name, reader.line);
    if (sheet->entries.count == 0)
        return error_new(ERROR_FORMAT, "%s has no rows that can be imported", sheet->name);
    if (reader.bad_count > 0)
        vector_push(&sheet->warnings,
                    error_hint(error_new(ERROR_FORMAT, "%s: %zu bad %s left out", sheet->name,
                                         reader.bad_count,
                                         reader.bad_count == 1 ? "entry was" : "entries were"),
                               "mend the file and import it again: no row is added twice"));
    return NULL;
}
