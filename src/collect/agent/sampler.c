#include "collect/agent/sampler.h"

#include "base/clock.h"
#include "base/cursor.h"
#include "base/file.h"
#include "base/memory.h"
#include "collect/agent/frames.h"
#include "collect/agent/hub.h"
#include "collect/agent/library.h"
#include "collect/procfs.h"
#include "collect/waits/waits.h"
#include "decode/stall/stall.h"
#include "wire/sampler.h"

extern const struct bytes embedded_sampler;

struct agent_thread {
    struct sampler_event last;
    char name[SAMPLER_NAME_SIZE + 1];
    uint64_t cpu_time_ns;
    bool is_announced; /* to the listener, which waits for the program's path */
    struct frame_reader frames;
};

struct agent_process {
    struct map threads; /* by inner tid */
    bool has_begun;
    VECTOR(uint64_t) times_before_exec_ns; /* each thread's CPU time at its last event */
};

struct sampler {
    struct session *session;
    struct sampler_listener listener;
    struct hub *hub;
    uint64_t looked_ns; /* when every process that is still linked was last found alive */
    bool with_stacks, is_stopping;
};

/* No thread has run for longer than the machine, whose clock a time namespace may set back. */
#define CLOCK_SLACK_NS (UINT64_C(1) << 55)

static void free_thread(struct agent_thread *thread) {
    frames_deinit(&thread->frames);
    free(thread);
}

static void advance(struct agent_thread *thread, uint64_t clock_ns, uint64_t cpu_time_ns) {
    if (cpu_time_ns > clock_now_ns() + CLOCK_SLACK_NS) /* the program has overwritten the message */
        cpu_time_ns = 0;
    thread->last.clock_ns = clock_ns;
    thread->last.ran_ns = cpu_time_ns - MIN(cpu_time_ns, thread->cpu_time_ns);
    thread->cpu_time_ns += thread->last.ran_ns;
}

static void read_thread_message(struct agent_thread *thread, struct cursor *payload) {
    struct sampler_thread message;
    cursor_copy(payload, &message, sizeof message);
    memcpy(thread->name, message.name, sizeof message.name);
    thread->last.parent_pid = (pid_t)message.parent_pid;
    advance(thread, message.clock_ns, message.cpu_time_ns);
}

static void end_thread(struct sampler *sampler, struct agent_thread *thread) {
    if (thread->is_announced)
        sampler->listener.ended(sampler->listener.context, &thread->last);
    free_thread(thread);
}

static void begin_thread(struct sampler *sampler, struct link *link, pid_t tid,
                         struct cursor *payload) {
    struct agent_process *process = link->state;
    struct agent_thread *thread = map_get_pointer(&process->threads, tid);
    if (thread) { /* it ended without a word, and its id is reused */
        thread->last.ran_ns = 0;
        end_thread(sampler, thread);
    }
    thread = NEW(struct agent_thread);
    thread->last =
        (struct sampler_event){link->pid, link_outer_tid(link, tid) ?: tid, .name = thread->name};
    thread->frames = (struct frame_reader){.uid = link->uid, .gid = link->gid};
    read_thread_message(thread, payload);
    if (link->inner_pid != link->pid)
        thread->last.parent_pid = 0;
    /* Any thread may have called exec, and its clock runs on: it is the one that comes closest. */
    vector_each (time_ns, &process->times_before_exec_ns)
        if (*time_ns <= thread->cpu_time_ns)
            thread->last.ran_ns = MIN(thread->last.ran_ns, thread->cpu_time_ns - *time_ns);
    process->times_before_exec_ns.count = 0;
    map_put_pointer(&process->threads, tid, thread);
}

static void add_module(struct sampler *sampler, struct link *link, struct agent_thread *thread,
                       struct cursor *payload) {
    AUTO(free) char *path =
        frames_add_module(&thread->frames, sampler->session, link->pid, payload, NULL);
    if (!path || thread->is_announced)
        return;
    struct agent_process *process = link->state;
    sampler->listener.began(sampler->listener.context, &thread->last,
                            process->has_begun ? NULL : path);
    thread->is_announced = process->has_begun = true;
}

/* Making a stack writes it and its modules to the trace, so one that is left out gets none. */
static uint32_t stack_of(struct sampler *sampler, const struct agent_thread *thread,
                         const struct sampler_sample *sample, const uint64_t *frames) {
    struct session *session = sampler->session;
    if (!tasks_is_profiled(&session->tasks, thread->last.pid) ||
        session_will_drop(session, sample->clock_ns))
        return 0;
    session->walker.clock_ns = sample->clock_ns;
    if (!sampler->with_stacks)
        return frames_intern(&thread->frames, session, thread->last.pid, frames, 1, true);
    return frames_unwind(&thread->frames, session, thread->last.pid, frames, sample->frame_count,
                         sample->is_complete);
}

static void add_sample(struct sampler *sampler, struct agent_thread *thread,
                       struct cursor *payload) {
    struct sampler_sample sample;
    cursor_copy(payload, &sample, sizeof sample);
    const uint64_t *frames = frames_take(&thread->frames, sample.frame_count);
    if (!thread->is_announced || !frames)
        return;
    uint32_t stack = stack_of(sampler, thread, &sample, frames);
    advance(thread, sample.clock_ns, sample.cpu_time_ns);
    struct sampler_event event = thread->last;
    event.rest_ns = sample.rest_ns;
    event.is_woven = sample.is_woven;
    event.kernel_ns = sample.kernel_ns;
    event.system_call = sample.system_call;
    struct sampler_state state;
    struct moment moment;
    if (sampler->session->stalls && cursor_left(payload) >= offsetof(struct sampler_state, stack)) {
        size_t size = MIN(cursor_left(payload), sizeof state);
        cursor_copy(payload, &state, size);
        moment =
            (struct moment){state.registers, state.flags, state.stack_address,
                            bytes_of(state.stack, size - offsetof(struct sampler_state, stack))};
        event.moment = &moment;
    }
    sampler->listener.sampled(sampler->listener.context, &event, stack, sample.cpu, sample.ticks,
                              sample.lost_ticks);
}

