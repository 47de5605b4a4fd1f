/* The counters of NVIDIA's devices, by CUPTI's PM sampling. It covers a whole device, and neither
 * replays nor serializes kernels. */
#include "cuda/toolkit.h"
#include "meter/meter.h"

#include <cupti_pmsampling.h>
#include <cupti_profiler_host.h>
#include <cupti_profiler_target.h>
#include <cupti_target.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define FUNCTIONS(EACH)                                                                            \
    EACH(cuptiGetResultString)                                                                     \
    EACH(cuptiProfilerInitialize)                                                                  \
    EACH(cuptiDeviceGetChipName)                                                                   \
    EACH(cuptiProfilerHostInitialize)                                                              \
    EACH(cuptiProfilerHostDeinitialize)                                                            \
    EACH(cuptiProfilerHostConfigAddMetrics)                                                        \
    EACH(cuptiProfilerHostGetConfigImageSize)                                                      \
    EACH(cuptiProfilerHostGetConfigImage)                                                          \
    EACH(cuptiProfilerHostGetNumOfPasses)                                                          \
    EACH(cuptiProfilerHostEvaluateToGpuValues)                                                     \
    EACH(cuptiPmSamplingGetCounterAvailability)                                                    \
    EACH(cuptiPmSamplingEnable)                                                                    \
    EACH(cuptiPmSamplingDisable)                                                                   \
    EACH(cuptiPmSamplingSetConfig)                                                                 \
    EACH(cuptiPmSamplingGetCounterDataSize)                                                        \
    EACH(cuptiPmSamplingCounterDataImageInitialize)                                                \
    EACH(cuptiPmSamplingStart)                                                                     \
    EACH(cuptiPmSamplingStop)                                                                      \
    EACH(cuptiPmSamplingDecodeData)                                                                \
    EACH(cuptiPmSamplingGetCounterDataInfo)                                                        \
    EACH(cuptiPmSamplingCounterDataGetSampleInfo)

#define PARAMETERS(type, name, ...)                                                                \
    CUpti_##type##_Params name = {CUpti_##type##_Params_STRUCT_SIZE, __VA_ARGS__}
#define CHECK(call)                                                                                \
    do {                                                                                           \
        CUptiResult checked_ = cupti.call;                                                         \
        if (checked_ != CUPTI_SUCCESS)                                                             \
            return checked_;                                                                       \
    } while (0)

enum { MOST_SAMPLES = 512, MOST_ROUNDS = 64, HARDWARE_BUFFER_SIZE = 32 << 20 };
enum input { RESIDENT, ISSUED, READ, WRITTEN, MISSES, SECTORS, HIT_RATE, INPUT_COUNT };

/* Chips differ in what they can sample. The first name of each input that fits is taken. */
static const struct {
    enum input input;
    const char *name;
} metrics[] = {
    {RESIDENT, "sm__cycles_active.avg.pct_of_peak_sustained_elapsed"},
    {ISSUED, "sm__inst_executed_realtime.avg.pct_of_peak_sustained_elapsed"},
    {READ, "dram__bytes_read.sum"},
    {READ, "dram__bytes_op_read.sum"},
    {WRITTEN, "dram__bytes_write.sum"},
    {WRITTEN, "dram__bytes_op_write.sum"},
    {MISSES, "lts__t_sectors_lookup_miss_realtime.sum"},
    {SECTORS, "lts__t_sectors.sum"},
    {HIT_RATE, "lts__average_t_sector_hit_rate_realtime.pct"},
};

static struct { FUNCTIONS(TOOLKIT_POINTER) } cupti;

struct image {
    uint8_t *data;
    size_t size;
};

static struct device {
    char name[TOOLKIT_NAME_SIZE];
    const char *chip;
    struct image availability, configuration, samples;
    CUpti_Profiler_Host_Object *host;
    CUpti_PmSampling_Object *sampler;
    const char *names[INPUT_COUNT];
    size_t name_count, places[INPUT_COUNT]; /* among the names, plus 1 */
    struct stream stream;
    bool has_failed;
} devices[METER_MOST_DEVICES];
static size_t device_count;

static uint8_t *resize(struct image *image, size_t size) {
    free(image->data);
    *image = (struct image){calloc(1, size + 1), size};
    return image->data;
}

