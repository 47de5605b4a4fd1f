#include "collect/hardware/operations.h"

void operations_deinit(struct operations *operations) { vector_deinit(&operations->held); }

void operations_add_sample(struct operations *operations, enum operation_kind kind, uint64_t count,
                           const struct tapped_sample *sample, struct record_access access) {
    const struct perf_record *record = sample->record;
    if (!sample->stack)
        return;
    access.time_ns = record->clock_ns;
    access.thread = sample->thread->id;
    access.address = record->sample.data_address;
    vector_push(&operations->held,
                (struct record_operation){access.time_ns, access.thread, sample->stack, kind,
                                          .count = count, .cpu = sample->cpu + 1});
    space_add_access(operations->space, sample->thread->process,
                     (struct space_access){
                         .record = access,
                         .stack_pointer = record->sample.snapshot.registers.values[CPU_SP],
                         .stack = sample->stack,
                         .pc = record->sample.address,
                     });
}

void operations_add_marker(struct operations *operations, enum operation_kind kind, uint64_t count,
                           enum marker marker, uint64_t clock_ns) {
    if (count > 0)
        vector_push(&operations->held,
                    (struct record_operation){
                        clock_ns,
                        .stack = recorder_marker_stack(&operations->session->recorder, marker),
                        kind, .count = count});
}

uint64_t operations_seal(struct operations *operations, uint64_t clock_ns) {
    struct recorder *recorder = &operations->session->recorder;
    uint64_t count = 0;
    size_t kept = 0;
    vector_each (held, &operations->held) {
        if (held->time_ns > clock_ns) {
            operations->held.items[kept++] = *held;
        } else if (!session_was_paused_at(operations->session, held->time_ns) &&
                   !map_get(&recorder->ignored_threads, held->thread)) {
            struct record record = {RECORD_OPERATION, .operation = *held};
            record.operation.time_ns = recorder_time_ns(recorder, held->time_ns);
            trace_writer_add(recorder->writer, &record);
            count += held->count;
        }
    }
    operations->held.count = kept;
    return count;
}
