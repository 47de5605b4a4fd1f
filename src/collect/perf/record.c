#include "collect/perf/record.h"

#include "base/cursor.h"

#include <sys/sysmacros.h>

static const int kernel_registers[] = {CPU_PERF_REGISTERS};

enum {
    LARGEST_BUILD_ID = 20,
    WORD = sizeof(uint64_t),
    /* Newer than the oldest kernel headers that we build with. */
    FORMAT_LOST = 1 << 4,
    SAMPLE_WEIGHT_STRUCT = 1 << 24,
    BRANCH_HW_INDEX = 1 << 17,
    BRANCH_COUNTERS = 1 << 19,
};

uint64_t perf_unwind_register_mask(void) {
    uint64_t mask = 0;
    for (size_t i = 0; i < COUNT_OF(kernel_registers); i++)
        mask |= (uint64_t)(kernel_registers[i] != CPU_PERF_UNUSED) << i;
    return mask;
}

static uint64_t read_if(struct cursor *cursor, const struct perf_event_attr *attr, uint64_t field) {
    return attr->sample_type & field ? cursor_u64(cursor) : 0;
}

static void read_task_and_time(struct cursor *cursor, const struct perf_event_attr *attr,
                               struct perf_record *out) {
    uint64_t task = attr->sample_type & PERF_SAMPLE_TID ? cursor_u64(cursor) : UINT64_MAX;
    out->pid = (pid_t)task;
    out->tid = (pid_t)(task >> 32);
    out->clock_ns = read_if(cursor, attr, PERF_SAMPLE_TIME);
}

static size_t size_of_fields(uint64_t present, uint64_t fields) {
    return (size_t)__builtin_popcountll(present & fields) * WORD;
}

/* A count that no record has room for fails the cursor, and cannot overflow. */
static struct bytes read_array(struct cursor *cursor, uint64_t count, size_t item_size) {
    return cursor_bytes(cursor, MIN(count, UINT16_MAX) * item_size);
}

static void read_origin(struct cursor *cursor, const struct perf_event_attr *attr,
                        struct perf_record *out) {
    read_if(cursor, attr, PERF_SAMPLE_ID);
    out->stream_id = read_if(cursor, attr, PERF_SAMPLE_STREAM_ID);
    if (attr->sample_type & PERF_SAMPLE_CPU)
        out->cpu = cursor_u64(cursor);
}

static size_t size_of_times(const struct perf_event_attr *attr) {
    return size_of_fields(attr->read_format,
                          PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING);
}

static size_t size_of_counter(const struct perf_event_attr *attr) {
    return WORD + size_of_fields(attr->read_format, PERF_FORMAT_ID | FORMAT_LOST);
}

static struct bytes read_counters(struct cursor *cursor, const struct perf_event_attr *attr) {
    if (!(attr->read_format & PERF_FORMAT_GROUP))
        return cursor_bytes(cursor, size_of_times(attr) + size_of_counter(attr));
    uint64_t count = cursor_u64(cursor);
    cursor_skip(cursor, size_of_times(attr));
    return read_array(cursor, count, size_of_counter(attr));
}

bool perf_record_counter(const struct perf_record *record, const struct perf_event_attr *attr,
                         size_t index, struct perf_counter *out) {
    struct cursor cursor = cursor_over(record->sample.counters);
    cursor_seek(&cursor, index * size_of_counter(attr));
    out->value = cursor_u64(&cursor);
    bool is_group = attr->read_format & PERF_FORMAT_GROUP;
    cursor_skip(&cursor, is_group ? 0 : size_of_times(attr));
    out->id = attr->read_format & PERF_FORMAT_ID ? cursor_u64(&cursor) : 0;
    return !cursor.failed && (is_group || index == 0);
}

static struct bytes read_branches(struct cursor *cursor, const struct perf_event_attr *attr) {
    uint64_t count = cursor_u64(cursor);
    cursor_skip(cursor, size_of_fields(attr->branch_sample_type, BRANCH_HW_INDEX));
    struct bytes branches = read_array(cursor, count, sizeof(struct perf_branch_entry));
    read_array(cursor, count, size_of_fields(attr->branch_sample_type, BRANCH_COUNTERS));
    return branches;
}

static void read_registers(struct cursor *cursor, uint64_t mask, struct snapshot *snapshot) {
    struct unwind_registers *out = &snapshot->registers;
    if (cursor_u64(cursor) == PERF_SAMPLE_REGS_ABI_NONE)
        return;
    for (; mask; mask &= mask - 1) {
        size_t index = __builtin_ctzll(mask);
        uint64_t value = cursor_u64(cursor);
        int number = index < COUNT_OF(kernel_registers) ? kernel_registers[index] : CPU_PERF_UNUSED;
        if (number == CPU_PERF_FLAGS) {
            snapshot->flags = value;
        } else if (number != CPU_PERF_UNUSED) {
            out->values[number] = value;
            out->known |= UINT64_C(1) << number;
        }
    }
}

/* The kernel's part comes first. The user's part opens with a marker and the pc. */
static void split_chain(struct bytes chain, struct snapshot *out) {
    struct cursor cursor = cursor_over(chain);
    size_t kernel_size = 0;
    while (cursor_left(&cursor) > 0 && cursor_u64(&cursor) != PERF_CONTEXT_USER)
        kernel_size = cursor.offset;
    out->kernel_chain = bytes_slice(chain, 0, kernel_size);
    cursor_skip(&cursor, sizeof(uint64_t));
    out->linked_returns = cursor_bytes(&cursor, cursor_left(&cursor));
}

