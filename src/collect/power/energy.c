#include "collect/power/energy.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "collect/annotate.h"
#include "collect/perf/events.h"
#include "pmu/pmu.h"
#include "trace/property.h"

#include <dirent.h>
#include <errno.h>

#define POWERCAP_FOLDER "/sys/class/powercap"

/* A count that falls has wrapped, unless that means more than this. Then it was reset, as when the
 * machine is suspended. */
enum { MOST_WATTS = 10000 };

enum zone_kind { ZONE_PACKAGE, ZONE_CORES, ZONE_GRAPHICS, ZONE_DRAM, ZONE_PLATFORM, ZONE_COUNT };

static const struct {
    const char *folder_name, *event, *title;
} kinds[ZONE_COUNT] = {
    [ZONE_PACKAGE] = {"package", "energy-pkg", GAUGE_PACKAGE},
    [ZONE_CORES] = {"core", "energy-cores", GAUGE_CORES},
    [ZONE_GRAPHICS] = {"uncore", "energy-gpu", GAUGE_GRAPHICS},
    [ZONE_DRAM] = {"dram", "energy-ram", GAUGE_MEMORY},
    [ZONE_PLATFORM] = {"psys", "energy-psys", GAUGE_PLATFORM},
};

struct zone {
    enum zone_kind kind;
    unsigned package; /* or die; numbered in the kernel's order */
    const char *path; /* of its file, or NULL for `fd` */
    int fd;
    double joules_per_count;
    uint64_t range; /* after which the count starts again at 0; or 0 */
    uint64_t count, read_ns;
    uint32_t topic;
    bool has_counted;
};

struct energy {
    VECTOR(struct zone) zones;
    struct arena arena;
};

void energy_free(struct energy *energy) {
    vector_each (zone, &energy->zones)
        auto_fd(&zone->fd);
    vector_deinit(&energy->zones);
    arena_deinit(&energy->arena);
    free(energy);
}

static bool read_count(const struct zone *zone, uint64_t *count) {
    if (!zone->path)
        return read(zone->fd, count, sizeof *count) == sizeof *count;
    long number = file_read_number(zone->path, -1);
    *count = (uint64_t)number;
    return number >= 0;
}

/* Each package may report the platform, and it is the same one. */
static bool is_repeat(const struct energy *energy, enum zone_kind kind) {
    vector_each (zone, &energy->zones)
        if (kind == ZONE_PLATFORM && zone->kind == kind)
            return true;
    return false;
}

/* There each core has a counter, and the zone of the cores reads only that of the first. */
static bool is_amd(void) {
    AUTO(free) char *info = file_read_text("/proc/cpuinfo");
    return info && (strstr(info, "AuthenticAMD") || strstr(info, "HygonGenuine"));
}

static enum zone_kind kind_of_folder(const char *folder) {
    AUTO(free) char *name = file_read_text(POWERCAP_FOLDER "/%s/name", folder);
    enum zone_kind kind = name ? 0 : ZONE_COUNT;
    while (kind < ZONE_COUNT &&
           strncmp(name, kinds[kind].folder_name, strlen(kinds[kind].folder_name)) != 0)
        kind++;
    return kind;
}

static int compare_names(const void *left, const void *right) {
    return strverscmp(*(const char *const *)left, *(const char *const *)right);
}

/* A zone's parts follow it, as "intel-rapl:0:1" does "intel-rapl:0". Those of "intel-rapl-mmio"
 * are the same counters again. Returns whether there are any that we may not read. */
static bool find_files(struct energy *energy) {
    AUTO(vector) VECTOR(const char *) folders = {0};
    DIR *directory = opendir(POWERCAP_FOLDER);
    for (const struct dirent *entry; directory && (entry = readdir(directory));)
        if (strncmp(entry->d_name, "intel-rapl:", strlen("intel-rapl:")) == 0)
            vector_push(&folders, arena_string(&energy->arena, entry->d_name));
    if (directory)
        closedir(directory);
    vector_sort(&folders, compare_names);
    bool is_closed = false, lacks_cores = folders.count > 0 && is_amd();
    unsigned package_count = 0;
    vector_each (folder, &folders) {
        enum zone_kind kind = kind_of_folder(*folder);
        package_count += kind == ZONE_PACKAGE;
        if (kind == ZONE_COUNT || (kind == ZONE_CORES && lacks_cores) || is_repeat(energy, kind))
            continue;
        const char *path = arena_format(&energy->arena, POWERCAP_FOLDER "/%s/", *folder);
        long range =
            file_read_number(arena_format(&energy->arena, "%smax_energy_range_uj", path), 0);
        struct zone zone = {
            kind, MAX(package_count, 1) - 1, arena_format(&energy->arena, "%senergy_uj", path), -1,
            1e-6, (uint64_t)MAX(range, 0)};
        if (read_count(&zone, &zone.count))
            vector_push(&energy->zones, zone);
        else
            is_closed = true;
    }
    return is_closed;
}