static bool complain(const char *subject, CUptiResult result) {
    const char *text = NULL;
    cupti.cuptiGetResultString(result, &text);
    if (result == CUPTI_ERROR_INSUFFICIENT_PRIVILEGES)
        return meter_say(METER_TROUBLE,
                         "run with CAP_SYS_ADMIN, or have an administrator load the nvidia module "
                         "with NVreg_RestrictProfilingToAdminUsers=0",
                         "the driver keeps the counters of %s for administrators", subject);
    return meter_say(METER_TROUBLE,
                     "they need Turing or later, undivided, and no other profiler or DCGM on it",
                     "CUPTI cannot sample the counters of %s: %s", subject, text ?: "unknown");
}

/* A metric cannot be taken out of a host object, so each trial has a new one. */
static CUptiResult configure(struct device *device) {
    if (device->host) {
        PARAMETERS(Profiler_Host_Deinitialize, old, .pHostObject = device->host);
        device->host = NULL;
        CHECK(cuptiProfilerHostDeinitialize(&old));
    }
    PARAMETERS(Profiler_Host_Initialize, host, .profilerType = CUPTI_PROFILER_TYPE_PM_SAMPLING,
               .pChipName = device->chip, .pCounterAvailabilityImage = device->availability.data);
    CHECK(cuptiProfilerHostInitialize(&host));
    device->host = host.pHostObject;
    PARAMETERS(Profiler_Host_ConfigAddMetrics, add, .pHostObject = device->host,
               .ppMetricNames = device->names, .numMetrics = device->name_count);
    CHECK(cuptiProfilerHostConfigAddMetrics(&add));
    PARAMETERS(Profiler_Host_GetConfigImageSize, size, .pHostObject = device->host);
    CHECK(cuptiProfilerHostGetConfigImageSize(&size));
    PARAMETERS(Profiler_Host_GetConfigImage, image, .pHostObject = device->host,
               .configImageSize = size.configImageSize,
               .pConfigImage = resize(&device->configuration, size.configImageSize));
    CHECK(cuptiProfilerHostGetConfigImage(&image));
    PARAMETERS(Profiler_Host_GetNumOfPasses, passes, .configImageSize = image.configImageSize,
               .pConfigImage = image.pConfigImage);
    CHECK(cuptiProfilerHostGetNumOfPasses(&passes));
    return passes.numOfPasses == 1 ? CUPTI_SUCCESS : CUPTI_ERROR_NOT_COMPATIBLE;
}

static CUptiResult choose_metrics(struct device *device, size_t index) {
    PARAMETERS(Device_GetChipName, chip, .deviceIndex = index);
    CHECK(cuptiDeviceGetChipName(&chip));
    device->chip = chip.pChipName;
    PARAMETERS(PmSampling_GetCounterAvailability, available, .deviceIndex = index);
    CHECK(cuptiPmSamplingGetCounterAvailability(&available));
    available.pCounterAvailabilityImage =
        resize(&device->availability, available.counterAvailabilityImageSize);
    CHECK(cuptiPmSamplingGetCounterAvailability(&available));
    CUptiResult result = CUPTI_SUCCESS;
    for (size_t i = 0; i < COUNT_OF(metrics); i++) {
        if (device->places[metrics[i].input])
            continue;
        device->names[device->name_count++] = metrics[i].name;
        result = configure(device);
        if (result == CUPTI_SUCCESS)
            device->places[metrics[i].input] = device->name_count;
        else
            device->name_count--;
    }
    return device->name_count > 0 && result != CUPTI_SUCCESS ? configure(device) : result;
}

static CUptiResult clear_samples(struct device *device) {
    PARAMETERS(PmSampling_CounterDataImage_Initialize, image, .pPmSamplingObject = device->sampler,
               .counterDataSize = device->samples.size, .pCounterData = device->samples.data);
    return cupti.cuptiPmSamplingCounterDataImageInitialize(&image);
}

/* Turing and GA100 can only count cycles, of about a nanosecond. */
static CUpti_PmSampling_TriggerMode trigger_of(const char *chip) {
    return strncasecmp(chip, "TU", 2) == 0 || strcasecmp(chip, "GA100") == 0
               ? CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_SYSCLK_INTERVAL
               : CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_TIME_INTERVAL;
}

