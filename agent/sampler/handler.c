#include "sampler/handler.h"

#include "base/macros.h"
#include "preload/sandbox.h"
#include "sampler/lifetime.h"
#include "sampler/stubs.h"
#include "sampler/thread.h"
#include "stack/copy.h"
#include "system.h"
#include "unwind/cpu.h"

#include <ucontext.h>

enum { SA_RESTORER = 0x04000000 };

/* The kernel's struct sigaction. glibc's wrapper refuses our signal. */
struct kernel_sigaction {
    void (*handler)(int number, siginfo_t *info, void *context);
    unsigned long flags;
    void (*restorer)(void);
    uint64_t mask;
};

static struct kernel_sigaction glibc_action;
static bool is_installed, has_met_glibc, sends_state;

static struct unwind_registers registers_of(const ucontext_t *context) {
    struct unwind_registers registers = {.known = UNWIND_ALL_REGISTERS};
    for (size_t i = 0; i < UNWIND_REGISTER_COUNT; i++)
        registers.values[i] = cpu_context_register(context, i);
    return registers;
}

/* Returns its size. The copy begins below the stack pointer, where a leaf keeps its variables. */
static size_t copy_state(struct sampled_thread *thread, const struct unwind_registers *registers,
                         const ucontext_t *context, struct sampler_state *out) {
    memcpy(out->registers, registers->values, sizeof out->registers);
    out->flags = cpu_context_flags(context);
    out->stack_address = registers->values[CPU_SP] - CPU_RED_ZONE_SIZE;
    size_t size = stack_is_own(&thread->walker, out->stack_address)
                      ? MIN(sizeof out->stack, thread->walker.stack_end - out->stack_address)
                      : 0;
    memcpy(out->stack, (const void *)out->stack_address, size);
    return offsetof(struct sampler_state, stack) + size;
}

static bool send_sample(struct sampled_thread *thread, const struct sampler_sample *sample,
                        const struct unwind_registers *registers, const ucontext_t *context) {
    if (!sends_state)
        return channel_send(&thread->writer, SAMPLER_SAMPLE, sample, sizeof *sample);
    thread->message.sample = *sample;
    size_t size = sizeof *sample + copy_state(thread, registers, context, &thread->message.state);
    return channel_send(&thread->writer, SAMPLER_SAMPLE, &thread->message, size);
}

__attribute__((noinline)) static void take_sample(struct sampled_thread *thread, uint32_t ticks,
                                                  uint64_t kernel_ns, const ucontext_t *context) {
    struct sampler_sample sample = {
        .clock_ns = system_clock_ns(CLOCK_MONOTONIC),
        .cpu_time_ns = system_clock_ns(CLOCK_THREAD_CPUTIME_ID),
        .ticks = ticks + thread->skipped_ticks,
        .lost_ticks = thread->lost_ticks,
        .kernel_ns = kernel_ns,
    };
    /* A tick that met the delivery of the last signal would always find the thread resting, and
     * that time would go to others. Ticks in the kernel alone cannot stall it. */
    bool rests = sample.cpu_time_ns < thread->rest_end_ns && kernel_ns == 0;
    thread->skipped_ticks = rests ? sample.ticks : 0;
    if (thread->skipped_ticks > 0)
        return;
    if (!thread->is_signalled) { /* or else perf events tell both */
        SYSTEM_CALL(getcpu, &sample.cpu);
        thread_report_name(thread);
    }

    struct unwind_registers registers = registers_of(context);
    struct unwind_result result = stack_walk(&thread->walker, &thread->writer, &registers, NULL,
                                             thread->addresses, STACK_MAX_FRAMES);
    sample.is_complete = result.is_complete;

    bool is_sent = stack_send(&thread->walker, &thread->writer, thread->addresses, &result.count);
    sample.frame_count = result.count;
    sample.is_woven = thread->walker.was_woven;
    sample.system_call = cpu_system_call_return(&registers);
    size_t copy_size = is_sent && stack_needs_copy(&thread->walker, STACK_MAX_FRAMES)
                           ? stack_send_copy(&thread->walker, &thread->writer, &registers, false,
                                             (struct bytes){0})
                           : 0;
    /* A walk can outlast the interval, even one that fails. The program gets as long again, or it
     * would never go on. */
    uint64_t took_ns = system_clock_ns(CLOCK_THREAD_CPUTIME_ID) - sample.cpu_time_ns;
    sample.rest_ns = MIN(copy_size * STACK_COPY_BYTE_PRICE_NS + 2 * took_ns, UINT32_MAX);
    thread->rest_end_ns = sample.cpu_time_ns + sample.rest_ns;
    is_sent = is_sent && send_sample(thread, &sample, &registers, context);
    thread->lost_ticks = is_sent ? 0 : thread->lost_ticks + sample.ticks;
}

