#include "locks/report.h"

#include "base/macros.h"

/* About what a wake-up takes. A hold that is shorter delays no sleeper that it has woken. */
enum { BRIEF_NS = 20000 };

const struct preloaded_library preloaded_library = {LOCKS_LIBRARY, LOCKS_VARIABLE, hook_retire};
const size_t hook_thread_size = sizeof(struct locks_thread);

/* ThreadSanitizer judges a program by its calls, so the hooks must not change them. */
__attribute__((weak, visibility("default"))) void __tsan_init(void);

bool hook_prepare(void) {
    queues_prepare();
    return !__tsan_init;
}

static uint64_t cpu_time_ns(void) {
    return hook_setting() ? system_clock_ns(CLOCK_THREAD_CPUTIME_ID) : 0;
}

static struct locks_event describe(struct hook_thread *thread, enum locks_kind kind,
                                   const void *address) {
    uint64_t ip = 0;
    bool is_known = kind < LOCKS_ONCE && birth_find(address, &ip) && !java_has_code(ip);
    if (is_known && ip & BIRTH_IS_SERIAL)
        return (struct locks_event){
            .address = (uintptr_t)address, .is_birth_known = true, .kind = kind, .serial = ip};
    uint32_t birth = is_known && ip ? hook_call_site(thread, ip) : 0;
    return (struct locks_event){.address = (uintptr_t)address,
                                .birth = birth,
                                .is_birth_known = is_known && (birth || !ip),
                                .kind = kind};
}

/* NULL if there is no room. Otherwise `extra_size` bytes are to be filled there, and committed. */
static char *begin_event(struct hook_thread *thread, enum locks_message kind,
                         struct locks_event event, uint32_t stack, uint64_t clock_ns,
                         size_t extra_size) {
    struct locks_event *room = channel_reserve(&thread->writer, kind, sizeof event + extra_size);
    if (!room)
        return NULL;
    *room = event;
    room->stack = stack;
    room->clock_ns = clock_ns;
    room->is_birth_known &= event.birth != stack; /* the stack may have taken its slot */
    return (char *)(room + 1);
}

static void send_event(struct hook_thread *thread, enum locks_message kind,
                       struct locks_event event, uint32_t stack, uint64_t clock_ns) {
    if (begin_event(thread, kind, event, stack, clock_ns, 0))
        channel_commit(&thread->writer);
}

static void close_wait(struct hook_thread *thread, struct locks_leave leave) {
    struct locks_thread *locks = locks_of(thread);
    if (!locks->wait.is_open)
        return;
    locks->wait.is_open = locks->wait.is_users = false;
    if (locks->wait.queue != NO_QUEUE)
        queue_leave(locks->wait.queue, locks->wait.address);
    /* In the same order as at its start, or the time to read them would count as blocked. */
    leave.clock_ns = leave.clock_ns ?: hook_clock_ns();
    leave.ran_ns = cpu_time_ns() - locks->wait.cpu_time_ns;
    leave.may_resume =
        locks->wait.is_javas && locks->java.wait.is_for_monitor && leave.was_cancelled;
    locks->lapse.monitor = leave.may_resume ? locks->java.wait.address : 0;
    locks->lapse.clock_ns = leave.clock_ns;
    channel_send(&thread->writer, LOCKS_LEAVE, &leave, sizeof leave);
}

void hook_end_thread(struct hook_thread *thread) {
    close_wait(thread, (struct locks_leave){.was_cancelled = true});
}

static void open_wait(struct locks_thread *locks, enum locks_kind kind, const void *address,
                      uint64_t clock_ns) {
    locks->wait.is_open = true;
    locks->wait.is_users = kind == LOCKS_USER;
    locks->wait.is_javas = false;
    locks->wait.address = address;
    locks->wait.begin_ns = clock_ns;
    locks->wait.queue = address && kind != LOCKS_BARRIER ? queue_join(address) : NO_QUEUE;
    locks->wait.cpu_time_ns = cpu_time_ns();
}

static void report_wait(struct hook_thread *thread, enum locks_kind kind, const void *address,
                        struct hook_caller caller, uint64_t clock_ns) {
    open_wait(locks_of(thread), kind, address, clock_ns);
    struct locks_event event = describe(thread, kind, address);
    send_event(thread, LOCKS_ENTER, event, hook_stack(thread, caller), clock_ns);
}

