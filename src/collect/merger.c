#include "collect/merger.h"

#include "base/clock.h"
#include "trace/latency.h"

#include <xxhash.h>

#define WINDOW_NS (20 * NS_PER_MS)

void merger_deinit(struct merger *merger) {
    map_deinit(&merger->indexes);
    vector_deinit(&merger->held);
}

static void write_sum(struct merger *merger, struct record_operation sum) {
    sum.time_ns = recorder_time_ns(merger->recorder, sum.time_ns);
    trace_writer_add(merger->recorder->writer,
                     &(struct record){RECORD_OPERATION, .operation = sum});
}

void merger_add(struct merger *merger, struct record_operation call) {
    uint32_t step = call.open_file || call.io_call ? latency_step(call.duration_ns) : 0;
    const uint32_t likeness[] = {call.thread,  call.stack,  call.open_file, call.kind,
                                 call.io_call, call.callee, call.gpu_queue, step};
    uint64_t key = XXH3_64bits(likeness, sizeof likeness), index = map_get(&merger->indexes, key);
    call.longest_ns = call.duration_ns;
    if (!index) {
        vector_push(&merger->held, (struct merged_calls){call.time_ns, call});
        map_put(&merger->indexes, key, merger->held.count);
        return;
    }
    struct merged_calls *held = &merger->held.items[index - 1];
    if (MAX(call.time_ns, held->first_ns) - MIN(call.time_ns, held->first_ns) > WINDOW_NS) {
        write_sum(merger, held->sum);
        *held = (struct merged_calls){call.time_ns, call};
        return;
    }
    held->sum.time_ns = MAX(held->sum.time_ns, call.time_ns);
    held->sum.count += call.count;
    held->sum.bytes += call.bytes;
    held->sum.queued_ns += call.queued_ns;
    held->sum.duration_ns += call.duration_ns;
    held->sum.longest_ns = MAX(held->sum.longest_ns, call.duration_ns);
}

void merger_flush(struct merger *merger) {
    vector_each (held, &merger->held)
        write_sum(merger, held->sum);
    merger->held.count = 0;
    map_deinit(&merger->indexes);
    merger->indexes = (struct map){0};
}
