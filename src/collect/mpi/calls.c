#include "collect/mpi/calls.h"

#include "trace/layout.h"

#include <fnmatch.h>

enum { MOST_PIECES = 1000 }; /* of one call, but for those that pauses make */

#define ROW(name, class, ...)                                                                      \
    {"MPI_" #name, CALLEE_MPI_##class}, {"MPI_" #name "_c", CALLEE_MPI_##class},
static const struct {
    const char *name;
    enum callee_kind kind;
} functions[MPI_FUNCTION_COUNT] = {MPI_FUNCTIONS(ROW)};

static const char *const binding_patterns[] = {
    "*/libmpi_mpifh*", "*/libmpi_usempi*", "*/libmpi_cxx*", "*/libmpi*fort*", "*/libmpi*cxx*",
};

void mpi_calls_deinit(struct mpi_calls *calls) {
    vector_deinit(&calls->held);
    map_deinit(&calls->bindings);
}

uint32_t mpi_calls_callee(struct mpi_calls *calls, uint32_t function) {
    if (function >= MPI_FUNCTION_COUNT)
        return 0;
    if (!calls->callees[function])
        calls->callees[function] =
            recorder_callee(&calls->pausing->session->recorder, "MPI", functions[function].name,
                            functions[function].kind);
    return calls->callees[function];
}

static bool is_binding(struct mpi_calls *calls, uint32_t module_id) {
    if (module_id && !map_get(&calls->bindings, module_id)) {
        bool matches = false;
        vector_each (module, &calls->pausing->session->modules.all) {
            const char *name = strrchr((*module)->record.path, '/');
            for (size_t i = 0; (*module)->record.id == module_id && i < COUNT_OF(binding_patterns);
                 i++)
                matches |= name && fnmatch(binding_patterns[i], name, 0) == 0;
        }
        map_put(&calls->bindings, module_id, 1 + matches);
    }
    return module_id && map_get(&calls->bindings, module_id) > 1;
}

uint32_t mpi_calls_site(struct mpi_calls *calls, uint32_t stack) {
    while (stack) {
        struct recorded_frame frame =
            recorder_innermost_frame(&calls->pausing->session->recorder, stack);
        if (!frame.parent || !is_binding(calls, frame.module))
            break;
        stack = frame.parent;
    }
    return stack;
}

void mpi_calls_hold(struct mpi_calls *calls, const struct record *record) {
    vector_push(&calls->held, *record);
}

static const struct field_layout *time_field(const struct record *record) {
    return &layout_of(record->kind)->fields[0];
}

static void write_unless_paused(struct mpi_calls *calls, struct record record, uint32_t thread) {
    struct recorder *recorder = &calls->pausing->session->recorder;
    uint64_t clock_ns = layout_get_number(&record, time_field(&record)), until_ns;
    if (pausing_covers(calls->pausing, thread, clock_ns - 1, &until_ns))
        return;
    layout_set_number(&record, time_field(&record), recorder_time_ns(recorder, clock_ns));
    trace_writer_add(recorder->writer, &record);
}

/* In pieces, so that a filter or a pause takes its share of the call. */
static void write_call(struct mpi_calls *calls, struct record record) {
    struct record_operation call = record.operation, *piece = &record.operation;
    uint64_t step_ns = MAX(MPI_WINDOW_NS, call.duration_ns / MOST_PIECES);
    uint64_t begin_ns = call.time_ns - call.duration_ns;
    piece->count = piece->bytes = piece->longest_ns = 0;
    for (;; begin_ns = piece->time_ns) {
        pausing_covers(calls->pausing, call.thread, begin_ns, &piece->time_ns);
        piece->time_ns = MIN(piece->time_ns, begin_ns + step_ns);
        if (piece->time_ns >= call.time_ns)
            break;
        piece->duration_ns = piece->time_ns - begin_ns;
        write_unless_paused(calls, record, call.thread);
    }
    *piece = call;
    piece->duration_ns = call.time_ns - begin_ns;
    write_unless_paused(calls, record, call.thread);
}

void mpi_calls_write(struct mpi_calls *calls, uint64_t clock_ns) {
    size_t kept = 0;
    vector_each (record, &calls->held) {
        if (layout_get_number(record, time_field(record)) > clock_ns)
            calls->held.items[kept++] = *record;
        else if (record->kind == RECORD_MPI_PART)
            write_unless_paused(calls, *record, record->mpi_part.thread);
        else if (record->kind == RECORD_MPI_TRAFFIC)
            write_unless_paused(calls, *record, record->mpi_traffic.thread);
        else if (record->operation.count == 1)
            write_call(calls, *record);
        else
            write_unless_paused(calls, *record, record->operation.thread);
    }
    calls->held.count = kept;
}
