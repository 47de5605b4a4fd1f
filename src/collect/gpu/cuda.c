#include "collect/gpu/cuda.h"

#include "base/host.h"
#include "base/memory.h"
#include "collect/agent/library.h"
#include "collect/gpu/source.h"
#include "wire/cuda.h"

#include <inttypes.h>

#define INJECTION_VARIABLE "CUDA_INJECTION64_PATH"

extern const struct bytes embedded_cuda; /* empty in a build without CUDA's headers */

struct cuda {
    struct session *session;
    bool was_told[CUDA_TROUBLE_COUNT];
    uint64_t dropped_count, cut_count;
};

static void on_message(void *context, struct hooked_thread *thread, uint32_t kind,
                       struct cursor *payload) {
    static const struct {
        const char *reason, *hint;
    } words[CUDA_TROUBLE_COUNT] = {
        [CUDA_NO_CUPTI] = {"no CUPTI that suits the driver was found",
                           "install the CUDA toolkit's libcupti, no newer than the driver, and set "
                           "CUDA_HOME or put its folder in LD_LIBRARY_PATH"},
        [CUDA_OTHER_VERSION] = {"the records of this CUPTI are not known",
                                "use a CUPTI from CUDA 11.8 on, and build Attune with headers of "
                                "its major version or a later one"},
        [CUDA_CUPTI_IS_HELD] = {"another tool holds CUPTI",
                                "run without Nsight, cuda-gdb and the program's own profiler"},
        [CUDA_CUPTI_REFUSES] = {"CUPTI would not start",
                                "use the CUPTI of the CUDA version that `nvidia-smi` shows"},
    };
    (void)thread;
    struct cuda *cuda = context;
    uint32_t trouble;
    cursor_copy(payload, &trouble, sizeof trouble);
    const char *details = cursor_string(payload);
    if (kind != CUDA_TROUBLE || payload->failed || trouble >= CUDA_TROUBLE_COUNT ||
        cuda->was_told[trouble])
        return;
    cuda->was_told[trouble] = true;
    session_warn(cuda->session,
                 error_hint(error_new(ERROR_FAILED, "CUDA is not recorded, as %s%s%s",
                                      words[trouble].reason, *details ? ": " : "", details),
                            "%s", words[trouble].hint));
}

static void on_process_ended(void *context, struct hooked_process *process) {
    struct cuda *cuda = context;
    const struct cuda_counters *counters = process->counters;
    cuda->dropped_count += counters->dropped_count;
    cuda->cut_count += counters->launch_count > counters->flushed_count;
}

static void on_stopped(void *context, uint64_t dropped_count) {
    (void)dropped_count;
    struct cuda *cuda = context;
    if (cuda->dropped_count > 0)
        session_warn(cuda->session,
                     error_hint(error_new(ERROR_FAILED,
                                          "the result lacks %" PRIu64 " of the CUDA commands, as "
                                          "CUPTI had no room for their records",
                                          cuda->dropped_count),
                                "leave the program a spare CPU and some free memory"));
    if (cuda->cut_count > 0)
        session_warn(cuda->session,
                     error_hint(error_new(ERROR_FAILED,
                                          "the last CUDA commands of %" PRIu64 " of the processes "
                                          "may be missing, as CUPTI had not handed them over",
                                          cuda->cut_count),
                                "a process that exits, rather than being killed or outlasting the "
                                "recording, has them all"));
}

/* All that a build without CUDA has. It speaks only to those who use that. */
struct absence {
    struct source source;
    struct session *session;
};

static void do_nothing(struct source *source) { (void)source; }
static void free_absence(struct source *source) { free(source); }

static void warn_of_absence(struct source *source) {
    struct session *session = ((struct absence *)source)->session;
    vector_each (module, &session->modules.all) {
        if (strncmp(basename((*module)->record.path), "libcuda.so", strlen("libcuda.so")) != 0)
            continue;
        session_warn(session, error_hint(error_new(ERROR_FAILED, "CUDA is not recorded, as this "
                                                                 "Attune was built without it"),
                                         "build Attune where the CUDA toolkit's headers are"));
        return;
    }
}

/* The library is preloaded too, for its stacks and to see `_exit`. The driver takes only one, and
 * two tools would take CUPTI's buffers from each other, so the user's own stays. */
struct error *cuda_source_open(struct session *session, struct target *target,
                               struct source **out) {
    if (embedded_cuda.size == 0) {
        struct absence *absence = NEW(struct absence);
        *absence =
            (struct absence){{do_nothing, do_nothing, warn_of_absence, free_absence}, session};
        *out = &absence->source;
        return NULL;
    }
    const char *theirs = getenv(INJECTION_VARIABLE) ?: "";
    if (*theirs && strcmp(basename(theirs), CUDA_LIBRARY) != 0)
        return error_hint(error_new(ERROR_FAILED, INJECTION_VARIABLE " names another tool"),
                          "unset it: the driver loads only one");
    AUTO(free) char *entry = NULL;
    TRY(library_place_for_each_platform(CUDA_LIBRARY, embedded_cuda, &entry));
    AUTO(free) struct cuda *cuda = NEW(struct cuda);
    cuda->session = session;
    TRY(gpu_source_open(session, target,
                        (struct gpu_library){"CUDA",
                                             "Stream",
                                             {CUDA_LIBRARY, CUDA_VARIABLE, embedded_cuda},
                                             {cuda, on_message, .process_ended = on_process_ended,
                                              .stopped = on_stopped, .free = free}},
                        out));
    cuda = NULL;
    /* Nothing says that the driver leaves $PLATFORM to the loader. */
    AUTO(free) char *path = string_format("%.*s" HOST_ARCHITECTURE "/" CUDA_LIBRARY,
                                          (int)(strrchr(entry, '$') - entry), entry);
    target_set_variable(target, INJECTION_VARIABLE, path);
    return NULL;
}
