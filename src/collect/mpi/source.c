#include "collect/mpi/source.h"

#include "base/clock.h"
#include "base/memory.h"
#include "collect/agent/hooked.h"
#include "collect/mpi/calls.h"
#include "trace/property.h"

#include <inttypes.h>

extern const struct bytes embedded_mpi;

enum { REMEMBERED_STACKS = 1 << 16 }; /* of each thread */

static const char *const findings[MPI_FINDING_COUNT] = {
    [MPI_FOUND_OPEN_MPI] = "Open MPI",
    [MPI_FOUND_MPICH] = "MPICH",
    [MPI_FOUND_UNKNOWN_ABI] = "has neither Open MPI's ABI nor MPICH's",
    [MPI_FOUND_IN_PROGRAM] = "has MPI linked into it",
    [MPI_FOUND_READ_ONLY] = "is kept from our hooks by the system's security policy",
};

struct mpi_source {
    struct source source;
    struct session *session;
    struct source *hooks;
    struct pausing pausing;
    struct mpi_calls calls;
    struct map job_counts;  /* by size and rank: how many processes have had those */
    struct error *obstacle; /* why the first MPI without hooks has none */
    bool has_hooked;
};

struct rank_process {
    struct pausing_rank *pausing; /* NULL until its first call */
    struct mpi_world world;       /* its size is 0 until it is known */
    uint64_t job;                 /* tells the jobs that a script runs one after another apart */
};

struct caller {
    VECTOR(struct mpi_stack) stacks; /* by number, modulo REMEMBERED_STACKS; with ids for slots */
    uint32_t round;                  /* of the next sums */
    struct mpi_part unfinished;
};

static struct caller *caller_of(struct hooked_thread *thread) {
    return thread->state = thread->state ?: NEW(struct caller);
}

static struct rank_process *process_of(struct hooked_thread *thread) {
    return thread->process->state = thread->process->state ?: NEW(struct rank_process);
}

static bool is_plausible(const struct mpi_source *mpi, uint64_t end_ns, uint64_t duration_ns) {
    return end_ns > mpi->session->recorder.origin_ns && end_ns <= clock_now_ns() &&
           duration_ns <= end_ns - mpi->session->recorder.origin_ns;
}

static void note_finding(struct mpi_source *mpi, struct cursor *payload) {
    uint32_t finding = cursor_u32(payload);
    struct bytes path = cursor_bytes(payload, cursor_left(payload));
    if (payload->failed || finding >= MPI_FINDING_COUNT || mpi->has_hooked)
        return;
    mpi->has_hooked = finding < MPI_FOUND_UNKNOWN_ABI;
    path = path.size > 0 ? path : bytes_of("the program", strlen("the program"));
    if (mpi->has_hooked)
        recorder_add_property(&mpi->session->recorder, PROPERTY_MPI, "%s", findings[finding]);
    else if (!mpi->obstacle)
        mpi->obstacle = error_new(ERROR_FAILED, "the calls of MPI were not recorded, as %.*s %s",
                                  (int)path.size, (const char *)path.data, findings[finding]);
}

/* NULL if the process is not profiled. */
static struct pausing_rank *rank_of(struct mpi_source *mpi, struct hooked_thread *thread,
                                    uint64_t clock_ns) {
    struct rank_process *process = process_of(thread);
    if (!process->pausing && hooked_thread_id(thread, clock_ns))
        process->pausing = pausing_rank(&mpi->pausing, thread->process->seen.id, clock_ns);
    return process->pausing;
}

static void note_world(struct mpi_source *mpi, struct hooked_thread *thread,
                       struct mpi_world world) {
    if (world.rank >= world.size || world.size > RECORD_RANK_LIMIT)
        return;
    struct rank_process *process = process_of(thread);
    uint64_t place = map_pair(world.size, world.rank);
    process->world = world;
    process->job = map_get(&mpi->job_counts, place);
    map_put(&mpi->job_counts, place, process->job + 1);
    if (!rank_of(mpi, thread, world.clock_ns))
        return;
    struct tasks *tasks = &mpi->session->tasks;
    struct process *live = tasks_process(tasks, thread->process->pid);
    if (live && live->id == thread->process->seen.id)
        tasks_set_rank(tasks, live, world.rank, world.size);
    else
        TRACE_ADD(mpi->session->recorder.writer, RECORD_RANK, rank, thread->process->seen.id,
                  world.rank, world.size);
}

static void note_stack(struct mpi_source *mpi, struct hooked_thread *thread,
                       struct mpi_stack stack) {
    struct caller *caller = caller_of(thread);
    uint32_t place = stack.number % REMEMBERED_STACKS;
    if (place >= caller->stacks.count)
        vector_resize(&caller->stacks, place + 1);
    stack.slot = mpi_calls_site(&mpi->calls, hooked_stack(thread, stack.slot));
    caller->stacks.items[place] = stack;
}

