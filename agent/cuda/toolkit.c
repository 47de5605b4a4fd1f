#include "cuda/toolkit.h"

#include "base/macros.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

static const struct {
    int major;
    const char *file;
} releases[] = {{13, "libcupti.so.13"}, {12, "libcupti.so.12"}, {11, "libcupti.so.11.8"}};

static void *open_release(const char *file) {
    static const char *const folders[] = {"lib64", "extras/CUPTI/lib64", "lib"};
    const char *home = getenv("CUDA_HOME") ?: getenv("CUDA_PATH") ?: "/usr/local/cuda";
    void *library = dlopen(file, RTLD_NOW);
    for (size_t i = 0; !library && i < COUNT_OF(folders); i++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/%s/%s", home, folders[i], file);
        library = dlopen(path, RTLD_NOW);
    }
    return library;
}

void *toolkit_open_cupti(void *driver) {
    __typeof__(cuDriverGetVersion) *get_version = dlsym(driver, "cuDriverGetVersion");
    int version = INT_MAX;
    if (get_version)
        get_version(&version);
    void *library = NULL;
    for (size_t i = 0; !library && i < COUNT_OF(releases); i++)
        library = dlopen(releases[i].file, RTLD_NOW | RTLD_NOLOAD);
    for (size_t i = 0; !library && i < COUNT_OF(releases); i++)
        if (releases[i].major <= version / 1000)
            library = open_release(releases[i].file);
    dlerror(); /* the program must not find our error there */
    return library;
}

bool toolkit_name_device(void *driver, int ordinal, char name[TOOLKIT_NAME_SIZE]) {
    __typeof__(cuDeviceGet) *get = dlsym(driver, "cuDeviceGet");
    __typeof__(cuDeviceGetName) *get_name = dlsym(driver, "cuDeviceGetName");
    __typeof__(cuDeviceGetPCIBusId) *get_bus = dlsym(driver, "cuDeviceGetPCIBusId");
    CUdevice device;
    char model[96] = "", bus[20] = "";
    if (!get || !get_name || !get_bus || get(&device, ordinal) != CUDA_SUCCESS ||
        get_name(model, sizeof model - 1, device) != CUDA_SUCCESS ||
        get_bus(bus, sizeof bus - 1, device) != CUDA_SUCCESS)
        return false;
    for (char *letter = bus; *letter; letter++)
        *letter = (char)tolower(*letter);
    snprintf(name, TOOLKIT_NAME_SIZE, "%s (%s)", model, bus);
    return true;
}
