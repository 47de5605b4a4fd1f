#include "runtime/jvm/threads.h"

#include "base/macros.h"
#include "base/text.h"

#include <string.h>
#include <sys/param.h>

/* Bits of a thread's status, as the JVM Tool Interface specifies them. */
enum { STATUS_SLEEPING = 0x40, STATUS_PARKED = 0x200 };

/* How the names of the Java threads begin that the JVM starts for itself. */
static const char *const service_names[] = {"Reference Handler",      "Finalizer",
                                            "Common-Cleaner",         "Signal Dispatcher",
                                            "Attach Listener",        "Service Thread",
                                            "Notification Thread",    "Monitor Deflation Thread",
                                            "Sweeper thread",         "C1 CompilerThread",
                                            "C2 CompilerThread",      "JVMCI",
                                            "StringDedupThread",      "JFR ",
                                            "VirtualThread-unblocker"};

#define CONCURRENT "java.util.concurrent."

/* By how the class of a parked thread's blocker begins. */
static const struct {
    const char *class, *type;
    enum sync_kind kind;
} blockers[] = {
    {CONCURRENT "locks.ReentrantLock$", "ReentrantLock", SYNC_MUTEX},
    {CONCURRENT "locks.ReentrantReadWriteLock$", "ReentrantReadWriteLock", SYNC_RWLOCK},
    {CONCURRENT "locks.StampedLock", "StampedLock", SYNC_RWLOCK},
    {CONCURRENT "locks.AbstractQueuedSynchronizer$ConditionObject", "Condition", SYNC_CONDITION},
    {CONCURRENT "Semaphore$", "Semaphore", SYNC_SEMAPHORE},
    {CONCURRENT "CountDownLatch$", "CountDownLatch", SYNC_CONDITION},
    {CONCURRENT "CompletableFuture$", "CompletableFuture", SYNC_CONDITION},
    {CONCURRENT "FutureTask", "FutureTask", SYNC_CONDITION},
    {CONCURRENT "Phaser$", "Phaser", SYNC_CONDITION},
};

static void append(char out[JVM_NAME_SIZE], const char *text) {
    size_t length = strlen(out), size = MIN(strlen(text), JVM_NAME_SIZE - 1 - length);
    memcpy(out + length, text, size);
    out[length + size] = '\0';
}

size_t jvm_list_threads(struct jvm jvm, uint64_t *out, size_t capacity) {
    const uint64_t *facts = jvm.heap->shape.facts;
    uint64_t list = jvm_pointer(jvm.memory, facts[JVM_THREAD_LIST], 0);
    size_t count = jvm_number(jvm.memory, list + facts[JVM_LIST_LENGTH], sizeof(uint32_t));
    count = MIN(count, capacity);
    /* A list never changes, but is freed once another has taken its place. */
    return runtime_read(jvm.memory, jvm_follow(jvm, list, JVM_LIST_THREADS), out,
                        count * sizeof *out) &&
                   jvm_pointer(jvm.memory, facts[JVM_THREAD_LIST], 0) == list
               ? count
               : 0;
}

uint32_t jvm_thread_tid(struct jvm jvm, uint64_t thread) {
    uint64_t native = jvm_follow(jvm, thread, JVM_THREAD_NATIVE);
    return native ? jvm_number(jvm.memory, native + jvm.heap->shape.facts[JVM_NATIVE_TID],
                               sizeof(uint32_t))
                  : 0;
}

/* Its java.lang.Thread, which points back. */
static uint64_t thread_object(struct jvm jvm, uint64_t thread) {
    uint64_t object = jvm_handle(jvm, thread, JVM_THREAD_OBJECT);
    return jvm_pointer(jvm.memory, object, jvm.heap->thread.native) == thread ? object : 0;
}

uint64_t jvm_thread_name(struct jvm jvm, uint64_t thread) {
    return jvm_field(jvm, thread_object(jvm, thread), jvm.heap->thread.name);
}

/* Until its name can be read, any Java thread is taken for the program's. */
static bool is_programs(struct jvm jvm, uint64_t thread, struct jvm_waiter *waiter) {
    if (waiter->role)
        return waiter->role == JVM_ROLE_PROGRAM;
    uint64_t string = jvm_thread_name(jvm, thread);
    char name[JVM_NAME_SIZE];
    if (!jvm_string(jvm, string, name))
        return string;
    waiter->role = JVM_ROLE_PROGRAM;
    for (size_t i = 0; i < COUNT_OF(service_names); i++)
        if (text_starts_with(name, service_names[i]))
            waiter->role = JVM_ROLE_SERVICE;
    return waiter->role == JVM_ROLE_PROGRAM;
}

static void describe(struct jvm_wait *wait, enum sync_kind kind, const char *type,
                     const char *name) {
    wait->kind = kind;
    append(wait->type, type);
    append(wait->name, name);
}

static bool recall_class(struct jvm jvm, uint64_t class, struct jvm_waiter *waiter) {
    if (class != waiter->class) {
        waiter->class = jvm_class_name(jvm, class, waiter->class_name) ? class : 0;
        waiter->is_thread_class = jvm_class_extends(jvm, class, jvm.heap->thread_class);
    }
    return waiter->class;
}

