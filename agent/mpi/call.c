#include "mpi/call.h"

#include "hook/jumps.h"
#include "mpi/collectives.h"
#include "mpi/messages.h"
#include "system.h"

enum { TIGHT_CALL_NS = 2000 };

/* A handle may be another's as soon as it is freed. That holds for a call within a call too. */
static void forget_handles(const struct call *call) {
    if (call_has(call, 'x') && call_word(call, 'x'))
        groups_forget(abi_handle_at(call_word(call, 'x'), 0));
    else if (call_has(call, 'y') && call_word(call, 'y'))
        groups_forget(*(const word *)call_word(call, 'y'));
    else if (call->callee->shape == SHAPE_DISCARD && call_word(call, 'Q'))
        requests_forget(abi_handle_at(call_word(call, 'Q'), 0));
}

/* The library and the program's callbacks make calls within calls, whose time is the outer one's.
 * An exception may have left that, though, and then its return address has been written over. */
static bool is_nested(struct hook_thread *thread, const struct caller *caller, uint64_t sp) {
    const uint64_t *place = (const uint64_t *)caller->outer.sp - 1;
    return caller->will->call.begin_ns && sp < caller->outer.sp &&
           (stack_is_own(&thread->walker, (uintptr_t)place) ||
            system_is_readable((uintptr_t)place)) &&
           *place == caller->outer.ip;
}

/* Whether the call is to be reported. It asks MPI nothing, as the arguments may be wrong. */
static bool begin(struct hook_thread *thread, struct call *call, struct hook_caller from) {
    enum shape shape = call->callee->shape;
    struct caller *caller = call->caller = report_caller(thread);
    if (shape <= SHAPE_DISCARD)
        forget_handles(call);
    if (!caller || is_nested(thread, caller, from.sp))
        return false;
    if (caller->will->call.begin_ns) /* when the exception came is not known */
        report_abandoned_call(caller, caller->will->call.begin_ns);
    if (shape == SHAPE_CONTROL) {
        report_control(caller, call_int(call, 'c'));
        return false;
    }
    /* The clock comes first, so that the call takes as long as the program finds. */
    call->part = (struct mpi_part){hook_clock_ns(), .function = call->function};
    call->part.stack = report_stack(caller, from);
    call->awaited_count = 0;
    call->group = groups_find(call);
    if (shape == SHAPE_INIT)
        report_began(caller);
    else if (shape == SHAPE_COMPLETE)
        requests_await(call);
    else if (call_has(call, 'S') && call_word(call, 'S') == abi.status_ignore &&
             shape != SHAPE_WRITE)
        *call_place(call, 'S') = (word)memset(call->own_status, 0, sizeof call->own_status);
    if (shape >= SHAPE_TOGETHER && call->group)
        collectives_join(call);
    caller->outer = from;
    caller->will->call = call->part;
    return true;
}

/* The bytes of a call that has succeeded. */
static uint64_t account(struct call *call) {
    enum shape shape = call->callee->shape;
    if (!groups_know_world() || call->function == FUNCTION_Finalize)
        groups_look_for_world(call->caller);
    if (!call->group)
        call->group = groups_meet(call);
    if (call_has(call, 'q') || call_has(call, 'p'))
        requests_forget(requests_new_handle(call));
    return shape >= SHAPE_FOUND ? collectives_account(call) : messages_account(call);
}

static void end(struct call *call, bool has_succeeded) {
    struct caller *caller = call->caller;
    call->part.end_ns = hook_clock_ns();
    report_advance(caller, call->part.end_ns);
    uint64_t bytes = has_succeeded ? account(call) : 0;
    /* The program waits for that too. Outside of tight loops it may meet page faults. */
    if (call->part.end_ns - call->part.begin_ns >= TIGHT_CALL_NS)
        call->part.end_ns = hook_clock_ns();
    report_call(caller, &call->part, bytes);
}

int call_pass_on(const struct callee *callee, word *arguments, const struct hook_caller *from) {
    struct call call; /* `begin` sets the rest */
    call.function = callee->function;
    call.callee = callee;
    call.arguments = arguments;
    struct hook_thread *thread = hook_enter();
    bool is_reported = thread && begin(thread, &call, *from);
    if (thread)
        hook_leave(thread);
    const word *a = arguments;
    int result = callee->original(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10],
                                  a[11], a[12]);
    if (is_reported && hook_enter()) {
        int saved_errno = errno;
        if (report_is_in_call(call.caller, &call.part))
            end(&call, result == 0);
        errno = saved_errno;
        hook_leave(thread);
    }
    return result;
}

void hook_jumping(struct hook_jump jump) {
    struct hook_thread *thread = hook_peek();
    if (!thread || !hook_enter())
        return;
    handles_recover();
    struct caller *caller = hook_thread_state(thread);
    if (report_is_in_call(caller, NULL) && hook_jump_leaves(jump, caller->outer.sp - 8))
        report_abandoned_call(caller, hook_clock_ns());
    hook_leave(thread);
}
