#include "locks/jvm_home.h"

#include "base/host.h"
#include "base/macros.h"
#include "locks/report.h"

#include <pthread.h>
#include <sys/uio.h>

const struct jvm_shape *_Atomic jvm_home_shape;
static _Atomic uint64_t home_begin, home_size;

bool jvm_home_has(uint64_t address) { return address - home_begin < home_size; }

/* A collector may give back the pages of an object while it is read. */
static bool read_memory(void *unused, uint64_t address, void *out, size_t size) {
    (void)unused;
    static _Atomic long pid; /* a JVM does not go on in a forked child */
    pid = pid ?: SYSTEM_CALL(getpid);
    struct iovec to = {out, size}, from = {(void *)address, size};
    return SYSTEM_CALL(process_vm_readv, pid, &to, 1, &from, 1) == (long)size;
}

const struct runtime_memory jvm_home_memory = {.read = read_memory};

/* The library whose code is at `ip`, if it is HotSpot's. */
static void look_at(struct hook_thread *thread, uint64_t ip) {
    static struct jvm_shape shape;
    code_table_begin_sample(&thread->walker.code, &thread->writer);
    const struct known_module *module = code_table_find(&thread->walker.code, &thread->writer, ip);
    if (!module || !elf_image_export(&module->image, JVM_HOME_SYMBOL))
        return;
    home_begin = module->begin;
    home_size = module->end - module->begin;
    if (jvm_shape_read(&(struct hotspot_library){jvm_home_memory, &module->image, module->bias},
                       &shape))
        jvm_home_shape = &shape;
}

HOOKED(pthread_condattr_init);

/* Every HotSpot calls it first thing, and few programs call it often. */
EXPORTED int pthread_condattr_init(pthread_condattr_t *attr) {
    static _Atomic uint64_t callers[61]; /* that were looked at */
    uint64_t ip = (uint64_t)__builtin_return_address(0);
    struct hook_thread *thread = home_size || !HOST_READS_MANAGED_RUNTIMES ? NULL : hook_enter();
    if (thread) {
        if (atomic_exchange(&callers[ip % COUNT_OF(callers)], ip) != ip)
            look_at(thread, ip);
        hook_leave(thread);
    }
    return NEXT(pthread_condattr_init)(attr);
}
