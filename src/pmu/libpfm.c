#include "pmu/libpfm.h"

#include <dlfcn.h>

/* The library's interface, so that building needs none of it. */
enum { PFM_KERNEL_AND_USER = 0x01 | 0x08, PFM_FOR_PERF_EVENTS = 1 };

struct pfm_encoding {
    struct perf_event_attr *attr;
    char **full_name;
    size_t size;
    int index, cpu, flags, padding;
};

typedef int encode_function(const char *name, int levels, int system, void *encoding);

static encode_function *load(void) {
    void *library = dlopen("libpfm.so.4", RTLD_LAZY);
    int (*initialize)(void) = library ? dlsym(library, "pfm_initialize") : NULL;
    return initialize && initialize() == 0 ? dlsym(library, "pfm_get_os_event_encoding") : NULL;
}

bool libpfm_encode(const char *name, struct pmu_event *out) {
    static encode_function *encode;
    encode = encode ?: load();
    /* With room for a library that knows a longer one. */
    struct perf_event_attr attr[4] = {0};
    struct pfm_encoding encoding = {attr, .size = sizeof encoding};
    if (!encode || encode(name, PFM_KERNEL_AND_USER, PFM_FOR_PERF_EVENTS, &encoding) != 0)
        return false;
    *out = (struct pmu_event){attr->type, {attr->config, attr->config1, attr->config2}, 1};
    return true;
}
