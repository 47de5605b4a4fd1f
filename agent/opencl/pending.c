#include "opencl/pending.h"

#include "opencl/queues.h"
#include "system.h"

#include <pthread.h>
#include <stdlib.h>

struct pending {
    struct pending *older, *newer;
    struct queue *queue; /* NULL once it is reported */
    cl_event event;
    uint32_t user_count; /* of the event: the list, and those who are looking at it */
    bool is_shared, awaits_callback;
    struct gpu_command command;
    char name[];
};

/* Of our references to events that the program has too: how many were taken off the lists, and how
 * many of those the driver has been given back. */
static _Atomic uint64_t unlisted_count, released_count;

/* Gives up the lock, and a use. */
static void let_go(struct pending *pending) {
    cl_event event = --pending->user_count == 0 ? pending->event : NULL;
    bool is_shared = pending->is_shared, is_last = event && !pending->awaits_callback;
    layer_unlock();
    if (is_last)
        free(pending);
    if (event)
        below->clReleaseEvent(event);
    if (event && is_shared)
        released_count++;
}

static void unlist(struct pending *pending) {
    *(pending->older ? &pending->older->newer : &pending->queue->oldest) = pending->newer;
    *(pending->newer ? &pending->newer->older : &pending->queue->newest) = pending->older;
    pending->queue = NULL;
    pending->user_count--;
    unlisted_count += pending->is_shared;
}

static bool read_time(cl_event event, cl_profiling_info name, uint64_t *out) {
    return below->clGetEventProfilingInfo(event, name, sizeof *out, out, NULL) == CL_SUCCESS;
}

/* Reports the command if it is over, and says whether it is. The caller has the lock and a use,
 * before and after. Reporting under the lock means that no other thread can end the process between
 * finding a command gone and its report. */
static bool settle(struct pending *pending, bool is_over) {
    struct gpu_command command = pending->command;
    cl_int status = CL_COMPLETE;
    layer_unlock();
    if (!is_over)
        below->clGetEventInfo(pending->event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status,
                              &status, NULL);
    bool is_timed = status == CL_COMPLETE &&
                    read_time(pending->event, CL_PROFILING_COMMAND_END, &command.end_ns) &&
                    read_time(pending->event, CL_PROFILING_COMMAND_START, &command.begin_ns) &&
                    read_time(pending->event, CL_PROFILING_COMMAND_QUEUED, &command.queued_ns);
    layer_lock();
    if (status > CL_COMPLETE || !pending->queue)
        return status <= CL_COMPLETE;
    if (is_timed)
        gpu_report_command(&pending->queue->told, &command);
    else
        gpu_count_untimed();
    gpu_count_pending(-1);
    unlist(pending);
    return true;
}

/* A thread that reports commands, but has never made a call, is the driver's own. */
static void spare_drivers_thread(void) {
    static _Thread_local bool is_judged __attribute__((tls_model("initial-exec")));
    if (!is_judged && !gpu_thread_has_called() && SYSTEM_CALL(gettid) != SYSTEM_CALL(getpid))
        layer_suspend_locks(UINTPTR_MAX);
    is_judged = true;
}

static void CL_CALLBACK on_complete(cl_event event, cl_int status, void *context) {
    (void)event, (void)status;
    struct pending *pending = context;
    spare_drivers_thread();
    layer_lock();
    pending->awaits_callback = false;
    if (pending->queue) {
        pending->user_count++;
        settle(pending, true);
        let_go(pending);
        return;
    }
    bool is_last = pending->user_count == 0;
    layer_unlock();
    if (is_last)
        free(pending);
}

/* Up to the first that is not over: in most queues, none behind it can be. */
static void sweep(struct queue *queue) {
    int saved_errno = errno;
    for (bool is_over = queue; is_over;) {
        layer_lock();
        struct pending *pending = queue->oldest;
        if (!pending) {
            layer_unlock();
            break;
        }
        pending->user_count++;
        is_over = settle(pending, false);
        let_go(pending);
    }
    errno = saved_errno;
}

void pending_sweep(cl_command_queue queue) { sweep(queue_of(queue)); }