static void adopt(struct sampled_thread *thread, ucontext_t *context) {
    if (!lifetime_wake()) {
        thread_unreserve(thread);
        return;
    }
    thread_adopt(thread, &context->uc_stack);
    take_sample(thread, 1, 0, context);
}

/* The stack that the signal found may have little room left, so the work is done on a new one. */
static void wake_thread(ucontext_t *context) {
    uintptr_t depth = cpu_context_register(context, CPU_SP) - (uintptr_t)context->uc_stack.ss_sp;
    if (depth <= context->uc_stack.ss_size ||
        !lifetime_may_wake()) /* that one cannot be replaced */
        return;
    thread_reap_adopted();
    struct sampled_thread *thread = thread_reserve();
    if (thread)
        call_on_stack(thread, context, adopt, thread_stack_top(thread));
}

static void answer(struct sampled_thread *thread, const siginfo_t *info,
                   const ucontext_t *context) {
    bool is_tick = info->si_code == SI_TIMER;
    thread->is_signalled |= !is_tick;
    if (!is_tick || !thread->watches_kernel) {
        take_sample(thread, 1 + (is_tick ? info->si_overrun : 0), 0, context);
        return;
    }
    uint64_t kernel_ns = thread_take_kernel_ticks(thread);
    if (kernel_ns > 0 || !thread->is_signalled)
        take_sample(thread, 1, kernel_ns, context);
}

static void on_signal(int number, siginfo_t *info, void *context) {
    if (info->si_code == SI_TKILL) {
        if (glibc_action.flags & SA_SIGINFO)
            glibc_action.handler(number, info, context);
        return;
    }
    struct sampled_thread *thread = thread_current();
    if (thread && !channel_is_open())
        thread_stop_timer(thread);
    else if (thread)
        answer(thread, info, context);
    else if (info->si_code == POLL_IN) /* from a perf event */
        wake_thread(context);
}

void handler_prepare(bool with_state) { sends_state = with_state; }

void handler_install(void) {
    struct kernel_sigaction present = {0};
    SYSTEM_CALL(rt_sigaction, SAMPLER_SIGNAL, NULL, &present, sizeof present.mask);
    if (present.handler == on_signal)
        return;
    glibc_action = present;
    is_installed = true;
    has_met_glibc = present.flags & SA_SIGINFO;
    /* The program's handlers wait for ours, since they might jump out of it or fork in it. */
    struct kernel_sigaction ours = {on_signal, SA_SIGINFO | SA_RESTART | SA_ONSTACK | SA_RESTORER,
                                    return_from_signal, UINT64_MAX};
    SYSTEM_CALL(rt_sigaction, SAMPLER_SIGNAL, &ours, NULL, sizeof ours.mask);
}

void handler_reclaim(void) {
    if (is_installed && !has_met_glibc && !sandbox_is_entered())
        handler_install();
}

void handler_expect_glibc(void) { has_met_glibc = false; }

void handler_retire(void) {
    handler_install(); /* to learn of a handler of glibc's */
    struct kernel_sigaction ignore = {(__typeof__(ignore.handler))(void *)SIG_IGN};
    if (!(glibc_action.flags & SA_SIGINFO))
        SYSTEM_CALL(rt_sigaction, SAMPLER_SIGNAL, &ignore, NULL, sizeof ignore.mask);
}
