#include "profile/finalize/finalize.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "binary/resolve.h"
#include "binary/source.h"
#include "profile/finalize/archive.h"
#include "profile/finalize/job_symbols.h"
#include "profile/finalize/symbols_file.h"
#include "profile/finalize/wanted.h"
#include "trace/property.h"
#include "trace/reader.h"
#include "trace/result.h"

enum { MODULE_ID_LIMIT = 1 << 20 };

struct module_job {
    struct record_module module;
    VECTOR(struct record_location) locations;
    VECTOR(struct record_method) methods;
    VECTOR(struct data_use) data_uses;
    struct bytes binary; /* that the recorder held */
    struct resolution resolution;
};

typedef VECTOR(const char *) folder_list;

struct finalizing {
    const char *result_path;
    const struct finalize_options *options;
    folder_list search_dirs, source_dirs; /* those given now, then the result's own */
    struct file_search *search;
    VECTOR(struct module_job) jobs;    /* by module id */
    VECTOR(struct module_job *) queue; /* those with something to name */
    struct resolution *earlier;        /* by module id: what the present symbols file knows */
    struct wanted wanted;
    struct job result;
    struct merger *merger; /* of a job's parts, or NULL */
    bool has_accesses, has_too_many_modules;
    struct arena arena;
};

static void finalizing_deinit(struct finalizing *work) {
    for (size_t i = 0; i < work->jobs.count; i++) {
        vector_deinit(&work->jobs.items[i].locations);
        vector_deinit(&work->jobs.items[i].methods);
        vector_deinit(&work->jobs.items[i].data_uses);
        resolution_deinit(&work->jobs.items[i].resolution);
        if (work->earlier)
            resolution_deinit(&work->earlier[i]);
    }
    free(work->earlier);
    wanted_deinit(&work->wanted);
    job_deinit(&work->result);
    if (work->merger)
        merger_free(work->merger);
    vector_deinit(&work->search_dirs);
    vector_deinit(&work->source_dirs);
    vector_deinit(&work->jobs);
    vector_deinit(&work->queue);
    arena_deinit(&work->arena);
    if (work->search)
        file_search_free(work->search);
}
DEFINE_AUTO_DEINIT(finalizing)

static void add_module(struct finalizing *work, struct record_module module) {
    if (module.id >= work->jobs.count)
        vector_resize(&work->jobs, module.id + 1);
    module.path = arena_string(&work->arena, module.path);
    module.build_id = arena_bytes(&work->arena, module.build_id);
    module.image = arena_bytes(&work->arena, module.image);
    work->jobs.items[module.id].module = module;
}

static void add_method(struct finalizing *work, struct record_method method) {
    method.name = arena_string(&work->arena, method.name);
    method.file = arena_string(&work->arena, method.file);
    method.full_name = arena_string(&work->arena, method.full_name);
    method.spans = arena_bytes(&work->arena, method.spans);
    method.code = arena_bytes(&work->arena, method.code);
    method.checksum = arena_bytes(&work->arena, method.checksum);
    vector_push(&work->jobs.items[method.module].methods, method);
}

static void add_data_use(struct finalizing *work, uint32_t module, struct data_use use) {
    if (module < work->jobs.count && work->jobs.items[module].module.kind == MODULE_FILE)
        vector_push(&work->jobs.items[module].data_uses, use);
}

static void add_given_folders(struct finalizing *work) {
    const struct finalize_options *options = work->options;
    for (size_t i = 0; i < options->search_dir_count; i++)
        vector_push(&work->search_dirs, options->search_dirs[i]);
    for (size_t i = 0; i < options->source_dir_count; i++)
        vector_push(&work->source_dirs, options->source_dirs[i]);
    vector_push(&work->search_dirs,
                arena_format(&work->arena, "%s/" ARCHIVE_FOLDER, work->result_path));
}

static void add_recorded_folder(struct finalizing *work, struct record_property property) {
    folder_list *folders = strcmp(property.key, PROPERTY_SEARCH_DIR) == 0 ? &work->search_dirs
                           : strcmp(property.key, PROPERTY_SOURCE_SEARCH_DIR) == 0
                               ? &work->source_dirs
                               : NULL;
    if (!folders)
        return;
    vector_each (folder, folders) /* each rank of a job has it */
        if (strcmp(*folder, property.value) == 0)
            return;
    vector_push(folders, arena_string(&work->arena, property.value));
}

