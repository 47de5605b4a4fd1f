// Handlers jump out of calls that get memory, and so out of their hooks.
#include <csetjmp>
#include <csignal>
#include <cstdlib>
#include <new>
#include <sys/mman.h>
#include <sys/time.h>

static sigjmp_buf outside;
static void *volatile kept;

static void jump_from_new() {
    static volatile size_t too_much = size_t{1} << 60;
    std::set_new_handler([] { siglongjmp(outside, 1); });
    if (!sigsetjmp(outside, 0))
        kept = operator new(too_much);
}

static void jump_from_signals() {
    static volatile int jump_count;
    std::signal(SIGALRM, [](int) { siglongjmp(outside, 1); });
    sigsetjmp(outside, 1);
    if (++jump_count == 200)
        return;
    itimerval soon = {{0, 0}, {0, 100}};
    for (setitimer(ITIMER_REAL, &soon, nullptr);;)
        munmap(mmap(nullptr, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 4096);
}

extern "C" __attribute__((noinline)) void make_afterwards() { kept = std::calloc(1, 300000); }

int main(int, char **arguments) {
    (arguments[1][0] == 'n' ? jump_from_new : jump_from_signals)();
    make_afterwards();
    for (int i = 0; i < 5000000; i++)
        __atomic_fetch_add(static_cast<int *>(kept), 1, __ATOMIC_RELAXED);
}
