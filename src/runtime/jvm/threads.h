/* What HotSpot's threads are called, and what they wait for. A thread is the address of the JVM's
 * structure for it. */
#pragma once

#include "runtime/jvm/heap.h"
#include "trace/records/waits.h"

/* The Java threads that there are, up to `capacity`. Returns how many were stored. */
size_t jvm_list_threads(struct jvm jvm, uint64_t *out, size_t capacity);

/* In the JVM's own pid namespace; 0 if it is no thread. */
uint32_t jvm_thread_tid(struct jvm jvm, uint64_t thread);

/* The string that names it; 0 if it is no Java thread, or not yet, or its object has just moved. */
uint64_t jvm_thread_name(struct jvm jvm, uint64_t thread);

/* Under that name, the first thread waits for the others to end, once `main` has returned. */
#define JVM_LAST_THREAD_NAME "DestroyJavaVM"

/* What the JVM's code blocks in. */
enum jvm_call { JVM_IN_CONDITION, JVM_IN_MUTEX, JVM_IN_OTHER };

/* As in a `record_sync_object`. */
struct jvm_wait {
    enum sync_kind kind;
    uint64_t address;
    char type[JVM_NAME_SIZE], name[JVM_NAME_SIZE];
    bool is_for_monitor; /* if it times out, it is only to look again */
};

/* What spares reads in a thread's next wait. Starts zeroed. */
struct jvm_waiter {
    enum { JVM_ROLE_UNKNOWN, JVM_ROLE_PROGRAM, JVM_ROLE_SERVICE } role;
    uint64_t class; /* the last one that it waited for */
    bool is_thread_class;
    char class_name[JVM_NAME_SIZE];
};

/* For a thread that blocks in the JVM's own code, on the object at `address`. `thread` may be 0. */
void jvm_explain_wait(struct jvm jvm, uint64_t thread, struct jvm_waiter *waiter,
                      enum jvm_call call, uint64_t address, struct jvm_wait *out);
