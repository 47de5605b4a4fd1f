/* How busy NVIDIA's devices are, and the memory of each process on them. The driver brings the
 * library but not its header, so the little that is used of that is declared here. */
#include "meter/meter.h"

#include <dlfcn.h>
#include <stdio.h>

enum { SUCCESS = 0, DRIVER_NOT_LOADED = 9, MOST_PROCESSES = 1024 };

struct pci_info {
    char legacy_id[16];
    unsigned domain, bus, device, device_id, subsystem_id;
    char id[32];
};

struct utilization {
    unsigned gpu, memory;
};

struct process_info {
    unsigned pid;
    unsigned long long bytes; /* all ones if it is not known */
    unsigned gpu_instance, compute_instance;
};

typedef int process_lister(void *device, unsigned *count, struct process_info *processes);

static int (*initialize)(void), (*shut_down)(void), (*get_count)(unsigned *count);
static int (*get_device)(unsigned index, void **device);
static int (*get_name)(void *device, char *name, unsigned size);
static int (*get_pci_info)(void *device, struct pci_info *info);
static int (*get_utilization)(void *device, struct utilization *utilization);
static const char *(*describe)(int result);
static process_lister *listers[2];

static struct device {
    void *handle;
    char name[128];
    bool lacks_utilization, lacks_processes; /* which has been said */
} devices[METER_MOST_DEVICES];
static size_t device_count;
static uint64_t read_ns;

static bool load(void *library) {
    listers[0] = dlsym(library, "nvmlDeviceGetComputeRunningProcesses_v2");
    listers[1] = dlsym(library, "nvmlDeviceGetGraphicsRunningProcesses_v2");
    return (initialize = dlsym(library, "nvmlInit_v2")) &&
           (shut_down = dlsym(library, "nvmlShutdown")) &&
           (describe = dlsym(library, "nvmlErrorString")) &&
           (get_count = dlsym(library, "nvmlDeviceGetCount_v2")) &&
           (get_device = dlsym(library, "nvmlDeviceGetHandleByIndex_v2")) &&
           (get_name = dlsym(library, "nvmlDeviceGetName")) &&
           (get_pci_info = dlsym(library, "nvmlDeviceGetPciInfo_v3")) &&
           (get_utilization = dlsym(library, "nvmlDeviceGetUtilizationRates")) && listers[0] &&
           listers[1];
}

static bool open_nvml(void) {
    static const char install[] = "for an NVIDIA GPU, install its driver, 460 or later; in a "
                                  "container, give it the GPU and the `utility` capability";
    void *library = dlopen("libnvidia-ml.so.1", RTLD_NOW);
    if (!library)
        return meter_say(METER_ABSENCE, install, "libnvidia-ml.so.1 was not found");
    if (!load(library))
        return meter_say(METER_TROUBLE, install, "this NVML is too old");
    unsigned count = 0;
    int result = initialize() ?: get_count(&count);
    if (result != SUCCESS)
        return meter_say(result == DRIVER_NOT_LOADED ? METER_ABSENCE : METER_TROUBLE,
                         "see that `nvidia-smi` works for this user", "NVML would not start: %s",
                         describe(result));
    for (unsigned i = 0; i < count && device_count < METER_MOST_DEVICES; i++) {
        struct device *device = &devices[device_count];
        char model[96] = "";
        struct pci_info pci;
        if (get_device(i, &device->handle) || get_name(device->handle, model, sizeof model) ||
            get_pci_info(device->handle, &pci))
            continue; /* it is another job's */
        snprintf(device->name, sizeof device->name, "%s (%04x:%02x:%02x.0)", model, pci.domain,
                 pci.bus, pci.device);
        device_count++;
    }
    read_ns = meter_clock_ns();
    return device_count > 0 ||
           meter_say(METER_ABSENCE, install, "NVML has no device that this user may use");
}

/* A process that both computes and draws is in both lists, with the same memory. */
static void read_processes(struct device *device, uint64_t now_ns) {
    static struct process_info processes[MOST_PROCESSES];
    for (size_t i = 0; i < COUNT_OF(listers); i++) {
        unsigned count = MOST_PROCESSES;
        int result = listers[i](device->handle, &count, processes);
        if (result != SUCCESS && !device->lacks_processes) {
            device->lacks_processes = true;
            meter_say(METER_TROUBLE, "", "%s does not tell its processes' memory: %s", device->name,
                      describe(result));
        }
        for (unsigned k = 0; result == SUCCESS && k < MIN(count, MOST_PROCESSES); k++) {
            struct meter_message sample = meter_sample(device->name, read_ns, now_ns);
            sample.pid = (int32_t)processes[k].pid;
            sample.levels[METER_LEVEL_MEMORY] = (double)processes[k].bytes;
            if (sample.pid > 0 && ~processes[k].bytes)
                meter_send(&sample);
        }
    }
}

static void read_nvml(void) {
    uint64_t now_ns = meter_clock_ns();
    for (struct device *device = devices; device < devices + device_count; device++) {
        struct utilization utilization;
        int result = get_utilization(device->handle, &utilization);
        if (result == SUCCESS) {
            struct meter_message sample = meter_sample(device->name, read_ns, now_ns);
            sample.levels[METER_LEVEL_BUSY] = utilization.gpu;
            meter_send(&sample);
        } else if (!device->lacks_utilization) {
            device->lacks_utilization = true;
            meter_say(METER_TROUBLE, "a GPU that is divided by MIG never does",
                      "%s does not tell how busy it is: %s", device->name, describe(result));
        }
        read_processes(device, now_ns);
    }
    read_ns = now_ns;
}

static void close_nvml(void) { shut_down(); }

const struct vendor vendor_nvml = {"nvml", 100, open_nvml, read_nvml, close_nvml};
