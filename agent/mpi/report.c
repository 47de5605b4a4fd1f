#include "mpi/report.h"

#include "system.h"

#include <string.h>

enum { LEAST_LONG_NS = 100000, LONG_SHARE = 5000 };

const size_t hook_thread_size = sizeof(struct caller);

static uint64_t began_ns;

static bool has_will(const struct caller *caller) {
    return caller->will && channel_holds(&caller->will_writer);
}

static void send_message(struct caller *caller, enum mpi_message kind, const void *payload,
                         size_t size) {
    channel_send(&caller->thread->writer, kind, payload, size);
}

struct caller *report_caller(struct hook_thread *thread) {
    struct caller *caller = hook_thread_state(thread);
    if (has_will(caller))
        return caller;
    caller->thread = thread;
    caller->will = channel_make_will(&caller->will_writer, MPI_WILL, sizeof *caller->will);
    memset(caller->sum_places, 0, sizeof caller->sum_places);
    return caller->will ? caller : NULL;
}

bool report_is_in_call(const struct caller *caller, const struct mpi_part *call) {
    uint64_t begin_ns = has_will(caller) ? caller->will->call.begin_ns : 0;
    return begin_ns && (!call || call->begin_ns == begin_ns);
}

static void free_scratch(struct caller *caller) {
    if (caller->scratch)
        SYSTEM_CALL(munmap, caller->scratch, caller->scratch_size);
}

void *report_scratch(struct caller *caller, size_t size) {
    if (size > caller->scratch_size || !caller->scratch) {
        free_scratch(caller);
        caller->scratch_size = roundup(2 * size + 1, PAGE_SIZE);
        caller->scratch = system_map(caller->scratch_size, PROT_READ | PROT_WRITE, MAP_PRIVATE, -1);
    }
    return caller->scratch;
}

uint32_t report_stack(struct caller *caller, struct hook_caller from) {
    uint32_t walk_count = hook_walk_count(caller->thread);
    uint32_t slot = hook_stack(caller->thread, from);
    if (slot && hook_walk_count(caller->thread) != walk_count) {
        struct mpi_stack stack = {caller->stack_numbers[slot] = ++caller->stack_count, slot};
        send_message(caller, MPI_STACK, &stack, sizeof stack);
    }
    return caller->stack_numbers[slot];
}

static void send_sums(struct caller *caller) {
    struct mpi_sums *sums = &caller->will->sums;
    if (sums->count == 0)
        return;
    send_message(caller, MPI_SUMS, sums, (char *)&sums->items[sums->count] - (char *)sums);
    /* In this order, the will never repeats what was sent. */
    sums->count = 0;
    atomic_thread_fence(memory_order_release);
    sums->round++;
    memset(caller->sum_places, 0, sizeof caller->sum_places);
}

void hook_end_thread(struct hook_thread *thread) {
    struct caller *caller = hook_thread_state(thread);
    if (report_is_in_call(caller, NULL))
        report_abandoned_call(caller, hook_clock_ns());
    if (has_will(caller))
        send_sums(caller);
    channel_release(&caller->will_writer);
    free_scratch(caller);
}

void report_finding(enum mpi_finding finding, const char *path) {
    struct hook_thread *thread = hook_enter();
    if (!thread)
        return;
    size_t length = strnlen(path, WIRE_MAX_PAYLOAD / 2);
    uint32_t *message = channel_reserve(&thread->writer, MPI_FOUND, sizeof *message + length);
    if (message) {
        *message = finding;
        memcpy(message + 1, path, length);
        channel_commit(&thread->writer);
    }
    hook_leave(thread);
}

void report_began(struct caller *caller) {
    send_message(caller, MPI_BEGAN, &(uint64_t){hook_clock_ns()}, sizeof(uint64_t));
}

void report_world(struct caller *caller, struct mpi_world world) {
    began_ns = world.clock_ns;
    send_message(caller, MPI_WORLD, &world, sizeof world);
}

/* The standard leaves other levels to each tool. */
void report_control(struct caller *caller, int level) {
    if (level != 0 && level != 1)
        return;
    send_sums(caller);
    struct mpi_control control = {hook_clock_ns(), level == 0};
    send_message(caller, MPI_CONTROL, &control, sizeof control);
}

void report_advance(struct caller *caller, uint64_t clock_ns) {
    if (clock_ns - caller->window_ns < MPI_WINDOW_NS &&
        clock_ns - caller->will->call.begin_ns < MPI_WINDOW_NS / 2)
        return;
    send_sums(caller);
    caller->window_ns = clock_ns;
}

static uint64_t key_of(struct mpi_subject subject) {
    return subject.kind | (uint64_t)subject.what << 16 | (uint64_t)subject.number << 32;
}

static struct mpi_sum *add(struct caller *caller, struct mpi_subject subject, uint64_t clock_ns,
                           uint64_t count, uint64_t bytes) {
    struct mpi_sums *sums = &caller->will->sums;
    if (sums->count >= MPI_MAX_SUMS)
        send_sums(caller);
    uint8_t hash = key_of(subject) * 0x9e3779b97f4a7c15 >> 56, *places = caller->sum_places;
    _Static_assert(sizeof caller->sum_places == 256, "the hash wraps around");
    while (places[hash] && key_of(sums->items[places[hash] - 1].subject) != key_of(subject))
        hash++;
    if (!places[hash]) {
        sums->items[sums->count] = (struct mpi_sum){subject};
        atomic_thread_fence(memory_order_release);
        places[hash] = ++sums->count;
    }
    struct mpi_sum *sum = &sums->items[places[hash] - 1];
    sum->end_ns = clock_ns;
    sum->count += count;
    sum->bytes += bytes;
    return sum;
}

void report_add(struct caller *caller, struct mpi_subject subject, uint64_t clock_ns,
                uint64_t count, uint64_t bytes) {
    add(caller, subject, clock_ns, count, bytes);
}

void report_call(struct caller *caller, const struct mpi_part *call, uint64_t bytes) {
    uint64_t duration_ns = call->end_ns - call->begin_ns;
    caller->will->call.begin_ns = 0;
    struct mpi_subject subject = {MPI_SUM_OF_CALLS, call->function, call->stack};
    struct mpi_sum *sum = add(caller, subject, call->end_ns, 1, bytes);
    sum->duration_ns += duration_ns;
    sum->longest_ns = MAX(sum->longest_ns, duration_ns);
    if (duration_ns >= MPI_WINDOW_NS / 2)
        send_sums(caller);
}

void report_abandoned_call(struct caller *caller, uint64_t clock_ns) {
    struct mpi_part call = caller->will->call;
    call.end_ns = clock_ns;
    report_advance(caller, clock_ns);
    report_call(caller, &call, 0);
}

uint64_t report_long_ns(uint64_t clock_ns) {
    return MAX(LEAST_LONG_NS, (clock_ns - MIN(began_ns, clock_ns)) / LONG_SHARE);
}

void report_part(struct caller *caller, const struct mpi_part *part) {
    if (part->communicator)
        send_message(caller, MPI_PART, part, sizeof *part);
}
