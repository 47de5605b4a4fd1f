/* The writer and the reader together, on files that are whole, cut, damaged or from other versions.
 */
#include "unit.h"

#include "trace/chunk.h"
#include "trace/layout.h"
#include "trace/merger.h"
#include "trace/reader.h"
#include "trace/writer.h"

#include <zstd.h>

static const char text[] = "any \xff text\nat all";

static void *member_of(struct record *record, const struct field_layout *field) {
    return (char *)record + field->offset;
}

static struct record random_record(enum record_kind kind, uint64_t *seed) {
    struct record record = {.kind = kind};
    for (const struct field_layout *field = layout_of(kind)->fields; field->name; field++) {
        uint64_t number = random_next(seed);
        number >>= random_below(seed, 64);
        if (field->encoding == FIELD_STRING)
            *(const char **)member_of(&record, field) = text + number % sizeof text;
        else if (field->encoding == FIELD_BYTES)
            *(struct bytes *)member_of(&record, field) = bytes_of(text, number % (sizeof text + 1));
        else
            layout_set_number(&record, field, field->is_id ? number % RECORD_ID_LIMIT : number);
    }
    return record;
}

static void assert_same_record(struct record a, struct record b) {
    assert_int_equal(a.kind, b.kind);
    for (const struct field_layout *field = layout_of(a.kind)->fields; field->name; field++) {
        void *x = member_of(&a, field), *y = member_of(&b, field);
        if (field->encoding == FIELD_STRING)
            assert_string_equal(*(const char **)x, *(const char **)y);
        else if (field->encoding == FIELD_BYTES)
            assert_true(bytes_equal(*(struct bytes *)x, *(struct bytes *)y));
        else
            assert_memory_equal(x, y, field->size);
    }
}

static struct trace_reader *open_reader(struct bytes file, enum trace_selection selection) {
    struct trace_reader *reader;
    assert_ok(trace_reader_new(file, "test", selection, &reader));
    return reader;
}

TEST(every_kind_round_trips) {
    enum { COUNT = 12000 }; /* enough for several chunks of the larger kinds */
    for (unsigned kind = 0; kind < RECORD_KIND_COUNT; kind++) {
        if (!layout_of(kind))
            continue;
        AUTO(trace_writer) struct trace_writer *writer = trace_writer_new();
        for (uint64_t i = 0, seed = kind; i < COUNT; i++) {
            struct record record = random_record(kind, &seed);
            trace_writer_add(writer, &record);
        }
        AUTO(buffer) struct buffer file = {0};
        trace_writer_flush(writer, &file);

        AUTO(trace_reader) struct trace_reader *reader =
            open_reader(buffer_bytes(&file), TRACE_EVERYTHING);
        uint64_t seed = kind, count = 0;
        for (struct record record; trace_reader_next(reader, &record); count++)
            assert_same_record(record, random_record(kind, &seed));
        assert_int_equal(count, COUNT);
        assert_int_equal(trace_reader_damage(reader).damaged_bytes, 0);
    }
}

enum { CHUNK_COUNT = 6, HEADER_SIZE = sizeof(struct trace_file_header) };

/* Chunk i holds one record with the number i, and ends at ends[i]. The odd ones are timed. */
static struct buffer make_file(size_t ends[CHUNK_COUNT]) {
    AUTO(trace_writer) struct trace_writer *writer = trace_writer_new();
    struct buffer file = {0};
    for (unsigned i = 0; i < CHUNK_COUNT; i++) {
        if (i % 2)
            TRACE_ADD(writer, RECORD_PROGRESS, progress, .time_ns = i);
        else
            TRACE_ADD(writer, RECORD_LOCATION, location, .id = i + 1, .offset = i);
        trace_writer_flush(writer, &file);
        ends[i] = file.size;
    }
    return file;
}

/* A bit for each chunk of make_file that could be read. */
static unsigned read_chunks(struct bytes file, enum trace_selection selection,
                            struct trace_damage *damage) {
    AUTO(trace_reader) struct trace_reader *reader = open_reader(file, selection);
    unsigned found = 0;
    for (struct record record; trace_reader_next(reader, &record);)
        found |= 1U << (record.kind == RECORD_PROGRESS ? record.progress.time_ns
                                                       : record.location.offset);
    *damage = trace_reader_damage(reader);
    return found;
}

TEST(every_prefix_gives_its_whole_chunks) {
    size_t ends[CHUNK_COUNT], whole = 0;
    AUTO(buffer) struct buffer file = make_file(ends);
    for (size_t size = HEADER_SIZE; size <= file.size; size++) {
        whole += whole < CHUNK_COUNT && size == ends[whole];
        struct trace_damage damage;
        assert_int_equal(read_chunks(bytes_of(file.data, size), TRACE_EVERYTHING, &damage),
                         (1U << whole) - 1);
        assert_int_equal(damage.cut_bytes, size - (whole > 0 ? ends[whole - 1] : HEADER_SIZE));
        assert_int_equal(damage.damaged_bytes, 0);
    }
}