static void add_delay(struct session *session, pid_t tid, uint32_t kind, struct cursor *payload) {
    struct sampler_delay delay;
    cursor_copy(payload, &delay, sizeof delay);
    const struct thread *thread = tasks_live_tid(&session->tasks, tid);
    if (!session->waits || !thread || !thread->id)
        return;
    struct record_sync_object object = {
        .kind = SYNC_RUNTIME_IDLE, .type = "Attune", .name = "at exit"};
    if (kind == SAMPLER_DELAY_BEGIN)
        waits_enter(session->waits, thread->id, delay.clock_ns,
                    waits_find_object(session->waits, thread->process, object), 0);
    else
        waits_leave(session->waits, thread->id, delay.clock_ns, delay.ran_ns, false);
}

static void on_message(void *context, struct link *link, pid_t tid, uint32_t kind,
                       struct bytes bytes) {
    struct sampler *sampler = context;
    struct agent_process *process = link->state;
    struct cursor payload = cursor_over(bytes);
    struct agent_thread *thread = map_get_pointer(&process->threads, tid);
    if (kind == SAMPLER_THREAD_BEGIN) {
        begin_thread(sampler, link, tid, &payload);
    } else if (kind == SAMPLER_DELAY_BEGIN || kind == SAMPLER_DELAY_END) {
        add_delay(sampler->session, link_outer_tid(link, tid) ?: tid, kind, &payload);
    } else if (!thread) {
        return;
    } else if (kind == STACK_MODULE) {
        add_module(sampler, link, thread, &payload);
    } else if (kind >= STACK_FRAMES && kind < STACK_MESSAGE_END) {
        frames_add(&thread->frames, kind, &payload);
    } else if (kind == SAMPLER_SAMPLE) {
        add_sample(sampler, thread, &payload);
    } else if (kind == SAMPLER_THREAD_NAME && thread->is_announced) {
        read_thread_message(thread, &payload);
        sampler->listener.renamed(sampler->listener.context, &thread->last);
    } else if (kind == SAMPLER_THREAD_END) {
        read_thread_message(thread, &payload);
        map_remove(&process->threads, tid);
        end_thread(sampler, thread);
    }
}

static void on_opened(void *context, struct link *link, struct link *previous) {
    (void)context;
    struct agent_process *process = link->state = NEW(struct agent_process);
    if (!previous)
        return;
    struct agent_process *before = previous->state;
    struct agent_thread *thread = map_get_pointer(&before->threads, previous->inner_pid);
    if (thread) /* its id goes on in the new program */
        thread->is_announced = false;
    map_each (entry, &before->threads)
        vector_push(&process->times_before_exec_ns,
                    ((struct agent_thread *)entry->pointer)->cpu_time_ns);
}

static void on_closed(void *context, struct link *link) {
    struct sampler *sampler = context;
    struct agent_process *process = link->state;
    map_each (entry, &process->threads) {
        struct agent_thread *thread = entry->pointer;
        thread->is_announced &= !sampler->is_stopping;
        thread->last.clock_ns = MAX(thread->last.clock_ns, sampler->looked_ns);
        thread->last.ran_ns = 0;
        end_thread(sampler, thread);
    }
    map_deinit(&process->threads);
    vector_deinit(&process->times_before_exec_ns);
    free(process);
}

struct error *sampler_new(struct session *session, struct target *target,
                          uint64_t timer_interval_ns, const struct sampling_options *options,
                          struct sampler_listener listener, struct sampler **out) {
    AUTO(free) char *entry = NULL;
    TRY(library_place_for_preload(SAMPLER_LIBRARY, embedded_sampler, &entry));
    AUTO(free) struct sampler *sampler = NEW(struct sampler);
    *sampler = (struct sampler){session, listener, .with_stacks = options->with_stacks};
    TRY(hub_new(session, (struct hub_listener){sampler, on_opened, on_message, on_closed},
                &sampler->hub));
    AUTO(free) char *status = file_read_text("/proc/self/status");
    uint64_t dormancy = SAMPLER_IS_DORMANT | procfs_number(status, "Seccomp_filters");
    uint64_t setting = timer_interval_ns ?: options->stack_size > 0 ? dormancy : 0;
    setting |= listener.wants_kernel_ticks ? SAMPLER_SENDS_KERNEL_TICKS : 0;
    AUTO(free) char *address = hub_address(
        sampler->hub, setting | (focus_decodes_accesses(options->focus) ? SAMPLER_SENDS_STATE : 0));
    target_set_variable(target, SAMPLER_VARIABLE, address);
    target_preload(target, entry, false);
    *out = MOVE(sampler);
    return NULL;
}

void sampler_free(struct sampler *sampler) {
    hub_close_ended(sampler->hub);
    sampler->is_stopping = true;
    hub_free(sampler->hub);
    free(sampler);
}

void sampler_drain(struct sampler *sampler) { hub_drain(sampler->hub); }

void sampler_close_ended(struct sampler *sampler) {
    uint64_t now_ns = clock_now_ns();
    hub_close_ended(sampler->hub);
    sampler->looked_ns = now_ns;
}

bool sampler_was_loaded(const struct sampler *sampler) { return hub_link_count(sampler->hub) > 0; }
