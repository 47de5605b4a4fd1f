/* Turns records that are written as text into a result directory: trace_tool DIR < TEXT
 *
 * A line is a record's kind and any of its fields, named as in trace/layout.c:
 *
 *     thread id=1 process=1 tid=100 name="main loop"
 *
 * Numbers are decimal or 0x..., and may end in us, ms or s to mean nanoseconds. In text, \xNN is
 * a byte. `flush` ends the open chunks, and # starts a comment. Each record goes to the file that
 * its kind belongs in; a result without symbol records has no symbols file. */
#include "base/clock.h"
#include "base/file.h"
#include "trace/layout.h"
#include "trace/result.h"
#include "trace/writer.h"

#include <ctype.h>

struct result_file {
    struct trace_writer *writer;
    struct buffer bytes;
    bool has_records;
};

static void result_file_deinit(struct result_file *file) {
    trace_writer_free(file->writer);
    buffer_deinit(&file->bytes);
}
DEFINE_AUTO_DEINIT(result_file)

/* Decodes the value at `*text` in place, and steps past it. */
static struct bytes take_value(char **text) {
    char *start = *text, *end = start, *rest = start;
    for (bool is_quoted = false; *rest && (is_quoted || *rest != ' '); rest++) {
        if (*rest == '"') {
            is_quoted = !is_quoted;
        } else if (rest[0] == '\\' && rest[1] == 'x' && isxdigit(rest[2]) && isxdigit(rest[3])) {
            *end++ = (char)strtoul((char[]){rest[2], rest[3], '\0'}, NULL, 16);
            rest += 3;
        } else {
            *end++ = *rest;
        }
    }
    *text = rest + strspn(rest, " ");
    *end = '\0';
    return bytes_of(start, end - start);
}

static struct error *set_number(struct record *record, const struct field_layout *field,
                                const char *text) {
    static const struct {
        const char *suffix;
        uint64_t factor;
    } units[] = {{"", 1}, {"us", NS_PER_US}, {"ms", NS_PER_MS}, {"s", NS_PER_S}};
    char *suffix;
    uint64_t number = strtoull(text, &suffix, 0);
    for (size_t i = 0; i < COUNT_OF(units) && suffix > text; i++) {
        if (strcmp(suffix, units[i].suffix) == 0) {
            layout_set_number(record, field, number * units[i].factor);
            return NULL;
        }
    }
    return error_new(ERROR_FORMAT, "'%s' is no number", text);
}

static struct error *set_field(struct record *record, const char *name, struct bytes value) {
    const struct field_layout *field = layout_of(record->kind)->fields;
    while (field->name && strcmp(field->name, name) != 0)
        field++;
    if (!field->name)
        return error_new(ERROR_FORMAT, "there is no field '%s'", name);
    if (field->encoding == FIELD_STRING)
        memcpy((char *)record + field->offset, &value.data, sizeof value.data);
    else if (field->encoding == FIELD_BYTES)
        memcpy((char *)record + field->offset, &value, sizeof value);
    else
        return set_number(record, field, (const char *)value.data);
    return NULL;
}

static struct error *parse_record(const char *kind, char *fields, struct record *record) {
    memset(record, 0, sizeof *record);
    while (!layout_of(record->kind) || strcmp(layout_of(record->kind)->name, kind) != 0)
        if (++record->kind == RECORD_KIND_COUNT)
            return error_new(ERROR_FORMAT, "there is no kind of record '%s'", kind);
    while (*fields) {
        const char *name = strsep(&fields, "=");
        if (!fields)
            return error_new(ERROR_FORMAT, "'%s' has no value", name);
        TRY(set_field(record, name, take_value(&fields)));
    }
    return NULL;
}

static void flush(struct result_file *file) { trace_writer_flush(file->writer, &file->bytes); }

static struct error *convert(const char *path) {
    AUTO(result_file) struct result_file trace = {trace_writer_new()};
    AUTO(result_file) struct result_file symbols = {trace_writer_new()};
    AUTO(free) char *line = NULL;
    for (size_t capacity = 0, number = 1; getline(&line, &capacity, stdin) >= 0; number++) {
        line[strcspn(line, "\n")] = '\0';
        char *rest = line + strspn(line, " ");
        const char *kind = (const char *)take_value(&rest).data;
        if (strcmp(kind, "flush") == 0) {
            flush(&trace);
            flush(&symbols);
        } else if (*kind && *kind != '#') {
            struct record record;
            struct error *error = parse_record(kind, rest, &record);
            if (error)
                return error_wrap(error, "line %zu", number);
            struct result_file *file = record_is_of_symbols(record.kind) ? &symbols : &trace;
            trace_writer_add(file->writer, &record);
            file->has_records = true;
        }
    }
    flush(&trace);
    flush(&symbols);
    AUTO(new_result) struct new_result result = {0};
    TRY(result_create(path, "", &result));
    TRY(file_write_all(result.trace_fd, buffer_bytes(&trace.bytes), RESULT_TRACE_FILE));
    return symbols.has_records
               ? result_store_file(result.path, RESULT_SYMBOLS_FILE, buffer_bytes(&symbols.bytes))
               : NULL;
}

int main(int argc, char **argv) {
    AUTO(error) struct error *error =
        argc == 2 ? convert(argv[1]) : error_new(ERROR_USAGE, "usage: trace_tool DIR < TEXT");
    if (error)
        fprintf(stderr, "trace_tool: %s\n", error->message);
    return error ? 1 : 0;
}
