/* Fills the table of each stub that loads us. The OpenMP and TBB runtimes have one whether or not
 * their user knows, so unless more was asked for they get only what is cheap and telling. */
#include "base/macros.h"
#include "names.h"
#include "wire/openmp.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>

struct call {
    const char *name;
    void *function;
};

#define CALL(result, name, parameters) {"__itt_" #name, itt_##name},
static const struct call common_calls[] = {ITT_COMMON_CALLS(CALL){0}};
static const struct call detail_calls[] = {ITT_DETAIL_CALLS(CALL){0}};

/* OpenMP's regions. Races between the threads that start them only blur the limit. */
static struct {
    _Atomic bool is_muted;
    _Atomic uint32_t count;
    _Atomic uint64_t counted_since_ns;
} regions;

static bool starts_with(const char *text, const char *prefix) {
    return strnlen(text, strlen(prefix)) == strlen(prefix) &&
           memcmp(text, prefix, strlen(prefix)) == 0;
}

static struct itt_domain *create_runtime_domain(const char *text) {
    struct itt_domain *domain = itt_domain_create(text);
    for (; text && *text; text++)
        if (starts_with(text, "$omp$barrier"))
            domain->flags = 0;
    return domain;
}

static uint64_t get_region_timestamp(void) {
    return atomic_load_explicit(&regions.is_muted, memory_order_relaxed) ? 0 : now_ns();
}

static void submit_region(struct itt_domain *domain, const struct itt_id *id, uint64_t begin,
                          uint64_t end) {
    if (regions.is_muted) {
        domain->flags = 0;
        return;
    }
    itt_frame_submit_v3(domain, id, begin, end);
    if (begin - regions.counted_since_ns > 1000000000) {
        regions.counted_since_ns = begin;
        regions.count = 0;
    }
    if (++regions.count < ITT_REGION_RATE_LIMIT)
        return;
    ENTER(thread);
    regions.is_muted = true;
    if (thread_is_live(thread))
        thread_send_moment(thread, ITT_MUTED, NULL);
}

static const struct call runtime_calls[] = {
    {"__itt_domain_create", create_runtime_domain},
    {"__itt_get_timestamp", get_region_timestamp},
    {"__itt_frame_submit_v3", submit_region},
    {0},
};

static void *find_call(const struct call *call, const char *name) {
    while (call->name && strcmp(call->name, name) != 0)
        call++;
    return call->function;
}

static bool is_runtime(const char *path) {
    const char *file = basename(path);
    return starts_with(file, "libomp") || starts_with(file, "libiomp") ||
           starts_with(file, "libgomp") || starts_with(file, "libtbb");
}

void itt_api_init(struct itt_stub *stub, int groups) {
    int old_errno = errno;
    struct link_map *object = NULL;
    dladdr1(stub, &(Dl_info){0}, (void **)&object, RTLD_DL_LINKMAP);
    bool is_spared = object && is_runtime(object->l_name) && !process_traces_runtimes();
    if (is_spared && getenv(OPENMP_VARIABLE)) /* that library tells more of the same regions */
        regions.is_muted = true;
    if (object && !*object->l_name)
        names_adopt(stub);
    for (const struct itt_slot *slot = stub->slots; slot->name; slot++) {
        void *function = find_call(is_spared ? runtime_calls : detail_calls, slot->name)
                             ?: find_call(common_calls, slot->name);
        /* The finer calls around a spin have the same names, and would count each wait twice. */
        *slot->call = function && slot->group != ITT_GROUP_FINE_SYNC ? function : slot->idle_call;
    }
    errno = old_errno;
}

const char *itt_api_version(void) { return "Attune " ATTUNE_VERSION; }