static uint32_t stack_of(const struct caller *caller, uint32_t number) {
    uint32_t place = number % REMEMBERED_STACKS;
    return place < caller->stacks.count && caller->stacks.items[place].number == number
               ? caller->stacks.items[place].slot
               : 0;
}

static void add_sum(struct mpi_source *mpi, struct hooked_thread *thread, struct mpi_sum sum,
                    uint32_t flags) {
    struct mpi_subject subject = sum.subject;
    struct mpi_world world = process_of(thread)->world;
    uint32_t id = hooked_thread_id(thread, sum.end_ns);
    bool is_left_out = !id && mpi->session->tasks.strategy.rules.count > 0;
    if (is_left_out || !is_plausible(mpi, sum.end_ns, sum.duration_ns))
        return;
    if (subject.kind == MPI_SUM_OF_CALLS && subject.what < MPI_FUNCTION_COUNT) {
        struct record_operation calls = {
            .time_ns = sum.end_ns,
            .thread = id,
            .stack = stack_of(caller_of(thread), subject.number),
            .kind = OPERATION_MPI_CALL,
            .count = sum.count,
            .bytes = sum.bytes,
            .duration_ns = sum.duration_ns,
            .flags = flags,
            .longest_ns = sum.longest_ns,
            .callee = mpi_calls_callee(&mpi->calls, subject.what),
        };
        mpi_calls_hold(&mpi->calls, &(struct record){RECORD_OPERATION, .operation = calls});
    } else if (subject.what < MPI_ROUTE_COUNT && subject.number < world.size) {
        bool is_sent = subject.kind == MPI_SUM_TO_RANK;
        struct record_mpi_traffic traffic = {
            .time_ns = sum.end_ns,
            .thread = id,
            .from_rank = is_sent ? world.rank : subject.number,
            .to_rank = is_sent ? subject.number : world.rank,
            .route = subject.what,
            .count = sum.count,
            .bytes = sum.bytes,
        };
        mpi_calls_hold(&mpi->calls, &(struct record){RECORD_MPI_TRAFFIC, .mpi_traffic = traffic});
    }
}

static void add_sums(struct mpi_source *mpi, struct hooked_thread *thread, struct cursor *payload) {
    struct caller *caller = caller_of(thread);
    uint32_t round = cursor_u32(payload), count = cursor_u32(payload);
    if (round < caller->round) /* a will that was read as it was being sent */
        return;
    caller->round = round + 1;
    for (struct mpi_sum sum; count-- > 0 && cursor_left(payload) >= sizeof sum;) {
        cursor_copy(payload, &sum, sizeof sum);
        add_sum(mpi, thread, sum, 0);
    }
}

static void add_part(struct mpi_source *mpi, struct hooked_thread *thread, struct mpi_part part) {
    uint32_t id = hooked_thread_id(thread, part.begin_ns);
    if (!id || !part.communicator || part.pattern >= MPI_PATTERN_COUNT ||
        !is_plausible(mpi, part.end_ns, part.end_ns - part.begin_ns))
        return;
    struct record_mpi_part record = {
        .end_ns = part.end_ns,
        .duration_ns = part.end_ns - part.begin_ns,
        .thread = id,
        .stack = stack_of(caller_of(thread), part.stack),
        .callee = mpi_calls_callee(&mpi->calls, part.function),
        .pattern = part.pattern,
        .communicator = part.communicator + process_of(thread)->job,
        .sequence = part.sequence,
        .size = part.size,
        .peer = part.peer,
        .weight = part.weight,
        .flags = part.flags,
        .lead_ns = part.lead_ns,
    };
    mpi_calls_hold(&mpi->calls, &(struct record){RECORD_MPI_PART, .mpi_part = record});
}

static void note_control(struct mpi_source *mpi, struct hooked_thread *thread,
                         struct mpi_control control) {
    struct pausing_rank *rank = rank_of(mpi, thread, control.clock_ns);
    if (rank && is_plausible(mpi, control.clock_ns, 0))
        pausing_request(&mpi->pausing, rank, control.clock_ns, control.pauses);
}

#define READ(type, cursor)                                                                         \
    ({                                                                                             \
        type value_;                                                                               \
        cursor_copy(cursor, &value_, sizeof value_);                                               \
        value_;                                                                                    \
    })

static void on_message(void *context, struct hooked_thread *thread, uint32_t kind,
                       struct cursor *payload) {
    struct mpi_source *mpi = context;
    if (kind == MPI_WILL)
        caller_of(thread)->unfinished = READ(struct mpi_part, payload);
    if (kind == MPI_WILL || kind == MPI_SUMS)
        add_sums(mpi, thread, payload);
    else if (kind == MPI_PART)
        add_part(mpi, thread, READ(struct mpi_part, payload));
    else if (kind == MPI_STACK)
        note_stack(mpi, thread, READ(struct mpi_stack, payload));
    else if (kind == MPI_CONTROL)
        note_control(mpi, thread, READ(struct mpi_control, payload));
    else if (kind == MPI_WORLD)
        note_world(mpi, thread, READ(struct mpi_world, payload));
    else if (kind == MPI_BEGAN)
        rank_of(mpi, thread, cursor_u64(payload));
    else if (kind == MPI_FOUND)
        note_finding(mpi, payload);
}

