#include "pmu/model/match.h"

#include "base/memory.h"
#include "base/text.h"

#include <ctype.h>
#include <stdio.h>

static const struct {
    const char *key, *label; /* in a match, and in /proc/cpuinfo */
} fields[CORE_FIELD_COUNT] = {
    [CORE_FAMILY] = {"family", "cpu family"},
    [CORE_MODEL] = {"model", "model"},
    [CORE_STEPPING] = {"stepping", "stepping"},
    [CORE_IMPLEMENTER] = {"implementer", "CPU implementer"},
    [CORE_PART] = {"part", "CPU part"},
    [CORE_VARIANT] = {"variant", "CPU variant"},
    [CORE_REVISION] = {"revision", "CPU revision"},
};

/* What follows "LABEL :" on the line, or NULL. */
static const char *value_of(const char *line, const char *label) {
    if (!text_starts_with(line, label))
        return NULL;
    line += strlen(label);
    line += strspn(line, " \t");
    return *line == ':' ? line + 1 + strspn(line + 1, " \t") : NULL;
}

static void read_line(const char *line, struct core_identity *core) {
    const char *value;
    for (size_t i = 0; i < CORE_FIELD_COUNT; i++)
        if ((value = value_of(line, fields[i].label)) && isdigit((unsigned char)*value))
            core->fields[i] = strtol(value, NULL, 0);
    if ((value = value_of(line, "vendor_id")))
        snprintf(core->vendor, sizeof core->vendor, "%.*s", (int)strcspn(value, " \n"), value);
    if ((value = value_of(line, "flags")))
        core->is_guest = memmem(value, strcspn(value, "\n"), "hypervisor", strlen("hypervisor"));
}

struct core_identity core_identify(const char *cpuinfo, const struct pmu *unit) {
    struct core_identity core = {unit};
    for (size_t i = 0; i < CORE_FIELD_COUNT; i++)
        core.fields[i] = -1;
    bool is_served = false;
    for (const char *line = cpuinfo; *line; line += strcspn(line, "\n"), line += *line == '\n') {
        const char *number = value_of(line, "processor");
        if (number && is_served)
            break;
        if (number)
            is_served = !unit->cpus.count || cpu_list_has(&unit->cpus, strtoul(number, NULL, 10));
        else if (is_served)
            read_line(line, &core);
    }
    return core;
}

/* Of a list such as "3,0x10-0x1f". False if it is none. */
static bool list_search(const char *list, long number, bool *is_found) {
    *is_found = false;
    for (char *end; isdigit((unsigned char)*list); list = end + 1) {
        long first = strtol(list, &end, 0), last = first;
        if (*end == '-' && isdigit((unsigned char)end[1]))
            last = strtol(end + 1, &end, 0);
        *is_found |= first <= number && number <= last;
        if (*end != ',')
            return !*end;
    }
    return false;
}

/* False if it is no condition. A core without a unit meets none about units. */
static bool test_condition(char *condition, const struct core_identity *core, bool *holds) {
    const char *key = strsep(&condition, "="), *value = condition;
    if (!value || !*value)
        return false;
    for (size_t i = 0; i < CORE_FIELD_COUNT; i++)
        if (strcasecmp(key, fields[i].key) == 0)
            return list_search(value, core->fields[i], holds);
    if (strcasecmp(key, "vendor") == 0)
        *holds = strcasecmp(value, core->vendor) == 0;
    else if (strcasecmp(key, "unit") == 0)
        *holds = core->unit && strcmp(value, core->unit->name) == 0;
    else if (strcasecmp(key, "lists") == 0)
        *holds = core->unit && pmu_has_event(core->unit, value);
    else
        return false;
    return true;
}

static bool test_match(const char *match, const struct core_identity *core, bool *holds) {
    AUTO(free) char *copy = string_copy(match);
    *holds = true;
    for (char *rest = copy, *condition; (condition = strsep(&rest, " \t"));) {
        bool is_met = true;
        if (*condition && !test_condition(condition, core, &is_met))
            return false;
        *holds &= is_met;
    }
    return *match;
}

struct error *match_check(const char *match) {
    bool holds;
    if (test_match(match, &(struct core_identity){0}, &holds))
        return NULL;
    return error_hint(error_new(ERROR_FORMAT, "'%.60s' is not a match", match),
                      "write one like 'vendor=GenuineIntel family=6 model=0x4e,0x5e stepping=0-4' "
                      "or 'implementer=0x41 part=0xd49 variant=0 revision=0-2'");
}

bool match_holds(const char *match, const struct core_identity *core) {
    bool holds;
    return test_match(match, core, &holds) && holds;
}
