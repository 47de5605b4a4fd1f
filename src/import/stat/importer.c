#include "import/stat/importer.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "import/csv/cells.h"
#include "import/stat/tally.h"
#include "pmu/cores/cores.h"
#include "trace/property.h"

#include <math.h>

enum { SIZE_LIMIT_MIB = 256 };

/* Counts are whole numbers, so perf's larger units go back to small ones. */
static const struct {
    const char *name;
    double scale;
    const char *ending;
} units[] = {{"msec", 1e6, ""}, {"Joules", 1e6, " (microjoules)"}, {"MiB", 1 << 20, " (bytes)"}};

struct stat_import {
    struct import *import;
    struct catalogue catalogue;
    const struct core_model *models[CORE_UNIT_COUNT];
    struct stat_tally tally;
};

static void stat_import_deinit(struct stat_import *stat) {
    catalogue_deinit(&stat->catalogue);
    stat_tally_deinit(&stat->tally);
}
DEFINE_AUTO_DEINIT(stat_import)

static bool recognizes(struct bytes start) {
    AUTO(buffer) struct buffer text = {0};
    csv_decode(start, &text);
    return stat_find_dialect(buffer_string(&text), &(struct stat_dialect){0});
}

/* Returns how many events the models know. */
static size_t name_events(struct stat_import *stat) {
    size_t known_count = 0;
    vector_each (event, &stat->tally.events) {
        event->name = stat_name_of(event->written, stat->models, &stat->tally.arena);
        known_count += event->name.entry != NULL;
    }
    return known_count;
}

/* A hybrid CPU has one name, and events that name no unit may be those of either of its cores. */
static struct error *choose_models(struct stat_import *stat) {
    struct catalogue *catalogue = &stat->catalogue;
    const struct core_model *model, **models = stat->models;
    catalogue_read_built_in(catalogue);
    TRY(catalogue_read(catalogue, bytes_of_string(stat->import->options.metrics ?: ""),
                       "-metrics"));
    TRY(catalogue_require(catalogue, stat->import->options.cpu_model ?: MODEL_GENERIC, &model));
    models[CORE_PERFORMANCE] = catalogue_for_unit(catalogue, model, "cpu_core");
    models[CORE_EFFICIENT] = catalogue_for_unit(catalogue, model, "cpu_atom");
    const struct core_model *other =
        models[model == models[CORE_EFFICIENT] ? CORE_PERFORMANCE : CORE_EFFICIENT];
    if (models[CORE_EFFICIENT] == models[CORE_PERFORMANCE])
        models[CORE_EFFICIENT] =
            catalogue_for_unit(catalogue, catalogue_choose(catalogue, MODEL_GENERIC), "cpu_atom");
    models[CORE_ANY] = other;
    size_t known_to_other = name_events(stat);
    models[CORE_ANY] = model;
    if (name_events(stat) < known_to_other) {
        models[CORE_ANY] = other;
        name_events(stat);
    }
    return NULL;
}

static uint64_t whole(double amount) { return (uint64_t)MIN(amount + 0.5, 0x1p62); }

static const char *problem_of(const struct stat_event *event) {
    bool is_starved = false;
    vector_each (stretch, &event->stretches)
        is_starved |= stretch->is_starved;
    return event->is_unsupported                    ? "the machine does not support it"
           : stat_event_total(event).running_ns > 0 ? ""
           : is_starved                             ? "it never got a counter"
                                                    : "nothing ran while it was enabled";
}

/* perf does not print groups, but their events stand together and have the same running time. */
static bool starts_group(const struct stat_event *first, const struct stat_event *event) {
    for (const struct stat_event *member = first; member < event; member++)
        if (strcasecmp(member->name.text, event->name.text) == 0)
            return true;
    return first->run != event->run || first->name.unit != event->name.unit ||
           stat_event_total(first).running_ns != stat_event_total(event).running_ns;
}

