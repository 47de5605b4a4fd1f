#include "trace/layout.h"

#define FIELD(kind, member, encoding, is_id)                                                       \
    {                                                                                              \
        (#member), encoding, offsetof(struct record, kind.member),                                 \
            sizeof(((struct record *)0)->kind.member), is_id                                       \
    }
#define NUMBER(kind, member) FIELD(kind, member, FIELD_NUMBER, false)
#define DELTA(kind, member) FIELD(kind, member, FIELD_DELTA, false)
#define ID(kind, member) FIELD(kind, member, FIELD_NUMBER, true)
#define DELTA_ID(kind, member) FIELD(kind, member, FIELD_DELTA, true)
#define STRING(kind, member) FIELD(kind, member, FIELD_STRING, false)
#define BYTES(kind, member) FIELD(kind, member, FIELD_BYTES, false)

/* clang-format off */
static const struct record_layout layouts[RECORD_KIND_COUNT] = {
    [RECORD_PROPERTY] = {"property", .fields = {
        STRING(property, key), STRING(property, value)}},
    [RECORD_NOTICE] = {"notice", .fields = {
        STRING(notice, message), STRING(notice, hint)}},
    [RECORD_END] = {"end", .fields = {
        NUMBER(end, time_ns), NUMBER(end, reason), NUMBER(end, status)}},
    [RECORD_EVENT] = {"event", .fields = {
        ID(event, id), STRING(event, name), NUMBER(event, flags), NUMBER(event, interval_ns),
        NUMBER(event, stack_size), NUMBER(event, group), STRING(event, core),
        STRING(event, problem)}},
    [RECORD_COUNT] = {"count", .is_timed = true, .fields = {
        DELTA(count, time_ns), ID(count, event), NUMBER(count, count), NUMBER(count, enabled_ns),
        NUMBER(count, running_ns)}},
    [RECORD_PROCESS] = {"process", .fields = {
        DELTA_ID(process, id), DELTA(process, pid), ID(process, parent), STRING(process, name)}},
    [RECORD_RANK] = {"rank", .fields = {
        ID(rank, process), NUMBER(rank, rank), NUMBER(rank, size), STRING(rank, host)}},
    [RECORD_THREAD] = {"thread", .fields = {
        DELTA_ID(thread, id), DELTA_ID(thread, process), DELTA(thread, tid), STRING(thread, name),
        DELTA(thread, begin_ns), NUMBER(thread, end_ns), ID(thread, continues),
        ID(thread, creator)}},
    [RECORD_MODULE] = {"module", .fields = {
        ID(module, id), NUMBER(module, kind), STRING(module, path), BYTES(module, build_id),
        NUMBER(module, file_size), NUMBER(module, modified_ns), NUMBER(module, text_bias),
        NUMBER(module, uid), NUMBER(module, gid), BYTES(module, image)}},
    [RECORD_LOCATION] = {"location", .fields = {
        DELTA_ID(location, id), ID(location, module), NUMBER(location, offset)}},
    [RECORD_STACK] = {"stack", .fields = {
        DELTA_ID(stack, id), DELTA_ID(stack, parent), DELTA_ID(stack, location)}},
    [RECORD_SAMPLE] = {"sample", .is_timed = true, .fields = {
        DELTA(sample, time_ns), ID(sample, thread), DELTA_ID(sample, stack),
        DELTA(sample, weight_ns), NUMBER(sample, cpu), ID(sample, event), DELTA(sample, count)}},
    [RECORD_PROGRESS] = {"progress", .is_timed = true, .fields = {
        NUMBER(progress, time_ns)}},
    [RECORD_TOPIC] = {"topic", .fields = {
        DELTA_ID(topic, id), NUMBER(topic, kind), STRING(topic, domain), STRING(topic, name),
        NUMBER(topic, unit)}},
    [RECORD_INTERVAL] = {"interval", .is_timed = true, .fields = {
        DELTA(interval, end_ns), NUMBER(interval, duration_ns), ID(interval, topic),
        ID(interval, thread), ID(interval, process), NUMBER(interval, flags),
        STRING(interval, details), ID(interval, gpu_queue)}},
    [RECORD_FRAME] = {"frame", .is_timed = true, .fields = {
        DELTA(frame, end_ns), NUMBER(frame, duration_ns), ID(frame, topic), ID(frame, process),
        NUMBER(frame, flags), ID(frame, thread), NUMBER(frame, cpu_ns), NUMBER(frame, present_ns),
        NUMBER(frame, gpu_wait_ns), NUMBER(frame, timing), NUMBER(frame, gpu_ns)}},
    [RECORD_READING] = {"reading", .is_timed = true, .fields = {
        DELTA(reading, time_ns), ID(reading, topic), ID(reading, thread), ID(reading, process),
        NUMBER(reading, value_bits)}},
    [RECORD_CLOCKS] = {"clocks", .fields = {
        NUMBER(clocks, time_ns), NUMBER(clocks, monotonic_ns), NUMBER(clocks, raw_ns),
        NUMBER(clocks, utc_ns), NUMBER(clocks, ticks)}},
    [RECORD_PAUSE] = {"pause", .is_timed = true, .fields = {
        DELTA(pause, end_ns), NUMBER(pause, length_ns)}},
    [RECORD_HINDRANCE] = {"hindrance", .is_timed = true, .fields = {
        NUMBER(hindrance, time_ns), NUMBER(hindrance, throttled_ns), NUMBER(hindrance, stolen_ns)}},
    [RECORD_AFFINITY] = {"affinity", .fields = {
        NUMBER(affinity, time_ns), ID(affinity, thread), STRING(affinity, cpus)}},
    [RECORD_REGION] = {"region", .fields = {
        DELTA_ID(region, id), ID(region, stack), STRING(region, schedule),
        STRING(region, function)}},
    [RECORD_REGION_PART] = {"region_part", .is_timed = true, .fields = {
        DELTA(region_part, end_ns), NUMBER(region_part, duration_ns),
        DELTA(region_part, elapsed_ns), ID(region_part, region), ID(region_part, thread),
        ID(region_part, opener), ID(region_part, stack), NUMBER(region_part, count),
        NUMBER(region_part, team_size), NUMBER(region_part, imbalance_ns),
        NUMBER(region_part, lock_ns), NUMBER(region_part, flags)}},
    [RECORD_COUNTED] = {"counted", .fields = {
        ID(counted, id), ID(counted, stack), NUMBER(counted, flags)}},
    [RECORD_CALLS] = {"calls", .is_timed = true, .fields = {
        DELTA(calls, end_ns), NUMBER(calls, duration_ns), ID(calls, counted), ID(calls, thread),
        NUMBER(calls, count)}},
    [RECORD_MPI_TRAFFIC] = {"mpi_traffic", .is_timed = true, .fields = {
        DELTA(mpi_traffic, time_ns), ID(mpi_traffic, thread), NUMBER(mpi_traffic, from_rank),
        NUMBER(mpi_traffic, to_rank), NUMBER(mpi_traffic, route), NUMBER(mpi_traffic, count),
        NUMBER(mpi_traffic, bytes)}},
    [RECORD_MPI_PART] = {"mpi_part", .is_timed = true, .fields = {
        DELTA(mpi_part, end_ns), NUMBER(mpi_part, duration_ns), ID(mpi_part, thread),
        ID(mpi_part, stack), ID(mpi_part, callee), NUMBER(mpi_part, pattern),
        DELTA(mpi_part, communicator), DELTA(mpi_part, sequence), NUMBER(mpi_part, size),
        NUMBER(mpi_part, peer), NUMBER(mpi_part, weight), NUMBER(mpi_part, flags),
        NUMBER(mpi_part, lead_ns)}},
    [RECORD_SYNC_OBJECT] = {"sync_object", .fields = {
        DELTA_ID(sync_object, id), ID(sync_object, process), DELTA(sync_object, address),
        STRING(sync_object, type), STRING(sync_object, name), NUMBER(sync_object, kind),
        ID(sync_object, stack), ID(sync_object, module), NUMBER(sync_object, link_address),
        NUMBER(sync_object, was_made_there)}},
    [RECORD_WAIT] = {"wait", .is_timed = true, .fields = {
        DELTA(wait, end_ns), NUMBER(wait, duration_ns), ID(wait, thread), NUMBER(wait, state),
        ID(wait, stack), ID(wait, sync_object), NUMBER(wait, count), ID(wait, blocker_thread),
        ID(wait, blocker_stack), NUMBER(wait, ready_ns), NUMBER(wait, span_ns),
        NUMBER(wait, flags)}},
    [RECORD_OPERATION] = {"operation", .is_timed = true, .fields = {
        DELTA(operation, time_ns), ID(operation, thread), DELTA_ID(operation, stack),
        NUMBER(operation, kind), ID(operation, open_file), NUMBER(operation, count),
        NUMBER(operation, bytes), NUMBER(operation, duration_ns), NUMBER(operation, cpu),
        NUMBER(operation, flags), NUMBER(operation, io_call), NUMBER(operation, longest_ns),
        ID(operation, callee), ID(operation, gpu_queue), NUMBER(operation, queued_ns)}},
    [RECORD_CALLEE] = {"callee", .fields = {
        DELTA_ID(callee, id), STRING(callee, name), STRING(callee, api), NUMBER(callee, kind)}},
    [RECORD_GPU_QUEUE] = {"gpu_queue", .fields = {
        DELTA_ID(gpu_queue, id), STRING(gpu_queue, device), STRING(gpu_queue, name),
        ID(gpu_queue, process), NUMBER(gpu_queue, flags)}},
    [RECORD_HEAP] = {"heap", .is_timed = true, .fields = {
        DELTA(heap, time_ns), ID(heap, thread), NUMBER(heap, flags), NUMBER(heap, allocation_count),
        NUMBER(heap, allocated_bytes), NUMBER(heap, live_bytes), NUMBER(heap, peak_bytes)}},
    [RECORD_OPEN_FILE] = {"open_file", .fields = {
        DELTA_ID(open_file, id), NUMBER(open_file, kind), STRING(open_file, name),
        NUMBER(open_file, size)}},
    [RECORD_MEMORY_OBJECT] = {"memory_object", .fields = {
        DELTA_ID(memory_object, id), NUMBER(memory_object, kind), ID(memory_object, process),
        ID(memory_object, thread), ID(memory_object, stack), ID(memory_object, module),
        STRING(memory_object, name)}},
    [RECORD_ACCESS] = {"access", .is_timed = true, .fields = {
        DELTA(access, time_ns), ID(access, thread), ID(access, object), DELTA(access, address),
        DELTA(access, offset), DELTA(access, size), NUMBER(access, width), NUMBER(access, flags),
        NUMBER(access, level), NUMBER(access, latency_cycles), ID(access, location),
        NUMBER(access, step), NUMBER(access, node)}},
    [RECORD_METHOD] = {"method", .fields = {
        DELTA_ID(method, id), ID(method, module), ID(method, parent), DELTA(method, address),
        NUMBER(method, size), STRING(method, name), STRING(method, file), BYTES(method, spans),
        BYTES(method, code), NUMBER(method, machine), STRING(method, full_name),
        NUMBER(method, line), NUMBER(method, call_line), NUMBER(method, flags),
        BYTES(method, checksum)}},
    [RECORD_MODULE_SYMBOLS] = {"module_symbols", .fields = {
        ID(module_symbols, module), NUMBER(module_symbols, quality),
        NUMBER(module_symbols, is_system), STRING(module_symbols, problem),
        STRING(module_symbols, hint), NUMBER(module_symbols, machine)}},
    [RECORD_SOURCE_FILE] = {"source_file", .fields = {
        DELTA_ID(source_file, id), STRING(source_file, path), NUMBER(source_file, state),
        BYTES(source_file, text), BYTES(source_file, checksum)}},
    [RECORD_FUNCTION] = {"function", .fields = {
        DELTA_ID(function, id), ID(function, module), STRING(function, name),
        STRING(function, full_name), STRING(function, linkage_name), ID(function, file),
        NUMBER(function, line), DELTA(function, address)}},
    [RECORD_SCOPE] = {"scope", .fields = {
        DELTA_ID(scope, id), DELTA_ID(scope, parent), DELTA_ID(scope, function),
        ID(scope, call_file), NUMBER(scope, call_line)}},
    [RECORD_BODY] = {"body", .fields = {
        DELTA_ID(body, id), DELTA_ID(body, scope), DELTA(body, address), NUMBER(body, size),
        BYTES(body, code), BYTES(body, block_sizes)}},
    [RECORD_SPAN] = {"span", .fields = {
        DELTA_ID(span, body), DELTA(span, address), DELTA_ID(span, scope), DELTA_ID(span, file),
        DELTA(span, line)}},
    [RECORD_PLACE] = {"place", .fields = {
        DELTA_ID(place, location), DELTA_ID(place, body), DELTA(place, address),
        DELTA_ID(place, scope), DELTA_ID(place, file), DELTA(place, line),
        DELTA(place, block), ID(place, loop), NUMBER(place, skid), ID(place, cause_scope),
        ID(place, cause_file), NUMBER(place, cause_line), NUMBER(place, flags),
        STRING(place, callee)}},
    [RECORD_LOOP] = {"loop", .fields = {
        DELTA_ID(loop, id), ID(loop, parent), DELTA(loop, address), DELTA_ID(loop, scope),
        ID(loop, file), NUMBER(loop, line), STRING(loop, extension), NUMBER(loop, width_bits),
        NUMBER(loop, scalar_floats), NUMBER(loop, divides), NUMBER(loop, gathers),
        NUMBER(loop, locks), NUMBER(loop, calls), NUMBER(loop, inner_loops), NUMBER(loop, is_idle),
        BYTES(loop, runs), NUMBER(loop, packed_floats)}},
    [RECORD_LABEL] = {"label", .fields = {
        DELTA(label, address), NUMBER(label, offset), STRING(label, name)}},
    [RECORD_VARIABLE] = {"variable", .fields = {
        DELTA(variable, address), STRING(variable, name), STRING(variable, path),
        NUMBER(variable, offset), NUMBER(variable, is_described), DELTA(variable, start),
        DELTA(variable, size), NUMBER(variable, sure_length)}},
    [RECORD_TOUCH] = {"touch", .fields = {
        DELTA(touch, address), STRING(touch, field), NUMBER(touch, course), NUMBER(touch, stride)}},
    [RECORD_RECEIVER] = {"receiver", .fields = {
        DELTA(receiver, address), NUMBER(receiver, flags), STRING(receiver, variable),
        STRING(receiver, type), NUMBER(receiver, type_size), BYTES(receiver, members)}},
};
/* clang-format on */

const struct record_layout *layout_of(uint64_t kind) {
    return kind < RECORD_KIND_COUNT && layouts[kind].name ? &layouts[kind] : NULL;
}

static void *member_of(const struct record *record, const struct field_layout *field) {
    return (char *)record + field->offset;
}

uint64_t layout_get_number(const struct record *record, const struct field_layout *field) {
    const void *member = member_of(record, field);
    return field->size == sizeof(uint32_t) ? *(const uint32_t *)member : *(const uint64_t *)member;
}

static inline void set_number(struct record *record, const struct field_layout *field,
                              uint64_t value) {
    if (field->size == sizeof(uint32_t))
        *(uint32_t *)member_of(record, field) = value;
    else
        *(uint64_t *)member_of(record, field) = value;
}

void layout_set_number(struct record *record, const struct field_layout *field, uint64_t value) {
    set_number(record, field, value);
}

struct layout_extent layout_extent_of(enum record_kind kind) {
    struct layout_extent extent = {sizeof kind};
    for (const struct field_layout *field = layouts[kind].fields; field->name; field++) {
        extent.size = MAX(extent.size, field->offset + field->size);
        extent.has_text |= field->encoding == FIELD_STRING || field->encoding == FIELD_BYTES;
    }
    return extent;
}

struct record layout_copy(const struct record *record, struct arena *arena) {
    struct record copy = *record;
    for (const struct field_layout *field = layouts[record->kind].fields; field->name; field++) {
        const char **text = member_of(&copy, field);
        struct bytes *bytes = member_of(&copy, field);
        if (field->encoding == FIELD_STRING)
            *text = arena_string(arena, *text);
        else if (field->encoding == FIELD_BYTES)
            *bytes = arena_bytes(arena, *bytes);
    }
    return copy;
}

void layout_encode(const struct record *record, struct delta_bases *bases, struct buffer *out) {
    uint64_t *base = bases->values[record->kind];
    for (const struct field_layout *field = layouts[record->kind].fields; field->name;
         field++, base++) {
        switch (field->encoding) {
        case FIELD_NUMBER:
            buffer_append_uleb128(out, layout_get_number(record, field));
            break;
        case FIELD_DELTA:
            buffer_append_sleb128(out, (int64_t)(layout_get_number(record, field) - *base));
            *base = layout_get_number(record, field);
            break;
        case FIELD_STRING: {
            const char *text = *(const char **)member_of(record, field);
            buffer_append(out, text ? text : "", text ? strlen(text) + 1 : 1);
            break;
        }
        case FIELD_BYTES: {
            const struct bytes *bytes = member_of(record, field);
            buffer_append_uleb128(out, bytes->size);
            buffer_append(out, bytes->data, bytes->size);
            break;
        }
        }
    }
}

__attribute__((always_inline)) static inline bool
decode(enum record_kind kind, struct bytes fields, struct delta_bases *bases, struct record *out) {
    struct cursor cursor = cursor_over(fields);
    uint64_t *base = bases->values[kind];
    out->kind = kind;
#pragma GCC unroll 16
    for (size_t i = 0; i < LAYOUT_MAX_FIELDS; i++, base++) {
        const struct field_layout *field = &layouts[kind].fields[i];
        if (!field->name)
            break;
        bool is_stored = cursor_left(&cursor) > 0; /* else the file is older than the field */
        uint64_t number = 0;
        switch (field->encoding) {
        case FIELD_NUMBER:
            number = is_stored ? cursor_uleb128(&cursor) : 0;
            set_number(out, field, number);
            break;
        case FIELD_DELTA:
            number = is_stored ? (*base += (uint64_t)cursor_sleb128(&cursor)) : 0;
            set_number(out, field, number);
            break;
        case FIELD_STRING:
            *(const char **)member_of(out, field) = is_stored ? cursor_string(&cursor) : "";
            break;
        case FIELD_BYTES:
            *(struct bytes *)member_of(out, field) =
                cursor_bytes(&cursor, is_stored ? cursor_uleb128(&cursor) : 0);
            break;
        }
        if (field->is_id && number >= RECORD_ID_LIMIT)
            return false;
    }
    return !cursor.failed;
}

/* For the kinds that come by the million, the compiler turns the table into straight code. */
bool layout_decode(enum record_kind kind, struct bytes fields, struct delta_bases *bases,
                   struct record *out) {
    return kind == RECORD_SAMPLE     ? decode(RECORD_SAMPLE, fields, bases, out)
           : kind == RECORD_STACK    ? decode(RECORD_STACK, fields, bases, out)
           : kind == RECORD_LOCATION ? decode(RECORD_LOCATION, fields, bases, out)
           : kind == RECORD_WAIT     ? decode(RECORD_WAIT, fields, bases, out)
                                     : decode(kind, fields, bases, out);
}