static void sweep_all(void) { queues_visit(sweep); }

/* By the first command, the driver has entered its own handlers, so this one runs before them. */
static void sweep_at_exit(void) { atexit(sweep_all); }

static struct pending *new_pending(const struct launched *launched) {
    size_t size = 0;
    if (launched->kernel)
        below->clGetKernelInfo(launched->kernel, CL_KERNEL_FUNCTION_NAME, 0, NULL, &size);
    struct pending *pending = calloc(1, sizeof *pending + size + 1);
    if (!pending)
        return NULL;
    *pending = (struct pending){.event = launched->event,
                                .user_count = 2,
                                .is_shared = launched->is_shared,
                                .awaits_callback = true,
                                .command = launched->command};
    if (launched->kernel) {
        below->clGetKernelInfo(launched->kernel, CL_KERNEL_FUNCTION_NAME, size, pending->name,
                               NULL);
        pending->command.name = pending->name;
    }
    return pending;
}

static void follow(struct queue *queue, struct pending *pending) {
    if (pending->is_shared)
        below->clRetainEvent(pending->event);
    layer_lock();
    pending->queue = queue;
    pending->older = queue->newest;
    *(queue->newest ? &queue->newest->newer : &queue->oldest) = pending;
    queue->newest = pending;
    gpu_count_pending(1);
    layer_unlock();
    cl_int error = below->clSetEventCallback(pending->event, CL_COMPLETE, on_complete, pending);
    layer_lock();
    if (error)
        pending->awaits_callback = false;
    let_go(pending);
    if (error) /* as in OpenCL 1.0 */
        sweep(queue);
}

void pending_add(const struct launched *launched) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int saved_errno = errno;
    pthread_once(&once, sweep_at_exit);
    struct queue *queue = queue_of(launched->queue);
    struct pending *pending = queue ? new_pending(launched) : NULL;
    if (pending)
        follow(queue, pending);
    else
        channel_count_dropped();
    if (!pending && !launched->is_shared)
        below->clReleaseEvent(launched->event);
    errno = saved_errno;
}

static void forget(struct queue *queue) {
    for (struct pending *pending = queue->oldest; pending; pending = pending->newer)
        pending->queue = NULL;
    queue->oldest = queue->newest = NULL;
}

void pending_forget(void) {
    queues_visit(forget);
    released_count = unlisted_count;
}

static cl_int finish(cl_command_queue queue) {
    cl_int error = TIMED(CALLEE_WAIT, clFinish, queue);
    if (!error)
        pending_sweep(queue);
    return error;
}

static cl_int wait_for_events(cl_uint count, const cl_event *events) {
    cl_int error = TIMED(CALLEE_WAIT, clWaitForEvents, count, events);
    bool are_valid = !error || error == CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
    for (cl_uint i = 0; are_valid && i < count; i++)
        sweep(queue_of_event(events[i]));
    return error;
}

static bool is_listed(const struct queue *queue, cl_event event) {
    layer_lock();
    const struct pending *pending = queue->newest;
    while (pending && pending->event != event)
        pending = pending->older;
    layer_unlock();
    return pending;
}

/* The count of references is read again if one of ours was on its way back meanwhile. */
static cl_int get_event_info(cl_event event, cl_event_info name, size_t room, void *value,
                             size_t *size) {
    enum { TRIES = 1000 };
    const struct queue *queue =
        name == CL_EVENT_REFERENCE_COUNT && value ? queue_of_event(event) : NULL;
    if (!queue)
        return below->clGetEventInfo(event, name, room, value, size);
    for (int tried = 0;; tried++) {
        uint64_t released = released_count;
        bool is_held = is_listed(queue, event);
        cl_int error = below->clGetEventInfo(event, name, room, value, size);
        if (error || released == unlisted_count || tried == TRIES) {
            if (!error)
                *(cl_uint *)value -= is_held;
            return error;
        }
        SYSTEM_CALL(sched_yield);
    }
}

void pending_hook(cl_icd_dispatch *hooks) {
    hooks->clFinish = finish;
    hooks->clWaitForEvents = wait_for_events;
    hooks->clGetEventInfo = get_event_info;
}
