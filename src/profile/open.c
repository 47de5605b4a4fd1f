/* Opens a result: reads its traces, finds its symbols, and says what is wrong with its files. */
#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "profile/finalize/job_symbols.h"
#include "profile/load/load.h"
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

/* False unless they are whole. A job's are those of its parts too, which are then stored as one. */
static bool take_symbols(struct loader *loader, const struct job *job, struct bytes file,
                         bool may_store) {
    if (!job->has_parts)
        return loader_read_symbols(loader, file);
    AUTO(buffer) struct buffer merged = {0};
    bool was_enough = job_merge_symbols(job, loader->job.merger, file, &merged);
    bool is_whole = loader_read_symbols(loader, buffer_bytes(&merged));
    if (is_whole && !was_enough && may_store)
        error_free(result_store_file(job->path, RESULT_SYMBOLS_FILE, buffer_bytes(&merged)));
    return is_whole;
}

static bool is_recording(const struct job *job) {
    vector_each (part, &job->parts)
        if (part->is_recording)
            return true;
    return false;
}

static void read_symbols(struct loader *loader, const struct job *job,
                         const struct profile_options *options) {
    struct profile *profile = loader->profile;
    if (options->symbols.size > 0) {
        take_symbols(loader, job, options->symbols, false);
        return;
    }
    bool may_store = !options->stores_nothing && !is_recording(job);
    AUTO(free) char *path = string_format("%s/" RESULT_SYMBOLS_FILE, profile->path);
    AUTO(file_view) struct file_view file = {0};
    AUTO(error) struct error *absence = file_view_open(path, &file);
    bool is_whole = take_symbols(loader, job, file.bytes, may_store);
    if (is_whole && options->finalize.search_dir_count + options->finalize.source_dir_count == 0)
        return;
    AUTO(buffer) struct buffer symbols = {0};
    AUTO(error) struct error *error = finalize_result(profile->path, &options->finalize, &symbols);
    if (error) {
        add_problem(profile, error->hint, "some code may be shown as %s: %s", PROFILE_UNKNOWN_NAME,
                    error->message);
        return;
    }
    take_symbols(loader, job, buffer_bytes(&symbols), false);
    if (is_whole || is_recording(job))
        return;
    if (!absence && !job->has_parts) /* a job may have gained parts since */
        add_problem(profile, NULL,
                    "the result's symbols were damaged or incomplete, and were looked up again");
    /* A result that cannot be written is finalized each time it is opened. */
    if (may_store)
        error_free(result_store_file(profile->path, RESULT_SYMBOLS_FILE, buffer_bytes(&symbols)));
}

static struct error *read_traces(struct loader *loader, const struct job *job) {
    if (job->has_parts) {
        loader_read_parts(loader, job);
        if (loader->profile->job.parts.count > 0)
            return NULL;
        return error_hint(error_new(ERROR_FORMAT, "%s has no rank that can be read", job->path),
                          "without a shared file system, copy each host's rank.* into it");
    }
    struct trace_damage damage;
    TRY(loader_read_trace(loader, job->parts.items, &damage));
    note_damage(loader->profile, damage, is_recording(job));
    loader_place_cpus(loader);
    return NULL;
}

static struct profile *profile_new(const char *path) {
    struct profile *profile = NEW(struct profile);
    profile->derived = NEW(struct profile_derived);
    profile->path = arena_string(&profile->strings.arena, path);
    return profile;
}

static struct error *load(const struct job *job, const struct profile_options *options,
                          struct profile **out) {
    AUTO(profile) struct profile *profile = profile_new(job->path);
    AUTO(loader) struct loader loader;
    loader_init(&loader, profile);
    TRY(read_traces(&loader, job));
    if (options->metrics_text)
        map_put(&profile->properties, interner_add_string(&profile->strings, PROPERTY_METRICS),
                interner_add_string(&profile->strings, options->metrics_text));
    loader_read_imports(&loader, job->path);
    read_symbols(&loader, job, options);
    loader_finish(&loader);
    if (profile_property(profile, PROPERTY_WAITS)) {
        critical_path_trace(profile);
        critical_path_charge(profile);
    }
    profile->size_bytes = result_size_bytes(job->path);
    *out = MOVE(profile);
    return NULL;
}

/* Moves hosts whose time of day was off, as their collectives show. False if none was off by enough
 * to be worth reading the result again: the figures of MPI are right either way. */
static bool correct_clocks(struct job *job, const struct profile *profile) {
    enum { TOLERANCE_NS = 200000 };
    bool is_off = false;
    vector_each (offset, &profile->mpi.offsets)
        is_off |= llabs(offset->ahead_ns) > TOLERANCE_NS;
    vector_each (offset, &profile->mpi.offsets)
        if (is_off)
            job_shift_clock(job, profile_string(profile, offset->clock), -offset->ahead_ns);
    return is_off;
}

/* The calls of one rank of each host mostly tell how their clocks differ, and then the job is read
 * only once. */
static void scout_clocks(struct job *job) {
    AUTO(job) struct job scouts = {job->path, .has_parts = true};
    AUTO(interner) struct interner clocks = {0};
    vector_each (part, &job->parts) {
        bool is_new = false;
        if (!part->problem)
            interner_add(&clocks, bytes_of_string(job_part_clock(part)), &is_new);
        if (is_new)
            vector_push(&scouts.parts, *part);
    }
    if (scouts.parts.count < 2)
        return;
    AUTO(profile) struct profile *profile = profile_new(job->path);
    AUTO(loader) struct loader loader;
    loader_init(&loader, profile);
    loader.selection = TRACE_WITHOUT_SAMPLES;
    loader_read_parts(&loader, &scouts);
    loader_compare_clocks(&loader);
    correct_clocks(job, profile);
}

struct error *profile_open(const char *path, const struct profile_options *options,
                           struct profile **out) {
    AUTO(job) struct job job;
    TRY(job_open(path, &job));
    scout_clocks(&job);
    TRY(load(&job, options, out));
    if (!correct_clocks(&job, *out))
        return NULL;
    profile_free(MOVE(*out));
    return load(&job, options, out);
}