static void write_event(struct stat_import *stat, const struct stat_event *event, uint32_t group) {
    struct recorder *recorder = &stat->import->recorder;
    const char *name = event->name.text;
    double scale = 1;
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        if (strcmp(event->unit, units[i].name) == 0) {
            scale = units[i].scale;
            name = arena_format(&stat->tally.arena, "%s%s", name, units[i].ending);
        }
    }
    if (scale == 1 && *event->unit && strcmp(event->unit, "ns") != 0 &&
        fmod(stat_event_total(event).count, 1) > 0) {
        scale = 1e6;
        name = arena_format(&stat->tally.arena, "%s (millionths of %s)", name, event->unit);
    }
    uint32_t flags = EVENT_IS_COUNTER | EVENT_TAKES_NO_SAMPLES | EVENT_LACKS_TIME |
                     EVENT_IS_SCALED | (event->name.entry ? EVENT_IS_HARDWARE : 0) |
                     (event->name.is_user_only ? 0 : EVENT_SEES_KERNEL);
    const char *core = event->name.unit ? stat->models[event->name.unit]->name : "";
    uint32_t id = recorder_add_event(
        recorder, (struct record_event){.name = name,
                                        .flags = flags,
                                        .group = group,
                                        .core = stat->import->options.cpu_model ? core : "",
                                        .problem = problem_of(event)});
    vector_each (stretch, &event->stretches)
        if (stretch->enabled_ns > 0)
            TRACE_ADD(recorder->writer, RECORD_COUNT, count, stretch->end_ns, id,
                      whole(stretch->count * scale), whole(stretch->enabled_ns),
                      whole(stretch->running_ns));
}

/* Returns the elapsed time, or 0 if the file does not tell it. */
static uint64_t write_events(struct stat_import *stat) {
    const struct stat_event *events = stat->tally.events.items, *first = events;
    uint32_t last_run = vector_last(&stat->tally.events)->run;
    uint64_t elapsed_ns = 0;
    vector_each (event, &stat->tally.events) {
        struct stat_stretch total = stat_event_total(event);
        first = starts_group(first, event) ? event : first;
        bool is_alone = last_run == 0 && total.running_ns == total.enabled_ns;
        write_event(stat, event, is_alone ? 0 : first - events + 1);
        bool is_duration = text_starts_with(event->written, "duration_time");
        elapsed_ns =
            MAX(elapsed_ns,
                total.end_ns ?: (is_duration && !stat->tally.has_places ? whole(total.count) : 0));
    }
    if (last_run > 0)
        recorder_add_property(&stat->import->recorder, PROPERTY_RUNS, "%u", last_run + 1);
    return elapsed_ns;
}

static bool has_event(const struct stat_import *stat, const char *name) {
    const struct model_entry *entry = model_find(stat->models[CORE_ANY], name);
    vector_each (event, &stat->tally.events)
        if (entry && event->name.entry == entry && !*problem_of(event))
            return true;
    return false;
}

/* Until Ice Lake, Intel's formulas depend on whether two threads share a core's slots. */
static void note_unknown_smt(struct stat_import *stat) {
    const char *constants = stat->import->options.constants;
    if (has_event(stat, "UOPS_ISSUED.ANY") &&
        model_find(stat->models[CORE_ANY], "CPU_CLK_UNHALTED.THREAD_ANY") &&
        !has_event(stat, "CPU_CLK_UNHALTED.THREAD_ANY") &&
        !has_event(stat, "CPU_CLK_UNHALTED.ONE_THREAD_ACTIVE") &&
        !strcasestr(constants, "HYPERTHREADING_ON=") && !strcasestr(constants, "THREADS_PER_CORE="))
        import_notice(stat->import,
                      "if it was off, say so with -constant HYPERTHREADING_ON=0; if not, count "
                      "CPU_CLK_UNHALTED.ONE_THREAD_ACTIVE and CPU_CLK_UNHALTED.REF_XCLK too",
                      "the figures hold only if Hyper-Threading was off or idle");
}

