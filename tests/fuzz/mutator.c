/* Changes a result record by record and field by field, going by the table of layouts. */
#include "base/clock.h"
#include "base/memory.h"
#include "fuzz.h"
#include "records.h"
#include "trace/layout.h"
#include "trace/property.h"
#include "trace/writer.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);

/* Tables by id are only reserved, but the sanitizer pays for all that is. */
enum { LARGEST_ID = 5000, TEXT_GROWTH = 64 };

struct mutator {
    struct records records;
    uint64_t seed;
};

static uint64_t below(struct mutator *mutator, uint64_t limit) {
    return draw_below(&mutator->seed, limit);
}

static size_t pick_of_kind(struct mutator *mutator, const struct records *from,
                           enum record_kind kind) {
    size_t chosen = 0, count = 0;
    for (size_t i = 0; i < from->list.count; i++)
        if (from->list.items[i].kind == kind && below(mutator, ++count) == 0)
            chosen = i;
    return chosen;
}

/* Each kind that is there is as likely as any other, however few records it has. */
static size_t pick(struct mutator *mutator, const struct records *from) {
    bool is_there[RECORD_KIND_COUNT] = {0};
    vector_each (record, &from->list)
        is_there[record->kind] = true;
    enum record_kind kind;
    do
        kind = below(mutator, RECORD_KIND_COUNT);
    while (!is_there[kind]);
    return pick_of_kind(mutator, from, kind);
}

static uint64_t odd_number(struct mutator *mutator, uint64_t old, uint64_t other) {
    uint64_t bit = UINT64_C(1) << below(mutator, 64), small = below(mutator, 24);
    uint64_t choices[] = {0,
                          small,
                          small,
                          old + 1,
                          old - 1,
                          old ^ bit,
                          old * 2,
                          old / 1000,
                          old * 1000,
                          other,
                          bit,
                          bit - 1,
                          -small,
                          INT64_MAX,
                          UINT64_MAX,
                          old ^ 1 << small % 13,
                          small * NS_PER_S};
    return choices[below(mutator, COUNT_OF(choices))];
}

static struct bytes odd_bytes(struct mutator *mutator, struct bytes old, bool is_text) {
    static const char *const texts[] = {
        "",      "0",   "1",  "-1",       "4294967295", "18446744073709551615",
        "1e308", "nan", "\n", "\xff\xc3", "0-65535",    "a::<b>(c)"};
    if (is_text && below(mutator, 3) == 0)
        return bytes_of_string(texts[below(mutator, COUNT_OF(texts))]);
    uint8_t *room = ARENA_ARRAY(&mutator->records.arena, uint8_t, old.size + TEXT_GROWTH + 1);
    if (old.size > 0)
        memcpy(room, old.data, old.size);
    size_t size = LLVMFuzzerMutate(room, old.size, old.size + TEXT_GROWTH);
    room[size] = '\0';
    return bytes_of(room, size);
}

static const struct field_layout *pick_field(struct mutator *mutator, enum record_kind kind) {
    const struct field_layout *fields = layout_of(kind)->fields;
    size_t count = 1;
    while (fields[count].name)
        count++;
    return &fields[below(mutator, count)];
}

static void change_field(struct mutator *mutator, struct record *record,
                         const struct field_layout *field) {
    void *member = (char *)record + field->offset;
    if (field->encoding == FIELD_STRING) {
        const char **text = member;
        *text = (const char *)odd_bytes(mutator, bytes_of_string(*text), true).data;
    } else if (field->encoding == FIELD_BYTES) {
        *(struct bytes *)member = odd_bytes(mutator, *(struct bytes *)member, false);
    } else {
        const struct records *all = &mutator->records;
        const struct record *other = &all->list.items[pick_of_kind(mutator, all, record->kind)];
        uint64_t number =
            odd_number(mutator, layout_get_number(record, field), layout_get_number(other, field));
        layout_set_number(record, field, field->is_id ? number % LARGEST_ID : number);
    }
}

static void change_all(struct mutator *mutator, const struct record *model,
                       const struct field_layout *field) {
    vector_each (record, &mutator->records.list)
        if (record->kind == model->kind)
            memmove((char *)record + field->offset, (const char *)model + field->offset,
                    field->size);
}

static void insert(struct records *records, size_t index, struct record record) {
    vector_push(&records->list, record);
    struct record *place = &records->list.items[index];
    memmove(place + 1, place, (records->list.count - 1 - index) * sizeof record);
    *place = record;
}