static void read_sample(struct cursor *cursor, const struct perf_event_attr *attr,
                        struct perf_record *out) {
    struct snapshot *snapshot = &out->sample.snapshot;
    read_if(cursor, attr, PERF_SAMPLE_IDENTIFIER);
    out->sample.address = read_if(cursor, attr, PERF_SAMPLE_IP);
    read_task_and_time(cursor, attr, out);
    out->sample.data_address = read_if(cursor, attr, PERF_SAMPLE_ADDR);
    read_origin(cursor, attr, out);
    out->sample.period = read_if(cursor, attr, PERF_SAMPLE_PERIOD) ?: attr->sample_period;
    if (attr->sample_type & PERF_SAMPLE_READ)
        out->sample.counters = read_counters(cursor, attr);
    out->sample.chain = read_array(cursor, read_if(cursor, attr, PERF_SAMPLE_CALLCHAIN), WORD);
    split_chain(out->sample.chain, snapshot);
    if (attr->sample_type & PERF_SAMPLE_RAW)
        out->sample.raw = cursor_bytes(cursor, cursor_u32(cursor));
    if (attr->sample_type & PERF_SAMPLE_BRANCH_STACK)
        out->sample.branches = read_branches(cursor, attr);
    if (attr->sample_type & PERF_SAMPLE_REGS_USER)
        read_registers(cursor, attr->sample_regs_user, snapshot);
    struct bytes room = cursor_bytes(cursor, read_if(cursor, attr, PERF_SAMPLE_STACK_USER));
    if (room.size > 0) /* the copy stops at the end of the stack */
        snapshot->stack = bytes_slice(room, 0, cursor_u64(cursor));
    out->sample.weight = read_if(cursor, attr, PERF_SAMPLE_WEIGHT | SAMPLE_WEIGHT_STRUCT);
    out->sample.data_source = read_if(cursor, attr, PERF_SAMPLE_DATA_SRC);
}

static void read_mapping(struct cursor *cursor, struct perf_record *out) {
    struct mapping *mapping = &out->mapping;
    out->pid = cursor_u32(cursor);
    out->tid = cursor_u32(cursor);
    mapping->begin = cursor_u64(cursor);
    mapping->end = mapping->begin + cursor_u64(cursor);
    mapping->offset = cursor_u64(cursor);
    mapping->clock_ns = out->clock_ns;
    if (out->type == PERF_RECORD_MMAP) {
        mapping->path = cursor_string(cursor);
        return;
    }
    if (out->misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
        uint8_t size = cursor_u32(cursor);
        mapping->build_id = bytes_slice(cursor_bytes(cursor, LARGEST_BUILD_ID), 0, size);
    } else {
        uint32_t major = cursor_u32(cursor);
        mapping->device = makedev(major, cursor_u32(cursor));
        mapping->inode = cursor_u64(cursor);
        mapping->generation = cursor_u64(cursor);
    }
    cursor_skip(cursor, 2 * sizeof(uint32_t)); /* protection and flags */
    mapping->path = cursor_string(cursor);
}

/* Every record but a sample ends with these fields. */
static bool read_trailer(struct bytes bytes, const struct perf_event_attr *attr,
                         struct perf_record *out) {
    uint64_t fields = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |
                      PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER;
    struct cursor cursor = cursor_over(bytes);
    cursor_seek(&cursor, bytes.size - size_of_fields(attr->sample_type, fields));
    read_task_and_time(&cursor, attr, out);
    read_origin(&cursor, attr, out);
    return !cursor.failed;
}

uint64_t perf_record_event_id(struct bytes bytes, const struct perf_event_attr *attr) {
    struct cursor cursor = cursor_over(bytes);
    bool is_sample = cursor_u32(&cursor) == PERF_RECORD_SAMPLE;
    uint64_t present = attr->sample_type;
    if (!(present & (PERF_SAMPLE_ID | PERF_SAMPLE_IDENTIFIER)) ||
        !(is_sample || attr->sample_id_all))
        return 0;
    uint64_t before = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR;
    uint64_t after = PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;
    if (present & PERF_SAMPLE_IDENTIFIER)
        before = after = 0;
    cursor_seek(&cursor, is_sample
                             ? sizeof(struct perf_event_header) + size_of_fields(present, before)
                             : bytes.size - WORD - size_of_fields(present, after));
    return cursor_u64(&cursor);
}

bool perf_record_decode(struct bytes bytes, const struct perf_event_attr *attr,
                        struct perf_record *out) {
    struct cursor cursor = cursor_over(bytes);
    struct perf_event_header header;
    cursor_copy(&cursor, &header, sizeof header);
    memset(out, 0, sizeof *out);
    out->type = header.type;
    out->misc = header.misc;
    out->cpu = RECORD_NO_CPU;
    if (header.type != PERF_RECORD_SAMPLE && attr->sample_id_all && !read_trailer(bytes, attr, out))
        return false;
    switch (header.type) {
    case PERF_RECORD_SAMPLE:
        read_sample(&cursor, attr, out);
        break;
    case PERF_RECORD_LOST:
        cursor_skip(&cursor, WORD); /* the event's id */
        out->lost_count = cursor_u64(&cursor);
        break;
    case PERF_RECORD_LOST_SAMPLES:
        out->lost_count = cursor_u64(&cursor);
        break;
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        read_mapping(&cursor, out);
        break;
    case PERF_RECORD_COMM:
        out->task.pid = cursor_u32(&cursor);
        out->task.tid = cursor_u32(&cursor);
        out->task.name = cursor_string(&cursor);
        break;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        out->task.pid = cursor_u32(&cursor);
        out->task.parent_pid = cursor_u32(&cursor);
        out->task.tid = cursor_u32(&cursor);
        out->task.parent_tid = cursor_u32(&cursor);
        break;
    default:
        break;
    }
    return !cursor.failed;
}
