/* The program's calls to the runtime and to the driver. Only the outermost is reported. */
#include "base/macros.h"
#include "cuda/tracer.h"

#include <stdlib.h>

enum { ID_LIMIT = 2048, LAUNCHES_KEPT = 1 << 18 };

/* By how a name goes on after "cuda" or "cu". Numbers of callbacks differ between versions. */
static const struct {
    const char *start;
    enum callee_kind kind;
} rules[] = {
    {"Launch", CALLEE_LAUNCH},
    {"GraphLaunch", CALLEE_LAUNCH},
    {"Memset", CALLEE_LAUNCH},
    {"Memcpy", CALLEE_WAIT}, /* unless it is asynchronous */
    {"CtxSynchronize", CALLEE_WAIT},
    {"DeviceSynchronize", CALLEE_WAIT},
    {"EventSynchronize", CALLEE_WAIT},
    {"StreamSynchronize", CALLEE_WAIT},
    {"ThreadSynchronize", CALLEE_WAIT},
    {"ModuleLoad", CALLEE_BUILD},
    {"LibraryLoad", CALLEE_BUILD},
    {"LinkAdd", CALLEE_BUILD},
    {"LinkComplete", CALLEE_BUILD},
    {"GraphInstantiate", CALLEE_BUILD},
    {"CtxCreate", CALLEE_SETUP},
    {"CtxDestroy", CALLEE_SETUP},
    {"DevicePrimaryCtxRe", CALLEE_SETUP},
    {"DeviceReset", CALLEE_SETUP},
    {"Malloc", CALLEE_SETUP},
    {"MemAlloc", CALLEE_SETUP},
    {"HostAlloc", CALLEE_SETUP},
    {"MemHostAlloc", CALLEE_SETUP},
    {"HostRegister", CALLEE_SETUP},
    {"MemHostRegister", CALLEE_SETUP},
    {"Free", CALLEE_SETUP},
    {"MemFree", CALLEE_SETUP},
};

static struct function {
    const char *name; /* NULL if it is not followed */
    enum callee_kind kind;
    bool launches;
} functions[2][ID_LIMIT];

/* By correlation id. That is 0 while the rest changes. */
static struct launch {
    _Atomic uint32_t correlation, origin;
    _Atomic uint64_t begin_ns;
} launches[LAUNCHES_KEPT];

static _Thread_local struct {
    const struct function *function; /* NULL outside any */
    struct gpu_call call;
} outermost __attribute__((tls_model("initial-exec")));

static struct function *function_of(CUpti_CallbackDomain domain, CUpti_CallbackId id) {
    return &functions[domain == CUPTI_CB_DOMAIN_RUNTIME_API][id];
}

/* `full_name` is like "cudaMemcpyAsync_ptsz_v7000". */
static struct function classify(const char *full_name) {
    const char *rest = full_name + (strncmp(full_name, "cuda", 4) == 0 ? 4 : strnlen(full_name, 2));
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        if (strncmp(rest, rules[i].start, strlen(rules[i].start)) != 0)
            continue;
        bool is_copy = strcmp(rules[i].start, "Memcpy") == 0;
        enum callee_kind kind = is_copy && strstr(rest, "Async") ? CALLEE_LAUNCH : rules[i].kind;
        return (struct function){strndup(full_name, strcspn(full_name, "_")), kind,
                                 is_copy || kind == CALLEE_LAUNCH};
    }
    return (struct function){0};
}

CUptiResult calls_enable(CUpti_SubscriberHandle subscriber) {
    static const CUpti_CallbackDomain domains[] = {CUPTI_CB_DOMAIN_DRIVER_API,
                                                   CUPTI_CB_DOMAIN_RUNTIME_API};
    CUptiResult outcome = CUPTI_ERROR_NOT_SUPPORTED;
    for (size_t i = 0; i < COUNT_OF(domains); i++)
        for (CUpti_CallbackId id = 1; id < ID_LIMIT; id++) {
            const char *name = NULL;
            if (tracer.cuptiGetCallbackName(domains[i], id, &name) != CUPTI_SUCCESS || !name)
                continue;
            struct function *function = function_of(domains[i], id);
            *function = classify(name);
            if (!function->name)
                continue;
            CUptiResult result = tracer.cuptiEnableCallback(1, subscriber, domains[i], id);
            if (outcome != CUPTI_SUCCESS) /* an obsolete function may be refused */
                outcome = result;
        }
    return outcome;
}

static void keep_launch(uint32_t correlation, const struct gpu_call *call) {
    struct launch *launch = &launches[correlation % LAUNCHES_KEPT];
    launch->correlation = 0;
    launch->origin = call->origin;
    launch->begin_ns = call->begin_ns;
    launch->correlation = correlation;
}

struct gpu_launch calls_launch_of(uint32_t correlation) {
    const struct launch *launch = &launches[correlation % LAUNCHES_KEPT];
    if (!correlation || launch->correlation != correlation)
        return (struct gpu_launch){0};
    struct gpu_launch found = {.begin_ns = launch->begin_ns, .origin = launch->origin};
    return launch->correlation == correlation ? found : (struct gpu_launch){0};
}

/* A launch is kept as its call begins, since a blocking copy's record may come before it ends. The
 * call that initializes CUDA may end without having begun. */
void CUPTIAPI calls_callback(void *context, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                             const void *data) {
    (void)context;
    const CUpti_CallbackData *about = data;
    struct cuda_counters *counters = tracer.counters;
    if (!counters || id >= ID_LIMIT ||
        (domain != CUPTI_CB_DOMAIN_DRIVER_API && domain != CUPTI_CB_DOMAIN_RUNTIME_API))
        return;
    const struct function *function = function_of(domain, id);
    if (about->callbackSite == CUPTI_API_ENTER) {
        if (!outermost.function) {
            outermost.function = function;
            outermost.call = gpu_call_begin(function->name, function->kind, HOOK_CALLER);
        }
        keep_launch(about->correlationId, &outermost.call);
    } else if (outermost.function == function) {
        outermost.function = NULL;
        outermost.call.caller = HOOK_CALLER;
        gpu_call_end(&outermost.call);
        if (function->launches)
            counters->launch_count++;
    }
}
