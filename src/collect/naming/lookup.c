#include "collect/naming/lookup.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/name.h"

#include <inttypes.h>

#define PRECISE_SUFFIX "_PS"
#define HOW_TO_LIST "`attune collect-with runsa -knob 'event-config=?'` lists the events"

void lookup_init(struct lookup *lookup, const struct name_sources *sources,
                 const char *metrics_text, struct arena *arena) {
    *lookup = (struct lookup){sources, .arena = arena};
    catalogue_read_built_in(&lookup->catalogue);
    error_free(catalogue_read(&lookup->catalogue, bytes_of_string(metrics_text ?: ""), ""));
    cores_detect(&lookup->catalogue, "", &lookup->cores);
    kernel_events_list(arena, &lookup->kernel_events);
}

void lookup_deinit(struct lookup *lookup) {
    catalogue_deinit(&lookup->catalogue);
    cores_deinit(&lookup->cores);
    vector_deinit(&lookup->kernel_events);
}

static bool has_pmu(const struct lookup *lookup) { return lookup->cores.types.count > 0; }

static bool is_core(const struct lookup *lookup, const struct pmu *unit) {
    vector_each (type, &lookup->cores.types)
        if (type->unit == unit)
            return true;
    return false;
}

/* A unit with a mask of CPUs counts for a whole socket, whoever runs on it. */
static bool follows_threads(const struct pmu *unit) {
    AUTO(free) char *mask = file_read_text("%s/cpumask", unit->path);
    return !mask;
}

static bool has_event(const struct core_model *model, const char *name) {
    const struct model_entry *entry = model_find(model, name);
    return entry && entry->kind == ENTRY_EVENT;
}

static bool is_in_model(const struct lookup *lookup, const char *name, const char *unit) {
    vector_each (type, &lookup->cores.types)
        if (has_event(type->model, name) && (!unit || strcmp(unit, type->unit->name) == 0))
            return true;
    vector_each (model, &lookup->catalogue.models)
        if (!has_pmu(lookup) && has_event(*model, name))
            return true;
    return !has_pmu(lookup) && has_event(&lookup->catalogue.common, name);
}

static void set_code(struct lookup *lookup, struct pmu_event code, struct wanted_event *out) {
    out->code = arena_copy(lookup->arena, &code, sizeof code);
}

static bool find_in_kernel(struct lookup *lookup, const char *name, struct wanted_event *out) {
    vector_each (event, &lookup->kernel_events) {
        if (strcasecmp(event->name, name) != 0 && strcasecmp(event->alias ?: "", name) != 0)
            continue;
        if (event->type == PERF_TYPE_SOFTWARE)
            set_code(lookup, (struct pmu_event){event->type, {event->config}, 1}, out);
        else
            out->terms = arena_format(lookup->arena, "%s=%#" PRIx64,
                                      event->type == PERF_TYPE_HARDWARE ? "hardware" : "cache",
                                      event->config);
        return true;
    }
    long id = tracepoint_find(name);
    if (id >= 0)
        set_code(lookup, (struct pmu_event){PERF_TYPE_TRACEPOINT, {id}, 1}, out);
    return id >= 0;
}

static bool find_in_sysfs(struct lookup *lookup, const char *name, struct wanted_event *out) {
    vector_each (unit, &lookup->cores.units.units) {
        if (!pmu_has_event(unit, name) || !follows_threads(unit))
            continue;
        struct pmu_event code;
        AUTO(error) struct error *error = pmu_encode(unit, name, &code);
        if (!error && is_core(lookup, unit))
            out->terms = name;
        else if (!error)
            set_code(lookup, code, out);
        return !error;
    }
    return false;
}

static bool find_raw(struct lookup *lookup, const char *name, struct wanted_event *out) {
    const char *digits = name + (strncmp(name, "r0x", 3) == 0 ? 3 : 1);
    size_t count = strspn(digits, "0123456789abcdefABCDEF");
    if (*name != 'r' || count == 0 || count > 16 || digits[count])
        return false;
    out->terms = arena_format(lookup->arena, "config=0x%s", digits);
    return true;
}

