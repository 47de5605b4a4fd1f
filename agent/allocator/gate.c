#include "allocator/gate.h"

#include "base/macros.h"
#include "hook/jumps.h"

#include <dlfcn.h>
#include <errno.h>
#include <gnu/libc-version.h>
#include <link.h>
#include <sys/auxv.h>
#include <unistd.h>

/* Before glibc 2.34 dlsym asks for memory, but does without. */
static void *refuse_malloc(size_t size) { return (void)size, NULL; }
static void *refuse_calloc(size_t count, size_t size) { return (void)count, (void)size, NULL; }

struct next_functions next = {.malloc = refuse_malloc, .calloc = refuse_calloc};
_Atomic enum gate_phase gate_phase;
_Thread_local uintptr_t gate_frame __attribute__((tls_model("initial-exec")));
_Thread_local void *gate_freed_block __attribute__((tls_model("initial-exec")));

static struct allocator_pages allocator_code;

/* All sanitizers that replace malloc have it. */
EXPORTED size_t __sanitizer_get_current_allocated_bytes(void) __attribute__((weak));

/* There is one thread yet, since making another allocates. */
static void resolve(void) {
    struct next_functions found;
    gate_phase = GATE_STARTING;
#define RESOLVE(name) found.name = dlsym(RTLD_NEXT, #name);
    NEXT_FUNCTIONS(RESOLVE)
    next = found;
    gate_phase = GATE_WAITING;
}

const void *gate_module_of(const void *address) {
    Dl_info info;
    return dladdr(address, &info) ? info.dli_fbase : NULL;
}

static bool is_in_libc(const void *address) {
    const void *module = gate_module_of(address);
    return module == gate_module_of(gnu_get_libc_version()) ||
           module == (const void *)getauxval(AT_BASE);
}

static int find_allocator_code(struct dl_phdr_info *info, size_t size, void *unused) {
    (void)size, (void)unused;
    for (const Elf64_Phdr *segment = info->dlpi_phdr; segment < info->dlpi_phdr + info->dlpi_phnum;
         segment++) {
        uint64_t begin = info->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_LOAD && (uint64_t)next.malloc - begin < segment->p_memsz)
            allocator_code = (struct allocator_pages){begin, begin + segment->p_memsz};
    }
    return allocator_code.end != 0;
}

bool gate_is_in_allocator(const void *address) {
    return (uint64_t)address >= allocator_code.begin && (uint64_t)address < allocator_code.end;
}

static __typeof__(malloc) *tried_malloc;
static bool was_reached;

static void *note_malloc(size_t size) {
    was_reached = true;
    return tried_malloc(size);
}

/* By trial, since a malloc that comes first may only be a wrapper, or a stub of the linker's. */
static bool is_reached_by_program(void) {
    void *(*first_malloc)(size_t) = dlsym(RTLD_DEFAULT, "malloc");
    void (*first_free)(void *) = dlsym(RTLD_DEFAULT, "free");
    if (gate_module_of(first_malloc) == gate_module_of(note_malloc))
        return true;
    tried_malloc = next.malloc;
    next.malloc = note_malloc;
    first_free(first_malloc(1));
    next.malloc = tried_malloc;
    return was_reached;
}

static void start(void) {
    int saved_errno = errno;
    gate_phase = GATE_STARTING;
    operators_prepare();
    hook_start();
    enum allocator_obstacle obstacle = ALLOCATOR_IS_SANITIZER;
    if (hook_is_active) {
        if (!__sanitizer_get_current_allocated_bytes)
            obstacle = is_reached_by_program() ? ALLOCATOR_IS_HOOKED : ALLOCATOR_COMES_FIRST;
        if (!is_in_libc(next.malloc))
            dl_iterate_phdr(find_allocator_code, NULL);
        allocator_began(obstacle);
    }
    gate_phase = obstacle == ALLOCATOR_IS_HOOKED ? GATE_OPEN : GATE_SHUT;
    errno = saved_errno;
}

/* The constructors of the program's libraries run before ours, and allocate. Starting takes libc's
 * locks, so it waits for a call that is not libc's own, nor an allocator's or a sanitizer's. */
bool gate_try_opening(const void *return_address) {
    if (gate_phase == GATE_UNRESOLVED)
        resolve();
    if (return_address && environ && !__sanitizer_get_current_allocated_bytes &&
        !is_in_libc(return_address) &&
        gate_module_of(return_address) != gate_module_of(next.malloc) &&
        SYSTEM_CALL(gettid) == SYSTEM_CALL(getpid))
        start();
    return gate_phase == GATE_OPEN;
}

/* A signal handler or a new-handler may jump out of the allocator. */
void hook_jumping(struct hook_jump jump) {
    if (hook_jump_leaves(jump, gate_frame))
        gate_leave_after_free(0);
}

/* Before that of hook/. */
__attribute__((constructor(101))) static void start_at_load(void) {
    gate_try_opening(NULL);
    if (gate_phase == GATE_WAITING)
        start();
}
