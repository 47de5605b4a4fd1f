/* Counters and metadata: the numbers and texts that a program reports. */
#include "base/macros.h"
#include "names.h"
#include "table.h"
#include "tasks.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

enum { LINE_SIZE = 512 };

static long double value_at(int type, const void *values, size_t index) {
    switch (type) {
    case ITT_S64:
        return ((const int64_t *)values)[index];
    case ITT_U32:
        return ((const uint32_t *)values)[index];
    case ITT_S32:
        return ((const int32_t *)values)[index];
    case ITT_U16:
        return ((const uint16_t *)values)[index];
    case ITT_S16:
        return ((const int16_t *)values)[index];
    case ITT_FLOAT:
        return ((const float *)values)[index];
    case ITT_DOUBLE:
        return ((const double *)values)[index];
    default:
        return ((const uint64_t *)values)[index];
    }
}

/* Under the lock. */
static struct entry *find_counter(struct name *domain, struct name *name, int type) {
    struct key key = {KEY_COUNTER, 0, domain, {{(uintptr_t)name, (uint64_t)type}}};
    struct entry *entry = table_find(key);
    if (!entry && name && (entry = table_add(key)))
        entry->handle =
            (struct itt_counter){name->text, .domain = domain ? domain->text : NULL, .type = type};
    return entry;
}

/* The value is kept while nobody collects, so that a later collection sees the true level. */
static void change_counter(struct name *domain, struct name *name, int type, double value,
                           bool is_step, const struct itt_clock *clock, uint64_t ticks) {
    ENTER(thread);
    if (!thread)
        return;
    process_lock();
    struct entry *entry = find_counter(domain, name, type ?: ITT_U64);
    if (entry)
        entry->value = is_step ? entry->value + value : value;
    if (entry && thread_is_live(thread)) {
        struct itt_reading reading = {thread_time_ns(thread, clock, ticks),
                                      thread_announce_name(thread, domain),
                                      thread_announce_name(thread, name), entry->value};
        channel_send(&thread->writer, ITT_READING, &reading, sizeof reading);
    }
    process_unlock();
}

static void step_counter(const struct itt_counter *counter, double step) {
    if (counter)
        change_counter(name_of(counter->domain), name_of(counter->text), counter->type, step, true,
                       NULL, ITT_NO_TIME);
}

static void step_named(struct itt_domain *domain, struct itt_string *name, double step) {
    change_counter(name_of_domain(domain), name_of_string(name), ITT_U64, step, true, NULL,
                   ITT_NO_TIME);
}

struct itt_counter *itt_counter_create_typed(const char *text, const char *domain, int type) {
    struct name *name = name_of(text), *domain_name = name_of(domain);
    process_lock();
    struct entry *entry = find_counter(domain_name, name, type ?: ITT_U64);
    process_unlock();
    return entry ? &entry->handle : NULL;
}

struct itt_counter *itt_counter_create(const char *text, const char *domain) {
    return itt_counter_create_typed(text, domain, ITT_U64);
}

struct itt_counter *itt_counter_create_v3(struct itt_domain *domain, const char *text, int type) {
    return itt_counter_create_typed(text, domain ? domain->text : NULL, type);
}

void itt_counter_inc(struct itt_counter *counter) { step_counter(counter, 1); }

void itt_counter_dec(struct itt_counter *counter) { step_counter(counter, -1); }

void itt_counter_inc_delta(struct itt_counter *counter, uint64_t delta) {
    step_counter(counter, (double)delta);
}

void itt_counter_dec_delta(struct itt_counter *counter, uint64_t delta) {
    step_counter(counter, -(double)delta);
}

void itt_counter_inc_v3(struct itt_domain *domain, struct itt_string *name) {
    step_named(domain, name, 1);
}

void itt_counter_dec_v3(struct itt_domain *domain, struct itt_string *name) {
    step_named(domain, name, -1);
}

void itt_counter_inc_delta_v3(struct itt_domain *domain, struct itt_string *name, uint64_t delta) {
    step_named(domain, name, (double)delta);
}

void itt_counter_dec_delta_v3(struct itt_domain *domain, struct itt_string *name, uint64_t delta) {
    step_named(domain, name, -(double)delta);
}

void itt_counter_set_value_ex(struct itt_counter *counter, const struct itt_clock *clock,
                              uint64_t ticks, const void *value) {
    if (counter && value)
        change_counter(name_of(counter->domain), name_of(counter->text), counter->type,
                       (double)value_at(counter->type, value, 0), false, clock, ticks);
}