static bool find_in_library(struct lookup *lookup, const char *name, struct wanted_event *out) {
    struct pmu_event code;
    if (!lookup->sources || !lookup->sources->encode_vendor_event(name, &code))
        return false;
    /* On a hybrid CPU the raw type is that of the P-cores. */
    const struct pmu *unit = NULL;
    vector_each (type, &lookup->cores.types)
        if (type->unit->type == code.type || (!unit && code.type == PERF_TYPE_RAW))
            unit = type->unit;
    if (!unit && code.type != PERF_TYPE_RAW)
        return false;
    out->unit = unit && unit->is_hybrid ? arena_string(lookup->arena, unit->name) : NULL;
    out->terms = arena_format(lookup->arena, "config=%#" PRIx64 ",config1=%#" PRIx64,
                              code.configs[0], code.configs[1]);
    return true;
}

static bool find_name(struct lookup *lookup, const char *name, struct wanted_event *out) {
    name = strcasecmp(name, "CPU_CLK_UNHALTED") == 0 ? "cycles" : name; /* as VTune takes it */
    if (is_in_model(lookup, name, NULL)) {
        out->entry = name;
        return true;
    }
    return find_in_kernel(lookup, name, out) || find_in_sysfs(lookup, name, out) ||
           find_raw(lookup, name, out) || find_in_library(lookup, name, out);
}

/* NULL if it has no such suffix. */
static const char *without_suffix(const char *name, struct arena *arena) {
    size_t length = strlen(name) - MIN(strlen(name), strlen(PRECISE_SUFFIX));
    return length > 0 && strcasecmp(name + length, PRECISE_SUFFIX) == 0
               ? arena_copy(arena, name, length)
               : NULL;
}

static void list_model(struct lookup *lookup, const struct core_model *model,
                       offered_event_vector *out) {
    const char *kind =
        arena_string(lookup->arena, fact_value(model->facts, "title") ?: model->name);
    vector_each (entry, &model->entries)
        if (entry->kind == ENTRY_EVENT && entry->terms && !strstr(entry->terms, "hardware=") &&
            !strstr(entry->terms, "cache="))
            vector_push(out, (struct offered_event){arena_string(lookup->arena, entry->name), kind,
                                                    arena_string(lookup->arena, entry->terms)});
}

static bool is_kernels(const struct lookup *lookup, const char *name) {
    vector_each (event, &lookup->kernel_events)
        if (strcmp(event->name, name) == 0 || strcmp(event->alias ?: "", name) == 0)
            return true;
    return false;
}

static void list_unit(struct lookup *lookup, const struct pmu *unit, offered_event_vector *out) {
    struct arena *arena = lookup->arena;
    AUTO(vector) name_vector names = {0};
    event_folder_list(arena_format(arena, "%s/events", unit->path), arena, &names);
    vector_each (name, &names)
        if (!is_kernels(lookup, *name))
            vector_push(out,
                        (struct offered_event){arena_format(arena, "%s/%s/", unit->name, *name),
                                               arena_string(arena, unit->name)});
}

void lookup_list(struct lookup *lookup, offered_event_vector *out) {
    vector_each (event, &lookup->kernel_events)
        if (event->type == PERF_TYPE_SOFTWARE)
            vector_push(out, (struct offered_event){event->name, "software", event->help});
    vector_each (type, &lookup->cores.types)
        list_model(lookup, type->model, out);
    vector_each (event, &lookup->kernel_events)
        if (event->type != PERF_TYPE_SOFTWARE && has_pmu(lookup))
            vector_push(out, (struct offered_event){event->name, "generic", event->help});
    vector_each (unit, &lookup->cores.units.units)
        if (follows_threads(unit))
            list_unit(lookup, unit, out);
    AUTO(vector) kernel_event_vector tracepoints = {0};
    tracepoints_list(lookup->arena, &tracepoints);
    vector_each (event, &tracepoints)
        vector_push(out, (struct offered_event){event->name, "tracepoint"});
}

static const char *nearest_name(struct lookup *lookup, const char *name) {
    AUTO(vector) offered_event_vector events = {0};
    lookup_list(lookup, &events);
    vector_each (model, &lookup->catalogue.models)
        if (!has_pmu(lookup))
            list_model(lookup, *model, &events);
    AUTO(vector) name_vector names = {0};
    vector_each (event, &events)
        vector_push(&names, event->name);
    vector_each (event, &lookup->kernel_events)
        vector_push(&names, event->name);
    return name_suggest(name, names.items, names.count);
}

