/* Makes the properties of a job of those of its parts. Most are the same in all. */
#include "base/cpu_list.h"
#include "base/memory.h"
#include "profile/load/tables.h"
#include "trace/property.h"

#include <inttypes.h>

enum { MOST_VALUES = 4 }; /* that are listed */

static const char *const sums_over_ranks[] = {PROPERTY_KERNEL_TIME, PROPERTY_STORAGE_READ,
                                              PROPERTY_STORAGE_WRITTEN, PROPERTY_CALL_COST,
                                              PROPERTY_BRANCH_RECORDS};
static const char *const sums_over_hosts[] = {PROPERTY_LOGICAL_CPUS, PROPERTY_PHYSICAL_CORES,
                                              PROPERTY_CPU_LIMIT, PROPERTY_MEMORY_SIZE,
                                              PROPERTY_PEAK_BANDWIDTH};
static const char *const lists[] = {PROPERTY_HOST, PROPERTY_SYSTEM, PROPERTY_KERNEL,
                                    PROPERTY_CPU_NAME, PROPERTY_PROGRAM};

/* 0 if it is absent. */
static uint32_t value_in(struct loader *loader, size_t part, const char *key) {
    return map_get(&loader->job.parts.items[part].properties, name_id(loader, key));
}

static uint64_t number_in(struct loader *loader, size_t part, const char *key) {
    return strtoull(profile_string(loader->profile, value_in(loader, part, key)), NULL, 10);
}

static void set_number(struct loader *loader, const char *key, uint64_t number) {
    AUTO(free) char *text = string_format("%" PRIu64, number);
    map_put(&loader->profile->properties, name_id(loader, key), name_id(loader, text));
}

/* A sum that lacks a term is not known. A host's term is the largest that its ranks have. */
static void add_up(struct loader *loader, const char *key, bool is_over_hosts) {
    const struct profile_job *job = &loader->profile->job;
    size_t count = is_over_hosts ? job->hosts.count : job->parts.count;
    AUTO(free) uint64_t *terms = NEW_ARRAY(uint64_t, count); /* plus 1 */
    for (size_t i = 0; i < job->parts.count; i++) {
        uint64_t *term = &terms[is_over_hosts ? job->parts.items[i].host : i];
        if (value_in(loader, i, key))
            *term = MAX(*term, number_in(loader, i, key) + 1);
    }
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i++) {
        if (!terms[i]) {
            map_remove(&loader->profile->properties, name_id(loader, key));
            return;
        }
        sum += terms[i] - 1;
    }
    set_number(loader, key, sum);
}

static void list_values(struct loader *loader, const char *key) {
    AUTO(map) struct map seen = {0};
    AUTO(buffer) struct buffer text = {0};
    for (size_t i = 0; i < loader->job.parts.count; i++) {
        uint32_t value = value_in(loader, i, key);
        if (!value || map_get(&seen, value))
            continue;
        map_put(&seen, value, true);
        if (seen.count <= MOST_VALUES)
            buffer_printf(&text, "%s%s", seen.count > 1 ? ", " : "",
                          profile_string(loader->profile, value));
    }
    if (seen.count > MOST_VALUES)
        buffer_printf(&text, " and %zu more", seen.count - MOST_VALUES);
    if (seen.count > 1)
        map_put(&loader->profile->properties, name_id(loader, key),
                name_id(loader, buffer_string(&text)));
}

/* Ranks may each be bound to CPUs of their own, or share them. */
static uint64_t count_allowed_cpus(struct loader *loader, uint32_t host) {
    const struct profile_job *job = &loader->profile->job;
    AUTO(vector) number_list cpus = {0};
    uint64_t unlisted = 0, online = 0;
    for (size_t i = 0; i < job->parts.count; i++) {
        if (job->parts.items[i].host != host)
            continue;
        uint32_t list = value_in(loader, i, PROPERTY_ALLOWED_CPU_LIST);
        number_list_read(profile_string(loader->profile, list), CPU_NUMBER_LIMIT, &cpus);
        online = MAX(online, number_in(loader, i, PROPERTY_LOGICAL_CPUS));
        unlisted += list ? 0 : number_in(loader, i, PROPERTY_ALLOWED_CPUS) ?: online;
    }
    number_list_tidy(&cpus);
    return MIN(cpus.count + unlisted, online ?: UINT64_MAX);
}

void loader_join_properties(struct loader *loader) {
    struct profile *profile = loader->profile;
    const struct profile_job *job = &profile->job;
    if (job->parts.count == 0)
        return;
    size_t earliest = 0;
    for (size_t i = job->parts.count; i-- > 0;) {
        map_each (entry, &loader->job.parts.items[i].properties)
            map_put(&profile->properties, entry->key, entry->value);
        if (job->parts.items[i].recording.begin_ns < job->parts.items[earliest].recording.begin_ns)
            earliest = i;
    }
    map_remove(&profile->properties, name_id(loader, PROPERTY_PART));
    map_remove(&profile->properties, name_id(loader, PROPERTY_ALLOWED_CPU_LIST));
    if (value_in(loader, earliest, PROPERTY_START_TIME))
        set_number(loader, PROPERTY_START_TIME, number_in(loader, earliest, PROPERTY_START_TIME));
    for (size_t i = 0; i < COUNT_OF(sums_over_ranks); i++)
        add_up(loader, sums_over_ranks[i], false);
    for (size_t i = 0; i < COUNT_OF(sums_over_hosts); i++)
        add_up(loader, sums_over_hosts[i], true);
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        list_values(loader, lists[i]);
    uint64_t allowed = 0;
    for (uint32_t host = 0; host < job->hosts.count; host++)
        allowed += count_allowed_cpus(loader, host);
    if (allowed > 0)
        set_number(loader, PROPERTY_ALLOWED_CPUS, allowed);
}
