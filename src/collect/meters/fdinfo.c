#include "collect/meters/fdinfo.h"

#include "base/macros.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *after(const char *key, const char *start) {
    return strncmp(key, start, strlen(start)) == 0 ? key + strlen(start) : NULL;
}

static uint64_t number_of(const char *value) {
    static const struct {
        const char *name;
        uint64_t factor;
    } units[] = {{"KiB", 1 << 10}, {"MiB", 1 << 20}, {"KHz", 1000}, {"MHz", 1000000}};
    char *unit;
    uint64_t number = strtoull(value, &unit, 10);
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (strcmp(unit + strspn(unit, " \t"), units[i].name) == 0)
            return number * units[i].factor;
    return number;
}

/* Past the limit, the last one is replaced. */
static struct fdinfo_engine *engine_named(struct fdinfo *info, const char *name) {
    for (size_t i = 0; i < info->engine_count; i++)
        if (strncmp(info->engines[i].name, name, FDINFO_NAME_SIZE - 1) == 0)
            return &info->engines[i];
    info->engine_count += info->engine_count < FDINFO_MOST_PARTS;
    struct fdinfo_engine *engine = &info->engines[info->engine_count - 1];
    *engine = (struct fdinfo_engine){.capacity = 1};
    snprintf(engine->name, sizeof engine->name, "%s", name);
    return engine;
}

static void set_region(struct fdinfo *info, const char *name, uint64_t bytes, bool is_resident) {
    size_t i = 0;
    while (i < info->region_count &&
           strncmp(info->regions[i].name, name, FDINFO_NAME_SIZE - 1) != 0)
        i++;
    if (i == FDINFO_MOST_PARTS || info->regions[i].is_resident)
        return;
    info->region_count = MAX(info->region_count, i + 1);
    info->regions[i] = (struct fdinfo_region){.bytes = bytes, is_resident};
    snprintf(info->regions[i].name, FDINFO_NAME_SIZE, "%s", name);
}

/* Some keys begin as others do, so the longer come first. */
static void read_number(struct fdinfo *info, const char *key, uint64_t number) {
    const char *name;
    if ((name = after(key, "drm-engine-capacity-"))) {
        engine_named(info, name)->capacity = MAX(number, 1);
    } else if ((name = after(key, "drm-engine-"))) {
        engine_named(info, name)->busy_ns = number;
        engine_named(info, name)->has_time = true;
    } else if ((name = after(key, "drm-cycles-"))) {
        engine_named(info, name)->busy_cycles = number;
        engine_named(info, name)->has_cycles = true;
    } else if ((name = after(key, "drm-total-cycles-"))) {
        engine_named(info, name)->total_cycles = number;
    } else if ((name = after(key, "drm-maxfreq-"))) {
        engine_named(info, name)->most_hz = number;
    } else if ((name = after(key, "drm-resident-") ?: after(key, "drm-memory-"))) {
        set_region(info, name, number, true);
    } else if ((name = after(key, "drm-total-"))) {
        set_region(info, name, number, false);
    }
}

bool fdinfo_parse(char *text, struct fdinfo *out) {
    *out = (struct fdinfo){0};
    bool has_client = false;
    for (char *value; (value = strsep(&text, "\n"));) {
        const char *key = strsep(&value, ":");
        if (!value)
            continue;
        value += strspn(value, " \t");
        if (strcmp(key, "drm-driver") == 0) {
            snprintf(out->driver, sizeof out->driver, "%s", value);
        } else if (strcmp(key, "drm-pdev") == 0) {
            snprintf(out->address, sizeof out->address, "%s", value);
        } else if (strcmp(key, "drm-client-id") == 0) {
            out->client = number_of(value);
            has_client = true;
        } else {
            read_number(out, key, number_of(value));
        }
    }
    return *out->driver && has_client;
}