static void read_definition(void *context, const struct record *record) {
    struct finalizing *work = context;
    work->has_accesses |= record->kind == RECORD_MEMORY_OBJECT;
    if (record->kind == RECORD_MODULE && record->module.id >= MODULE_ID_LIMIT)
        work->has_too_many_modules = true;
    else if (record->kind == RECORD_MODULE)
        add_module(work, record->module);
    else if (record->kind == RECORD_PROPERTY)
        add_recorded_folder(work, record->property);
    else if (record->kind == RECORD_METHOD && record->method.module < work->jobs.count)
        add_method(work, record->method);
    else if (record->kind == RECORD_SYNC_OBJECT)
        add_data_use(work, record->sync_object.module,
                     (struct data_use){record->sync_object.link_address});
    else if (record->kind == RECORD_LOCATION && record->location.module < work->jobs.count)
        vector_push(&work->jobs.items[record->location.module].locations, record->location);
}

static void keep_one_host(struct job *job, uint32_t rank) {
    const char *host = "";
    vector_each (part, &job->parts)
        host = part->rank == rank ? part->host : host;
    vector_each (part, &job->parts)
        if (strcmp(part->host, host) != 0)
            part->problem = "it is of another host";
}

static struct error *read_traces(struct finalizing *work) {
    struct job *result = &work->result;
    TRY(job_open(work->result_path, result));
    if (work->options->is_for_host)
        keep_one_host(result, work->options->rank);
    if (result->is_part)
        vector_push(&work->search_dirs,
                    arena_format(&work->arena, "%s/../" ARCHIVE_FOLDER, work->result_path));
    work->merger = result->has_parts ? merger_new() : NULL;
    TRY(job_read(
        result, (struct job_reading){work->merger, TRACE_DEFINITIONS_ONLY, read_definition, work}));
    if (work->has_too_many_modules)
        return error_new(ERROR_FORMAT, "%s has more than the limit of %d modules",
                         work->result_path, MODULE_ID_LIMIT);
    if (work->has_accesses)
        TRY(wanted_read(&work->wanted, result));
    vector_each (datum, &work->wanted.data)
        add_data_use(work, datum->module, datum->use);
    return NULL;
}

static void hand_out_binaries(struct finalizing *work) {
    const struct finalize_options *options = work->options;
    if (work->merger)
        merger_resume(work->merger, options->rank + 1);
    for (uint32_t own = 0; own < options->binary_count; own++) {
        uint32_t id = work->merger ? merger_id_of(work->merger, RECORD_MODULE, own) : own;
        if (id < work->jobs.count)
            work->jobs.items[id].binary = options->binaries[own];
    }
}

static void read_earlier_symbols(struct finalizing *work) {
    work->earlier = NEW_ARRAY(struct resolution, work->jobs.count + 1);
    if (work->options->is_for_host)
        return;
    AUTO(free) char *path = string_format("%s/" RESULT_SYMBOLS_FILE, work->result_path);
    AUTO(file_view) struct file_view file = {0};
    error_free(file_view_open(path, &file));
    AUTO(buffer) struct buffer merged = {0};
    if (work->merger)
        job_merge_symbols(&work->result, work->merger, file.bytes, &merged);
    else if (work->result.is_part && file.bytes.size == 0)
        job_borrow_symbols(&work->result, &merged);
    symbols_file_read(merged.size > 0 ? buffer_bytes(&merged) : file.bytes, work->earlier,
                      work->jobs.count);
}

/* At equal quality, fewer scopes or labels mean that a file has gone since. */
static bool is_better(const struct resolution *earlier, const struct resolution *now) {
    if (resolution_is_empty(earlier) || earlier->quality != now->quality)
        return !resolution_is_empty(earlier) && earlier->quality > now->quality;
    return now->problem &&
           (earlier->scopes.count > now->scopes.count || earlier->labels.count > now->labels.count);
}

/* The text that was stored first is the nearest to what was compiled. */
static void keep_sources(struct resolution *now, const struct resolution *earlier) {
    vector_each (old, &earlier->files) {
        uint32_t id = interner_find(&now->file_keys, bytes_of_string(old->path));
        if (id) {
            now->files.items[id - 1].state = old->state;
            now->files.items[id - 1].text = arena_bytes(&now->arena, old->text);
        }
    }
}

