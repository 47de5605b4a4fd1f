#include "collect/meters/drm.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "collect/meters/fdinfo.h"
#include "collect/meters/series.h"
#include "trace/property.h"

#include <dirent.h>
#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <unistd.h>

#define INTERVAL_NS (50 * NS_PER_MS)
enum { COST_FACTOR = 20 }; /* a scan is followed by a rest of so many times its CPU time */

/* An open DRM file. Of the processes that share it, it counts for the first that was seen to. */
struct client {
    struct fdinfo counted; /* what its engines did beyond this is still to be written */
    uint64_t read_ns;
    pid_t pid;
};

struct drm_source {
    struct source source;
    struct session *session;
    const char *proc;
    struct series_set series;
    struct map clients; /* by the id of "DEVICE CLIENT" in `keys` */
    struct interner keys;
    VECTOR(struct series_level) levels; /* of this scan */
    uint64_t earlier_ns, now_ns, due_ns;
    bool has_device, has_figures;
};

static const char newer_kernel[] = "that takes Linux 5.19 with i915 or amdgpu, and 6.11 with xe";

/* A part that the process has never used gets no gauge. */
static void add_level(struct drm_source *self, const char *device, const char *name,
                      enum reading_unit unit, uint32_t process, double value) {
    self->has_figures = true;
    if (value <= 0)
        return;
    uint32_t topic = series_topic(&self->series, device, name, unit);
    vector_each (level, &self->levels)
        if (level->topic == topic && level->process == process) {
            level->value += value;
            return;
        }
    vector_push(&self->levels,
                (struct series_level){topic, process, self->earlier_ns, self->now_ns, value});
}

/* The share of `span` by which a counter has grown. One may step back for a while, or be updated
 * late and all at once: what does not fit is left for the next time. */
static double take_share(uint64_t *counted, uint64_t now, double span) {
    if (now <= *counted || span <= 0)
        return 0;
    double growth = MIN((double)(now - *counted), span);
    *counted += (uint64_t)growth;
    return growth / span;
}

static double busy_share(struct fdinfo_engine *counted, const struct fdinfo_engine *now,
                         uint64_t span_ns) {
    double capacity = (double)now->capacity;
    if (now->has_time)
        return take_share(&counted->busy_ns, now->busy_ns, (double)span_ns * capacity);
    double cycles = now->total_cycles ? (double)now->total_cycles - (double)counted->total_cycles
                                      : (double)now->most_hz * (double)span_ns / NS_PER_S;
    counted->total_cycles = now->total_cycles;
    return take_share(&counted->busy_cycles, now->busy_cycles, cycles * capacity);
}

/* amdgpu lists an engine only once it has been used. */
static struct fdinfo_engine *counted_engine(struct fdinfo *counted,
                                            const struct fdinfo_engine *now) {
    for (size_t i = 0; i < counted->engine_count; i++)
        if (strcmp(counted->engines[i].name, now->name) == 0)
            return &counted->engines[i];
    counted->engine_count += counted->engine_count < FDINFO_MOST_PARTS;
    struct fdinfo_engine *engine = &counted->engines[counted->engine_count - 1];
    *engine = *now;
    engine->busy_ns = 0;
    return engine;
}

static void read_client(struct drm_source *self, const struct process *process,
                        const struct fdinfo *info) {
    AUTO(free) char *device = *info->address ? string_format("%s (%s)", info->driver, info->address)
                                             : string_copy(info->driver);
    AUTO(free) char *key = string_format("%s %" PRIu64, device, info->client);
    uint32_t id = interner_add_string(&self->keys, key);
    struct client *client = map_get_pointer(&self->clients, id);
    if (!client) {
        map_put_pointer(&self->clients, id, client = NEW(struct client));
        *client = (struct client){*info, .pid = process->pid};
    }
    if (client->read_ns == self->now_ns ||
        (client->pid != process->pid && client->read_ns == self->earlier_ns))
        return;
    client->read_ns = self->now_ns;
    client->pid = process->pid;
    for (const struct fdinfo_engine *now = info->engines; now < info->engines + info->engine_count;
         now++) {
        AUTO(free) char *name = now->capacity > 1 ? string_format("%s x%" PRIu64 GAUGE_GPU_BUSY,
                                                                  now->name, now->capacity)
                                                  : string_format("%s" GAUGE_GPU_BUSY, now->name);
        add_level(self, device, name, READING_PERCENT, process->id,
                  100 * busy_share(counted_engine(&client->counted, now), now,
                                   self->now_ns - self->earlier_ns));
    }
    for (size_t i = 0; i < info->region_count; i++) {
        AUTO(free) char *name = string_format("%s" GAUGE_GPU_MEMORY, info->regions[i].name);
        add_level(self, device, name, READING_BYTES, process->id, (double)info->regions[i].bytes);
    }
}