/* The unit names one CPU of each package. Returns whether the kernel refused any for lack of
 * privilege. */
static bool open_events(struct energy *energy) {
    AUTO(pmus) struct pmus pmus = {0};
    pmus_find(PMU_FOLDER, "power", &pmus);
    const struct pmu *pmu = pmus.units.items;
    bool is_closed = false;
    for (unsigned package = 0; pmus.units.count > 0 && package < pmu->cpus.count; package++) {
        for (enum zone_kind kind = 0; kind < ZONE_COUNT; kind++) {
            struct pmu_event event = {0};
            AUTO(error) struct error *error = pmu_encode(pmu, kinds[kind].event, &event);
            if (error || strcmp(event.unit, "Joules") != 0 || is_repeat(energy, kind))
                continue;
            struct perf_event_attr attr = pmu_event_attr(&event);
            int fd = perf_open_event(&attr, -1, (int)pmu->cpus.items[package]);
            is_closed |= fd < 0 && (errno == EACCES || errno == EPERM);
            if (fd >= 0)
                vector_push(&energy->zones, (struct zone){kind, package, NULL, fd, event.scale});
        }
    }
    return is_closed;
}

struct error *energy_open(struct energy **out) {
    AUTO(energy) struct energy *energy = NEW(struct energy);
    bool is_closed = find_files(energy);
    if (energy->zones.count == 0)
        is_closed |= open_events(energy);
    if (energy->zones.count == 0 && is_closed)
        return error_hint(
            error_new(ERROR_FAILED, "the RAPL counters need privilege"),
            "run Attune under sudo, or run `sudo sysctl kernel.perf_event_paranoid=0`");
    if (energy->zones.count == 0)
        return error_hint(error_new(ERROR_FAILED, "the kernel shows no RAPL counters"),
                          "in a VM, measure on the host; elsewhere on x86, run `sudo modprobe "
                          "intel_rapl_msr`");
    *out = MOVE(energy);
    return NULL;
}

const char *energy_origin(const struct energy *energy) {
    return energy->zones.items[0].path ? "powercap" : "perf events";
}

void energy_begin(struct energy *energy, struct recorder *recorder) {
    vector_each (zone, &energy->zones) {
        const char *name = kinds[zone->kind].title;
        if (zone->kind != ZONE_PLATFORM)
            name = arena_format(&energy->arena, "%s %u", name, zone->package);
        zone->topic = annotate_gauge(recorder, GAUGE_POWER_DOMAIN, name, READING_WATTS);
        if (read_count(zone, &zone->count))
            zone->read_ns = clock_now_ns();
    }
}

/* A reading that fails only makes the next one longer. */
void energy_record(struct energy *energy, struct recorder *recorder) {
    vector_each (zone, &energy->zones) {
        uint64_t count;
        if (!read_count(zone, &count) || (count == zone->count && !zone->has_counted))
            continue;
        uint64_t now_ns = clock_now_ns(), end = count + (count < zone->count ? zone->range : 0);
        double watts = (double)(end - zone->count) * zone->joules_per_count * NS_PER_S /
                       (double)(now_ns - zone->read_ns);
        if (zone->read_ns && (count >= zone->count || watts < MOST_WATTS)) {
            annotate_reading(recorder, zone->topic, (struct owner){0}, zone->read_ns, watts);
            zone->has_counted = true;
        }
        zone->count = count;
        zone->read_ns = now_ns;
    }
}

bool energy_has_counted(const struct energy *energy) {
    vector_each (zone, &energy->zones)
        if (zone->has_counted)
            return true;
    return false;
}
