#include "collect/runtimes/java/threads.h"

#include "base/memory.h"
#include "collect/procfs.h"

#include <xxhash.h>

#define ROUND_NS (50 * NS_PER_MS)
enum { ROUND_PERCENT = 1, MOST_THREADS = 1 << 16 };

static void free_threads(struct map *threads) {
    map_each (entry, threads)
        free(entry->pointer);
    map_deinit(threads);
}

void java_threads_deinit(struct java_threads *all) {
    free_threads(&all->by_address);
    vector_deinit(&all->addresses);
    map_deinit(&all->ids);
    free(all->scratch);
}

static uint64_t hash(const char *text) { return XXH3_64bits(text, strlen(text)); }

static void follow_list(struct java_threads *all, struct jvm jvm) {
    uint64_t *addresses = all->scratch = all->scratch ?: NEW_ARRAY(uint64_t, MOST_THREADS);
    size_t count = jvm_list_threads(jvm, addresses, MOST_THREADS);
    if (count == 0 || (count == all->addresses.count &&
                       memcmp(addresses, all->addresses.items, count * sizeof *addresses) == 0))
        return;
    vector_resize(&all->addresses, count);
    memcpy(all->addresses.items, addresses, count * sizeof *addresses);
    struct map threads = {0};
    vector_each (address, &all->addresses) {
        if (!*address || map_get(&threads, *address))
            continue;
        struct java_thread *thread =
            map_get_pointer(&all->by_address, *address) ?: NEW(struct java_thread);
        thread->address = *address;
        map_remove(&all->by_address, *address);
        map_put_pointer(&threads, *address, thread);
    }
    free_threads(&all->by_address);
    all->by_address = threads;
}

/* The JVM may have a pid namespace of its own. */
static void translate_tids(struct java_threads *all, const struct tasks *tasks, pid_t pid) {
    while (all->last_id < tasks_last_id(tasks)) {
        const struct thread *thread = tasks_live_thread(tasks, ++all->last_id);
        if (thread && thread->process->pid == pid)
            map_put(&all->ids, procfs_inner_pid(thread->tid), thread->id);
    }
}

/* A new thread may have the address of one that has ended. */
static const struct thread *identify(const struct java_threads *all, struct java_thread *java,
                                     struct jvm jvm, const struct tasks *tasks) {
    const struct thread *thread = java->id ? tasks_live_thread(tasks, java->id) : NULL;
    if (thread)
        return thread;
    uint32_t tid = jvm_thread_tid(jvm, java->address), id = tid ? map_get(&all->ids, tid) : 0;
    thread = id ? tasks_live_thread(tasks, id) : NULL;
    *java = (struct java_thread){java->address, thread ? thread->id : 0};
    return thread;
}

/* What is read while a collector moves it may be another string. So a name holds if the kernel's is
 * the start of it, or else once it has been read twice. */
static void look_at(struct java_thread *java, const struct thread *thread, struct jvm jvm,
                    struct tasks *tasks) {
    char name[JVM_NAME_SIZE];
    if (!jvm_string(jvm, jvm_thread_name(jvm, java->address), name))
        return;
    bool is_sure = hash(name) == java->seen || strncmp(name, thread->name, KERNEL_NAME_LENGTH) == 0;
    java->seen = hash(name);
    java->kernels = hash(thread->name);
    if (!is_sure || java->seen == java->given)
        return;
    java->given = java->seen;
    if (*name && strcmp(name, JVM_LAST_THREAD_NAME) != 0)
        tasks_give_name(tasks, thread->id, name);
}

/* The JVM's other threads name themselves after their start, which only perf events tell of. */
static void rename_others(struct tasks *tasks, const struct process *process) {
    map_each (entry, &process->threads) {
        struct thread *thread = entry->pointer;
        AUTO(free) char *name =
            thread->tid != process->pid && strcmp(thread->name, process->name) == 0
                ? procfs_read_name(process->pid, thread->tid)
                : NULL;
        if (name)
            tasks_rename(tasks, thread, name);
    }
}

void java_threads_update(struct java_threads *all, struct jvm jvm, struct tasks *tasks,
                         const struct process *process, bool is_last) {
    bool is_round = is_last || cadence_is_due(&all->round);
    if (is_round)
        cadence_begin(&all->round);
    follow_list(all, jvm);
    translate_tids(all, tasks, process->pid);
    if (is_round)
        rename_others(tasks, process);
    map_each (entry, &all->by_address) {
        struct java_thread *java = entry->pointer;
        const struct thread *thread = identify(all, java, jvm, tasks);
        if (thread &&
            (is_round || java->seen != java->given || java->kernels != hash(thread->name)))
            look_at(java, thread, jvm, tasks);
    }
    if (is_round)
        cadence_end(&all->round, ROUND_NS, ROUND_PERCENT);
}

struct java_thread *java_threads_find(const struct java_threads *all, uint32_t id) {
    map_each (entry, &all->by_address)
        if (((struct java_thread *)entry->pointer)->id == id)
            return entry->pointer;
    return NULL;
}
