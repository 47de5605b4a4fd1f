#include "collect/io/devices.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "collect/annotate.h"
#include "trace/property.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

/* The kernel's times have whole milliseconds, so a much shorter interval would be noise. */
#define INTERVAL_NS (50 * NS_PER_MS)
enum { SECTOR_SIZE = 512, TABLE_SIZE_LIMIT = 4 << 20 };
enum { READ_RATE, WRITE_RATE, QUEUE_DEPTH, GAUGE_COUNT };

struct totals {
    uint64_t read_sectors, written_sectors;
    uint64_t queued_ms; /* summed over requests; it wraps at 32 bits */
    uint64_t clock_ns;
};

/* An interval is recorded one reading late, so that the run's last, which may be very short, can be
 * joined to the one before. */
struct device {
    struct totals recorded, latest;
    uint32_t topics[GAUGE_COUNT];
    double levels[GAUGE_COUNT]; /* the last that were recorded */
};

struct devices_source {
    struct source source;
    struct session *session;
    struct recorder *recorder;
    const char *path;
    struct interner names;
    VECTOR(struct device) devices; /* by the id of the name, less 1 */
    uint64_t read_ns;
    bool is_last; /* the reading that is being taken */
};

/* The kernel lists a disk's partitions after it, and names them by its name and a number, with a
 * "p" between two digits. */
static bool is_partition_of(const char *disk, const char *name) {
    size_t length = strlen(disk);
    if (length == 0 || strncmp(name, disk, length) != 0)
        return false;
    const char *number = name + length;
    if (isdigit((unsigned char)disk[length - 1]) && *number++ != 'p')
        return false;
    return *number && number[strspn(number, "0123456789")] == '\0';
}

static void record_levels(struct devices_source *self, const struct device *device,
                          uint64_t clock_ns) {
    for (int gauge = 0; gauge < GAUGE_COUNT; gauge++)
        annotate_reading(self->recorder, device->topics[gauge], (struct owner){0}, clock_ns,
                         device->levels[gauge]);
}

static void add_gauges(struct devices_source *self, struct device *device, const char *name) {
    static const char *const endings[GAUGE_COUNT] = {GAUGE_DISK_READ, GAUGE_DISK_WRITE,
                                                     GAUGE_DISK_QUEUE};
    for (int gauge = 0; gauge < GAUGE_COUNT; gauge++) {
        AUTO(free) char *title = string_format("%s%s", name, endings[gauge]);
        device->topics[gauge] =
            annotate_gauge(self->recorder, GAUGE_DISK_DOMAIN, title,
                           gauge == QUEUE_DEPTH ? READING_NUMBER : READING_BYTES_PER_S);
    }
    if (device->recorded.clock_ns > self->recorder->origin_ns)
        record_levels(self, device, self->recorder->origin_ns);
}

static void record_up_to(struct devices_source *self, struct device *device, const char *name,
                         struct totals end) {
    struct totals begin = device->recorded;
    uint64_t begin_ns = MAX(begin.clock_ns, self->recorder->origin_ns);
    if (end.clock_ns <= begin_ns)
        return;
    bool was_replaced =
        end.read_sectors < begin.read_sectors || end.written_sectors < begin.written_sectors;
    begin = was_replaced ? end : begin;
    const uint64_t amounts[GAUGE_COUNT] = {
        [READ_RATE] = (end.read_sectors - begin.read_sectors) * SECTOR_SIZE,
        [WRITE_RATE] = (end.written_sectors - begin.written_sectors) * SECTOR_SIZE,
        [QUEUE_DEPTH] = (uint32_t)(end.queued_ms - begin.queued_ms)};
    if (!*device->topics && (amounts[READ_RATE] || amounts[WRITE_RATE] || amounts[QUEUE_DEPTH]))
        add_gauges(self, device, name);
    for (int gauge = 0; gauge < GAUGE_COUNT; gauge++)
        device->levels[gauge] = (double)amounts[gauge] / (double)(end.clock_ns - begin_ns) *
                                (gauge == QUEUE_DEPTH ? NS_PER_MS : NS_PER_S);
    if (*device->topics)
        record_levels(self, device, begin_ns);
    device->recorded = end;
}

static void update(struct devices_source *self, const char *name, struct totals now) {
    bool is_new;
    uint32_t id = interner_add(&self->names, bytes_of_string(name), &is_new);
    if (is_new)
        vector_push(&self->devices, (struct device){now, now});
    struct device *device = &self->devices.items[id - 1];
    record_up_to(self, device, name, self->is_last ? now : device->latest);
    device->latest = now;
}

static struct error *read_table(struct devices_source *self, uint64_t clock_ns) {
    AUTO(buffer) struct buffer table = {0};
    self->read_ns = clock_ns;
    TRY(file_read(self->path, TABLE_SIZE_LIMIT, &table));
    AUTO(free) char *text = buffer_take_string(&table);
    char disk[64] = "", name[sizeof disk];
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        struct totals totals = {.clock_ns = clock_ns};
        if (sscanf(line,
                   "%*u %*u %63s %*u %*u %" SCNu64 " %*u %*u %*u %" SCNu64 " %*u %*u %*u %" SCNu64,
                   name, &totals.read_sectors, &totals.written_sectors, &totals.queued_ms) != 4 ||
            is_partition_of(disk, name))
            continue;
        memcpy(disk, name, sizeof disk);
        update(self, name, totals);
    }
    return NULL;
}

/* A reading that fails only makes the next one longer. */
static void read_if_due(struct source *source) {
    struct devices_source *self = (struct devices_source *)source;
    uint64_t now_ns = clock_now_ns();
    if (now_ns >= MAX(self->read_ns, self->recorder->origin_ns) + INTERVAL_NS)
        error_free(read_table(self, now_ns));
}

static void stop(struct source *source) {
    struct devices_source *self = (struct devices_source *)source;
    self->is_last = true;
    /* At the run's last moment, so that all of the last interval lies inside it. */
    error_free(read_table(self, self->session->steered_ns));
    vector_each (device, &self->devices)
        if (*device->topics)
            record_levels(self, device, device->recorded.clock_ns);
}

static void free_source(struct source *source) {
    struct devices_source *self = (struct devices_source *)source;
    interner_deinit(&self->names);
    vector_deinit(&self->devices);
    free(self);
}

struct source *devices_source_open(struct session *session) {
    struct devices_source *self = NEW(struct devices_source);
    *self = (struct devices_source){{read_if_due, read_if_due, stop, free_source},
                                    session,
                                    &session->recorder,
                                    getenv("ATTUNE_DISKSTATS") ?: "/proc/diskstats"};
    struct error *error = read_table(self, clock_now_ns());
    if (!error)
        return &self->source;
    session_warn(session, error_wrap(error, "the disks' throughput is unavailable"));
    free_source(&self->source);
    return NULL;
}