/* A result that was finalized while it was being recorded has gained locations since. */
static void add_missing_places(struct resolution *kept, const struct resolution *now) {
    AUTO(map) struct map placed = {0};
    vector_each (place, &kept->places)
        map_put(&placed, place->location, true);
    uint32_t unknown = 0;
    vector_each (place, &now->places) {
        if (map_get(&placed, place->location))
            continue;
        if (!unknown) {
            vector_push(&kept->functions, (struct record_function){0, 0, UNKNOWN_FUNCTION, "", ""});
            vector_push(&kept->scopes, (struct record_scope){.function = kept->functions.count});
            unknown = kept->scopes.count;
        }
        vector_push(&kept->places,
                    (struct record_place){place->location, 0, place->address, unknown});
    }
}

static void keep_the_best(struct resolution *now, struct resolution *earlier) {
    if (is_better(earlier, now)) {
        add_missing_places(earlier, now);
        struct resolution worse = *now;
        *now = *earlier;
        *earlier = worse;
    } else {
        keep_sources(now, earlier);
    }
    resolution_deinit(earlier);
}

static int compare_offsets(const void *a, const void *b) {
    return COMPARE(((const struct record_location *)a)->offset,
                   ((const struct record_location *)b)->offset);
}

static int compare_data_uses(const void *left, const void *right) {
    const struct data_use *a = left, *b = right;
    return COMPARE(a->address, b->address) ?: COMPARE(b->width, a->width);
}

/* Leaves the widest use of each address. */
static void sort_data_uses(struct module_job *job) {
    vector_sort(&job->data_uses, compare_data_uses);
    size_t count = 0;
    vector_each (use, &job->data_uses)
        if (count == 0 || use->address != job->data_uses.items[count - 1].address)
            job->data_uses.items[count++] = *use;
    job->data_uses.count = count;
}

static void run_job(void *context, size_t index) {
    const struct finalizing *work = context;
    struct module_job *job = work->queue.items[index];
    uint32_t id = job->module.id;
    vector_sort(&job->locations, compare_offsets);
    struct resolve_request request = {&job->module, job->locations.items, job->locations.count};
    AUTO(file_view) struct file_view archived =
        archive_open_binary(work->result_path, &job->module);
    request.binary = job->binary.size > 0 ? job->binary : archived.bytes;
    request.methods = job->methods.items;
    request.method_count = job->methods.count;
    sort_data_uses(job);
    request.data_uses = job->data_uses.items;
    request.data_use_count = job->data_uses.count;
    request.location_uses = &work->wanted.location_uses;
    request.earlier = &work->earlier[id];
    resolve_module(&request, work->search, &job->resolution);
    keep_the_best(&job->resolution, &work->earlier[id]);
    source_read_all(&job->resolution, &job->module, work->source_dirs.items,
                    work->source_dirs.count);
}

/* A guess. Listing the kernel's symbols takes long however few of them are needed. */
static uint64_t cost_of(const struct module_job *job) {
    return job->module.kind == MODULE_KERNEL ? UINT64_MAX : job->locations.count;
}

static int compare_longest_first(const void *first, const void *second) {
    const struct module_job *const *a = first, *const *b = second;
    return COMPARE(cost_of(*b), cost_of(*a));
}

struct error *finalize_result(const char *result_path, const struct finalize_options *options,
                              struct buffer *symbols) {
    AUTO(finalizing) struct finalizing work = {result_path, options};
    add_given_folders(&work);
    TRY(read_traces(&work));
    hand_out_binaries(&work);
    TRY(file_search_new(work.search_dirs.items, work.search_dirs.count,
                        options->asks_debuginfod_for_all, &work.search));
    read_earlier_symbols(&work);
    vector_each (job, &work.jobs)
        if (job->module.id && (job->locations.count > 0 || job->data_uses.count > 0))
            vector_push(&work.queue, job);
    for (size_t i = 0; options->archive_log && i < work.queue.count; i++)
        TRY(archive_add_module(result_path, &work.queue.items[i]->module, work.search,
                               options->archive_log));
    vector_sort(&work.queue, compare_longest_first);
    parallel_for(work.queue.count, run_job, &work);

    AUTO(trace_writer) struct trace_writer *records = trace_writer_new_parallel();
    size_t code_count = 0;
    const struct record *code = work.merger ? merger_code(work.merger, &code_count) : NULL;
    for (size_t i = 0; i < code_count; i++)
        trace_writer_add(records, &code[i]);
    struct symbols_writer writer = {records};
    vector_each (job, &work.jobs)
        if (!resolution_is_empty(&job->resolution))
            symbols_writer_add(&writer, &job->module, &job->resolution);
    interner_deinit(&writer.files);
    trace_writer_flush(records, symbols);
    return NULL;
}
