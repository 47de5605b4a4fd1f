// Allocates in every way there is, each from a function of its own. tests/test_heap.py has what
// each of them must show.
#include "truth.h"

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <malloc.h>
#include <new>
#include <sys/mman.h>
#include <thread>
#include <unistd.h>
#include <vector>

#define FORM extern "C" VISIBLE void
#define CHECK(condition) ((condition) ? (void)0 : _exit(__LINE__))

template <class T> static T *kept(T *block) {
    __asm__ volatile("" : "+r"(block) : : "memory");
    return block;
}

constexpr size_t PAGE = 4096;
constexpr int OPEN = PROT_READ | PROT_WRITE, ANONYMOUS = MAP_PRIVATE | MAP_ANONYMOUS;
constexpr std::align_val_t LINE{64};
static volatile size_t too_much = SIZE_MAX / 4;

static inline __attribute__((always_inline)) char *map(size_t pages, int protection) {
    return (char *)mmap(nullptr, pages * PAGE, protection, ANONYMOUS, -1, 0);
}

FORM by_malloc() {
    errno = EDOM;
    kept(malloc(62)), kept(malloc(63)), kept(malloc(0)), free(kept(malloc(1000)));
    CHECK(errno == EDOM && !kept(malloc(too_much)) && errno == ENOMEM);
}
FORM by_calloc() { kept(calloc(3, 100)); }
FORM by_realloc() {
    void *block = realloc(kept(realloc(kept((void *)nullptr), 10)), 5000);
    CHECK(!kept(realloc(kept(block), too_much)));
    kept(realloc(block, 70));
}
FORM by_reallocarray() { kept(reallocarray(kept(reallocarray(nullptr, 2, 8)), 5, 8)); }
FORM by_memalign() { kept(memalign(64, 100)); }
FORM by_aligned_alloc() { kept(aligned_alloc(64, 128)); }
FORM by_valloc() { kept(valloc(10)); }
FORM by_pvalloc() { kept(pvalloc(10)); }
FORM by_posix_memalign() {
    void *block;
    CHECK(posix_memalign(&block, 256, 77) == 0 && posix_memalign(&block, 3, 77) == EINVAL);
}
FORM by_strdup() { kept(strdup(kept("eleven long"))); }
FORM by_vector() { kept(new std::vector<int>(100)); }

FORM by_new() {
    operator delete(kept(operator new(1)));
    operator delete(kept(operator new(2)), 2);
    operator delete[](kept(operator new[](4)));
    operator delete[](kept(operator new[](8)), 8);
    operator delete(kept(operator new(16, std::nothrow)), std::nothrow);
    operator delete[](kept(operator new[](32, std::nothrow)), std::nothrow);
    operator delete(kept(operator new(64, LINE)), LINE);
    operator delete(kept(operator new(128, LINE)), 128, LINE);
    operator delete[](kept(operator new[](256, LINE)), LINE);
    operator delete[](kept(operator new[](512, LINE)), 512, LINE);
    operator delete(kept(operator new(1024, LINE, std::nothrow)), LINE, std::nothrow);
    operator delete[](kept(operator new[](2048, LINE, std::nothrow)), LINE, std::nothrow);
    CHECK((uintptr_t)kept(operator new(4096, LINE)) % 64 == 0);
}

static void *reserve;
FORM for_handler() { reserve = malloc(555); }
FORM after_bad_alloc() {
    std::set_new_handler([] { free(reserve), std::set_new_handler(nullptr); });
    try {
        kept(operator new(too_much));
        CHECK(false);
    } catch (const std::bad_alloc &) {
    }
    CHECK(!kept(operator new(too_much, std::nothrow)));
    kept(new char[99]);
}

FORM by_mmap() {
    char *pages = map(10, OPEN);
    munmap(pages + 2 * PAGE, 3 * PAGE);
    munmap(pages + 9 * PAGE, 1);
    CHECK(mmap(nullptr, PAGE, PROT_READ, MAP_PRIVATE, 1234, 0) == MAP_FAILED && errno == EBADF);
}
FORM by_mremap() { mremap(map(2, OPEN), 2 * PAGE, 64 * PAGE, MREMAP_MAYMOVE); }
FORM by_reservation() {
    char *pages = map(1 << 18, PROT_NONE);
    mprotect(pages, 5 * PAGE, OPEN);
    mprotect(pages, 5 * PAGE, PROT_READ);
    mprotect(pages, PAGE, PROT_NONE);
    mmap(pages + 4 * PAGE, 2 * PAGE, OPEN, ANONYMOUS | MAP_FIXED, -1, 0);
}
extern "C" __attribute__((noipa)) void *by_jump() { return malloc(64); }
FORM by_large_malloc() { free(kept(malloc(100 << 20))); }

static void *handed;
FORM for_other_thread() { handed = malloc(333); }

int main() {
    by_malloc(), by_calloc(), by_realloc(), by_reallocarray(), by_memalign(), by_aligned_alloc();
    by_valloc(), by_pvalloc(), by_posix_memalign(), by_strdup(), by_vector(), by_new();
    if (!getenv("NEVER_RUNS_OUT"))
        for_handler(), after_bad_alloc();
    by_mmap(), by_mremap(), by_reservation(), by_large_malloc();
    by_jump(), for_other_thread();
    std::thread([] { free(handed); }).join();
    _exit(0);
}
