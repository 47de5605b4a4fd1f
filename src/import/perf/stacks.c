#include "import/perf/stacks.h"

#include "base/cursor.h"
#include "base/host.h"

/* A file without the name tells it by the registers that perf asks for. */
static const char *architecture_of(const struct perf_header *header,
                                   const struct perf_event_attr *attr) {
    const uint64_t of_x86_64 = 0xff0fff, of_aarch64 = 0x1ffffffff;
    if (header->architecture)
        return header->architecture;
    if ((attr->sample_regs_user & of_aarch64) == of_aarch64)
        return "aarch64";
    return attr->sample_regs_user == of_x86_64 ? "x86_64" : "";
}

enum stack_source perf_stack_source(const struct perf_header *header,
                                    const struct perf_event_attr *attr) {
    uint64_t copy = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    if ((attr->sample_type & copy) == copy)
        return strcmp(architecture_of(header, attr), HOST_ARCHITECTURE) == 0 ? STACKS_UNWOUND
                                                                             : STACKS_FOREIGN;
    if (attr->sample_type & PERF_SAMPLE_BRANCH_STACK &&
        attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK)
        return STACKS_BRANCHED;
    return attr->sample_type & PERF_SAMPLE_CALLCHAIN ? STACKS_CHAINED : STACKS_NONE;
}

/* The addresses that follow a context's marker, innermost first. */
static struct bytes part_of_chain(struct bytes chain, uint64_t context) {
    struct cursor cursor = cursor_over(chain);
    while (cursor_left(&cursor) > 0 && cursor_u64(&cursor) != context)
        continue;
    size_t begin = cursor.offset, end = begin;
    while (cursor_left(&cursor) > 0 && cursor_u64(&cursor) < PERF_CONTEXT_MAX)
        end = cursor.offset;
    return bytes_slice(chain, begin, end - begin);
}

static uint64_t word_at(struct bytes words, size_t index) {
    struct cursor cursor = cursor_over(words);
    cursor_seek(&cursor, index * sizeof(uint64_t));
    return cursor_u64(&cursor);
}

static size_t word_count(struct bytes words) { return words.size / sizeof(uint64_t); }

/* Pushes the return addresses of a part of a chain, which are all but its first. */
static uint32_t push_callers(struct walker *walker, struct process *process, uint32_t stack,
                             struct bytes part, bool is_in_kernel) {
    /* Past code without a frame pointer, the kernel takes data for return addresses. */
    size_t count = 1;
    while (count < word_count(part) &&
           (is_in_kernel || range_table_find(&process->code, word_at(part, count) - 1)))
        count++;
    while (--count > 0)
        stack = walker_push_frame(walker, process, stack, word_at(part, count) - 1, is_in_kernel);
    return stack;
}

static uint32_t push_branch_callers(struct walker *walker, struct process *process, uint32_t stack,
                                    struct bytes branches) {
    size_t stride = sizeof(struct perf_branch_entry) / sizeof(uint64_t);
    for (size_t i = word_count(branches) / stride; i-- > 0;)
        stack = walker_push_frame(walker, process, stack, word_at(branches, i * stride), false);
    return stack;
}

static uint32_t unwind(struct walker *walker, struct process *process,
                       const struct perf_record *record, bool is_in_kernel) {
    struct snapshot snapshot = record->sample.snapshot;
    if (!is_in_kernel) {
        snapshot.kernel_chain.size = 0;
        snapshot.precise_address = record->sample.address;
    } else if (snapshot.kernel_chain.size == 0) {
        snapshot.kernel_chain = bytes_of(&record->sample.address, sizeof(uint64_t));
    }
    return walker_unwind(walker, process, &snapshot);
}

uint32_t perf_stack_of(struct walker *walker, struct process *process, enum stack_source source,
                       const struct perf_event_attr *attr, const struct perf_record *record) {
    uint16_t mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
    bool is_in_kernel = mode == PERF_RECORD_MISC_KERNEL;
    if (!is_in_kernel && mode != PERF_RECORD_MISC_USER) /* in a guest or the hypervisor */
        return recorder_marker_stack(walker->recorder, MARKER_UNKNOWN);
    struct bytes kernel = part_of_chain(record->sample.chain, PERF_CONTEXT_KERNEL);
    struct bytes user = part_of_chain(record->sample.chain, PERF_CONTEXT_USER);
    /* Android's recorder unwinds the copy itself, and leaves a chain in its place. */
    if (source == STACKS_UNWOUND &&
        (record->sample.snapshot.registers.known || (is_in_kernel && user.size == 0)))
        return unwind(walker, process, record, is_in_kernel);

    bool lacks_callers =
        (source == STACKS_UNWOUND || source == STACKS_FOREIGN) && word_count(user) <= 1;
    size_t depth_limit = attr->sample_max_stack ?: PERF_MAX_STACK_DEPTH;
    bool is_cut = lacks_callers || word_count(kernel) + word_count(user) >= depth_limit;
    uint32_t stack = is_cut ? recorder_marker_stack(walker->recorder, MARKER_TRUNCATED) : 0;
    stack = source == STACKS_BRANCHED
                ? push_branch_callers(walker, process, stack, record->sample.branches)
                : push_callers(walker, process, stack, user, false);
    if (is_in_kernel && user.size > 0)
        stack = walker_push_frame(walker, process, stack, word_at(user, 0), false);
    if (is_in_kernel)
        stack = push_callers(walker, process, stack, kernel, true);
    return walker_push_frame(walker, process, stack, record->sample.address, is_in_kernel);
}