void itt_counter_set_value(struct itt_counter *counter, const void *value) {
    itt_counter_set_value_ex(counter, NULL, ITT_NO_TIME, value);
}

void itt_counter_set_value_v3(struct itt_counter *counter, const void *value) {
    itt_counter_set_value(counter, value);
}

/* One KEY=VALUE of metadata, which is cut where it does not fit. */
struct line {
    size_t length;
    char text[LINE_SIZE];
};

static void line_vprint(struct line *line, const char *format, va_list arguments) {
    int old_errno = errno;
    int length = vsnprintf(line->text + line->length, LINE_SIZE - line->length, format, arguments);
    line->length = MIN(line->length + MAX(length, 0), LINE_SIZE - 1);
    errno = old_errno;
}

PRINTF_LIKE(2) static void line_print(struct line *line, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    line_vprint(line, format, arguments);
    va_end(arguments);
}

/* Metadata that belongs to no task becomes a mark that is named after its key. */
static void add_line(struct thread *thread, struct itt_domain *domain, const struct itt_id *task,
                     struct name *key, struct line *line) {
    for (size_t i = 0; i < line->length; i++)
        if (line->text[i] == '\n')
            line->text[i] = ' ';
    if (task && tasks_add_details(thread, name_of_domain(domain), *task, line->text))
        return;
    uint64_t clock_ns = now_ns();
    thread_send_interval(thread, ITT_MARK, (struct itt_interval){clock_ns, clock_ns},
                         name_of_domain(domain), key, line->text, line->length);
}

static void add_values(struct itt_domain *domain, const struct itt_id *task, struct itt_string *key,
                       int type, size_t count, const void *values) {
    ENTER(thread);
    if (!thread_is_live(thread) || !values || type < ITT_U64 || type > ITT_DOUBLE)
        return;
    struct line line = {0};
    line_print(&line, "%s=", key && key->text ? key->text : "value");
    int digits = type == ITT_FLOAT ? 7 : type == ITT_DOUBLE ? 15 : 20;
    for (size_t i = 0; i < count && line.length < LINE_SIZE - 1; i++)
        line_print(&line, "%s%.*Lg", i > 0 ? " " : "", digits, value_at(type, values, i));
    add_line(thread, domain, task, name_of_string(key), &line);
}

static void add_text(struct itt_domain *domain, const struct itt_id *task, struct itt_string *key,
                     const char *text, size_t length) {
    ENTER(thread);
    if (!thread_is_live(thread) || !text)
        return;
    struct line line = {0};
    line_print(&line, "%s=%.*s", key && key->text ? key->text : "value",
               (int)(length > 0 && length < LINE_SIZE ? length : LINE_SIZE), text);
    add_line(thread, domain, task, name_of_string(key), &line);
}

static void add_formatted(struct itt_domain *domain, struct itt_id task, struct itt_string *format,
                          va_list arguments) {
    ENTER(thread);
    if (!thread_is_live(thread) || !format || !format->text)
        return;
    struct line line = {0};
    line_print(&line, "text=");
    line_vprint(&line, format->text, arguments);
    add_line(thread, domain, &task, name_of_string(format), &line);
}

static const struct itt_id *task_of_scope(int scope) {
    static const struct itt_id current;
    return scope == ITT_SCOPE_TASK ? &current : NULL;
}

void itt_metadata_add(struct itt_domain *domain, struct itt_id id, struct itt_string *name,
                      int type, size_t count, const void *values) {
    add_values(domain, &id, name, type, count, values);
}

void itt_metadata_add_with_scope(struct itt_domain *domain, int scope, struct itt_string *name,
                                 int type, size_t count, const void *values) {
    add_values(domain, task_of_scope(scope), name, type, count, values);
}

void itt_metadata_str_add(struct itt_domain *domain, struct itt_id id, struct itt_string *name,
                          const char *text, size_t length) {
    add_text(domain, &id, name, text, length);
}

void itt_metadata_str_add_with_scope(struct itt_domain *domain, int scope, struct itt_string *name,
                                     const char *text, size_t length) {
    add_text(domain, task_of_scope(scope), name, text, length);
}

void itt_formatted_metadata_add(struct itt_domain *domain, struct itt_string *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    add_formatted(domain, (struct itt_id){0}, format, arguments);
    va_end(arguments);
}

void itt_formatted_metadata_add_overlapped(struct itt_domain *domain, struct itt_id id,
                                           struct itt_string *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    add_formatted(domain, id, format, arguments);
    va_end(arguments);
}