static void scan_process(void *context, const struct process *process) {
    struct drm_source *self = context;
    AUTO(free) char *path = string_format("%s/%d/fd", self->proc, process->pid);
    DIR *folder = process->id ? opendir(path) : NULL;
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        char link[16] = "";
        if (readlinkat(dirfd(folder), entry->d_name, link, sizeof link - 1) < 0 ||
            (strncmp(link, "/dev/dri/", 9) != 0 && strncmp(link, "/dev/accel/", 11) != 0))
            continue;
        self->has_device = true;
        AUTO(free) char *text = file_read_text("%sinfo/%s", path, entry->d_name);
        struct fdinfo info;
        if (text && fdinfo_parse(text, &info))
            read_client(self, process, &info);
    }
    closedir(folder);
}

static void scan(struct drm_source *self, uint64_t now_ns) {
    uint64_t cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    self->earlier_ns = MAX(self->now_ns, self->session->recorder.origin_ns);
    if (now_ns <= self->earlier_ns)
        return;
    self->now_ns = now_ns;
    self->levels.count = 0;
    tasks_visit_processes(&self->session->tasks, scan_process, self);
    vector_each (level, &self->levels)
        series_add(&self->series, *level);
    series_expire(&self->series, now_ns);
    cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
    self->due_ns = now_ns + MAX(INTERVAL_NS, COST_FACTOR * cpu_ns);
}

static void scan_if_due(struct source *source) {
    struct drm_source *self = (struct drm_source *)source;
    uint64_t now_ns = clock_now_ns();
    if (now_ns >= self->due_ns)
        scan(self, now_ns);
}

static void stop(struct source *source) {
    struct drm_source *self = (struct drm_source *)source;
    scan(self, self->session->steered_ns);
    series_finish(&self->series);
    if (!self->has_figures)
        recorder_add_property(&self->session->recorder, PROPERTY_GPU_LACK "drm", "%s\n%s",
                              self->has_device ? "the kernel's driver tells nothing of its clients"
                                               : "the target was not seen with /dev/dri open",
                              self->has_device ? newer_kernel : "");
}

static void free_source(struct source *source) {
    struct drm_source *self = (struct drm_source *)source;
    map_each (entry, &self->clients)
        free(entry->pointer);
    map_deinit(&self->clients);
    interner_deinit(&self->keys);
    vector_deinit(&self->levels);
    series_deinit(&self->series);
    free(self);
}

struct source *drm_source_new(struct session *session) {
    struct drm_source *self = NEW(struct drm_source);
    *self = (struct drm_source){{scan_if_due, scan_if_due, stop, free_source},
                                session,
                                getenv("ATTUNE_DRM_PROC") ?: "/proc",
                                {&session->recorder}};
    return &self->source;
}

struct error *drm_probe(char **detail) {
    glob_t nodes = {0};
    glob("/dev/dri/renderD*", 0, NULL, &nodes);
    size_t node_count = nodes.gl_pathc, opened_count = 0;
    AUTO(buffer) struct buffer drivers = {0};
    for (size_t i = 0; i < node_count; i++) {
        int fd = open(nodes.gl_pathv[i], O_RDONLY | O_CLOEXEC);
        if (fd < 0)
            continue;
        opened_count++;
        AUTO(free) char *text = file_read_text("/proc/self/fdinfo/%d", fd);
        close(fd);
        struct fdinfo info;
        if (text && fdinfo_parse(text, &info) && info.engine_count + info.region_count > 0)
            buffer_printf(&drivers, "%s%s", drivers.size ? ", " : "", info.driver);
    }
    globfree(&nodes);
    if (node_count == 0)
        return error_hint(error_new(ERROR_FAILED, "/dev/dri has no GPU"),
                          "in a container, pass that folder in");
    if (opened_count == 0)
        return error_hint(error_new(ERROR_FAILED, "this user may not open the GPUs in /dev/dri"),
                          "join the group `render`");
    if (drivers.size == 0)
        return error_hint(error_new(ERROR_FAILED, "no driver here tells of its clients"), "%s",
                          newer_kernel);
    *detail = buffer_take_string(&drivers);
    return NULL;
}
