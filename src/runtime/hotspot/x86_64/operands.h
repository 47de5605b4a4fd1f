#pragma once

#include "runtime/hotspot/exit.h"
#include "unwind/x86_64/machine.h"

static inline struct hotspot_operand sum(unsigned base, int32_t offset) {
    return (struct hotspot_operand){OPERAND_SUM, base, offset};
}

static inline struct hotspot_operand loaded(unsigned base, int32_t offset) {
    return (struct hotspot_operand){OPERAND_LOADED, base, offset};
}

/* Of a frame that begins with `push %rbp; mov %rsp, %rbp`. */
static inline struct hotspot_exit linked_exit(void) {
    return (struct hotspot_exit){{loaded(X86_RBP, 8)}, sum(X86_RBP, 16), loaded(X86_RBP, 0)};
}

/* Empty outside the blob. */
static inline struct bytes code_from(const struct hotspot_blob *blob, uint64_t pc) {
    return bytes_slice(buffer_bytes(&blob->code), pc - blob->begin, blob->end - pc);
}