static CUptiResult prepare(struct device *device, size_t index) {
    PARAMETERS(PmSampling_Enable, enable, .deviceIndex = index);
    CHECK(cuptiPmSamplingEnable(&enable));
    device->sampler = enable.pPmSamplingObject;
    PARAMETERS(PmSampling_SetConfig, set, .pPmSamplingObject = device->sampler,
               .configSize = device->configuration.size, .pConfig = device->configuration.data,
               .hardwareBufferSize = HARDWARE_BUFFER_SIZE, .samplingInterval = METER_INTERVAL_NS,
               .triggerMode = trigger_of(device->chip));
    CHECK(cuptiPmSamplingSetConfig(&set));
    PARAMETERS(PmSampling_GetCounterDataSize, size, .pPmSamplingObject = device->sampler,
               .pMetricNames = device->names, .numMetrics = device->name_count,
               .maxSamples = MOST_SAMPLES);
    CHECK(cuptiPmSamplingGetCounterDataSize(&size));
    resize(&device->samples, size.counterDataSize);
    return clear_samples(device);
}

static CUptiResult start(struct device *device) {
    PARAMETERS(PmSampling_Start, begin, .pPmSamplingObject = device->sampler);
    return cupti.cuptiPmSamplingStart(&begin);
}

static void give_up_unless_done(struct device *device, CUptiResult result) {
    if (result == CUPTI_SUCCESS)
        return;
    device->has_failed = true;
    complain(device->name, result);
}

/* Preparing a device is slow, and one that sampled meanwhile would overflow, so all start last. One
 * that fails is not disabled before the end, since that may shut CUPTI down for the others. */
static bool start_devices(void *driver) {
    while (device_count < METER_MOST_DEVICES &&
           toolkit_name_device(driver, (int)device_count, devices[device_count].name))
        device_count++;
    for (size_t i = 0; i < device_count; i++)
        give_up_unless_done(&devices[i], choose_metrics(&devices[i], i) ?: prepare(&devices[i], i));
    bool has_any = false;
    for (struct device *device = devices; device < devices + device_count; device++) {
        if (!device->has_failed)
            give_up_unless_done(device, start(device));
        has_any |= !device->has_failed;
    }
    return has_any;
}

static void stop(struct device *device) {
    PARAMETERS(PmSampling_Stop, end, .pPmSamplingObject = device->sampler);
    PARAMETERS(PmSampling_Disable, disable, .pPmSamplingObject = device->sampler);
    if (!device->sampler)
        return;
    cupti.cuptiPmSamplingStop(&end);
    cupti.cuptiPmSamplingDisable(&disable);
}

static bool open_cupti(void) {
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    __typeof__(cuInit) *initialize = driver ? dlsym(driver, "cuInit") : NULL;
    CUresult started = initialize ? initialize(0) : CUDA_ERROR_NO_DEVICE;
    if (started != CUDA_SUCCESS)
        return meter_say(
            started == CUDA_ERROR_NO_DEVICE ? METER_ABSENCE : METER_TROUBLE,
            "for an NVIDIA GPU, see that `nvidia-smi` works for this user",
            initialize ? "CUDA finds no device (error %d)" : "libcuda.so.1 was not found", started);
    void *library = toolkit_open_cupti(driver);
    bool is_whole = library;
#define FIND(name) TOOLKIT_FIND(cupti, name)
    FUNCTIONS(FIND)
    if (!is_whole)
        return meter_say(METER_TROUBLE,
                         "install the libcupti of CUDA 12.6 or later, no newer than the driver, "
                         "and set CUDA_HOME or put its folder in LD_LIBRARY_PATH",
                         "no CUPTI that can sample counters was found");
    PARAMETERS(Profiler_Initialize, profiler, NULL);
    CUptiResult result = cupti.cuptiProfilerInitialize(&profiler);
    return result == CUPTI_SUCCESS ? start_devices(driver) : complain("NVIDIA's GPUs", result);
}

/* A multiprocessor is idle without a warp. With one, it is active for the share of its issue slots
 * that it uses, and stalled for the rest. */
