#include "output/export/export.h"

#include "base/memory.h"
#include "output/terminal.h"
#include "trace/property.h"

#include <ctype.h>
#include <inttypes.h>
#include <libgen.h>

/* A list of what may leave, so that a new property stays behind until someone has thought. */
static const char *const public_properties[] = {
    PROPERTY_ANALYSIS,     PROPERTY_VERSION,  PROPERTY_IMPORTER,
    PROPERTY_START_TIME,   PROPERTY_SYSTEM,   PROPERTY_KERNEL,
    PROPERTY_ARCHITECTURE, PROPERTY_CPU_NAME, PROPERTY_LOGICAL_CPUS,
};

static const char withheld_notices[] = "the recording gave warnings: see the result's summary";

char *export_text(const struct export *export, const char *text) {
    AUTO(buffer) struct buffer escaped = {0};
    terminal_escape(text, &escaped);
    return arena_string(export->arena, buffer_string(&escaped));
}

char *export_name(const struct export *export, uint32_t string) {
    return export_text(export, profile_string(export->profile, string));
}

char *export_command(const struct export *export) {
    const char *program = profile_property(export->profile, PROPERTY_PROGRAM);
    const char *arguments = profile_property(export->profile, PROPERTY_ARGUMENTS);
    if (program && arguments && export->has_arguments)
        return export_text(export, arena_format(export->arena, "%s %s", program, arguments));
    return export_text(export, program ?: PROFILE_UNKNOWN_NAME);
}

struct bytes export_build_id(const struct export *export, uint32_t module) {
    const struct profile_module *own = &export->profile->modules.items[module];
    /* The kernel's stands for one boot of one machine, and not for a file. */
    return own->kind == MODULE_KERNEL ? (struct bytes){0} : own->build_id;
}

char *export_build_id_text(const struct export *export, uint32_t module) {
    struct bytes id = export_build_id(export, module);
    char *text = ARENA_ARRAY(export->arena, char, 2 * id.size + 1);
    for (size_t i = 0; i < id.size; i++)
        sprintf(text + 2 * i, "%02x", id.data[i]);
    return text;
}

struct bytes export_source(const struct export *export, uint32_t file) {
    if (!export->code || export->code->sources.items[file].state != SOURCE_FOUND)
        return (struct bytes){0};
    return export->code->sources.items[file].text;
}

char *export_metric_name(const struct export *export, struct metric metric) {
    if (metric.event_name)
        return arena_format(export->arena, "%s%s", export_text(export, metric.event_name),
                            metric.id == METRIC_EVENT_SAMPLES ? "_samples" : "");
    /* Those that pprof's users and tools expect, and others like them. */
    static const char *const names[METRIC_ID_COUNT] = {
        [METRIC_CPU_TIME] = "cpu",
        [METRIC_SAMPLE_COUNT] = "samples",
        [METRIC_ALLOCATION_SIZE] = "alloc_space",
        [METRIC_ALLOCATIONS] = "alloc_objects",
        [METRIC_DEALLOCATION_SIZE] = "freed_space",
        [METRIC_LIVE_SIZE] = "inuse_space",
        [METRIC_PEAK_SIZE] = "peak_space",
        [METRIC_IO_TIME] = "io_time",
        [METRIC_IO_CALLS] = "io_calls",
    };
    char *name = arena_string(export->arena, names[metric.id] ?: metric_own_title(metric));
    for (char *letter = name; *letter; letter++)
        *letter = isalnum(*letter) ? tolower(*letter) : '_';
    return name;
}

uint32_t export_label(const struct export *export, enum grouping_id grouping, uint32_t id) {
    const struct attribute *key = groupings[grouping].keys[0];
    uint32_t ids[DIMENSION_COUNT] = {0};
    ids[key->dimension] = id;
    return key->read(&(struct subject){export->profile, NULL, ids});
}

void export_list_facts(const struct export *export, export_facts *out) {
    const struct profile *profile = export->profile;
    vector_push(out, (struct export_fact){"command", export_command(export)});
    vector_push(out, (struct export_fact){"elapsed-ns", arena_format(export->arena, "%" PRIu64,
                                                                     profile->elapsed_ns)});
    for (size_t i = 0; i < COUNT_OF(public_properties); i++) {
        const char *value = profile_property(profile, public_properties[i]);
        if (value)
            vector_push(out,
                        (struct export_fact){public_properties[i], export_text(export, value)});
    }
    if (filter_is_set(&export->query->filter))
        vector_push(out,
                    (struct export_fact){EXPORT_WARNING, "this is a filtered part of the run"});
    vector_each (problem, &profile->problems)
        vector_push(out,
                    (struct export_fact){EXPORT_WARNING, export_text(export, problem->message)});
    /* A notice is free text from the run, which may quote the command line. */
    if (export->has_arguments)
        vector_each (notice, &profile->notices)
            vector_push(out,
                        (struct export_fact){EXPORT_WARNING, export_text(export, notice->message)});
    else if (profile->notices.count > 0)
        vector_push(out, (struct export_fact){EXPORT_WARNING, withheld_notices});
}

static void remove_property(struct profile *profile, const char *key) {
    uint32_t string = interner_find(&profile->strings, bytes_of_string(key));
    if (string)
        map_remove(&profile->properties, string);
}

const char *export_censor_condition(struct profile *profile, const char *condition) {
    size_t length = strcspn(condition, "=") + 1;
    if (strncmp(condition, "host=", length) != 0 && strncmp(condition, "host!=", length) != 0)
        return condition;
    for (size_t i = 0; i < profile->job.hosts.count; i++)
        if (strcmp(condition + length, profile_string(profile, profile->job.hosts.items[i])) == 0)
            return arena_format(&profile->strings.arena, "%.*shost %zu", (int)length, condition,
                                i + 1);
    return condition;
}

/* They stay apart, as "host 1" and so on. */
static void number_hosts(struct profile *profile) {
    AUTO(map) struct map names = {0};
    vector_each (host, &profile->job.hosts) {
        AUTO(free) char *name = string_format("host %zu", names.count + 1);
        map_put(&names, *host, interner_add_string(&profile->strings, name));
        *host = map_get(&names, *host);
    }
    vector_each (process, &profile->processes)
        process->host = map_get(&names, process->host) ?: process->host;
    vector_each (cpu, &profile->cpus)
        cpu->host = map_get(&names, cpu->host) ?: cpu->host;
}

void export_censor(struct profile *profile, bool has_arguments) {
    remove_property(profile, PROPERTY_HOST);
    number_hosts(profile);
    AUTO(free) char *path = realpath(profile->path, NULL) ?: string_copy(profile->path);
    profile->path = arena_string(&profile->strings.arena, basename(path));
    vector_each (function, &profile->functions)
        if (profile->modules.items[function->module].kind == MODULE_KERNEL)
            function->address = 0;
    if (has_arguments)
        return;
    remove_property(profile, PROPERTY_ARGUMENTS);
    remove_property(profile, PROPERTY_TARGET_OPTIONS);
    profile->notices.count = MIN(profile->notices.count, 1);
    vector_each (notice, &profile->notices)
        *notice = (struct record_notice){withheld_notices, ""};
}
