#include "hook/jumps.h"

#include "next.h"
#include "system.h"

static void prepare_jump(const struct __jmp_buf_tag *buffer) {
    struct hook_jump jump = {(uintptr_t)__builtin_frame_address(0), cpu_jump_stack_pointer(buffer)};
    struct hook_thread *thread = hook_peek();
    if (thread && hook_jump_leaves(jump, thread->busy_frame))
        hook_recover(thread);
    hook_jumping(jump);
}

typedef void jump_function(struct __jmp_buf_tag *buffer, int value);

/* It is looked up at load, since a signal handler cannot call dlsym. */
#define HOOK_JUMP(name)                                                                            \
    DECLARE_NEXT(name);                                                                            \
    __attribute__((constructor(101))) static void find_##name(void) {                              \
        next_function(&next_##name, #name);                                                        \
    }                                                                                              \
    EXPORTED jump_function hook_##name __asm__(#name);                                             \
    void hook_##name(struct __jmp_buf_tag *buffer, int value) {                                    \
        prepare_jump(buffer);                                                                      \
        ((jump_function *)next_function(&next_##name, #name))(buffer, value);                      \
    }

HOOK_JUMP(longjmp)
HOOK_JUMP(_longjmp)
HOOK_JUMP(siglongjmp)
HOOK_JUMP(__longjmp_chk)