/* When the thread ended, or else the recording. */
static uint64_t last_moment_ns(const struct session *session, uint32_t thread) {
    uint64_t life_ns = thread ? tasks_life(&session->tasks, thread)->end_ns : 0;
    return life_ns ? session->recorder.origin_ns + life_ns : session->steered_ns;
}

static void on_thread_ended(void *context, struct hooked_thread *thread, uint64_t clock_ns) {
    (void)clock_ns;
    struct mpi_source *mpi = context;
    struct caller *caller = caller_of(thread);
    struct mpi_part call = caller->unfinished;
    if (call.begin_ns) {
        call.end_ns = last_moment_ns(mpi->session, hooked_thread_id(thread, call.begin_ns));
        call.end_ns = MAX(call.end_ns, call.begin_ns);
        call.flags |= MPI_PART_IS_OPEN | MPI_PART_IS_LONG;
        uint64_t duration_ns = call.end_ns - call.begin_ns;
        struct mpi_subject subject = {MPI_SUM_OF_CALLS, call.function, call.stack};
        add_sum(mpi, thread, (struct mpi_sum){subject, call.end_ns, 1, 0, duration_ns, duration_ns},
                OPERATION_IS_OPEN);
        add_part(mpi, thread, call);
    }
    vector_deinit(&caller->stacks);
    free(caller);
}

static void on_process_ended(void *context, struct hooked_process *process) {
    struct rank_process *rank = process->state;
    if (rank && rank->pausing)
        rank->pausing->end_ns = ((struct mpi_source *)context)->session->steered_ns;
    free(rank);
}

static void on_stopped(void *context, uint64_t dropped_count) {
    struct mpi_source *mpi = context;
    if (mpi->obstacle && !mpi->has_hooked)
        session_warn(mpi->session,
                     error_hint(MOVE(mpi->obstacle),
                                "use a shared library of Open MPI, or of MPICH or its kin"));
    if (dropped_count > 0)
        session_warn(mpi->session,
                     error_hint(error_new(ERROR_FAILED,
                                          "%" PRIu64 " reports of MPI's calls were dropped, so "
                                          "their times, counts and bytes are too low",
                                          dropped_count),
                                "leave Attune a CPU of its own"));
}

static void keep_context(void *context) { (void)context; }

static void advance(struct mpi_source *mpi, uint64_t clock_ns) {
    pausing_advance(&mpi->pausing, clock_ns);
    mpi_calls_write(&mpi->calls, clock_ns);
}

static void gather(struct source *source) {
    struct source *hooks = ((struct mpi_source *)source)->hooks;
    hooks->gather(hooks);
}

static void drain(struct source *source) {
    struct mpi_source *mpi = (struct mpi_source *)source;
    mpi->hooks->drain(mpi->hooks);
    advance(mpi, mpi->session->steered_ns);
}

static void settle(struct source *source) {
    struct mpi_source *mpi = (struct mpi_source *)source;
    mpi->hooks->settle(mpi->hooks);
    pausing_drop_samples(&mpi->pausing, mpi->session->steered_ns);
}

static void stop(struct source *source) {
    struct mpi_source *mpi = (struct mpi_source *)source;
    mpi->hooks->stop(mpi->hooks);
    advance(mpi, UINT64_MAX);
    pausing_drop_samples(&mpi->pausing, UINT64_MAX);
}

static void free_source(struct source *source) {
    struct mpi_source *mpi = (struct mpi_source *)source;
    mpi->hooks->free(mpi->hooks);
    mpi_calls_deinit(&mpi->calls);
    pausing_deinit(&mpi->pausing);
    map_deinit(&mpi->job_counts);
    error_free(mpi->obstacle);
    free(mpi);
}

struct source *mpi_source_open(struct session *session, struct target *target) {
    AUTO(free) struct mpi_source *mpi = NEW(struct mpi_source);
    *mpi = (struct mpi_source){{drain, settle, stop, free_source, .gather = gather},
                               session,
                               .pausing = {session},
                               .calls = {&mpi->pausing}};
    struct error *error = hooked_source_open(
        session, target, (struct hooked_library){MPI_LIBRARY, MPI_VARIABLE, embedded_mpi},
        (struct hooked_listener){mpi, on_message, on_thread_ended, on_process_ended, on_stopped,
                                 keep_context},
        &mpi->hooks);
    session->is_steered_late |= !error;
    if (!error)
        return &MOVE(mpi)->source;
    session_warn(session, error_wrap(error, "the calls of MPI are not recorded"));
    return NULL;
}
