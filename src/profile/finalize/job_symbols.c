#include "profile/finalize/job_symbols.h"

#include "base/file.h"
#include "base/map.h"
#include "base/memory.h"
#include "trace/result.h"
#include "trace/writer.h"

typedef VECTOR(struct record) record_list;

struct module_records {
    struct record header;
    bool is_settled; /* by the job's own file */
    record_list records;
};

/* Readers expect the records of a module in one run. */
struct gathering {
    struct merger *merger;
    record_list files;
    VECTOR(struct module_records) modules; /* by id */
    struct map placed;                     /* locations */
    struct arena arena;
};

static void gathering_deinit(struct gathering *all) {
    vector_deinit(&all->files);
    vector_each (module, &all->modules)
        vector_deinit(&module->records);
    vector_deinit(&all->modules);
    map_deinit(&all->placed);
    arena_deinit(&all->arena);
}
DEFINE_AUTO_DEINIT(gathering)

/* Where parts differ, the worst one says what is missing. */
static void add_header(struct gathering *all, const struct record *record, bool is_own) {
    uint32_t id = record->module_symbols.module;
    if (id >= all->modules.count)
        vector_resize(&all->modules, id + 1);
    struct module_records *module = &all->modules.items[id];
    if (module->is_settled || (module->header.kind && module->header.module_symbols.quality <=
                                                          record->module_symbols.quality))
        return;
    module->header = layout_copy(record, &all->arena);
    module->is_settled = is_own;
}

/* It stops at damage, since later records may refer to what was lost. */
static void gather(struct gathering *all, struct bytes file, bool is_own) {
    AUTO(trace_reader) struct trace_reader *reader = NULL;
    error_free(trace_reader_new(file, "", TRACE_DEFINITIONS_ONLY, &reader));
    uint32_t module = 0;
    for (struct record record; reader && trace_reader_next(reader, &record) &&
                               trace_reader_damage(reader).damaged_bytes == 0;) {
        if (!merger_take(all->merger, &record) || !record_is_of_symbols(record.kind))
            continue;
        if (record.kind == RECORD_MODULE_SYMBOLS) {
            module = record.module_symbols.module;
            add_header(all, &record, is_own);
        } else if (record.kind == RECORD_SOURCE_FILE) {
            vector_push(&all->files, layout_copy(&record, &all->arena));
        } else if (module) {
            vector_push(&all->modules.items[module].records, layout_copy(&record, &all->arena));
            if (record.kind == RECORD_PLACE)
                map_put(&all->placed, record.place.location, true);
        }
    }
}

static void gather_file(struct gathering *all, const char *path) {
    AUTO(file_view) struct file_view file = {0};
    AUTO(error) struct error *error = file_view_open(path, &file);
    if (!error)
        gather(all, file.bytes, false);
}

static void gather_others(struct gathering *all, const struct job *job) {
    vector_each (part, &job->parts) {
        if (part->problem)
            continue;
        AUTO(free) char *of_host = string_format("%s/" RESULT_HOST_SYMBOLS_FILE, part->path);
        merger_begin(all->merger, 0, 0);
        gather_file(all, of_host);
        AUTO(free) char *own = string_format("%s/" RESULT_SYMBOLS_FILE, part->path);
        if (merger_resume(all->merger, part->rank + 1))
            gather_file(all, own);
    }
}

static bool places_all(const struct gathering *all, const struct record *code, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (code[i].kind == RECORD_LOCATION && code[i].location.module &&
            !map_get(&all->placed, code[i].location.id))
            return false;
    return true;
}

static void write_all(struct trace_writer *writer, const record_list *records) {
    vector_each (record, records)
        trace_writer_add(writer, record);
}

bool job_merge_symbols(const struct job *job, struct merger *merger, struct bytes own,
                       struct buffer *out) {
    AUTO(gathering) struct gathering all = {merger};
    merger_forget_symbols(merger);
    merger_begin(merger, 0, 0);
    gather(&all, own, true);
    size_t count;
    const struct record *code = merger_code(merger, &count);
    bool is_enough = own.size > 0 && places_all(&all, code, count);
    if (!is_enough)
        gather_others(&all, job);

    AUTO(trace_writer) struct trace_writer *writer = trace_writer_new_parallel();
    code = merger_code(merger, &count);
    for (size_t i = 0; i < count; i++)
        trace_writer_add(writer, &code[i]);
    write_all(writer, &all.files);
    vector_each (module, &all.modules) {
        if (module->header.kind)
            trace_writer_add(writer, &module->header);
        write_all(writer, &module->records);
    }
    trace_writer_flush(writer, out);
    return is_enough;
}

static void ignore(void *context, const struct record *record) {
    (void)context;
    (void)record;
}

/* A recorder counts its ids up as it defines them, and so does a merger. */
static bool has_kept_ids(const struct merger *merger) {
    size_t count;
    const struct record *code = merger_code(merger, &count);
    for (size_t i = 0; i < count; i++) {
        uint32_t id = code[i].kind == RECORD_MODULE ? code[i].module.id : code[i].location.id;
        if (merger_id_of(merger, code[i].kind, id) != id)
            return false;
    }
    return true;
}

void job_borrow_symbols(const struct job *part, struct buffer *out) {
    AUTO(merger) struct merger *merger = merger_new();
    AUTO(error) struct error *error =
        job_read(part, (struct job_reading){merger, TRACE_DEFINITIONS_ONLY, ignore});
    AUTO(free) char *folder = string_format("%s/..", part->path);
    AUTO(job) struct job job = {0};
    if (error || !has_kept_ids(merger) || (error = job_open(folder, &job)))
        return;
    AUTO(free) char *path = string_format("%s/" RESULT_SYMBOLS_FILE, folder);
    AUTO(file_view) struct file_view file = {0};
    error_free(file_view_open(path, &file));
    job_merge_symbols(job.has_parts ? &job : part, merger,
                      job.has_parts ? file.bytes : (struct bytes){0}, out);
}
