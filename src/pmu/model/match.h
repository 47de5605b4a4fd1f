/* What tells one kind of core from another, and the `match` lines that choose a model by it, such
 * as "vendor=GenuineIntel family=6 model=0x4e,0x5e stepping=0-4". */
#pragma once

#include "pmu/pmu.h"

/* The first three are x86's, and the others the fields of Arm's MIDR. */
enum core_field {
    CORE_FAMILY,
    CORE_MODEL,
    CORE_STEPPING,
    CORE_IMPLEMENTER,
    CORE_PART,
    CORE_VARIANT,
    CORE_REVISION,
    CORE_FIELD_COUNT,
};

struct core_identity {
    const struct pmu *unit;
    char vendor[32];
    long fields[CORE_FIELD_COUNT]; /* -1 where it is not told */
    bool is_guest;
};

/* Of the first CPU that the unit serves, from the text of /proc/cpuinfo. */
struct core_identity core_identify(const char *cpuinfo, const struct pmu *unit);

struct error *match_check(const char *match) MUST_USE;
bool match_holds(const char *match, const struct core_identity *core);
