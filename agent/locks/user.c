#include "locks/user.h"

#include "locks/report.h"

static void cancel(const void *address) { wait_end_users(address, true); }

/* A thread that waits for several objects prepares each, and goes on when it has one. */
static void acquired(const void *address, struct hook_caller caller) {
    wait_end_users(NULL, false);
    struct hook_thread *thread = hook_enter();
    if (thread) {
        hold_add(thread, LOCKS_USER, address, caller);
        hook_leave(thread);
    }
}

static void releasing(const void *address, struct hook_caller caller) {
    hold_end(LOCKS_USER, address, true, caller);
}

static bool suspend(uintptr_t frame) {
    struct hook_thread *thread = hook_enter();
    if (thread)
        thread->busy_frame = frame;
    return thread;
}

static void resume(void) { hook_leave(hook_current); }

const struct user_sync_calls attune_user_sync = {wait_begin_users, cancel,  acquired,
                                                 releasing,        suspend, resume};
