/* shapes ROUNDS [SHAPE...]: spins for so many rounds below each kind of frame that is hard to
 * unwind. The shape X runs in the function `in_X`. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#ifdef __GLIBC__
#include <ucontext.h>
#endif

#ifdef __clang__
#define VISIBLE __attribute__((noinline))
#else
#define VISIBLE __attribute__((noipa))
#endif
#define KEEP(value) __asm__ volatile("" : : "r"(value) : "memory") /* also stops a tail call */

typedef void work(long rounds);
void bare_leaf(long count);
void bare_middle(long count, work *callback);
void bare_aligned(long count, work *callback);
void own_caller(long count);

static long all_rounds;

static VISIBLE void spin(long rounds) {
    for (long i = 0; i < rounds; i++)
        KEEP(i);
}

static VISIBLE void in_vdso(long rounds) {
    struct timespec now;
    for (long i = 0; i <= rounds / 64; i++)
        clock_gettime(CLOCK_MONOTONIC, &now);
}

static VISIBLE void in_plt(long rounds) {
    const char *volatile text = "";
    for (long i = 0; i <= rounds / 8; i++)
        KEEP(strlen(text));
}

static VISIBLE void inner_handler(int number) {
    spin(all_rounds);
    KEEP(number);
}

static VISIBLE void outer_handler(int number) {
    raise(SIGUSR2);
    KEEP(number);
}

static void handle_signals(int flags) {
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = outer_handler, .sa_flags = flags}, NULL);
    sigaction(SIGUSR2, &(struct sigaction){.sa_handler = inner_handler, .sa_flags = flags}, NULL);
}

static VISIBLE void in_signal(long rounds) {
    handle_signals(0);
    raise(SIGUSR1);
    KEEP(rounds);
}

static VISIBLE void in_signal_stack(long rounds) {
    static char stack[1 << 16];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    handle_signals(SA_ONSTACK);
    raise(SIGUSR1);
    KEEP(rounds);
}

/* gcc finds this frame's CFA in memory. */
static VISIBLE void in_realigned(long rounds) {
    _Alignas(64) char aligned[64];
    char *varying = __builtin_alloca(rounds % 7 + 1);
    KEEP(aligned);
    KEEP(varying);
    spin(rounds);
    KEEP(aligned);
}

static VISIBLE void in_vfork(long rounds) {
    KEEP(__builtin_alloca(rounds % 7 + 1)); /* makes the frame rest on rbp */
    for (volatile long i = 0; i <= rounds / 200000; i++) {
        pid_t child = vfork(); // NOLINT(clang-analyzer-security.insecureAPI.vfork)
        if (child == 0)
            _exit(0);
        waitpid(child, NULL, 0);
    }
}

#define SHAPE(name, call)                                                                          \
    static VISIBLE void in_##name(long rounds) {                                                   \
        KEEP(__builtin_alloca(rounds % 7 + 1)); /* needs rbp back from the callee */               \
        call;                                                                                      \
        KEEP(rounds);                                                                              \
    }
SHAPE(bare_leaf, bare_leaf(rounds / 2 + 1))
SHAPE(bare_middle, bare_middle(rounds / 3, spin))
SHAPE(bare_aligned, bare_aligned(rounds, spin))
SHAPE(own_caller, own_caller(rounds))

static work *generate(const char *code, size_t size) {
    char *page =
        mmap(NULL, size, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(page, code, size);
    __builtin___clear_cache(page, page + size);
    return (work *)(void *)page;
}

#ifdef __aarch64__
#define COUNT_DOWN "\x00\x04\x00\xf1\xe1\xff\xff\x54" /* 1: subs x0, x0, #1; b.ne 1b */
#define RETURN "\xc0\x03\x5f\xd6"
#define FRAMED "\xfd\x7b\xbf\xa9\xfd\x03\x00\x91" COUNT_DOWN "\xfd\x7b\xc1\xa8" RETURN
#define PUSHING "\xff\x43\x00\xd1" COUNT_DOWN "\xff\x43\x00\x91" RETURN
#else
#define COUNT_DOWN "\x48\xff\xcf\x75\xfb" /* 1: dec %rdi; jnz 1b */
#define RETURN "\xc3"
#define FRAMED "\x55\x48\x89\xe5" COUNT_DOWN "\x5d" RETURN
#define PUSHING "\x53\x53" COUNT_DOWN "\x5b\x5b" RETURN
#endif
#define GENERATED(name, code) SHAPE(name, generate(code, sizeof(code) - 1)(rounds))
GENERATED(jit_framed, FRAMED)
GENERATED(jit_frameless, COUNT_DOWN RETURN)
GENERATED(jit_pushing, PUSHING)

static VISIBLE void in_huge_frame(long rounds) {
    char pad[1 << 20];
    KEEP(pad);
    spin(rounds);
    KEEP(pad);
}

#ifdef __GLIBC__
static VISIBLE void fiber(void) {
    spin(all_rounds);
    KEEP(0);
}

static VISIBLE void in_context(long rounds) {
    static char stack[1 << 16];
    static ucontext_t here, there;
    getcontext(&there);
    there.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    there.uc_link = &here;
    makecontext(&there, fiber, 0);
    swapcontext(&here, &there);
    KEEP(rounds);
}
#endif

static VISIBLE _Noreturn void spin_and_exit(long rounds) {
    spin(rounds);
    exit(0);
}

/* The return address lies past the end of this function. */
static VISIBLE void in_noreturn(long rounds) { spin_and_exit(rounds); }

#define ROW(name)                                                                                  \
    { #name, in_##name }
static const struct {
    const char *name;
    work *run;
} shapes[] = {
    ROW(vdso),       ROW(plt),           ROW(signal),      ROW(signal_stack), ROW(realigned),
    ROW(vfork),      ROW(bare_leaf),     ROW(bare_middle), ROW(bare_aligned), ROW(own_caller),
    ROW(jit_framed), ROW(jit_frameless), ROW(jit_pushing), ROW(huge_frame),   ROW(noreturn),
#ifdef __GLIBC__
    ROW(context),
#endif
};

int main(int argc, char **argv) {
    all_rounds = argc > 1 ? atol(argv[1]) : 1;
    for (int i = 2; i < argc; i++)
        for (size_t j = 0; j < sizeof shapes / sizeof *shapes; j++)
            if (strcmp(argv[i], shapes[j].name) == 0)
                shapes[j].run(all_rounds);
}
