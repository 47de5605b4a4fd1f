#include "records.h"

#include "base/memory.h"
#include "fuzz.h"
#include "trace/layout.h"
#include "trace/property.h"
#include "trace/reader.h"
#include "trace/result.h"
#include "trace/writer.h"

enum { KIND_LIMIT = 400, PART_LIMIT = 4 };

void records_read(struct records *records, struct bytes file) {
    AUTO(trace_reader) struct trace_reader *reader = NULL;
    error_free(trace_reader_new(file, "", TRACE_EVERYTHING, &reader));
    size_t counts[RECORD_KIND_COUNT] = {0};
    for (struct record record = {0}; reader && trace_reader_next(reader, &record);) {
        if (record_is_property(&record, PROPERTY_JOB))
            memset(counts, 0, sizeof counts);
        if (counts[record.kind]++ < KIND_LIMIT)
            vector_push(&records->list, layout_copy(&record, &records->arena));
    }
}

void records_deinit(struct records *records) {
    vector_deinit(&records->list);
    arena_deinit(&records->arena);
}

bool record_is_property(const struct record *record, const char *key) {
    return record->kind == RECORD_PROPERTY && strcmp(record->property.key, key) == 0;
}

static void store_file(const struct record *first, size_t count, const char *folder,
                       bool is_symbols) {
    AUTO(trace_writer) struct trace_writer *writer = trace_writer_new();
    for (size_t i = 0; i < count; i++) {
        struct record record = first[i];
        AUTO(free) char *path = NULL;
        if (record.kind == RECORD_MODULE && record.module.kind == MODULE_FILE) {
            record.module.path = path = string_format("/nowhere/%s", record.module.path);
            record.module.build_id.size = 0;
        } else if (record.kind == RECORD_MODULE) {
            record.module.build_id.size = MIN(record.module.build_id.size, 1);
        }
        if (record_is_of_symbols(record.kind) == is_symbols)
            trace_writer_add(writer, &record);
    }
    AUTO(buffer) struct buffer file = {0};
    trace_writer_flush(writer, &file);
    AUTO(free) char *name =
        string_format("%s/%s", folder, is_symbols ? RESULT_SYMBOLS_FILE : RESULT_TRACE_FILE);
    scratch_write(name, buffer_bytes(&file));
}

char *records_store(const struct records *records, const char *name) {
    const struct record *list = records->list.items;
    size_t begin = 0, end = 0, count = records->list.count;
    for (uint32_t part = 0; part <= PART_LIMIT && end < count; part++, begin = end) {
        for (bool has_job = false; end < count; end++) {
            if (has_job && record_is_property(&list[end], PROPERTY_JOB))
                break;
            has_job |= record_is_property(&list[end], PROPERTY_JOB);
        }
        AUTO(free) char *folder = part > 0 ? result_part_path(name, part - 1) : string_copy(name);
        store_file(list + begin, end - begin, folder, false);
        store_file(list + begin, end - begin, folder, true);
    }
    return scratch_path(name);
}
