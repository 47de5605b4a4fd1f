/* A sampled profile for each thread. The format has weights and no times, so a thread's samples
 * follow one another without the gaps in which it did not run. */
#include "base/memory.h"
#include "output/export/export.h"

#include <inttypes.h>
#include <jansson.h>

struct speedscope {
    const struct export *export;
    const struct extract *extract;
    FILE *file;
    uint32_t *frame_indexes; /* by function: speedscope merges stacks by frame, so not by line */
    uint64_t *totals;        /* by thread */
};

static uint64_t weight_of(const struct speedscope *speedscope, size_t sample) {
    return metric_amount(speedscope->export->profile, &speedscope->export->query->metrics[0],
                         sample);
}

static void write_string(FILE *file, const char *before, const char *text) {
    json_t *string = json_string(text);
    fputs(before, file);
    json_dumpf(string, file, JSON_ENCODE_ANY);
    json_decref(string);
}

static void write_frames(const struct speedscope *speedscope) {
    const struct export *export = speedscope->export;
    uint32_t count = 0;
    for (uint32_t id = 0; id < export->profile->functions.count; id++) {
        if (!speedscope->extract->uses.functions[id])
            continue;
        const struct profile_function *function = &export->profile->functions.items[id];
        write_string(speedscope->file, count > 0 ? ",\n{\"name\":" : "\n{\"name\":",
                     export_name(export, function->name));
        write_string(
            speedscope->file, ",\"file\":",
            export_name(export, function->file
                                    ? export->profile->files.items[function->file].path
                                    : export->profile->modules.items[function->module].path));
        if (function->line)
            fprintf(speedscope->file, ",\"line\":%" PRIu32, function->line);
        fputc('}', speedscope->file);
        speedscope->frame_indexes[id] = count++;
    }
}

/* The busiest thread first, as that is the one that speedscope opens; then by time. */
static int compare_samples(const void *left, const void *right, void *context) {
    const struct speedscope *speedscope = context;
    const struct profile_samples *samples = &speedscope->export->profile->samples;
    size_t a = *(const size_t *)left, b = *(const size_t *)right;
    return COMPARE(speedscope->totals[sample_id(samples, b, DIMENSION_THREAD)], speedscope->totals[sample_id(samples, a, DIMENSION_THREAD)])
               ?: COMPARE(sample_id(samples, a, DIMENSION_THREAD), sample_id(samples, b, DIMENSION_THREAD))
               ?: COMPARE(sample_time_ns(samples, a), sample_time_ns(samples, b))
                  ?: COMPARE(a, b);
}

static void write_stacks(const struct speedscope *speedscope, const size_t *samples, size_t count) {
    const struct extract *extract = speedscope->extract;
    AUTO(vector) frame_list frames = {0};
    for (size_t i = 0; i < count && !ferror(speedscope->file); i++) {
        extract_list_frames(extract, extract_stack_of(extract, samples[i]), &frames);
        fputs(i > 0 ? ",\n[" : "\n[", speedscope->file);
        vector_each (frame, &frames)
            fprintf(speedscope->file, frame > frames.items ? ",%" PRIu32 : "%" PRIu32,
                    speedscope->frame_indexes[extract->frames.items[*frame].function]);
        fputc(']', speedscope->file);
    }
}

/* Profiles are a flat list. On several hosts a thread's label has its rank already. */
static const char *name_thread(const struct export *export, uint32_t id) {
    const struct profile *profile = export->profile;
    const struct profile_thread *thread = &profile->threads.items[id];
    uint32_t rank = profile->processes.items[thread->process].rank;
    const char *label = export_name(export, thread->label);
    return rank == PROFILE_UNKNOWN_NUMBER || profile->job.shows_hosts
               ? label
               : arena_format(export->arena, "%s, rank %u", label, rank);
}

static void write_thread(const struct speedscope *speedscope, uint32_t thread,
                         const size_t *samples, size_t count) {
    const struct export *export = speedscope->export;
    FILE *file = speedscope->file;
    enum unit unit = export->query->metrics[0].unit;
    write_string(file, "{\"type\":\"sampled\",\"name\":", name_thread(export, thread));
    fprintf(file, ",\"unit\":\"%s\",\"startValue\":0,\"endValue\":%" PRIu64 ",\"samples\":[",
            unit == UNIT_NANOSECONDS ? "nanoseconds"
            : unit == UNIT_BYTES     ? "bytes"
                                     : "none",
            speedscope->totals[thread]);
    write_stacks(speedscope, samples, count);
    fputs("],\n\"weights\":[", file);
    for (size_t i = 0; i < count; i++)
        fprintf(file, i > 0 ? ",%" PRIu64 : "%" PRIu64, weight_of(speedscope, samples[i]));
    fputs("]}", file);
}

static void write_threads(struct speedscope *speedscope) {
    const struct profile_samples *samples = &speedscope->export->profile->samples;
    AUTO(free) size_t *order = NEW_ARRAY(size_t, samples->count);
    size_t count = 0;
    for (size_t i = 0; i < samples->count; i++) {
        uint64_t weight = weight_of(speedscope, i);
        speedscope->totals[sample_id(samples, i, DIMENSION_THREAD)] += weight;
        if (weight > 0)
            order[count++] = i;
    }
    qsort_r(order, count, sizeof *order, compare_samples, speedscope);
    for (size_t begin = 0, end = 0; begin < count; begin = end) {
        while (end < count && sample_id(samples, order[end], DIMENSION_THREAD) ==
                                  sample_id(samples, order[begin], DIMENSION_THREAD))
            end++;
        fputs(begin > 0 ? ",\n" : "\n", speedscope->file);
        write_thread(speedscope, sample_id(samples, order[begin], DIMENSION_THREAD), order + begin,
                     end - begin);
    }
}

struct error *speedscope_write(FILE *file, const struct export *export) {
    AUTO(extract) struct extract extract;
    extract_init(&extract, export->profile, export->query);
    AUTO(free) uint32_t *frame_indexes = NEW_ARRAY(uint32_t, export->profile->functions.count);
    AUTO(free) uint64_t *totals = NEW_ARRAY(uint64_t, export->profile->threads.count);
    struct speedscope speedscope = {export, &extract, file, frame_indexes, totals};
    fputs("{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\",\n"
          "\"exporter\":\"attune@" ATTUNE_VERSION "\",\"activeProfileIndex\":0,",
          file);
    write_string(file, "\"name\":", export_command(export));
    fputs(",\n\"shared\":{\"frames\":[", file);
    write_frames(&speedscope);
    fputs("]},\n\"profiles\":[", file);
    write_threads(&speedscope);
    fputs("]}\n", file);
    return NULL;
}
