#include "stack/copy.h"

#include "base/macros.h"

_Static_assert(sizeof((struct stack_copy *)0)->registers ==
                   sizeof((struct unwind_registers *)0)->values,
               "all registers are sent");

size_t stack_send_copy(struct stack_walker *walker, struct channel_writer *writer,
                       const struct unwind_registers *registers, bool is_at_call,
                       struct bytes innermost) {
    /* Any other stack has no known end, and what lies beyond it may be unmapped at any moment. */
    uintptr_t start = registers->values[CPU_SP];
    if (channel_is_congested() || !stack_is_own_within(walker, start, 4 * STACK_MAX_COPY_SIZE))
        return 0;
    size_t size = MIN(walker->stack_end - start, STACK_MAX_COPY_SIZE);
    struct stack_copy *copy = channel_try_reserve(writer, STACK_COPY, sizeof *copy);
    if (!copy)
        return 0;
    *copy = (struct stack_copy){.known = registers->known,
                                .is_at_call = is_at_call,
                                .met_generated_code = walker->met_generated_code};
    memcpy(copy->registers, registers->values, sizeof copy->registers);
    channel_commit(writer);
    for (size_t sent = 0; sent < size; sent += STACK_BYTES_SIZE) {
        size_t part = MIN(size - sent, STACK_BYTES_SIZE);
        void *room = channel_try_reserve(writer, STACK_BYTES, part);
        if (!room)
            return sent;
        memcpy(room, (const void *)(start + sent), part);
        if (sent == 0)
            memcpy(room, innermost.data, MIN(innermost.size, part));
        channel_commit(writer);
    }
    return size;
}