static struct record invent(struct mutator *mutator, uint64_t time_ns) {
    struct record record;
    memset(&record, 0, sizeof record);
    do
        record.kind = below(mutator, RECORD_KIND_COUNT);
    while (!layout_of(record.kind));
    const struct record_layout *layout = layout_of(record.kind);
    for (const struct field_layout *field = layout->fields; field->name; field++) {
        if (field->encoding == FIELD_STRING)
            *(const char **)((char *)&record + field->offset) = "a";
        else if (field->encoding != FIELD_BYTES)
            layout_set_number(&record, field,
                              below(mutator, strstr(field->name, "_ns") ? time_ns | 1 : 4));
    }
    return record;
}

/* One record, or with a `stride` that part of those of its kind. */
static void drop(struct records *records, size_t index, size_t stride) {
    enum record_kind kind = records->list.items[index].kind;
    size_t kept = 0;
    for (size_t i = 0; i < records->list.count; i++)
        if (i != index && !(stride && i % stride == 0 && records->list.items[i].kind == kind))
            records->list.items[kept++] = records->list.items[i];
    records->list.count = kept;
}

static void mutate(struct mutator *mutator) {
    struct records *records = &mutator->records;
    size_t index = pick(mutator, records);
    struct record *record = &records->list.items[index];
    const struct field_layout *field = pick_field(mutator, record->kind);
    const struct record *end = &records->list.items[pick_of_kind(mutator, records, RECORD_END)];
    switch (below(mutator, 10)) {
    case 0:
        drop(records, index, below(mutator, 3));
        break;
    case 1:
        insert(records, index, invent(mutator, end->kind == RECORD_END ? end->end.time_ns : 0));
        break;
    case 2:
        insert(records, index, *record);
        change_field(mutator, &records->list.items[index + below(mutator, 2)], field);
        break;
    case 3:
        change_field(mutator, record, field);
        change_all(mutator, record, field);
        break;
    default:
        change_field(mutator, record, field);
    }
}

static void choose_requests(struct mutator *mutator) {
    struct records *records = &mutator->records;
    for (size_t i = records->list.count; i-- > 0;)
        if (record_is_property(&records->list.items[i], PROPERTY_REQUESTS))
            drop(records, i, 0);
    const char *value = arena_format(&records->arena, "%u", (unsigned)draw(&mutator->seed));
    insert(records, 0, (struct record){RECORD_PROPERTY, .property = {PROPERTY_REQUESTS, value}});
}

/* A writer puts timed records after the definitions, so each part is flushed by itself. */
static size_t finish(struct mutator *mutator, uint8_t *out, size_t room) {
    AUTO(trace_writer) struct trace_writer *writer = trace_writer_new();
    AUTO(buffer) struct buffer file = {0};
    vector_each (record, &mutator->records.list) {
        if (record_is_property(record, PROPERTY_JOB))
            trace_writer_flush(writer, &file);
        trace_writer_add(writer, record);
    }
    trace_writer_flush(writer, &file);
    records_deinit(&mutator->records);
    memcpy(out, file.data, MIN(file.size, room));
    return MIN(file.size, room);
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed) {
    struct mutator mutator = {.seed = seed};
    records_read(&mutator.records, bytes_of(data, size));
    /* An input takes milliseconds, so it is worth several changes. */
    for (size_t left = 1 << below(&mutator, 4); left > 0 && mutator.records.list.count > 0; left--)
        mutate(&mutator);
    if (below(&mutator, 2) || mutator.records.list.count == 0)
        choose_requests(&mutator);
    return finish(&mutator, data, room);
}

/* The first gains the second's records of some kinds. */
size_t LLVMFuzzerCustomCrossOver(const uint8_t *first, size_t first_size, const uint8_t *second,
                                 size_t second_size, uint8_t *out, size_t room, unsigned seed) {
    struct mutator mutator = {.seed = seed};
    AUTO(records) struct records donor = {0};
    records_read(&mutator.records, bytes_of(first, first_size));
    records_read(&donor, bytes_of(second, second_size));
    uint64_t kinds = draw(&mutator.seed) | 1 << RECORD_PROPERTY;
    vector_each (record, &donor.list)
        if (kinds >> record->kind % 64 & 1 && !record_is_property(record, PROPERTY_JOB))
            vector_push(&mutator.records.list, *record);
    choose_requests(&mutator);
    return finish(&mutator, out, room);
}
