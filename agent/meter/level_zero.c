/* The counters of Intel's devices, by Level Zero's metric streamers. They cover a whole device. */
#include "meter/meter.h"

#include <dlfcn.h>
#include <level_zero/zet_api.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FUNCTIONS(EACH)                                                                            \
    EACH(zeInit)                                                                                   \
    EACH(zeDriverGet)                                                                              \
    EACH(zeDeviceGet)                                                                              \
    EACH(zeDeviceGetSubDevices)                                                                    \
    EACH(zeDeviceGetProperties)                                                                    \
    EACH(zeContextCreate)                                                                          \
    EACH(zetMetricGroupGet)                                                                        \
    EACH(zetMetricGroupGetProperties)                                                              \
    EACH(zetMetricGet)                                                                             \
    EACH(zetMetricGetProperties)                                                                   \
    EACH(zetContextActivateMetricGroups)                                                           \
    EACH(zetMetricStreamerOpen)                                                                    \
    EACH(zetMetricStreamerReadData)                                                                \
    EACH(zetMetricStreamerClose)                                                                   \
    EACH(zetMetricGroupCalculateMetricValues)
#define POINTER(name) __typeof__(name) *name;
#define FIND(name) is_whole &= (ze.name = dlsym(library, #name)) != NULL;

enum { MOST_HANDLES = 2048, BUFFERED_REPORTS = 8192 };
enum input { TIME, LENGTH, ACTIVE, STALLED, READ, WRITTEN, MISSES, INPUT_COUNT };

/* Generations differ in their names. Some have a rate under the name of an amount. */
static const struct {
    const char *names[3];
    const char *unit; /* how it begins; "" for any */
} inputs[INPUT_COUNT] = {
    [TIME] = {{"QueryBeginTime"}, "ns"},
    [LENGTH] = {{"GpuTime"}, "ns"},
    [ACTIVE] = {{"XVE_ACTIVE", "XveActive", "EuActive"}, ""},
    [STALLED] = {{"XVE_STALL", "XveStall", "EuStall"}, ""},
    [READ] = {{"GPU_MEMORY_BYTE_READ", "GtiReadThroughput"}, "byte"},
    [WRITTEN] = {{"GPU_MEMORY_BYTE_WRITE", "GtiWriteThroughput"}, "byte"},
    [MISSES] = {{"L3_MISS", "L3Misses"}, ""},
};

static struct { FUNCTIONS(POINTER) } ze;

static struct device {
    char name[128];
    zet_metric_group_handle_t group;
    zet_metric_streamer_handle_t streamer;
    uint32_t metric_count, places[INPUT_COUNT]; /* among the metrics, plus 1 */
    struct stream stream;
    bool has_dropped, has_failed;
} devices[METER_MOST_DEVICES];
static size_t device_count, seen_count;

static bool find_group(struct device *device, ze_device_handle_t handle) {
    static zet_metric_group_handle_t groups[MOST_HANDLES];
    uint32_t count = MOST_HANDLES;
    if (ze.zetMetricGroupGet(handle, &count, groups) != ZE_RESULT_SUCCESS)
        return false;
    for (uint32_t i = 0; i < count; i++) {
        zet_metric_group_properties_t about = {ZET_STRUCTURE_TYPE_METRIC_GROUP_PROPERTIES};
        if (ze.zetMetricGroupGetProperties(groups[i], &about) == ZE_RESULT_SUCCESS &&
            about.samplingType & ZET_METRIC_GROUP_SAMPLING_TYPE_FLAG_TIME_BASED &&
            strcmp(about.name, "ComputeBasic") == 0) {
            device->group = groups[i];
            device->metric_count = about.metricCount;
            return true;
        }
    }
    return false;
}

static bool is_input(enum input input, const zet_metric_properties_t *about) {
    for (size_t i = 0; i < COUNT_OF(inputs[input].names) && inputs[input].names[i]; i++)
        if (strcmp(about->name, inputs[input].names[i]) == 0)
            return strncasecmp(about->resultUnits, inputs[input].unit,
                               strlen(inputs[input].unit)) == 0;
    return false;
}

static bool find_inputs(struct device *device) {
    static zet_metric_handle_t metrics[MOST_HANDLES];
    uint32_t count = MIN(device->metric_count, MOST_HANDLES);
    if (ze.zetMetricGet(device->group, &count, metrics) != ZE_RESULT_SUCCESS)
        return false;
    for (uint32_t i = 0; i < count; i++) {
        zet_metric_properties_t about = {ZET_STRUCTURE_TYPE_METRIC_PROPERTIES};
        ze.zetMetricGetProperties(metrics[i], &about);
        for (int input = 0; input < INPUT_COUNT; input++)
            if (is_input(input, &about))
                device->places[input] = i + 1;
    }
    return device->places[TIME] && device->places[LENGTH];
}

