#include "mpi/hooks.h"

#include "hook/jumps.h"
#include "mpi/collectives.h"
#include "mpi/messages.h"
#include "system.h"

const struct preloaded_library preloaded_library = {MPI_LIBRARY, MPI_VARIABLE, hook_retire};

/* Every argument of MPI goes where an integer does, and a function ignores those past its own. */
#define PARAMETERS                                                                                 \
    word a, word b, word c, word d, word e, word f, word g, word h, word i, word j, word k,        \
        word l, word m
typedef int any_function(PARAMETERS);

static any_function *originals[MPI_FUNCTION_COUNT];
static struct signature signatures[MPI_FUNCTION_COUNT / 2];

/* A handle may be another's as soon as it is freed. That holds for a call within a call too. */
static void forget_handles(const struct call *call) {
    if (call_has(call, 'x') && call_word(call, 'x'))
        groups_forget(abi_handle_at(call_word(call, 'x'), 0));
    else if (call_has(call, 'y') && call_word(call, 'y'))
        groups_forget(*(const word *)call_word(call, 'y'));
    else if (call->signature->shape == SHAPE_DISCARD && call_word(call, 'Q'))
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
    enum shape shape = call->signature->shape;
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
    call->part = (struct mpi_part){.stack = report_stack(caller, from), .function = call->function};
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
    call->part.begin_ns = hook_clock_ns();
    caller->will->call = call->part;
    return true;
}

/* The bytes of a call that has succeeded. */
static uint64_t account(struct call *call) {
    enum shape shape = call->signature->shape;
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
    report_call(caller, &call->part, has_succeeded ? account(call) : 0);
}

__attribute__((noinline)) static int pass_on(enum mpi_function function, word *arguments,
                                             const struct hook_caller *from) {
    struct call call; /* `begin` sets the rest */
    call.function = function;
    call.signature = &signatures[function / 2];
    call.arguments = arguments;
    struct hook_thread *thread = hook_enter();
    bool is_reported = thread && begin(thread, &call, *from);
    if (thread)
        hook_leave(thread);
    const word *a = arguments;
    int result = originals[function](a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9],
                                     a[10], a[11], a[12]);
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

/* They bear MPI's names, for the stacks that pass through them, and read only their own arguments. */
#define OWN(letters, place, name) sizeof(letters) > (place) ? (name) : 0
#define HOOK(name, letters)                                                                        \
    static int MPI_##name(PARAMETERS) {                                                            \
        return pass_on(FUNCTION_##name,                                                            \
                       (word[MAX_ARGUMENTS]){a, b, c, d, e, f, OWN(letters, 7, g),                 \
                                             OWN(letters, 8, h), OWN(letters, 9, i),               \
                                             OWN(letters, 10, j), OWN(letters, 11, k),             \
                                             OWN(letters, 12, l), OWN(letters, 13, m)},            \
                       &HOOK_CALLER);                                                              \
    }
#define HOOKS(name, class, shape, letters) HOOK(name, letters) HOOK(name##_c, letters)
MPI_FUNCTIONS(HOOKS)

#define ROW(name, class, shape, letters)                                                           \
    {{#name, #name "_c"}, {MPI_##name, MPI_##name##_c}, SHAPE_##shape, letters},
static const struct row {
    const char *names[2];
    any_function *hooks[2];
    enum shape shape;
    const char *letters;
} rows[] = {MPI_FUNCTIONS(ROW)};

const char *hooks_name(enum mpi_function function) {
    return rows[function / 2].names[function % 2];
}

uintptr_t hooks_address(enum mpi_function function) {
    return (uintptr_t)rows[function / 2].hooks[function % 2];
}

uintptr_t hooks_lead_to(enum mpi_function function, uintptr_t original) {
    const struct row *row = &rows[function / 2];
    struct signature *signature = &signatures[function / 2];
    signature->shape = row->shape;
    for (size_t i = 0; row->letters[i]; i++)
        if (row->letters[i] != '-')
            signature->places[row->letters[i] - 'A'] = i + 1;
    originals[function] = (any_function *)original;
    return hooks_address(function);
}