static void note_missing_events(struct stat_import *stat) {
    bool has_units = false;
    vector_each (event, &stat->tally.events)
        has_units |= event->name.unit != CORE_ANY;
    for (enum core_unit unit = has_units; unit < (has_units ? CORE_UNIT_COUNT : 1); unit++) {
        AUTO(vector) VECTOR(const struct model_entry *) present = {0};
        vector_each (event, &stat->tally.events)
            if ((event->name.unit == unit || !event->name.unit) && !*problem_of(event))
                vector_push(&present, event->name.entry);
        AUTO(buffer) struct buffer list = {0};
        stat_list_missing(stat->models[unit], present.items, present.count,
                          stat->import->options.constants, &list);
        bool is_used = !has_units;
        vector_each (event, &stat->tally.events)
            is_used |= event->name.unit == unit && !*problem_of(event);
        if (list.size > 0 && is_used)
            import_notice(stat->import, "add them to those of `perf stat -e`",
                          "the file lacks counts that top-down level 1 needs on %s: %s",
                          stat->models[unit]->name, buffer_string(&list));
    }
}

static void note_constants(struct stat_import *stat) {
    char *rest = arena_string(&stat->tally.arena, stat->import->options.constants);
    for (char *word; (word = strsep(&rest, " "));) {
        const char *name = strsep(&word, "=");
        if (*name && strcasecmp(name, "seconds") != 0 && !model_find(stat->models[CORE_ANY], name))
            import_notice(stat->import, "check its spelling",
                          "no formula of %s uses the constant %s", stat->models[CORE_ANY]->name,
                          name);
    }
}

static void note_file(struct stat_import *stat) {
    const struct stat_tally *tally = &stat->tally;
    if (tally->other_count > 0)
        import_notice(stat->import, "`perf stat -o FILE` keeps the program's own output apart",
                      "%zu of the file's lines had no count and were skipped, from line %zu on",
                      tally->other_count, tally->first_other);
    if (tally->has_more_events)
        import_notice(stat->import, "split the file", "only the first %d events were imported",
                      RECORD_EVENT_LIMIT);
}

static struct error *run(struct import *import, struct input *input) {
    AUTO(stat_import) struct stat_import stat = {import};
    struct bytes file = input_peek(input, (SIZE_LIMIT_MIB << 20) + 1);
    if (file.size > SIZE_LIMIT_MIB << 20)
        return error_hint(
            error_new(ERROR_FORMAT, "%s is larger than %d MiB", input->name, SIZE_LIMIT_MIB),
            "count with a longer interval, or without -A");
    AUTO(buffer) struct buffer text = {0};
    struct stat_dialect dialect;
    bool is_whole = csv_decode(file, &text) && strlen(buffer_string(&text)) == text.size;
    if (stat_find_dialect(buffer_string(&text), &dialect))
        stat_tally_read(&stat.tally, buffer_string(&text), dialect);
    if (!is_whole || stat.tally.events.count == 0)
        return error_hint(error_new(ERROR_FORMAT, "%s is damaged, or is not all text", input->name),
                          "write it with `perf stat -x, -o FILE`");
    TRY(choose_models(&stat));
    if (!stat_tally_part_cores(&stat.tally))
        import_notice(import, "ratios within one type are not affected",
                      "events took turns, so how the counts divide between the types of core is "
                      "an estimate");
    stat_tally_fill_gaps(&stat.tally);

    struct recorder *recorder = &import->recorder;
    recorder_add_property(recorder, PROPERTY_ANALYSIS, "uarch-exploration");
    recorder_add_property(recorder, PROPERTY_IMPORTER, "perf stat");
    recorder_add_property(recorder, PROPERTY_ONLY_TOTALS, "1");
    if (import->options.cpu_model)
        recorder_add_property(recorder, PROPERTY_CORE_MODELS, "%s", stat.models[CORE_ANY]->name);
    if (*import->options.constants)
        recorder_add_property(recorder, PROPERTY_CONSTANTS, "%s", import->options.constants);
    uint64_t elapsed_ns = write_events(&stat);
    note_file(&stat);
    note_constants(&stat);
    note_missing_events(&stat);
    note_unknown_smt(&stat);
    TRACE_ADD(recorder->writer, RECORD_END, end, elapsed_ns, END_UNKNOWN);
    return NULL;
}

const struct importer stat_importer = {"the output of `perf stat -x,`", recognizes, run};
