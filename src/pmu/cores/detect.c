/* Which models a machine has, from /proc/cpuinfo and sysfs. */
#include "base/file.h"
#include "base/memory.h"
#include "pmu/cores/cores.h"
#include "pmu/model/match.h"

enum { CPUINFO_LIMIT = 64 << 20, UNKNOWN_CORE_COUNTERS = 4 };

static bool is_core_unit(const struct pmu *unit) {
    AUTO(free) char *cpus = file_read_text("%s/cpus", unit->path);
    return cpus || strcmp(unit->name, "cpu") == 0;
}

/* Where a hybrid CPU has one kind of core turned off, the unit of the other is plain "cpu". */
static bool serves(const struct core_model *model, const struct core_identity *core) {
    const char *unit = fact_value(model->facts, "pmu");
    if (unit && strcmp(core->unit->name, unit) != 0 && strcmp(core->unit->name, "cpu") != 0)
        return false;
    for (const struct model_fact *match = model->facts; (match = fact_find(match, "match"));
         match = match->earlier)
        if (match_holds(match->value, core))
            return !model->is_part;
    return false;
}

static struct core_type type_of(struct catalogue *catalogue, const struct core_identity *core,
                                bool has_smt) {
    const char *name = MODEL_GENERIC;
    vector_each (model, &catalogue->models)
        name = serves(*model, core) ? (*model)->name : name;
    const struct core_model *model = catalogue_choose(catalogue, name);
    const char *counters = fact_value(model->facts, "counters");
    if (!has_smt && !core->is_guest) /* a guest does not see whether its host has SMT */
        counters = fact_value(model->facts, "counters-without-smt") ?: counters;
    return (struct core_type){model, core->unit,
                              counters ? strtoul(counters, NULL, 10) : UNKNOWN_CORE_COUNTERS};
}

static void add_types(struct catalogue *catalogue, const char *cpuinfo, struct cores *cores) {
    vector_each (unit, &cores->units.units) {
        if (!is_core_unit(unit))
            continue;
        struct core_identity core = core_identify(cpuinfo, unit);
        vector_push(&cores->types, type_of(catalogue, &core, cores->has_smt));
        if (strcmp(unit->name, "cpu_core") == 0) {
            struct core_type first = cores->types.items[0];
            cores->types.items[0] = *vector_last(&cores->types);
            *vector_last(&cores->types) = first;
        }
    }
    vector_each (unit, &cores->units.units)
        unit->is_hybrid |= cores->types.count > 1 && is_core_unit(unit);
}

void cores_detect(struct catalogue *catalogue, const char *root, struct cores *out) {
    struct arena *arena = &out->units.arena;
    pmus_find(arena_format(arena, "%s" PMU_FOLDER, root), "*", &out->units);
    out->has_smt =
        file_read_number(arena_format(arena, "%s/sys/devices/system/cpu/smt/active", root), 0) > 0;
    out->has_watchdog =
        file_read_number(arena_format(arena, "%s/proc/sys/kernel/nmi_watchdog", root), 0) > 0;
    out->constants = arena_format(arena, "HYPERTHREADING_ON=%d THREADS_PER_CORE=%d PER_THREAD=1",
                                  out->has_smt, 1 + out->has_smt);
    /* Without the text, every core is generic. */
    AUTO(buffer) struct buffer cpuinfo = {0};
    error_free(file_read(arena_format(arena, "%s/proc/cpuinfo", root), CPUINFO_LIMIT, &cpuinfo));
    add_types(catalogue, buffer_string(&cpuinfo), out);
}

void cores_deinit(struct cores *cores) {
    vector_deinit(&cores->types);
    pmus_deinit(&cores->units);
}
