#include "collect/perf/record.h"

#include "base/cursor.h"

/* The kernel's x86 registers, in its order. The gap is the flags and the segment registers. */
static const int8_t unwind_registers[] = {
    X86_RAX, X86_RBX, X86_RCX, X86_RDX, X86_RSI, X86_RDI, X86_RBP, X86_RSP,
    X86_RIP, -1,      -1,      -1,      -1,      -1,      -1,      -1,
    X86_R8,  X86_R9,  X86_R10, X86_R11, X86_R12, X86_R13, X86_R14, X86_R15,
};

enum { LARGEST_BUILD_ID = 20 };

uint64_t perf_unwind_register_mask(void) {
    uint64_t mask = 0;
    for (size_t i = 0; i < COUNT_OF(unwind_registers); i++)
        mask |= (uint64_t)(unwind_registers[i] >= 0) << i;
    return mask;
}

static uint64_t read_if(struct cursor *cursor, const struct perf_event_attr *attr, uint64_t field) {
    return attr->sample_type & field ? cursor_u64(cursor) : 0;
}

static void read_task_and_time(struct cursor *cursor, const struct perf_event_attr *attr,
                               struct perf_record *out) {
    uint64_t task = read_if(cursor, attr, PERF_SAMPLE_TID);
    out->pid = (pid_t)task;
    out->tid = (pid_t)(task >> 32);
    out->clock_ns = read_if(cursor, attr, PERF_SAMPLE_TIME);
}

static void read_registers(struct cursor *cursor, uint64_t mask, struct unwind_registers *out) {
    if (cursor_u64(cursor) == PERF_SAMPLE_REGS_ABI_NONE)
        return;
    for (; mask; mask &= mask - 1) {
        size_t index = __builtin_ctzll(mask);
        uint64_t value = cursor_u64(cursor);
        if (index < COUNT_OF(unwind_registers) && unwind_registers[index] >= 0) {
            out->values[unwind_registers[index]] = value;
            out->known |= UINT64_C(1) << unwind_registers[index];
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
    out->sample.address = read_if(cursor, attr, PERF_SAMPLE_IP);
    read_task_and_time(cursor, attr, out);
    out->stream_id = read_if(cursor, attr, PERF_SAMPLE_STREAM_ID);
    out->sample.period = read_if(cursor, attr, PERF_SAMPLE_PERIOD) ?: attr->sample_period;
    uint64_t chain_length = read_if(cursor, attr, PERF_SAMPLE_CALLCHAIN);
    split_chain(cursor_bytes(cursor, MIN(chain_length, UINT16_MAX) * sizeof(uint64_t)), snapshot);
    if (attr->sample_type & PERF_SAMPLE_REGS_USER)
        read_registers(cursor, attr->sample_regs_user, &snapshot->registers);
    struct bytes room = cursor_bytes(cursor, read_if(cursor, attr, PERF_SAMPLE_STACK_USER));
    if (room.size > 0) /* the copy stops at the end of the stack */
        snapshot->stack = bytes_slice(room, 0, cursor_u64(cursor));
}

static void read_mapping(struct cursor *cursor, struct perf_record *out) {
    struct mapping *mapping = &out->mapping;
    cursor_skip(cursor, 2 * sizeof(uint32_t)); /* pid and tid */
    mapping->begin = cursor_u64(cursor);
    mapping->end = mapping->begin + cursor_u64(cursor);
    mapping->offset = cursor_u64(cursor);
    if (out->misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
        uint8_t size = cursor_u32(cursor);
        mapping->build_id = bytes_slice(cursor_bytes(cursor, LARGEST_BUILD_ID), 0, size);
    } else {
        cursor_skip(cursor, 2 * sizeof(uint32_t)); /* device */
        mapping->inode = cursor_u64(cursor);
        cursor_skip(cursor, sizeof(uint64_t)); /* generation */
    }
    cursor_skip(cursor, 2 * sizeof(uint32_t)); /* protection and flags */
    mapping->path = cursor_string(cursor);
    mapping->clock_ns = out->clock_ns;
}

/* Every record but a sample ends with these fields. */
static bool read_trailer(struct bytes bytes, const struct perf_event_attr *attr,
                         struct perf_record *out) {
    uint64_t fields = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_STREAM_ID;
    struct cursor cursor = cursor_over(bytes);
    cursor_seek(&cursor,
                bytes.size - __builtin_popcountll(attr->sample_type & fields) * sizeof(uint64_t));
    read_task_and_time(&cursor, attr, out);
    out->stream_id = read_if(&cursor, attr, PERF_SAMPLE_STREAM_ID);
    return !cursor.failed;
}

bool perf_record_decode(struct bytes bytes, const struct perf_event_attr *attr,
                        struct perf_record *out) {
    struct cursor cursor = cursor_over(bytes);
    struct perf_event_header header;
    cursor_copy(&cursor, &header, sizeof header);
    memset(out, 0, sizeof *out);
    out->type = header.type;
    out->misc = header.misc;
    if (header.type != PERF_RECORD_SAMPLE && !read_trailer(bytes, attr, out))
        return false;
    switch (header.type) {
    case PERF_RECORD_SAMPLE:
        read_sample(&cursor, attr, out);
        break;
    case PERF_RECORD_MMAP2:
        read_mapping(&cursor, out);
        break;
    case PERF_RECORD_COMM:
        out->task.pid = cursor_u32(&cursor);
        out->task.tid = cursor_u32(&cursor);
        out->task.name = cursor_string(&cursor);
        break;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT: /* each id is followed by the parent's */
        out->task.pid = (pid_t)cursor_u64(&cursor);
        out->task.tid = (pid_t)cursor_u64(&cursor);
        break;
    default:
        break;
    }
    return !cursor.failed;
}