static void derive(const double in[INPUT_COUNT], struct meter_message *sample) {
    double *levels = sample->levels, seconds = (double)(sample->end_ns - sample->begin_ns) / 1e9;
    levels[METER_LEVEL_ACTIVE] = in[ISSUED];
    levels[METER_LEVEL_STALLED] = fdim(in[RESIDENT], in[ISSUED]);
    levels[METER_LEVEL_IDLE] = fdim(100, in[RESIDENT]);
    levels[METER_LEVEL_READ] = in[READ] / seconds;
    levels[METER_LEVEL_WRITTEN] = in[WRITTEN] / seconds;
    levels[METER_LEVEL_MISSES] =
        (isnan(in[MISSES]) ? in[SECTORS] * fdim(100, in[HIT_RATE]) / 100 : in[MISSES]) / seconds;
}

static CUptiResult evaluate(struct device *device, size_t index, struct meter_message *sample) {
    PARAMETERS(PmSampling_CounterData_GetSampleInfo, times, .pPmSamplingObject = device->sampler,
               .pCounterDataImage = device->samples.data,
               .counterDataImageSize = device->samples.size, .sampleIndex = index);
    CHECK(cuptiPmSamplingCounterDataGetSampleInfo(&times));
    double values[INPUT_COUNT + 1] = {NAN}, inputs[INPUT_COUNT];
    PARAMETERS(Profiler_Host_EvaluateToGpuValues, evaluation, .pHostObject = device->host,
               .pCounterDataImage = device->samples.data,
               .counterDataImageSize = device->samples.size, .rangeIndex = index,
               .ppMetricNames = device->names, .numMetrics = device->name_count,
               .pMetricValues = values + 1);
    CHECK(cuptiProfilerHostEvaluateToGpuValues(&evaluation));
    for (int input = 0; input < INPUT_COUNT; input++)
        inputs[input] = values[device->places[input]];
    if (device->places[HIT_RATE] && inputs[SECTORS] == 0) /* and so has no value */
        inputs[HIT_RATE] = 0;
    *sample = meter_sample(device->name, times.startTimestamp, times.endTimestamp);
    derive(inputs, sample);
    return CUPTI_SUCCESS;
}

static CUptiResult take_samples(struct device *device, struct meter_message *samples,
                                size_t *count) {
    PARAMETERS(PmSampling_GetCounterDataInfo, info, .pCounterDataImage = device->samples.data,
               .counterDataImageSize = device->samples.size);
    CHECK(cuptiPmSamplingGetCounterDataInfo(&info));
    CUptiResult result = CUPTI_SUCCESS;
    for (size_t i = 0; result == CUPTI_SUCCESS && i < MIN(info.numCompletedSamples, MOST_SAMPLES);
         i++)
        result = evaluate(device, i, &samples[(*count)++]);
    return result ?: clear_samples(device);
}

/* An image holds only so many samples. All that wait are sent together, as the clocks are fitted by
 * the newest. CUPTI tells of an overflow in two ways, and samples no more after one. */
static CUptiResult read_device(struct device *device) {
    static struct meter_message samples[MOST_ROUNDS * MOST_SAMPLES];
    size_t count = 0;
    uint64_t read_ns = 0;
    for (int round = 0; round < MOST_ROUNDS; round++) {
        PARAMETERS(PmSampling_DecodeData, decode, .pPmSamplingObject = device->sampler,
                   .pCounterDataImage = device->samples.data,
                   .counterDataImageSize = device->samples.size);
        CUptiResult result = cupti.cuptiPmSamplingDecodeData(&decode);
        read_ns = meter_clock_ns();
        if (result == CUPTI_ERROR_OUT_OF_MEMORY || decode.overflow) {
            device->has_failed = true;
            meter_say(METER_TROUBLE, "leave Attune a CPU of its own",
                      "the counters of %s were not read in time, so their readings end early",
                      device->name);
            return CUPTI_SUCCESS;
        }
        result = result ?: take_samples(device, samples, &count);
        if (result != CUPTI_SUCCESS)
            return result;
        if (decode.decodeStopReason != CUPTI_PM_SAMPLING_DECODE_STOP_REASON_COUNTER_DATA_FULL)
            break;
    }
    stream_send(&device->stream, samples, count, read_ns);
    return CUPTI_SUCCESS;
}

static void read_cupti(void) {
    for (struct device *device = devices; device < devices + device_count; device++)
        if (!device->has_failed)
            give_up_unless_done(device, read_device(device));
}

static void close_cupti(void) {
    for (size_t i = 0; i < device_count; i++)
        stop(&devices[i]);
}

const struct vendor vendor_cupti = {"cupti", 20, open_cupti, read_cupti, close_cupti};
