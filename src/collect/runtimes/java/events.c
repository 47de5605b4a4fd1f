#include "collect/runtimes/java/events.h"

#include "base/memory.h"
#include "collect/runtimes/access.h"
#include "collect/runtimes/java/pauses.h"
#include "collect/runtimes/java/threads.h"
#include "collect/waits/waits.h"

#include <linux/futex.h>

#define POLL_NS (2 * NS_PER_MS)
enum { POLL_PERCENT = 2 };

struct java_process {
    struct guest guest;
    struct java_events *events; /* NULL once they are freed */
    const struct process *process;
    struct module *home;
    uint64_t bias;
    struct access access;
    struct runtime_memory memory;
    enum { SHAPE_UNREAD, STARTING, RUNNING, UNKNOWN } state;
    struct cadence poll;
    struct jvm_shape shape;
    struct jvm_heap heap;
    struct java_threads threads;
    struct java_pauses pauses;
    bool lacks_pauses;
};

struct java_events {
    struct source source;
    struct session *session;
    VECTOR(struct java_process *) guests;
    bool has_warned;
};

static void warn(struct java_process *java, const char *missing, const char *reason) {
    if (!java->events->has_warned)
        session_warn(java->events->session,
                     error_new(ERROR_FAILED, "a JVM's %s are unavailable, as %s", missing, reason));
    java->events->has_warned = true;
}

/* Where the memory cannot be read or the tables are strange, the frames' note says so. */
static void get_to_know(struct java_process *java) {
    if (java->state == SHAPE_UNREAD && cadence_is_due(&java->poll)) {
        struct hotspot_library library = {java->memory, &java->home->file.image, java->bias};
        cadence_begin(&java->poll);
        if (jvm_shape_read(&library, &java->shape))
            java->state = STARTING;
        else
            cadence_end(&java->poll, POLL_NS, POLL_PERCENT);
    }
    if (java->state != STARTING || !jvm_has_started(&java->memory, &java->shape))
        return;
    java->state = jvm_heap_read(&java->memory, &java->shape, &java->heap) ? RUNNING : UNKNOWN;
    if (java->state == UNKNOWN && jvm_has_started(&java->memory, &java->shape))
        warn(java, "thread names, monitors and GC pauses", "its version is not known");
}

static void poll_guest(struct java_process *java, bool is_last) {
    struct session *session = java->events->session;
    get_to_know(java);
    if (java->state != RUNNING)
        return;
    struct jvm jvm = {&java->memory, &java->heap};
    const char *obstacle = java->lacks_pauses
                               ? NULL
                               : java_pauses_update(&java->pauses, jvm, session, java->process->id);
    if (obstacle) {
        java->lacks_pauses = true;
        warn(java, "GC pauses", obstacle);
    }
    if (!is_last && !cadence_is_due(&java->poll))
        return;
    java_threads_update(&java->threads, jvm, &session->tasks, java->process, is_last);
    java->poll.due_ns = clock_now_ns() + POLL_NS;
}

/* Whether the JVM's own code called libc, and not a library that the program has loaded. */
static bool owns_futex(struct guest *guest, uint32_t stack) {
    struct java_process *java = (struct java_process *)guest;
    if (!java->events)
        return false;
    get_to_know(java);
    struct recorder *recorder = &java->events->session->recorder;
    struct recorded_frame frame = recorder_innermost_frame(recorder, stack);
    for (uint32_t libc = frame.module; frame.module == libc && frame.parent;)
        frame = recorder_innermost_frame(recorder, frame.parent);
    return java->state == RUNNING && frame.module && frame.module == java->home->record.id;
}

static uint32_t name_futex(struct guest *guest, const struct guest_futex *futex) {
    struct java_process *java = (struct java_process *)guest;
    struct jvm jvm = {&java->memory, &java->heap};
    struct session *session = java->events->session;
    struct java_thread *thread = java_threads_find(&java->threads, futex->thread);
    if (!thread) {
        poll_guest(java, false);
        thread = java_threads_find(&java->threads, futex->thread);
    }
    /* glibc's conditions wait with a deadline, and its mutexes without. */
    bool is_condition = (futex->operation & FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET;
    struct jvm_wait wait;
    jvm_explain_wait(jvm, thread ? thread->address : 0,
                     thread ? &thread->waiter : &(struct jvm_waiter){0},
                     is_condition ? JVM_IN_CONDITION : JVM_IN_OTHER, futex->address, &wait);
    return waits_find_object(session->waits, java->process,
                             (struct record_sync_object){.address = wait.address,
                                                         .type = wait.type,
                                                         .name = wait.name,
                                                         .kind = wait.kind,
                                                         .stack = futex->stack});
}

static void free_guest(struct guest *guest) {
    struct java_process *java = (struct java_process *)guest;
    for (size_t i = 0; java->events && i < java->events->guests.count; i++)
        if (java->events->guests.items[i] == java)
            java->events->guests.items[i] =
                java->events->guests.items[--java->events->guests.count];
    java_threads_deinit(&java->threads);
    free(java);
}

static bool is_home(void *context, const struct module *module) {
    (void)context;
    return elf_image_export(&module->file.image, JVM_HOME_SYMBOL);
}

/* A child that a JVM forks has a copy of its memory, until it runs another program. */
static bool is_forked_copy(const struct java_events *events, const struct process *process,
                           uint64_t bias) {
    vector_each (other, &events->guests)
        if ((*other)->process->id == process->parent_id && (*other)->process->pid != process->pid &&
            (*other)->bias == bias)
            return process->threads.count <= 1;
    return false;
}

static struct guest *enter(void *context, const struct process *process, struct module *home,
                           const struct range *code) {
    struct java_events *events = context;
    uint64_t bias = module_load_bias(home, code);
    if (!process->id || is_forked_copy(events, process, bias))
        return NULL;
    struct java_process *java = NEW(struct java_process);
    *java = (struct java_process){
        {.free = free_guest, .owns_futex = owns_futex, .name_futex = name_futex},
        events,
        process,
        home,
        bias,
        {.pid = process->pid},
        access_memory(&java->access)};
    vector_push(&events->guests, java);
    return &java->guest;
}

static void drain(struct source *source) {
    vector_each (java, &((struct java_events *)source)->guests)
        poll_guest(*java, false);
}

static void stop(struct source *source) {
    vector_each (java, &((struct java_events *)source)->guests)
        poll_guest(*java, true);
}

static void free_events(struct source *source) {
    struct java_events *events = (struct java_events *)source;
    vector_each (java, &events->guests)
        (*java)->events = NULL;
    vector_deinit(&events->guests);
    free(events);
}

struct source *java_events_open(struct session *session) {
    struct java_events *events = NEW(struct java_events);
    *events = (struct java_events){{drain, .stop = stop, .free = free_events}, session};
    runtimes_add(&session->walker.runtimes, (struct runtime){events, is_home, enter});
    return &events->source;
}