TEST(a_damaged_byte_takes_only_its_chunk) {
    size_t ends[CHUNK_COUNT], chunk = 0;
    AUTO(buffer) struct buffer file = make_file(ends);
    for (size_t offset = 0; offset < file.size; offset++) {
        chunk += offset == ends[chunk];
        unsigned lost = offset < HEADER_SIZE ? 0 : 1U << chunk;
        file.data[offset] ^= 1U << offset % 8;
        struct trace_damage damage;
        assert_int_equal(read_chunks(buffer_bytes(&file), TRACE_EVERYTHING, &damage),
                         (1U << CHUNK_COUNT) - 1 - lost);
        assert_true(damage.damaged_bytes > 0);
        file.data[offset] ^= 1U << offset % 8;
    }
}

TEST(definitions_can_be_read_alone) {
    size_t ends[CHUNK_COUNT];
    AUTO(buffer) struct buffer file = make_file(ends);
    struct trace_damage damage;
    assert_int_equal(read_chunks(buffer_bytes(&file), TRACE_DEFINITIONS_ONLY, &damage), 1 + 4 + 16);
}

TEST(definitions_leave_before_the_samples_that_need_them) {
    AUTO(trace_writer) struct trace_writer *writer = trace_writer_new();
    for (uint32_t id = 1; id <= 60000; id++) {
        TRACE_ADD(writer, RECORD_STACK, stack, .id = id);
        TRACE_ADD(writer, RECORD_SAMPLE, sample, .stack = id);
    }
    AUTO(buffer) struct buffer file = {0};
    trace_writer_flush(writer, &file);
    AUTO(trace_reader) struct trace_reader *reader =
        open_reader(buffer_bytes(&file), TRACE_EVERYTHING);
    uint32_t defined = 0, used = 0;
    for (struct record record; trace_reader_next(reader, &record);) {
        defined = record.kind == RECORD_STACK ? record.stack.id : defined;
        used = record.kind == RECORD_SAMPLE ? record.sample.stack : used;
        assert_true(used <= defined);
    }
    assert_int_equal(used, 60000);
}

static void compare_batch(void *reader, struct record *const *records, size_t count) {
    for (size_t i = 0; i < count; i++) {
        struct record expected;
        assert_true(trace_reader_next(reader, &expected));
        assert_same_record(*records[i], expected);
    }
}

TEST(batches_have_the_records_and_the_damage_of_single_steps) {
    uint64_t seed = 1;
    AUTO(trace_writer) struct trace_writer *writer = trace_writer_new();
    AUTO(buffer) struct buffer file = {0};
    for (size_t i = 0; i < 70000; i++) /* more in one chunk than a batch holds */
        TRACE_ADD(writer, RECORD_PROGRESS, progress, .time_ns = i % 100);
    for (size_t i = 0; i < 20000; i++) {
        unsigned kind = random_below(&seed, RECORD_KIND_COUNT);
        struct record record = random_record(layout_of(kind) ? kind : RECORD_SAMPLE, &seed);
        trace_writer_add(writer, &record);
        if (i % 300 == 0)
            trace_writer_flush(writer, &file);
    }
    for (unsigned round = 0; round < 9; round++) {
        enum trace_selection selection = round % 3;
        AUTO(trace_reader) struct trace_reader *steps = open_reader(buffer_bytes(&file), selection);
        AUTO(trace_reader) struct trace_reader *all = open_reader(buffer_bytes(&file), selection);
        trace_reader_read_all(all, compare_batch, steps);
        assert_false(trace_reader_next(steps, &(struct record){0}));
        struct trace_damage expected = trace_reader_damage(steps), found = trace_reader_damage(all);
        assert_memory_equal(&found, &expected, sizeof found);
        file.size -= random_below(&seed, 5000);
        file.data[random_below(&seed, file.size)] ^= 1;
    }
}

/* Defines a chain of stacks under ids from `first`, and returns what the innermost became. */
static uint32_t merge_chain(struct merger *merger, uint32_t first, const char *offsets) {
    struct record records[16], *pointers[16];
    size_t count = 0;
    for (uint32_t id = first; *offsets; id++, offsets++) {
        if (*offsets != '?') /* which is never defined */
            records[count++] = (struct record){RECORD_LOCATION, .location = {id, 0, *offsets}};
        records[count++] =
            (struct record){RECORD_STACK, .stack = {id, id > first ? id - 1 : 0, id}};
    }
    for (size_t i = 0; i < count; i++)
        pointers[i] = &records[i];
    merger_begin(merger, 0, 0);
    if (first % 2)
        merger_expect(merger, pointers, count);
    for (size_t i = 0; i < count; i++)
        merger_take(merger, &records[i]);
    return records[count - 1].stack.id;
}

TEST(only_equal_stacks_are_merged) {
    static const char *const chains[] = {"a", "aa", "ab", "ba", "abc", "bac", "a?c"};
    AUTO(merger) struct merger *merger = merger_new();
    for (uint32_t i = 0; i < COUNT_OF(chains); i++)
        for (uint32_t j = 0; j < COUNT_OF(chains); j++)
            assert_int_equal(merge_chain(merger, 1 + i, chains[i]) ==
                                 merge_chain(merger, 2 + j, chains[j]),
                             i == j && !strchr(chains[i], '?'));
}