static const char unlock[] =
    "install Intel's metrics-discovery and metrics-library, stop other profilers, and run with "
    "CAP_PERFMON or have an administrator set dev.i915.perf_stream_paranoid or "
    "dev.xe.observation_paranoid to 0";

static void open_device(ze_context_handle_t context, ze_device_handle_t handle, const char *model) {
    if (device_count == METER_MOST_DEVICES)
        return;
    struct device *device = &devices[device_count];
    *device = (struct device){0};
    snprintf(device->name, sizeof device->name, "%.100s", model);
    for (size_t i = 0; i < device_count; i++)
        if (strcmp(devices[i].name, device->name) == 0)
            snprintf(device->name, sizeof device->name, "%.100s #%zu", model, device_count + 1);
    if (!find_group(device, handle) || !find_inputs(device)) {
        meter_say(METER_TROUBLE, unlock, "Level Zero offers no ComputeBasic metrics of %s",
                  device->name);
        return;
    }
    zet_metric_streamer_desc_t wish = {ZET_STRUCTURE_TYPE_METRIC_STREAMER_DESC, NULL,
                                       BUFFERED_REPORTS, METER_INTERVAL_NS};
    ze_result_t result = ze.zetContextActivateMetricGroups(context, handle, 1, &device->group)
                             ?: ze.zetMetricStreamerOpen(context, handle, device->group, &wish,
                                                         NULL, &device->streamer);
    if (result == ZE_RESULT_SUCCESS)
        device_count++;
    else
        meter_say(METER_TROUBLE, unlock, "Level Zero would not stream the counters of %s (%#x)",
                  device->name, result);
}

/* Each tile of a device has counters of its own. */
static void open_tiles(ze_context_handle_t context, ze_device_handle_t handle) {
    ze_device_properties_t about = {ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES};
    if (ze.zeDeviceGetProperties(handle, &about) != ZE_RESULT_SUCCESS ||
        about.type != ZE_DEVICE_TYPE_GPU)
        return;
    seen_count++;
    ze_device_handle_t tiles[METER_MOST_DEVICES];
    uint32_t count = 0;
    ze.zeDeviceGetSubDevices(handle, &count, NULL);
    count = MIN(count, METER_MOST_DEVICES);
    if (count < 2 || ze.zeDeviceGetSubDevices(handle, &count, tiles) != ZE_RESULT_SUCCESS) {
        open_device(context, handle, about.name);
        return;
    }
    for (uint32_t i = 0; i < count; i++) {
        char name[100];
        snprintf(name, sizeof name, "%.80s tile %u", about.name, i);
        open_device(context, tiles[i], name);
    }
}

static void open_driver(ze_driver_handle_t driver) {
    ze_device_handle_t handles[METER_MOST_DEVICES];
    uint32_t count = METER_MOST_DEVICES;
    ze_context_handle_t context;
    if (ze.zeDeviceGet(driver, &count, handles) == ZE_RESULT_SUCCESS &&
        ze.zeContextCreate(driver, &(ze_context_desc_t){ZE_STRUCTURE_TYPE_CONTEXT_DESC},
                           &context) == ZE_RESULT_SUCCESS)
        for (uint32_t i = 0; i < count; i++)
            open_tiles(context, handles[i]);
}

static bool open_level_zero(void) {
    static const char install[] = "for an Intel GPU, install Level Zero's loader, Intel's driver "
                                  "for it, metrics-discovery and metrics-library, and join the "
                                  "group `render`";
    setenv("ZET_ENABLE_METRICS", "1", true);
    void *library = dlopen("libze_loader.so.1", RTLD_NOW);
    bool is_whole = library;
    FUNCTIONS(FIND)
    if (!is_whole)
        return meter_say(METER_ABSENCE, install, "libze_loader.so.1 was not found");
    ze_driver_handle_t drivers[METER_MOST_DEVICES];
    uint32_t count = METER_MOST_DEVICES;
    if (ze.zeInit(ZE_INIT_FLAG_GPU_ONLY) == ZE_RESULT_SUCCESS &&
        ze.zeDriverGet(&count, drivers) == ZE_RESULT_SUCCESS)
        for (uint32_t i = 0; i < count; i++)
            open_driver(drivers[i]);
    return seen_count > 0
               ? device_count > 0
               : meter_say(METER_ABSENCE, install, "Level Zero finds no GPU with metrics");
}

