#include "locks/python.h"

#include "base/macros.h"
#include "locks/report.h"

#include <link.h>

/* The end of the interpreter's own struct. It is the same in every version. */
struct gil {
    pthread_cond_t dropped;
    pthread_mutex_t mutex;
    pthread_cond_t taken; /* whoever was made to drop it waits until another has it */
    pthread_mutex_t taken_mutex;
};

__attribute__((weak, visibility("default"))) void PyEval_ReleaseThread(void);

static uintptr_t code_begin, code_size;
static const struct gil *_Atomic gils[64]; /* a subinterpreter may have its own */
static atomic_uint gil_count;
static atomic_uint handover_count; /* of the threads that wait for `taken` */

static int find_code(struct dl_phdr_info *info, size_t size, void *unused) {
    (void)size, (void)unused;
    for (const Elf64_Phdr *segment = info->dlpi_phdr; segment < info->dlpi_phdr + info->dlpi_phnum;
         segment++) {
        uintptr_t begin = info->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_LOAD &&
            (uintptr_t)PyEval_ReleaseThread - begin < segment->p_memsz)
            code_begin = begin, code_size = segment->p_memsz;
    }
    return code_size > 0;
}

__attribute__((constructor)) static void find_interpreter(void) {
    if (PyEval_ReleaseThread)
        dl_iterate_phdr(find_code, NULL);
}

bool interpreter_has_code(const void *address) {
    return (uintptr_t)address - code_begin < code_size;
}

static const struct gil *gil_of(const pthread_cond_t *condition) {
    for (unsigned i = 0; i < atomic_load_explicit(&gil_count, memory_order_relaxed); i++) {
        const struct gil *gil = gils[i];
        if (gil && (condition == &gil->dropped || condition == &gil->taken))
            return gil;
    }
    return NULL;
}

static bool is_interpreters(const void *object) {
    uint64_t ip;
    return birth_find(object, &ip) && interpreter_has_code((const void *)ip);
}

static void replace_gil(const struct gil *old, const struct gil *new) {
    for (unsigned i = 0; i < COUNT_OF(gils); i++) {
        const struct gil *expected = old;
        if (!atomic_compare_exchange_strong(&gils[i], &expected, new))
            continue;
        for (unsigned count = gil_count; count <= i;)
            atomic_compare_exchange_weak(&gil_count, &count, i + 1);
        return;
    }
}

void gil_note_condition(const pthread_cond_t *condition, const void *ip) {
    const struct gil *known = gil_of(condition);
    if (known && !ip)
        replace_gil(known, NULL);
    if (known || !interpreter_has_code(ip))
        return;
    /* The second condition is the last part to be made. */
    const struct gil *gil = (const void *)((const char *)condition - offsetof(struct gil, taken));
    if (is_interpreters(&gil->dropped) && is_interpreters(&gil->mutex) &&
        is_interpreters(&gil->taken_mutex))
        replace_gil(NULL, gil);
}

bool gil_await(const pthread_cond_t *condition, struct hook_caller caller) {
    const struct gil *gil = gil_of(condition);
    if (!gil)
        return false;
    handover_count += condition == &gil->taken;
    wait_begin_whole(LOCKS_GIL, gil, caller);
    return true;
}

void gil_wake(const pthread_cond_t *condition) {
    const struct gil *gil = gil_of(condition);
    if (!gil || condition != &gil->taken)
        return;
    handover_count--;
    wait_end_users(gil, false);
}

static void note_drop(void) {
    struct hook_thread *thread = hook_enter();
    if (thread) {
        stack_pause_python(&thread->walker, &thread->writer);
        hook_leave(thread);
    }
}

/* Taking it counts as a release too, for a thread that waits to hand it over. */
bool gil_signal(const pthread_cond_t *condition, struct hook_caller caller) {
    const struct gil *gil = gil_of(condition);
    if (!gil)
        return false;
    if (condition == &gil->taken)
        wait_end_users(gil, false);
    else
        note_drop();
    if (queue_may_exist(gil) && (condition == &gil->dropped || handover_count > 0))
        report_signal(LOCKS_GIL, gil, caller);
    if (condition == &gil->taken && hook_peek())
        stack_resume_python(&hook_peek()->walker);
    return true;
}
