#include "profile/profile.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "profile/load/load.h"
#include "profile/moments.h"
#include "profile/python.h"
#include "trace/property.h"
#include "trace/result.h"

#include <inttypes.h>

PRINTF_LIKE(3)
static void add_problem(struct profile *profile, const char *hint, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    AUTO(free) char *message = string_vformat(format, arguments);
    va_end(arguments);
    struct arena *arena = &profile->strings.arena;
    vector_push(&profile->problems, (struct record_notice){arena_string(arena, message),
                                                           arena_string(arena, hint ?: "")});
}

static void note_damage(struct profile *profile, struct trace_damage damage, bool is_recording) {
    double seconds = (double)profile->elapsed_ns / NS_PER_S;
    if (!profile->has_end && is_recording)
        add_problem(profile, NULL, "the result is still being recorded: this is %s %.3fs",
                    profile->begin_ns ? "the end of its first" : "its first", seconds);
    else if (!profile->has_end || damage.cut_bytes > 0)
        add_problem(profile, "Attune was killed, the disk filled up, or a copy is incomplete",
                    "the result is cut short: it holds %s %.3fs of the run",
                    profile->begin_ns ? "the end of the first" : "the first", seconds);
    if (damage.damaged_bytes > 0)
        add_problem(profile, "if it is a copy, copy it again",
                    "the result is damaged: %" PRIu64 " bytes of its trace cannot be read, so time "
                    "may be missing or shown as " PROFILE_UNKNOWN_NAME,
                    damage.damaged_bytes);
    if (damage.unknown_records > 0)
        add_problem(profile, "open the result with a newer Attune",
                    "%" PRIu64 " records of kinds that this version does not know were skipped",
                    damage.unknown_records);
}

static bool read_stored_symbols(struct loader *loader, bool *exists) {
    AUTO(free) char *path = string_format("%s/" RESULT_SYMBOLS_FILE, loader->profile->path);
    AUTO(file_view) struct file_view file = {0};
    AUTO(error) struct error *error = file_view_open(path, &file);
    *exists = !error;
    return loader_read_symbols(loader, file.bytes);
}

static void read_symbols(struct loader *loader, const struct profile_options *options,
                         bool is_recording) {
    struct profile *profile = loader->profile;
    if (options->symbols.size > 0) {
        loader_read_symbols(loader, options->symbols);
        return;
    }
    bool exists;
    bool is_whole = read_stored_symbols(loader, &exists);
    if (is_whole && options->finalize.search_dir_count + options->finalize.source_dir_count == 0)
        return;
    AUTO(buffer) struct buffer symbols = {0};
    AUTO(error) struct error *error = finalize_result(profile->path, &options->finalize, &symbols);
    if (error) {
        add_problem(profile, error->hint, "some code may be shown as %s: %s", PROFILE_UNKNOWN_NAME,
                    error->message);
        return;
    }
    loader_read_symbols(loader, buffer_bytes(&symbols));
    if (is_whole || is_recording)
        return;
    if (exists)
        add_problem(profile, NULL,
                    "the result's symbols were damaged or incomplete, and were looked up again");
    /* A result that cannot be written is finalized each time it is opened. */
    if (!options->stores_nothing)
        error_free(result_store_file(profile->path, RESULT_SYMBOLS_FILE, buffer_bytes(&symbols)));
}

struct error *profile_open(const char *path, const struct profile_options *options,
                           struct profile **out) {
    /* Asked first: a recording that ends while it is read must not look cut. */
    bool is_recording = result_is_recording(path);
    AUTO(free) char *trace_path = string_format("%s/" RESULT_TRACE_FILE, path);
    AUTO(file_view) struct file_view trace = {0};
    TRY(file_view_open(trace_path, &trace));

    AUTO(profile) struct profile *profile = NEW(struct profile);
    profile->derived = NEW(struct profile_derived);
    profile->path = arena_string(&profile->strings.arena, path);
    AUTO(loader) struct loader loader;
    loader_init(&loader, profile);
    struct trace_damage damage;
    TRY(loader_read_trace(&loader, trace.bytes, trace_path, &damage));
    note_damage(profile, damage, is_recording);
    if (options->metrics_text)
        map_put(&profile->properties, interner_add_string(&profile->strings, PROPERTY_METRICS),
                interner_add_string(&profile->strings, options->metrics_text));
    loader_read_imports(&loader);
    read_symbols(&loader, options, is_recording);
    loader_finish(&loader);
    if (profile_property(profile, PROPERTY_WAITS)) {
        critical_path_trace(profile);
        critical_path_charge(profile);
    }
    profile_samples_find_blank_columns(&profile->samples);
    profile->size_bytes = result_size_bytes(path);
    *out = MOVE(profile);
    return NULL;
}

