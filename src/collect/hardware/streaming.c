#include "collect/hardware/streaming.h"

#include "base/cgroup.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "collect/machine.h"
#include "collect/procfs.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>

enum {
    CACHE_MULTIPLE = 4, /* of a thread's share of the last cache, so that next to nothing hits */
    SMALLEST_BYTES = 8 << 20,
    USUAL_CACHE_BYTES = 32 << 20,
    LINE_BYTES = 64,
    STEP_BYTES = 256 << 10,
};

struct streamer {
    struct streaming *streaming;
    pthread_t thread;
    uint32_t cpu;
    size_t size;
    volatile uint8_t *memory;
};

struct streaming {
    VECTOR(struct streamer) streamers;
    size_t started_count;
    _Atomic size_t ready_count;
    _Atomic bool should_stop;
};

size_t streaming_size(uint32_t cpu, const cpu_list *allowed) {
    size_t cache_bytes = USUAL_CACHE_BYTES, sharer_count = 1;
    for (unsigned index = 0;; index++) { /* the last is the largest */
        AUTO(free) char *folder =
            string_format("/sys/devices/system/cpu/cpu%u/cache/index%u", cpu, index);
        AUTO(free) char *kilobytes = file_read_text("%s/size", folder);
        AUTO(free) char *list = file_read_text("%s/shared_cpu_list", folder);
        AUTO(vector) cpu_list sharers = {0};
        if (!kilobytes || !list || !cpu_list_parse(list, &sharers))
            break;
        cache_bytes = strtoul(kilobytes, NULL, 10) << 10;
        sharer_count = 0;
        vector_each (sharer, &sharers)
            sharer_count += cpu_list_has(allowed, *sharer);
    }
    return roundup(MAX(CACHE_MULTIPLE * cache_bytes / MAX(sharer_count, 1), SMALLEST_BYTES),
                   STEP_BYTES);
}

/* One byte brings its whole line. Reading half and writing half keeps more of them on their way
 * than either alone. */
static void stream(const struct streamer *streamer) {
    volatile uint8_t *from = streamer->memory, *to = from + streamer->size / 2;
    for (size_t begin = 0; !streamer->streaming->should_stop;
         begin = (begin + STEP_BYTES / 2) % (streamer->size / 2))
        for (size_t i = begin; i < begin + STEP_BYTES / 2; i += LINE_BYTES)
            to[i] = from[i];
}

static void *run(void *context) {
    struct streamer *streamer = context;
    cpu_set_t own[CPU_NUMBER_LIMIT / CPU_SETSIZE] = {0};
    CPU_SET_S(streamer->cpu, sizeof own, own);
    sched_setaffinity(0, sizeof own, own);
    size_t page_size = getpagesize();
    for (size_t i = 0; i < streamer->size; i += page_size) /* which puts it on this CPU's node */
        streamer->memory[i] = 1;
    streamer->streaming->ready_count++;
    stream(streamer);
    return NULL;
}

static struct error *start_streamer(struct streamer *streamer) {
    void *memory =
        mmap(NULL, streamer->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return error_from_errno("its memory cannot be had");
    madvise(memory, streamer->size, MADV_HUGEPAGE);
    streamer->memory = memory;
    errno = pthread_create(&streamer->thread, NULL, run, streamer);
    return errno ? error_from_errno("its threads cannot be started") : NULL;
}

struct error *streaming_check_room(uint64_t total) {
    AUTO(free) char *meminfo = file_read_text("/proc/meminfo");
    if (total >
        MIN(procfs_number(meminfo, "MemAvailable") << 10, cgroup_own_memory_limit_bytes()) / 4)
        return error_new(ERROR_FAILED, "its %u MB are over a quarter of the memory at hand",
                         (unsigned)(total >> 20));
    return NULL;
}

struct error *streaming_start(struct streaming **out) {
    AUTO(vector) cpu_list cpus = {0};
    machine_add_allowed_cpus(&cpus);
    AUTO(streaming) struct streaming *streaming = NEW(struct streaming);
    uint64_t total = 0;
    vector_each (cpu, &cpus) {
        vector_push(&streaming->streamers,
                    (struct streamer){streaming, .cpu = *cpu, streaming_size(*cpu, &cpus)});
        total += vector_last(&streaming->streamers)->size;
    }
    TRY(streaming_check_room(total));
    vector_each (streamer, &streaming->streamers) {
        TRY(start_streamer(streamer));
        streaming->started_count++;
    }
    while (streaming->ready_count < streaming->started_count)
        nanosleep(&(struct timespec){0, NS_PER_MS}, NULL);
    *out = MOVE(streaming);
    return NULL;
}

void streaming_free(struct streaming *streaming) {
    streaming->should_stop = true;
    for (size_t i = 0; i < streaming->started_count; i++)
        pthread_join(streaming->streamers.items[i].thread, NULL);
    vector_each (streamer, &streaming->streamers)
        if (streamer->memory)
            munmap((void *)streamer->memory, streamer->size);
    vector_deinit(&streaming->streamers);
    free(streaming);
}