static const char *other_model_with(const struct lookup *lookup, const char *name) {
    vector_each (model, &lookup->catalogue.models)
        if (!(*model)->is_part && has_event(*model, name))
            return fact_value((*model)->facts, "title") ?: (*model)->name;
    return NULL;
}

static struct error *unknown_event(struct lookup *lookup, const char *name) {
    const char *colon = strchr(name, ':');
    struct wanted_event unused;
    if (colon && find_name(lookup, arena_copy(lookup->arena, name, colon - name), &unused))
        return error_hint(error_new(ERROR_USAGE, "the event '%.80s' has an unknown modifier", name),
                          "choose from :sa=PERIOD, :u, :k and :p");
    if (colon && !strchr(name, '.') && tracepoint_find("sched:sched_switch") < 0)
        return error_hint(
            error_new(ERROR_USAGE,
                      "cannot look for the tracepoint '%.80s': tracefs is not mounted or not "
                      "readable",
                      name),
            "run Attune as root, after `mount -t tracefs nodev /sys/kernel/tracing`");
    struct error *error = error_new(ERROR_USAGE, "this machine has no event '%.80s'", name);
    const char *base = without_suffix(name, lookup->arena) ?: name;
    const char *nearest = nearest_name(lookup, base), *other = other_model_with(lookup, base);
    if (other && nearest)
        return error_hint(error, "it is one of %s; the nearest here is '%s'", other, nearest);
    if (other)
        return error_hint(error, "it is one of %s; " HOW_TO_LIST, other);
    if (nearest)
        return error_hint(error, "did you mean '%s'?", nearest);
    return error_hint(error, "%s" HOW_TO_LIST,
                      has_pmu(lookup) ? "give its raw code, as in cpu/event=0xa8,umask=1/; "
                                      : "it has no hardware counters; ");
}

/* "cpu" stands for every type of core, whatever the kernel calls their units. */
static struct error *find_for_cores(struct lookup *lookup, const struct event_spec *spec,
                                    struct wanted_event *out) {
    out->unit = strcmp(spec->unit, "cpu") == 0 ? NULL : spec->unit;
    if (is_in_model(lookup, spec->name, out->unit)) {
        out->entry = spec->name;
        return NULL;
    }
    if (find_raw(lookup, spec->name, out) ||
        (find_in_kernel(lookup, spec->name, out) && !out->code))
        return NULL;
    out->terms = spec->name;
    struct pmu_event unused;
    vector_each (type, &lookup->cores.types)
        if (!out->unit || strcmp(out->unit, type->unit->name) == 0)
            TRY(pmu_encode(type->unit, spec->name, &unused));
    return NULL;
}

static struct error *find_in_unit(struct lookup *lookup, const struct event_spec *spec,
                                  struct wanted_event *out) {
    const struct pmu *unit = NULL;
    vector_each (one, &lookup->cores.units.units)
        unit = strcmp(one->name, spec->unit) == 0 ? one : unit;
    if (strcmp(spec->unit, "cpu") == 0 || is_core(lookup, unit))
        return find_for_cores(lookup, spec, out);
    if (!unit)
        return error_hint(error_new(ERROR_USAGE, "this machine has no unit '%.40s'", spec->unit),
                          "`ls " PMU_FOLDER "` lists them");
    if (!follows_threads(unit))
        return error_hint(error_new(ERROR_USAGE,
                                    "%s counts for a whole socket, and not for one program",
                                    unit->name),
                          "`attune collect memory-access` and `power` read such units");
    struct pmu_event code;
    TRY(pmu_encode(unit, spec->name, &code));
    set_code(lookup, code, out);
    return NULL;
}

struct error *lookup_event(struct lookup *lookup, const struct event_spec *spec,
                           struct wanted_event *out) {
    struct wanted_event event = {.name = spec->label,
                                 .period = spec->period,
                                 .is_precise = spec->is_precise,
                                 .excludes_user = spec->excludes_user,
                                 .excludes_kernel = spec->excludes_kernel,
                                 .group = spec->group};
    const char *base = without_suffix(spec->name, lookup->arena);
    if (spec->unit)
        TRY(find_in_unit(lookup, spec, &event));
    else if (base && find_name(lookup, base, &event))
        event.is_precise = true;
    else if (!find_name(lookup, spec->name, &event))
        return unknown_event(lookup, spec->name);
    event.is_precise &= !event.code; /* the kernel's own events have no skid */
    *out = event;
    return NULL;
}