void profile_free(struct profile *profile) {
    interner_deinit(&profile->strings);
    profile_samples_deinit(&profile->samples);
    profile_samples_deinit(&profile->unfiltered);
    free(profile->derived->occupancy);
    free(profile->derived->spans);
    memo_deinit(&profile->derived->paths);
    memo_deinit(&profile->derived->ratios);
    free(profile->derived);
    vector_deinit(&profile->stacks);
    vector_deinit(&profile->locations);
    vector_deinit(&profile->scopes);
    vector_deinit(&profile->functions);
    vector_deinit(&profile->loops);
    vector_deinit(&profile->files);
    buffer_deinit(&profile->symbols);
    vector_deinit(&profile->scope_indexes);
    vector_deinit(&profile->file_indexes);
    vector_deinit(&profile->modules);
    vector_deinit(&profile->processes);
    vector_deinit(&profile->threads);
    vector_deinit(&profile->cpus);
    vector_deinit(&profile->events);
    vector_deinit(&profile->counts);
    vector_deinit(&profile->sync_objects);
    vector_deinit(&profile->waits);
    vector_deinit(&profile->open_files);
    vector_deinit(&profile->callees);
    vector_deinit(&profile->gpu_queues);
    vector_deinit(&profile->heaps);
    profile_memory_deinit(&profile->memory);
    vector_deinit(&profile->critical_path.segments);
    vector_deinit(&profile->counted);
    vector_deinit(&profile->calls);
    profile_timed_deinit(&profile->timed);
    map_deinit(&profile->properties);
    vector_deinit(&profile->pauses);
    vector_deinit(&profile->hindrances);
    vector_deinit(&profile->notices);
    vector_deinit(&profile->problems);
    free(profile);
}

static uint64_t paused_before_ns(const struct profile *profile, uint64_t time_ns) {
    const struct profile_pause *pauses = profile->pauses.items;
    size_t count = profile->pauses.count;
    if (count == 0)
        return 0;
    struct profile_pause next =
        pauses[moments_before(pauses, sizeof *pauses, count - 1, 0, time_ns)];
    return next.total_ns - (next.end_ns - MIN(MAX(time_ns, next.begin_ns), next.end_ns));
}

uint64_t profile_unpaused_ns(const struct profile *profile, uint64_t begin_ns, uint64_t end_ns) {
    if (begin_ns >= end_ns)
        return 0;
    return end_ns - begin_ns -
           (paused_before_ns(profile, end_ns) - paused_before_ns(profile, begin_ns));
}

const char *profile_property(const struct profile *profile, const char *key) {
    uint32_t value =
        map_get(&profile->properties, interner_find(&profile->strings, bytes_of_string(key)));
    return value ? profile_string(profile, value) : NULL;
}

uint64_t profile_property_number(const struct profile *profile, const char *key) {
    return strtoull(profile_property(profile, key) ?: "", NULL, 10);
}

bool profile_has_custom_events(const struct profile *profile) {
    return strcmp(profile_property(profile, PROPERTY_ANALYSIS) ?: "", "runsa") == 0;
}

bool profile_saw_waits_by(const struct profile *profile, const char *source) {
    return strstr(profile_property(profile, PROPERTY_WAITS) ?: "", source);
}

bool profile_has_whole_heaps(const struct profile *profile) {
    vector_each (heap, &profile->heaps)
        if (!(heap->totals.flags & HEAP_IS_FINAL))
            return false;
    return profile->heaps.count > 0 || profile->has_end;
}

bool profile_has_sampled_heaps(const struct profile *profile) {
    vector_each (heap, &profile->heaps)
        if (heap->has_estimates)
            return true;
    return profile->heaps.count == 0 && profile_property_number(profile, PROPERTY_HEAP) > 0;
}

bool profile_is_managed(const struct profile *profile, uint32_t function) {
    const struct profile_function *entry = &profile->functions.items[function];
    const struct profile_module *module = &profile->modules.items[entry->module];
    return module->role != ROLE_MARKER && module->kind == MODULE_ANONYMOUS && entry->file;
}

bool profile_is_user_function(const struct profile *profile, uint32_t function) {
    static const char *const directories[] = {"/usr/include/", "/include/c++/", "/rustc/",
                                              "/rust/deps/"};
    static const char *const prefixes[] = {
        "std::",    "__gthread_", "__gnu_cxx::", "operator new", "runtime.", "sync.", "alloc::",
        "<alloc::", "__rust",     "__rdl_",      "java.",        "jdk.",     "sun."};
    static const char *const modules[] = {"libgfortran", "libjvm.so", "libjava.so",  "libjli.so",
                                          "libnio.so",   "libnet.so", "[Java stubs]"};
    const struct profile_function *entry = &profile->functions.items[function];
    const char *name = profile_string(profile, entry->name);
    const char *path = profile_string(profile, profile->files.items[entry->file].path);
    for (size_t i = 0; i < COUNT_OF(directories); i++)
        if (strstr(path, directories[i]))
            return false;
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (strncmp(name, prefixes[i], strlen(prefixes[i])) == 0)
            return false;
    const struct profile_module *module = &profile->modules.items[entry->module];
    for (size_t i = 0; i < COUNT_OF(modules); i++)
        if (strncmp(profile_string(profile, module->name), modules[i], strlen(modules[i])) == 0)
            return false;
    return module->role == ROLE_USER && !module->runtime &&
           !profile_is_python_library(profile, function);
}

bool profile_is_marker(const struct profile *profile, uint32_t location, enum marker marker) {
    const struct profile_module *module =
        &profile->modules.items[profile->locations.items[location].module];
    return module->role == ROLE_MARKER && module->marker == marker;
}