static double number_of(zet_typed_value_t typed) {
    switch (typed.type) {
    case ZET_VALUE_TYPE_UINT32:
        return typed.value.ui32;
    case ZET_VALUE_TYPE_UINT64:
        return (double)typed.value.ui64;
    case ZET_VALUE_TYPE_FLOAT32:
        return typed.value.fp32;
    case ZET_VALUE_TYPE_FLOAT64:
        return typed.value.fp64;
    default:
        return NAN;
    }
}

/* Despite its name, the time is that of the later of the two reports that a sample lies between. */
static struct meter_message derive(const struct device *device, const zet_typed_value_t *report) {
    double in[INPUT_COUNT];
    for (int input = 0; input < INPUT_COUNT; input++)
        in[input] = device->places[input] ? number_of(report[device->places[input] - 1]) : NAN;
    if (!(in[TIME] >= in[LENGTH] && in[LENGTH] > 0))
        return meter_sample(device->name, 0, 0);
    struct meter_message sample =
        meter_sample(device->name, (uint64_t)(in[TIME] - in[LENGTH]), (uint64_t)in[TIME]);
    sample.levels[METER_LEVEL_ACTIVE] = in[ACTIVE];
    sample.levels[METER_LEVEL_STALLED] = in[STALLED];
    sample.levels[METER_LEVEL_IDLE] = fdim(100, in[ACTIVE] + in[STALLED]);
    sample.levels[METER_LEVEL_READ] = in[READ] * 1e9 / in[LENGTH];
    sample.levels[METER_LEVEL_WRITTEN] = in[WRITTEN] * 1e9 / in[LENGTH];
    sample.levels[METER_LEVEL_MISSES] = in[MISSES] * 1e9 / in[LENGTH];
    return sample;
}

static ze_result_t send_reports(struct device *device, const uint8_t *raw, size_t size) {
    const zet_metric_group_calculation_type_t each =
        ZET_METRIC_GROUP_CALCULATION_TYPE_METRIC_VALUES;
    uint64_t read_ns = meter_clock_ns();
    uint32_t count = 0;
    ze_result_t result =
        ze.zetMetricGroupCalculateMetricValues(device->group, each, size, raw, &count, NULL);
    if (result != ZE_RESULT_SUCCESS || count < device->metric_count)
        return result;
    zet_typed_value_t *values = calloc(count, sizeof *values);
    struct meter_message *samples = calloc(count / device->metric_count, sizeof *samples);
    result = ze.zetMetricGroupCalculateMetricValues(device->group, each, size, raw, &count, values);
    size_t kept = 0;
    for (size_t i = 0; result == ZE_RESULT_SUCCESS && i < count / device->metric_count; i++) {
        samples[kept] = derive(device, values + i * device->metric_count);
        kept += samples[kept].end_ns > 0;
    }
    stream_send(&device->stream, samples, kept, read_ns);
    free(samples);
    free(values);
    return result;
}

static ze_result_t read_device(struct device *device) {
    size_t size = 0;
    ze_result_t result = ze.zetMetricStreamerReadData(device->streamer, UINT32_MAX, &size, NULL);
    if (result != ZE_RESULT_SUCCESS || size == 0)
        return result;
    uint8_t *raw = malloc(size);
    result = ze.zetMetricStreamerReadData(device->streamer, UINT32_MAX, &size, raw);
    if (result == ZE_RESULT_WARNING_DROPPED_DATA) {
        if (!device->has_dropped)
            meter_say(METER_TROUBLE, "leave Attune a CPU of its own",
                      "samples of the counters of %s were lost", device->name);
        device->has_dropped = true;
        result = ZE_RESULT_SUCCESS;
    }
    if (result == ZE_RESULT_SUCCESS && size > 0)
        result = send_reports(device, raw, size);
    free(raw);
    return result;
}

static void read_level_zero(void) {
    for (struct device *device = devices; device < devices + device_count; device++) {
        ze_result_t result = device->has_failed ? ZE_RESULT_SUCCESS : read_device(device);
        if (result != ZE_RESULT_SUCCESS) {
            device->has_failed = true;
            meter_say(METER_TROUBLE, "", "Level Zero stopped giving the counters of %s (%#x)",
                      device->name, result);
        }
    }
}

static void close_level_zero(void) {
    for (size_t i = 0; i < device_count; i++)
        ze.zetMetricStreamerClose(devices[i].streamer);
}

const struct vendor vendor_level_zero = {"level-zero", 20, open_level_zero, read_level_zero,
                                         close_level_zero};