/* A file of one chunk with these bytes as its records, as another version might write it. */
static struct buffer frame(uint32_t version, const uint8_t *records, size_t size) {
    uint8_t payload[256];
    size_t packed_size = ZSTD_compress(payload, sizeof payload, records, size, 1);
    struct chunk_header header = {TRACE_CHUNK_MAGIC, CHUNK_DEFINITIONS, packed_size, size,
                                  .payload_checksum = chunk_checksum(payload, packed_size)};
    header.header_checksum = chunk_header_checksum(&header);
    struct trace_file_header file_header = {TRACE_FILE_MAGIC, version, ~version};
    struct buffer file = {0};
    buffer_append(&file, &file_header, sizeof file_header);
    buffer_append(&file, &header, sizeof header);
    buffer_append(&file, payload, packed_size);
    return file;
}

TEST(unknown_kinds_and_longer_and_shorter_records_are_read) {
    /* clang-format off */
    static const uint8_t records[] = {
        99, 2, 1, 2,                          /* of an unknown kind */
        RECORD_LOCATION, 5, 1, 2, 3, 44, 55,  /* two fields longer */
        RECORD_PROCESS, 2, 1, 42,             /* two fields shorter */
        RECORD_LOCATION, 3, 1, 2, 4,
    };
    /* clang-format on */
    const struct record expected[] = {
        {RECORD_LOCATION, .location = {1, 2, 3}},
        {RECORD_PROCESS, .process = {1, 42, 0, ""}},
        {RECORD_LOCATION, .location = {2, 2, 4}},
    };
    AUTO(buffer) struct buffer file = frame(TRACE_FORMAT_VERSION, records, sizeof records);
    AUTO(trace_reader) struct trace_reader *reader =
        open_reader(buffer_bytes(&file), TRACE_EVERYTHING);
    struct record record;
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        assert_true(trace_reader_next(reader, &record));
        assert_same_record(record, expected[i]);
    }
    assert_false(trace_reader_next(reader, &record));
    assert_int_equal(trace_reader_damage(reader).unknown_records, 1);
    assert_int_equal(trace_reader_damage(reader).damaged_bytes, 0);
}

TEST(malformed_records_count_as_damage) {
    static const uint8_t cases[][6] = {
        {RECORD_LOCATION, 9, 1, 2, 3, 4},          /* longer than its chunk */
        {RECORD_NOTICE, 4, 'a', 'b', 'c', 'd'},    /* a string without an end */
        {RECORD_EVENT, 4, 0x80, 0x80, 0x80, 0x40}, /* an id at the limit */
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO(buffer) struct buffer file = frame(TRACE_FORMAT_VERSION, cases[i], sizeof cases[i]);
        struct trace_damage damage;
        assert_int_equal(read_chunks(buffer_bytes(&file), TRACE_EVERYTHING, &damage), 0);
        assert_int_equal(damage.damaged_bytes, sizeof cases[i]);
    }
}

static void assert_refused(struct bytes file, const char *reason) {
    struct trace_reader *reader;
    AUTO(error) struct error *error = trace_reader_new(file, "test", TRACE_EVERYTHING, &reader);
    assert_true(error && error->kind == ERROR_FORMAT && strstr(error->message, reason));
}

TEST(foreign_and_newer_files_are_refused) {
    assert_refused(bytes_of("", 0), "nothing that Attune wrote");
    assert_refused(bytes_of_string("A text file that is longer than both of the headers together."),
                   "nothing that Attune wrote");
    AUTO(buffer) struct buffer file = frame(TRACE_FORMAT_VERSION + 1, (const uint8_t *)"", 0);
    assert_refused(buffer_bytes(&file), "format version");
}

static void every_id_field_names_its_kind(void **state) {
    (void)state;
    for (enum record_kind kind = 0; kind < RECORD_KIND_COUNT; kind++) {
        const struct record_layout *layout = layout_of(kind);
        for (size_t i = 0; layout && layout->fields[i].name; i++)
            if (layout->fields[i].is_id && !merger_target_of(kind, &layout->fields[i]))
                fail_msg("a merger cannot tell what %s.%s refers to", layout->name,
                         layout->fields[i].name);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kind_round_trips),
        cmocka_unit_test(every_id_field_names_its_kind),
        cmocka_unit_test(every_prefix_gives_its_whole_chunks),
        cmocka_unit_test(a_damaged_byte_takes_only_its_chunk),
        cmocka_unit_test(definitions_can_be_read_alone),
        cmocka_unit_test(definitions_leave_before_the_samples_that_need_them),
        cmocka_unit_test(batches_have_the_records_and_the_damage_of_single_steps),
        cmocka_unit_test(only_equal_stacks_are_merged),
        cmocka_unit_test(unknown_kinds_and_longer_and_shorter_records_are_read),
        cmocka_unit_test(malformed_records_count_as_damage),
        cmocka_unit_test(foreign_and_newer_files_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