/* A class of the program's names the object. One of the library's says less than the place where
 * the object is used, which a reader gives to those that have a type alone. */
static void add_class(struct jvm_wait *wait, const char *class) {
    if (!text_starts_with(class, "java.")) {
        append(wait->name, class);
        return;
    }
    append(wait->type, " ");
    append(wait->type, strrchr(class, '.') + 1);
}

/* The header of an object that has a monitor points to it, unless it holds the class instead. */
static uint64_t monitor_object(struct jvm jvm, uint64_t monitor) {
    enum { TAG_BITS = 3, HAS_MONITOR = 2 };
    uint64_t object = jvm_handle(jvm, monitor, JVM_MONITOR_OBJECT);
    uint64_t header = jvm_pointer(jvm.memory, object, 0);
    bool is_its = jvm.heap->has_compact_headers ? (header & TAG_BITS) == HAS_MONITOR
                                                : header == (monitor | HAS_MONITOR);
    return is_its ? object : 0;
}

static void explain_monitor(struct jvm jvm, uint64_t monitor, bool enters,
                            struct jvm_waiter *waiter, struct jvm_wait *out) {
    uint64_t object = monitor_object(jvm, monitor);
    bool has_class = recall_class(jvm, jvm_class_of(jvm, object), waiter);
    out->address = monitor;
    out->is_for_monitor = enters;
    if (has_class && !enters && waiter->is_thread_class) {
        describe(out, SYNC_THREAD, "Thread.join", "");
        return;
    }
    describe(out, enters ? SYNC_MUTEX : SYNC_CONDITION, enters ? "Monitor" : "Object.wait", "");
    char name[JVM_NAME_SIZE];
    if (has_class && strcmp(waiter->class_name, "java.lang.Class") == 0) {
        uint64_t offset =
            jvm_number(jvm.memory, jvm.heap->shape.facts[JVM_MIRRORED_CLASS], sizeof(int32_t));
        if (jvm_class_name(jvm, jvm_pointer(jvm.memory, object, offset), name)) {
            append(out->name, name);
            append(out->name, ".class");
        }
    } else if (has_class) {
        add_class(out, waiter->class_name);
    }
}

static void explain_park(struct jvm jvm, uint64_t blocker, struct jvm_waiter *waiter,
                         struct jvm_wait *out) {
    if (!recall_class(jvm, jvm_class_of(jvm, blocker), waiter)) {
        describe(out, SYNC_CONDITION, "Park", "");
        return;
    }
    out->address = blocker;
    for (size_t i = 0; i < COUNT_OF(blockers); i++) {
        if (text_starts_with(waiter->class_name, blockers[i].class)) {
            describe(out, blockers[i].kind, blockers[i].type, "");
            return;
        }
    }
    describe(out, SYNC_CONDITION, "Park", "");
    add_class(out, waiter->class_name);
}

static void explain_condition(struct jvm jvm, uint64_t thread, struct jvm_waiter *waiter,
                              struct jvm_wait *out) {
    const struct jvm_heap *heap = jvm.heap;
    uint64_t entered = jvm_follow(jvm, thread, JVM_THREAD_ENTERS);
    uint64_t monitor = entered ?: jvm_follow(jvm, thread, JVM_THREAD_AWAITS);
    if (monitor) {
        explain_monitor(jvm, monitor, entered, waiter, out);
        return;
    }
    uint64_t object = thread_object(jvm, thread);
    uint64_t holder = heap->thread.holder ? jvm_field(jvm, object, heap->thread.holder) : object;
    uint32_t status =
        holder ? jvm_number(jvm.memory, holder + heap->thread.status, sizeof status) : 0;
    char name[JVM_NAME_SIZE];
    if (status & STATUS_PARKED) {
        explain_park(jvm, jvm_field(jvm, object, heap->thread.blocker), waiter, out);
    } else if (status & STATUS_SLEEPING) {
        describe(out, SYNC_SLEEP, "", "");
        out->address = 0;
    } else if (jvm_string(jvm, jvm_field(jvm, object, heap->thread.name), name) &&
               strcmp(name, JVM_LAST_THREAD_NAME) == 0) {
        describe(out, SYNC_RUNTIME_IDLE, "JVM", "Idle");
    } else {
        describe(out, SYNC_CONDITION, "JVM", "Operation");
    }
}

void jvm_explain_wait(struct jvm jvm, uint64_t thread, struct jvm_waiter *waiter,
                      enum jvm_call call, uint64_t address, struct jvm_wait *out) {
    out->address = address;
    out->type[0] = out->name[0] = '\0';
    out->is_for_monitor = false;
    if (!is_programs(jvm, thread, waiter))
        describe(out, SYNC_RUNTIME_IDLE, "JVM", "Idle");
    else if (call == JVM_IN_CONDITION)
        explain_condition(jvm, thread, waiter, out);
    else if (call == JVM_IN_MUTEX)
        describe(out, SYNC_MUTEX, "JVM", "Lock");
    else
        describe(out, SYNC_CONDITION, "JVM", "Operation");
}
