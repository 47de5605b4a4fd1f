#include "sampler/handler.h"

#include "base/macros.h"
#include "sampler/sandbox.h"
#include "sampler/thread.h"
#include "system.h"

#include <errno.h>
#include <ucontext.h>

enum { SA_RESTORER = 0x04000000, LONG_WALK_FRAMES = 256 };

/* The kernel's struct sigaction. glibc's wrapper refuses our signal. */
struct kernel_sigaction {
    void (*handler)(int number, siginfo_t *info, void *context);
    unsigned long flags;
    void (*restorer)(void);
    uint64_t mask;
};

static struct kernel_sigaction glibc_action;
static bool is_installed;

/* Unwinders know a signal frame by exactly these instructions. */
__attribute__((visibility("hidden"))) void return_from_signal(void);
__asm__(".text\n"
        "    nop\n"
        "return_from_signal:\n"
        "    movq $15, %rax\n"
        "    syscall\n");

struct walk {
    struct sampled_thread *thread;
    uint64_t interrupted_address;
    uint64_t run_begin, run_end; /* the latest pages in a row that were found readable */
};

static bool find_code(void *context, uint64_t address, struct unwind_code *out) {
    struct walk *walk = context;
    const struct known_module *module =
        code_table_find(&walk->thread->code, &walk->thread->writer, address);
    uint64_t offset;
    if (module) {
        *out = (struct unwind_code){module->unwind, address - module->bias};
        return elf_image_offset_of(&module->image, out->address, &offset);
    }
    /* Outside the modules, only an address that was running is known to be code. */
    *out = (struct unwind_code){NULL, address};
    return address == walk->interrupted_address && code_sees_all_modules();
}

/* The kernel reads the new mask before it finds fault with the first argument. */
static bool is_readable(uint64_t address) {
    return address && SYSTEM_CALL(rt_sigprocmask, -1, address, NULL, sizeof(uint64_t)) == -EINVAL;
}

static bool check_page(struct walk *walk, uint64_t page) {
    struct sampled_thread *thread = walk->thread;
    if (page >= thread->stack_begin && page < thread->stack_end)
        return true;
    if (page >= walk->run_begin && page < walk->run_end)
        return true;
    if (!is_readable(page))
        return false;
    walk->run_begin = page == walk->run_end ? walk->run_begin : page;
    walk->run_end = page + PAGE_SIZE;
    /* Frames that lead up to the thread's own stack are on it, and it never shrinks. */
    if (walk->run_end == thread->stack_begin)
        thread->stack_begin = walk->run_begin;
    return true;
}

static bool read_word(void *context, uint64_t address, uint64_t *out) {
    if (!check_page(context, address & -PAGE_SIZE) ||
        !check_page(context, (address + sizeof *out - 1) & -PAGE_SIZE))
        return false;
    memcpy(out, (const void *)address, sizeof *out);
    return true;
}

static struct unwind_registers registers_of(const ucontext_t *context) {
    static const uint8_t places[UNWIND_REGISTER_COUNT] = {
        REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
        REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP,
    };
    struct unwind_registers registers = {.known = (UINT64_C(1) << UNWIND_REGISTER_COUNT) - 1};
    for (size_t i = 0; i < UNWIND_REGISTER_COUNT; i++)
        registers.values[i] = context->uc_mcontext.gregs[places[i]];
    return registers;
}

static bool send_frames(struct sampled_thread *thread, size_t count) {
    const size_t most = WIRE_MAX_PAYLOAD / sizeof *thread->addresses;
    for (size_t i = 0; i < count; i++)
        thread->addresses[i] =
            code_table_frame(&thread->code, &thread->writer, thread->addresses[i]);
    for (size_t sent = 0; sent < count; sent += most)
        if (!channel_send(&thread->writer, SAMPLER_FRAMES, thread->addresses + sent,
                          MIN(count - sent, most) * sizeof *thread->addresses))
            return false;
    return true;
}

static void take_sample(struct sampled_thread *thread, uint32_t ticks, const ucontext_t *context) {
    struct sampler_sample sample = {
        .clock_ns = system_clock_ns(CLOCK_MONOTONIC),
        .cpu_time_ns = system_clock_ns(CLOCK_THREAD_CPUTIME_ID),
        .ticks = ticks + thread->skipped_ticks,
        .lost_ticks = thread->lost_ticks,
    };
    thread->skipped_ticks = sample.cpu_time_ns < thread->rest_end_ns ? sample.ticks : 0;
    if (thread->skipped_ticks > 0)
        return;
    SYSTEM_CALL(getcpu, &sample.cpu);
    thread_report_name(thread);
    code_table_begin_sample(&thread->code, &thread->writer);

    struct unwind_registers registers = registers_of(context);
    struct walk walk = {thread, registers.values[X86_RIP]};
    struct unwind_result result = unwind_stack(
        &(struct unwind_target){.context = &walk, .find_code = find_code, .read_word = read_word},
        &registers, (struct unwind_cache){thread->unwind_cache, sizeof thread->unwind_cache},
        thread->addresses, SAMPLER_MAX_FRAMES);
    if (result.count == 0)
        thread->addresses[result.count++] = walk.interrupted_address;
    sample.frame_count = result.count;
    sample.is_complete = result.is_complete;

    bool is_sent = send_frames(thread, result.count) &&
                   channel_send(&thread->writer, SAMPLER_SAMPLE, &sample, sizeof sample);
    thread->lost_ticks = is_sent ? 0 : thread->lost_ticks + sample.ticks;
    /* A walk can outlast the interval. The program gets as long again, or it would never go on. */
    if (result.count > LONG_WALK_FRAMES)
        thread->rest_end_ns = 2 * system_clock_ns(CLOCK_THREAD_CPUTIME_ID) - sample.cpu_time_ns;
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
        take_sample(thread, 1 + (info->si_code == SI_TIMER ? info->si_overrun : 0), context);
}

void handler_install(void) {
    struct kernel_sigaction present = {0};
    SYSTEM_CALL(rt_sigaction, SAMPLER_SIGNAL, NULL, &present, sizeof present.mask);
    if (present.handler == on_signal)
        return;
    glibc_action = present;
    is_installed = true;
    /* The program's handlers wait for ours, since they might jump out of it or fork in it. */
    struct kernel_sigaction ours = {on_signal, SA_SIGINFO | SA_RESTART | SA_ONSTACK | SA_RESTORER,
                                    return_from_signal, UINT64_MAX};
    SYSTEM_CALL(rt_sigaction, SAMPLER_SIGNAL, &ours, NULL, sizeof ours.mask);
}

void handler_reclaim(void) {
    if (is_installed && !sandbox_is_entered())
        handler_install();
}

void handler_retire(void) {
    handler_install(); /* to learn of a handler of glibc's */
    struct kernel_sigaction ignore = {(__typeof__(ignore.handler))(void *)SIG_IGN};
    if (!(glibc_action.flags & SA_SIGINFO))
        SYSTEM_CALL(rt_sigaction, SAMPLER_SIGNAL, &ignore, NULL, sizeof ignore.mask);
}