static void send_named(struct hook_thread *thread, struct locks_event event, uint32_t stack,
                       const char *type, const char *name) {
    size_t type_size = strlen(type) + 1, name_size = strlen(name) + 1;
    char *texts = begin_event(thread, LOCKS_ENTER, event, stack, locks_of(thread)->wait.begin_ns,
                              type_size + name_size);
    if (texts) {
        memcpy(texts, type, type_size);
        memcpy(texts + type_size, name, name_size);
        channel_commit(&thread->writer);
    }
}

/* One of a monitor's waiters wakes now and then, in case a wake-up was lost. */
static void report_java_wait(struct hook_thread *thread, enum locks_kind kind, const void *address,
                             struct hook_caller caller) {
    struct locks_thread *locks = locks_of(thread);
    const struct jvm_wait *wait = &locks->java.wait;
    open_wait(locks, kind, address, hook_clock_ns());
    locks->wait.is_javas = true;
    struct locks_event event = {.kind = java_explain(&locks->java, kind, address)};
    event.address = wait->address;
    event.resumes = wait->is_for_monitor && wait->address == locks->lapse.monitor &&
                    locks->wait.begin_ns - locks->lapse.clock_ns < LOCKS_RESUME_NS;
    if (locks->wait.queue != NO_QUEUE)
        queue_handover(locks->wait.queue)->subject = event.address << 8 | event.kind;
    send_named(thread, event, hook_stack(thread, caller), wait->type, wait->name);
}

/* If the wait never ends, no release will tell who had these. */
static void report_holds(struct hook_thread *thread, struct hook_caller caller) {
    const struct locks_thread *locks = locks_of(thread);
    for (uint32_t bits = locks->hold_bits; bits; bits &= bits - 1) {
        const struct hold *hold = &locks->holds[__builtin_ctz(bits)];
        struct locks_event event = describe(thread, hold->kind, hold->address);
        send_event(thread, LOCKS_HOLD, event, hook_kept_stack(thread, &hold->taker, caller),
                   locks->wait.begin_ns);
    }
}

/* The thread, if it may begin a wait. One that is still open was left by a jump. */
static struct hook_thread *enter_for_wait(void) {
    struct hook_thread *thread = hook_enter();
    if (!thread)
        return NULL;
    if (!channel_is_open()) {
        hook_retire();
    } else if (!locks_of(thread)->wait.is_users) {
        close_wait(thread, (struct locks_leave){.was_cancelled = true});
        return thread;
    }
    hook_leave(thread);
    return NULL;
}

void wait_begin(enum locks_kind kind, const void *address, struct hook_caller caller) {
    struct hook_thread *thread = enter_for_wait();
    if (!thread)
        return;
    if (address && java_has_code(caller.ip))
        report_java_wait(thread, kind, address, caller);
    else
        report_wait(thread, kind, address, caller, hook_clock_ns());
    report_holds(thread, caller);
    hook_leave(thread);
}

void wait_end(bool was_cancelled) {
    struct hook_thread *thread = hook_enter();
    if (!thread)
        return;
    if (!locks_of(thread)->wait.is_users)
        close_wait(thread, (struct locks_leave){.was_cancelled = was_cancelled});
    hook_leave(thread);
}

void wait_begin_users(const void *address, const char *type, const char *name,
                      struct hook_caller caller) {
    struct hook_thread *thread = enter_for_wait();
    if (!thread)
        return;
    uint32_t stack = hook_stack(thread, caller);
    open_wait(locks_of(thread), LOCKS_USER, address, hook_clock_ns());
    send_named(thread, describe(thread, LOCKS_USER, address), stack, type, name);
    report_holds(thread, caller);
    hook_leave(thread);
}

void wait_begin_whole(enum locks_kind kind, const void *address, struct hook_caller caller) {
    struct hook_thread *thread = enter_for_wait();
    if (!thread)
        return;
    report_wait(thread, kind, address, caller, hook_clock_ns());
    locks_of(thread)->wait.is_users = true;
    report_holds(thread, caller);
    hook_leave(thread);
}

void wait_end_users(const void *address, bool was_cancelled) {
    struct hook_thread *thread = hook_enter();
    if (!thread)
        return;
    if (locks_of(thread)->wait.is_users && (!address || address == locks_of(thread)->wait.address))
        close_wait(thread, (struct locks_leave){.was_cancelled = was_cancelled});
    hook_leave(thread);
}

/* Just after the thread was signalled, if the mutex was then held for long; otherwise 0. */
static uint64_t relocking_since_ns(const struct locks_thread *locks, const void *mutex) {
    if (!locks->wait.is_open || locks->wait.is_javas || locks->wait.queue == NO_QUEUE)
        return 0;
    const struct handover *handover = queue_handover(locks->wait.queue);
    uint64_t signal_ns = handover->signal_ns;
    return signal_ns > locks->wait.begin_ns && handover->mutex == mutex &&
                   handover->unlock_ns >= signal_ns + BRIEF_NS
               ? signal_ns + 1
               : 0;
}

