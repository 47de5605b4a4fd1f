/* CUPTI's buffers, and the kernels and transfers in them.
 *
 * Each version of CUPTI has records of its own, which add fields at the end. They are read here by
 * the layouts of CUDA 11, and so only as far as all supported versions agree. */
#include "base/macros.h"
#include "cuda/tracer.h"

#include <stdio.h>
#include <stdlib.h>

/* CUPTI hands over only a buffer whose records are all finished, so a small one comes sooner. */
enum { BUFFER_SIZE = 256 << 10, MOST_BUFFERS = 1024, MOST_DEVICES = 64 };

struct buffer {
    struct buffer *next;
    size_t size;
    _Alignas(16) uint8_t records[BUFFER_SIZE];
};

static struct buffer *_Atomic completed; /* the latest first */
static atomic_int buffer_count;
static char device_names[MOST_DEVICES][TOOLKIT_NAME_SIZE];

/* Without one, CUPTI drops records and counts them. */
static void CUPTIAPI lend_buffer(uint8_t **records, size_t *size, size_t *record_limit) {
    struct buffer *buffer = buffer_count < MOST_BUFFERS ? calloc(1, sizeof *buffer) : NULL;
    buffer_count += buffer != NULL;
    *records = buffer ? buffer->records : NULL;
    *size = buffer ? BUFFER_SIZE : 0;
    *record_limit = 0;
}

static void count_dropped(CUcontext context, uint32_t stream) {
    struct cuda_counters *counters = tracer.counters;
    size_t count = 0;
    if (counters &&
        tracer.cuptiActivityGetNumDroppedRecords(context, stream, &count) == CUPTI_SUCCESS)
        counters->dropped_count += count;
}

static void CUPTIAPI take_buffer(CUcontext context, uint32_t stream, uint8_t *records, size_t room,
                                 size_t size) {
    count_dropped(context, stream);
    if (!records)
        return;
    struct buffer *buffer = (struct buffer *)(records - offsetof(struct buffer, records));
    buffer->size = MIN(size, room);
    buffer->next = completed;
    while (!atomic_compare_exchange_weak(&completed, &buffer->next, buffer))
        continue;
}

static uint64_t CUPTIAPI read_clock(void) { return hook_clock_ns(); }

CUptiResult records_enable(void) {
    /* The plain kind of kernel would make them run one at a time. */
    static const CUpti_ActivityKind kinds[] = {
        CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
        CUPTI_ACTIVITY_KIND_MEMCPY2, CUPTI_ACTIVITY_KIND_MEMSET};
    CUptiResult result = tracer.cuptiActivityRegisterTimestampCallback(read_clock)
                             ?: tracer.cuptiActivityRegisterCallbacks(lend_buffer, take_buffer);
    for (size_t i = 0; result == CUPTI_SUCCESS && i < COUNT_OF(kinds); i++)
        result = tracer.cuptiActivityEnable(kinds[i]);
    return result;
}

/* The driver answers only between its start and its end, so it is asked early. */
static void name_devices(void) {
    if (!*device_names[0])
        for (int i = 0; i < MOST_DEVICES && toolkit_name_device(tracer.driver, i, device_names[i]);)
            i++;
}

static enum callee_kind direction_of(uint8_t copy_kind) {
    switch (copy_kind) {
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOD:
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOA:
        return CALLEE_TO_DEVICE;
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOH:
    case CUPTI_ACTIVITY_MEMCPY_KIND_ATOH:
        return CALLEE_FROM_DEVICE;
    case CUPTI_ACTIVITY_MEMCPY_KIND_ATOA:
    case CUPTI_ACTIVITY_MEMCPY_KIND_ATOD:
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOA:
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOD:
    case CUPTI_ACTIVITY_MEMCPY_KIND_PTOP:
        return CALLEE_WITHIN_DEVICE;
    default:
        return CALLEE_OTHER_TRANSFER;
    }
}

static void report(struct gpu_command command, uint32_t device, uint32_t stream) {
    if (!command.begin_ns || command.end_ns < command.begin_ns) {
        gpu_count_untimed();
        return;
    }
    char unnamed[32];
    bool is_named = device < MOST_DEVICES && *device_names[device];
    if (!is_named)
        snprintf(unnamed, sizeof unnamed, "CUDA device %u", device);
    gpu_report_command(&(struct gpu_queue){is_named ? device_names[device] : unnamed, stream,
                                           .has_host_clock = true},
                       &command);
}

#define REPORT(record, name, kind, bytes)                                                          \
    report((struct gpu_command){name, kind, bytes, calls_launch_of((record)->correlationId), 0,    \
                                (record)->start, (record)->end},                                   \
           (record)->deviceId, (record)->streamId)

/* The nodes of a graph each have a record, with the correlation id of the graph's launch. */
static void read_record(const CUpti_Activity *record) {
    if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
        const CUpti_ActivityKernel5 *kernel = (const void *)record;
        REPORT(kernel, kernel->name ?: "[Unnamed Kernel]", CALLEE_KERNEL, 0);
    } else if (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY) {
        const CUpti_ActivityMemcpy4 *copy = (const void *)record;
        REPORT(copy, NULL, direction_of(copy->copyKind), copy->bytes);
    } else if (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY2) {
        const CUpti_ActivityMemcpyPtoP3 *copy = (const void *)record;
        REPORT(copy, "Peer", CALLEE_WITHIN_DEVICE, copy->bytes);
    } else if (record->kind == CUPTI_ACTIVITY_KIND_MEMSET) {
        const CUpti_ActivityMemset3 *fill = (const void *)record;
        REPORT(fill, NULL, CALLEE_FILL, fill->bytes);
    }
}

static void read_buffer(struct buffer *buffer) {
    CUpti_Activity *record = NULL;
    CUptiResult result = CUPTI_ERROR_MAX_LIMIT_REACHED;
    while (buffer->size > 0 && (result = tracer.cuptiActivityGetNextRecord(
                                    buffer->records, buffer->size, &record)) == CUPTI_SUCCESS)
        read_record(record);
    if (result == CUPTI_ERROR_INVALID_KIND) /* an unfinished one, which hides any after it */
        gpu_count_pending(1);
}

void records_flush(bool is_last) {
    struct cuda_counters *counters = tracer.counters;
    uint64_t launch_count = counters->launch_count;
    name_devices();
    CUptiResult result =
        tracer.cuptiActivityFlushAll(is_last ? CUPTI_ACTIVITY_FLAG_FLUSH_FORCED : 0);
    count_dropped(NULL, 0);
    struct buffer *oldest = NULL, *next;
    for (struct buffer *buffer = atomic_exchange(&completed, NULL); buffer; buffer = next) {
        next = buffer->next;
        buffer->next = oldest;
        oldest = buffer;
    }
    for (; oldest; oldest = next) {
        next = oldest->next;
        read_buffer(oldest);
        free(oldest);
        buffer_count--;
    }
    if (result == CUPTI_SUCCESS && (is_last || buffer_count == 0))
        counters->flushed_count = launch_count;
}
