#include "pmu/pmu.h"

#include "base/file.h"
#include "base/memory.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>

static const char *const config_names[] = {"config", "config1", "config2"};

static void add_unit(struct pmus *pmus, const char *folder, const char *name) {
    struct pmu pmu = {arena_string(&pmus->arena, name),
                      arena_format(&pmus->arena, "%s/%s", folder, name)};
    long type = file_read_number(arena_format(&pmus->arena, "%s/type", pmu.path), -1);
    if (type < 0)
        return;
    pmu.type = type;
    AUTO(free) char *cpus = file_read_text("%s/cpumask", pmu.path);
    cpus = cpus ?: file_read_text("%s/cpus", pmu.path);
    if (!cpus || cpu_list_parse(cpus, &pmu.cpus))
        vector_push(&pmus->units, pmu);
    else /* all of its CPUs are offline */
        vector_deinit(&pmu.cpus);
}

static int compare_units(const void *a, const void *b) {
    return strverscmp(((const struct pmu *)a)->name, ((const struct pmu *)b)->name);
}

void pmus_find(const char *folder, const char *pattern, struct pmus *out) {
    DIR *stream = opendir(folder);
    if (!stream)
        return;
    for (const struct dirent *entry; (entry = readdir(stream));)
        if (fnmatch(pattern, entry->d_name, FNM_PERIOD) == 0)
            add_unit(out, folder, entry->d_name);
    closedir(stream);
    vector_sort(&out->units, compare_units);
}

void pmus_deinit(struct pmus *pmus) {
    vector_each (pmu, &pmus->units)
        vector_deinit(&pmu->cpus);
    vector_deinit(&pmus->units);
    arena_deinit(&pmus->arena);
}

/* NULL if there is none. A name may come from a user. */
static char *read_entry(const struct pmu *pmu, const char *folder, const char *name,
                        const char *suffix) {
    return strchr(name, '/') ? NULL : file_read_text("%s/%s/%s%s", pmu->path, folder, name, suffix);
}

bool pmu_has_event(const struct pmu *pmu, const char *name) {
    AUTO(free) char *terms = read_entry(pmu, "events", name, "");
    return terms;
}

bool pmu_has_term(const struct pmu *pmu, const char *name) {
    AUTO(free) char *format = read_entry(pmu, "format", name, "");
    return format;
}

long pmu_capability(const struct pmu *pmu, const char *name, long otherwise) {
    AUTO(free) char *path = string_format("%s/caps/%s", pmu->path, name);
    return file_read_number(path, otherwise);
}

/* Where a term's value goes: its bits are spread over those of the mask, lowest first. */
struct field {
    size_t config;
    uint64_t mask;
};

/* Reads such as "config:0-7,32-35", or "config1" for a whole word. */
static bool parse_field(const char *format, struct field *out) {
    size_t length = strcspn(format, ":");
    *out = (struct field){COUNT_OF(config_names), format[length] ? 0 : UINT64_MAX};
    for (size_t i = 0; i < COUNT_OF(config_names); i++)
        if (strlen(config_names[i]) == length && strncmp(format, config_names[i], length) == 0)
            out->config = i;
    AUTO(vector) cpu_list bits = {0}; /* which are written as CPUs are */
    if (format[length] && (!cpu_list_parse(format + length + 1, &bits) || *vector_last(&bits) > 63))
        return false;
    vector_each (bit, &bits)
        out->mask |= UINT64_C(1) << *bit;
    return out->config < COUNT_OF(config_names);
}

static bool parse_value(const char *text, uint64_t *out) {
    char *end;
    errno = 0;
    *out = strtoull(text, &end, strncasecmp(text, "0x", 2) == 0 ? 16 : 10);
    return isdigit((unsigned char)*text) && !*end && errno == 0;
}

static struct error *set_term(const struct pmu *pmu, const char *name, const char *text,
                              struct pmu_event *event) {
    AUTO(free) char *format = read_entry(pmu, "format", name, "");
    struct field field;
    if (!parse_field(format ?: name, &field))
        return format ? error_new(ERROR_FAILED,
                                  "the term '%s' of %s lies at '%s', which Attune "
                                  "cannot set",
                                  name, pmu->name, format)
                      : error_hint(
                            error_new(ERROR_USAGE, "%s has no event or term '%s'", pmu->name, name),
                            "`ls %s/{events,format}` lists them", pmu->path);
    uint64_t value;
    if (!parse_value(text, &value))
        return error_new(ERROR_USAGE, "the term '%s' needs a number, not '%s'", name, text);
    uint64_t config = event->configs[field.config] & ~field.mask;
    for (uint64_t rest = field.mask; rest; rest &= rest - 1, value >>= 1)
        config |= value & 1 ? rest & -rest : 0;
    if (value)
        return error_new(ERROR_USAGE, "%s does not fit the %d bits of the term '%s' of %s", text,
                         __builtin_popcountll(field.mask), name, pmu->name);
    event->configs[field.config] = config;
    return NULL;
}

static struct error *set_terms(const struct pmu *pmu, char *terms, struct pmu_event *event) {
    for (char *value; (value = strsep(&terms, ","));) {
        const char *name = strsep(&value, "=");
        TRY(set_term(pmu, name, value ?: "1", event));
    }
    return NULL;
}

static void set_unit(const struct pmu *pmu, const char *name, struct pmu_event *event) {
    AUTO(free) char *scale = read_entry(pmu, "events", name, ".scale");
    AUTO(free) char *unit = read_entry(pmu, "events", name, ".unit");
    event->scale = scale ? strtod(scale, NULL) : 1;
    snprintf(event->unit, sizeof event->unit, "%s", unit ?: "");
}

struct error *pmu_encode(const struct pmu *pmu, const char *terms, struct pmu_event *out) {
    struct pmu_event event = {pmu->type, .scale = 1};
    AUTO(free) char *copy = string_copy(terms);
    for (char *rest = copy, *term; (term = strsep(&rest, ","));) {
        AUTO(free) char *named = read_entry(pmu, "events", term, "");
        if (named)
            set_unit(pmu, term, &event);
        TRY(set_terms(pmu, named ?: term, &event));
    }
    *out = event;
    return NULL;
}

struct perf_event_attr pmu_event_attr(const struct pmu_event *event) {
    return (struct perf_event_attr){.size = sizeof(struct perf_event_attr),
                                    .type = event->type,
                                    .config = event->configs[0],
                                    .config1 = event->configs[1],
                                    .config2 = event->configs[2]};
}