void wait_end_with_mutex(const void *mutex, bool was_cancelled, struct hook_caller caller) {
    struct hook_thread *thread = hook_enter();
    if (!thread)
        return;
    if (locks_of(thread)->wait.is_users) {
        hold_add(thread, LOCKS_MUTEX, mutex, caller);
        hook_leave(thread);
        return;
    }
    const void *condition = locks_of(thread)->wait.address;
    uint64_t signal_ns = relocking_since_ns(locks_of(thread), mutex), now_ns = hook_clock_ns();
    close_wait(thread, (struct locks_leave){signal_ns ?: now_ns, .was_cancelled = was_cancelled});
    if (signal_ns) {
        report_wait(thread, LOCKS_MUTEX, mutex, caller, signal_ns);
        close_wait(thread, (struct locks_leave){now_ns});
    }
    struct hold *hold = hold_add(thread, LOCKS_MUTEX, mutex, caller);
    hold->condition = condition;
    hold->condition_ns = now_ns;
    hook_leave(thread);
}

/* A thread can let go millions of times while another wakes up. Of those, the first after each
 * BRIEF_NS counts, which picks each holder as often as it has the lock. */
static bool is_news(struct locks_thread *locks, const void *address, uint64_t now_ns) {
    uint32_t arrival_count = queue_row_of(address)->arrival_count;
    if (locks->last_release.address == address &&
        locks->last_release.arrival_count == arrival_count &&
        now_ns - locks->last_release.clock_ns < BRIEF_NS)
        return false;
    locks->last_release.address = address;
    locks->last_release.arrival_count = arrival_count;
    locks->last_release.clock_ns = now_ns;
    return true;
}

static void note_signal(struct locks_thread *locks, int queue, const void *condition,
                        uint64_t now_ns) {
    atomic_store_explicit(&queue_handover(queue)->signal_ns, now_ns, memory_order_relaxed);
    for (uint32_t bits = locks->hold_bits; bits; bits &= bits - 1) {
        struct hold *hold = &locks->holds[__builtin_ctz(bits)];
        hold->condition = condition;
        hold->condition_ns = now_ns;
    }
}

void report_signal(enum locks_kind kind, const void *address, struct hook_caller caller) {
    int queue = queue_find(address);
    struct hook_thread *thread = queue == NO_QUEUE ? NULL : hook_enter();
    if (!thread)
        return;
    uint64_t now_ns = hook_clock_ns();
    if (kind == LOCKS_CONDITION)
        note_signal(locks_of(thread), queue, address, now_ns);
    if (is_news(locks_of(thread), address, now_ns)) {
        uint64_t subject = java_has_code(caller.ip) ? queue_handover(queue)->subject : 0;
        struct locks_event event =
            subject ? (struct locks_event){.address = subject >> 8, .kind = (uint8_t)subject}
                    : describe(thread, kind, address);
        send_event(thread, LOCKS_RELEASE, event, hook_stack(thread, caller), now_ns);
    }
    hook_leave(thread);
}

/* A condition's waiters take the mutex again inside libc, where no hook sees them wait. */
static bool delayed_sleepers(const struct hold *hold, int queue, uint64_t now_ns) {
    if (queue == NO_QUEUE || now_ns - hold->condition_ns < BRIEF_NS)
        return false;
    struct handover *handover = queue_handover(queue);
    handover->mutex = hold->address;
    handover->unlock_ns = now_ns;
    return true;
}

void report_unlock(struct hook_thread *thread, enum locks_kind kind, const void *address,
                   const struct hold *hold, struct hook_caller caller) {
    int sleepers =
        kind == LOCKS_MUTEX && hold && hold->condition ? queue_find(hold->condition) : NO_QUEUE;
    bool has_waiters = queue_find(address) != NO_QUEUE;
    if (!has_waiters && sleepers == NO_QUEUE)
        return;
    uint64_t now_ns = hook_clock_ns();
    if (!delayed_sleepers(hold, sleepers, now_ns) &&
        !(has_waiters && is_news(locks_of(thread), address, now_ns)))
        return;
    struct locks_event event = describe(thread, kind, address);
    uint32_t stack =
        hold ? hook_kept_stack(thread, &hold->taker, caller) : hook_stack(thread, caller);
    send_event(thread, LOCKS_RELEASE, event, stack, now_ns);
}
