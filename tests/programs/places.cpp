// places [wait | swamp SIZE]: each function `in_...` spends its time on one known byte of one kind
// of memory.
#include "truth.h"

#include <csignal>
#include <cstdlib>
#include <cstring>
#include <fcntl.h>
#include <map>
#include <sys/mman.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>
#include <vector>

#define CASE extern "C" VISIBLE

static const double CASE_S = 0.08;

static inline __attribute__((always_inline)) void hammer(void *block, size_t offset, int count) {
    for (int i = 0; i < count; i++)
        __atomic_fetch_add((char *)block + offset, 1, __ATOMIC_RELAXED);
}

#define REPEAT                                                                                     \
    for (double end = seconds(CLOCK_THREAD_CPUTIME_ID) + CASE_S;                                   \
         seconds(CLOCK_THREAD_CPUTIME_ID) < end;)
#define HAMMER(block, offset) REPEAT hammer(block, offset, 20000)

CASE void *make_first(size_t size) { return malloc(size); }
CASE void *make_second(size_t size) { return calloc(1, size); }
CASE void *make_grown(void *old) { return realloc(old, 300000); }
CASE void *make_aligned() { return aligned_alloc(4096, 8192); }
CASE char *make_new() { return new char[100]; }
CASE void *make_node(size_t size) { return malloc(size); }
CASE void *make_legacy() { return malloc(72); }
CASE void *make_mapping() {
    return mmap(nullptr, 1 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}
CASE void make_entry(std::map<int, long> &tree, int key) { tree[key] = 0; }

CASE void in_first(void *block) { hammer(block, 24, 20000); }
CASE void in_second(void *block) { hammer(block, 32, 20000); }
CASE void in_grown(void *block) { HAMMER(block, 200000); }
CASE void in_aligned(void *block) { HAMMER(block, 5000); }
CASE void in_new(void *block) { HAMMER(block, 99); }
CASE void in_legacy(void *block) { HAMMER(block, 70); }
CASE void in_mapping(void *block) { HAMMER(block, 1500000); }
CASE void in_file(void *block) { HAMMER(block, 4100); }
CASE void in_own_stack(void *block) { HAMMER(block, 0); }
CASE void in_first_stack(void *block) { HAMMER(block, 0); }
CASE void in_bss(void *block) { HAMMER(block, 3000000); }
CASE void in_data(void *block) { HAMMER(block, 5); }

CASE void in_nodes(const std::vector<void *> &nodes) {
    REPEAT for (void *node : nodes) hammer(node, 15, 4);
}

CASE void in_entries(std::map<int, long> &tree) {
    REPEAT for (auto &entry : tree) hammer(&entry.second, 0, 200);
}

char bss[1 << 22], data[64] = {1};
thread_local char padding[40] = {1}, local[16];

CASE void in_local() {
    REPEAT for (int i = 0; i < 20000; i++) asm volatile("lock incb %0" : "+m"(local[3]));
}

// One address changes hands thousands of times a second.
static void reuse() {
    double reused = 0;
    for (int twice = 0; twice < 2; twice++) {
        REPEAT {
            void *first = make_first(3000);
            in_first(first);
            uintptr_t address = (uintptr_t)first;
            free(first);
            void *second = make_second(3000);
            reused += (uintptr_t)second == address;
            in_second(second);
            free(second);
        }
    }
    truth("reused", reused);
}

static void use_small_blocks() {
    std::vector<void *> nodes;
    for (int i = 0; i < 50000; i++) {
        nodes.push_back(make_node(16 + i * i % 7 * 8));
        if (i % 3 == 0)
            free(make_first(24));
    }
    in_nodes(nodes);
    std::map<int, long> tree;
    for (int i = 0; i < 1000; i++)
        make_entry(tree, i * 7919 % 1000);
    in_entries(tree);
}

static void use_mappings() {
    void *moved = mremap(make_mapping(), 1 << 20, 1 << 21, MREMAP_MAYMOVE);
    in_mapping(moved);
    munmap(moved, 1 << 21);
    char path[] = "mapped-XXXXXX";
    int fd = mkstemp(path);
    if (ftruncate(fd, 8192) != 0)
        abort();
    in_file(mmap(nullptr, 8192, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0));
    unlink(path);
}

// Stops the collector, which is its parent, and allocates until that cannot have heard of all.
static void swamp(size_t size) {
    void *large = make_grown(nullptr), *first = make_first(3000);
    kill(getppid(), SIGSTOP);
    for (int i = 0; i < 1200000; i++)
        free(make_node(size));
    uintptr_t address = (uintptr_t)first;
    free(first);
    void *second = make_second(3000);
    truth("reused", (uintptr_t)second == address);
    kill(getppid(), SIGCONT);
    for (int i = 0; i < 4; i++) { // some samples are lost until it has caught up
        REPEAT in_second(second);
        in_grown(large);
    }
}

int main(int argc, char **argv) {
    if (argc > 2)
        return swamp(atoi(argv[2])), 0;
    if (argc > 1)
        getchar();
    reuse();
    in_grown(make_grown(make_first(10)));
    in_aligned(make_aligned());
    in_new(make_new());
    use_small_blocks();
    use_mappings();
    in_bss(bss);
    in_data(data);
    in_local();
    char outer[8];
    std::thread([&] {
        char inner[8];
        truth("other_tid", gettid());
        in_own_stack(inner);
        in_first_stack(outer);
    }).join();
    truth("pid", getpid());
    fflush(stdout);

    // The child allocates nothing, and the parent gives the address to another.
    void *legacy = make_legacy();
    if (fork() == 0) {
        in_legacy(legacy);
        _exit(0);
    }
    free(legacy);
    make_first(72);
    wait(nullptr);
}
