#include "collect/time/ledger.h"

#include "base/clock.h"
#include "base/memory.h"
#include "collect/time/kernel_callers.h"
#include "collect/waits/waits.h"

enum {
    /* Enough that no weight depends much on when its neighbours fell, which would bias it. */
    TICKS_PER_SETTLEMENT = 32,
    /* From here on, the time after a thread's last tick is too little to deserve a row. */
    LONG_THREAD_TICKS = 100,
    /* Nothing says when a timer is gone. Forgetting them all costs under a tick each. */
    TIMER_LIMIT = 1 << 16,
};

/* More than a tick is late on a CPU that is running, and than a switch shifts its timer. */
#define TICK_JITTER_NS (40 * NS_PER_US)
#define SWITCH_JITTER_NS (5 * NS_PER_US)
/* For so long a silent timer may yet turn out to have been stalled. */
#define LONGEST_STALL_NS (250 * NS_PER_MS)

struct account {
    uint32_t thread;
    uint64_t ran_ns;     /* and is not yet written */
    uint64_t covered_ns; /* the part of it before the last tick */
    uint64_t sampled_ticks, marked_ticks, settled_ticks;
    VECTOR(struct record_sample) held; /* samples, and markers that count their ticks */
    struct record_sample last;         /* that was written */
    uint32_t cpu;                      /* where it ran last */
};

struct timer {
    uint64_t phase_ns; /* running time since a tick was last due */
    /* Switch records and the timer disagree by microseconds, so the tick that was last due counts
     * as missing only once half an interval has passed without it. */
    uint32_t waiting_thread;
    uint64_t due_ns;
    uint64_t switches; /* since it last ticked */
};

struct cpu {
    struct account *running;
    uint64_t since_ns; /* up to when `running` has been charged */
    uint32_t timer;    /* an index, plus 1 */
    uint64_t samples_lost_from_ns, samples_lost_until_ns, switches_lost_until_ns;
    bool is_throttled;
};

struct ledger {
    struct recorder *recorder;
    struct steal *steal;
    struct waits *waits;            /* or NULL */
    struct kernel_callers *callers; /* or NULL */
    uint64_t interval_ns;
    bool sees_kernel;
    struct map accounts; /* by thread */
    struct map timer_indexes;
    VECTOR(struct timer) timers;
    VECTOR(struct cpu) cpus;
};

struct ledger *ledger_new(struct recorder *recorder, struct steal *steal, uint64_t interval_ns,
                          bool sees_kernel) {
    struct ledger *ledger = NEW(struct ledger);
    ledger->recorder = recorder;
    ledger->steal = steal;
    ledger->interval_ns = interval_ns;
    ledger->sees_kernel = sees_kernel;
    return ledger;
}

void ledger_pass_through(struct ledger *ledger, struct kernel_callers *callers) {
    ledger->callers = callers;
}

static void free_account(struct account *account) {
    vector_deinit(&account->held);
    free(account);
}

void ledger_free(struct ledger *ledger) {
    map_each (entry, &ledger->accounts)
        free_account(entry->pointer);
    map_deinit(&ledger->accounts);
    map_deinit(&ledger->timer_indexes);
    vector_deinit(&ledger->timers);
    vector_deinit(&ledger->cpus);
    free(ledger);
}

static struct cpu *cpu_at(struct ledger *ledger, uint32_t number) {
    if (number >= ledger->cpus.count)
        vector_resize(&ledger->cpus, number + 1);
    return &ledger->cpus.items[number];
}

static struct account *account_of(struct ledger *ledger, uint32_t thread) {
    struct account *account = map_get_pointer(&ledger->accounts, thread);
    if (!account && thread) {
        account = NEW(struct account);
        account->thread = thread;
        map_put_pointer(&ledger->accounts, thread, account);
    }
    return account;
}

static uint32_t timer_index(struct ledger *ledger, uint64_t id) {
    uint32_t index = map_get(&ledger->timer_indexes, id);
    if (index)
        return index;
    if (ledger->timers.count == TIMER_LIMIT) {
        map_deinit(&ledger->timer_indexes);
        ledger->timers.count = 0;
        vector_each (cpu, &ledger->cpus)
            cpu->timer = 0;
    }
    vector_push(&ledger->timers, (struct timer){0});
    map_put(&ledger->timer_indexes, id, ledger->timers.count);
    return ledger->timers.count;
}

static struct timer *timer_of(struct ledger *ledger, struct cpu *cpu) {
    if (!cpu->timer) /* not seen in a switch: it gets a name that no real one has */
        cpu->timer = timer_index(ledger, UINT64_MAX - (cpu - ledger->cpus.items));
    return &ledger->timers.items[cpu->timer - 1];
}

static uint64_t share_of(uint64_t whole, uint64_t part, uint64_t parts) {
    return parts > 0 ? (__uint128_t)whole * part / parts : 0;
}

/* Writes the held samples, with the time up to the last tick. */
static void settle(struct ledger *ledger, struct account *account) {
    uint64_t event_count = 0;
    vector_each (sample, &account->held)
        event_count += sample->event ? sample->count : 0;
    uint64_t ticks = account->sampled_ticks + account->marked_ticks;
    uint64_t sampled_ns = share_of(account->covered_ns, account->sampled_ticks, ticks);
    uint64_t tick_ns = share_of(account->covered_ns, 1, ticks);

    uint64_t written_ns = 0;
    vector_each (sample, &account->held) {
        sample->weight_ns = sample->event ? share_of(sampled_ns, sample->count, event_count)
                                          : tick_ns * sample->count;
        written_ns += sample->weight_ns;
        if (ledger->callers)
            kernel_callers_add_sample(ledger->callers, *sample);
        else
            recorder_add_sample(ledger->recorder, *sample);
        account->last = *sample;
    }
    /* Sampled time that has no sample yet waits for the next one. */
    account->ran_ns -= written_ns;
    account->covered_ns -= written_ns;
    account->sampled_ticks = event_count > 0 ? 0 : account->sampled_ticks;
    account->settled_ticks += ticks - account->sampled_ticks;
    account->marked_ticks = 0;
    account->held.count = 0;
}

static void mark_ticks(struct ledger *ledger, struct account *account, enum marker marker,
                       uint64_t clock_ns, uint32_t count) {
    vector_push(&account->held, (struct record_sample){
                                    .time_ns = clock_ns,
                                    .thread = account->thread,
                                    .stack = recorder_marker_stack(ledger->recorder, marker),
                                    .cpu = account->cpu,
                                    .count = count,
                                });
    account->marked_ticks += count;
}

static bool was_losing_samples(const struct cpu *cpu, uint64_t clock_ns) {
    return clock_ns > cpu->samples_lost_from_ns && clock_ns < cpu->samples_lost_until_ns;
}

/* Books the tick that the timer was waiting for as missing. */
static void give_up_on_tick(struct ledger *ledger, struct cpu *cpu, struct timer *timer) {
    struct account *account = map_get_pointer(&ledger->accounts, timer->waiting_thread);
    timer->waiting_thread = 0;
    if (!account)
        return;
    if (was_losing_samples(cpu, timer->due_ns))
        mark_ticks(ledger, account, MARKER_LOST, timer->due_ns, 1);
    else if (ledger->sees_kernel || cpu->is_throttled)
        account->sampled_ticks++;
    else
        mark_ticks(ledger, account, MARKER_KERNEL, timer->due_ns, 1);
    uint64_t since_due_ns = account == cpu->running ? timer->phase_ns : 0;
    uint64_t covered_ns = account->ran_ns - MIN(since_due_ns, account->ran_ns);
    account->covered_ns = MAX(account->covered_ns, covered_ns);
}

/* Charges the running thread up to `clock_ns`, an interval at a time. */
static void advance(struct ledger *ledger, struct cpu *cpu, uint64_t clock_ns) {
    while (cpu->running && cpu->since_ns < clock_ns) {
        struct timer *timer = timer_of(ledger, cpu);
        uint64_t step_ns = MIN(clock_ns - cpu->since_ns, ledger->interval_ns - timer->phase_ns);
        cpu->since_ns += step_ns;
        cpu->running->ran_ns += step_ns;
        timer->phase_ns += step_ns;
        if (timer->waiting_thread && timer->phase_ns >= ledger->interval_ns / 2)
            give_up_on_tick(ledger, cpu, timer);
        if (timer->phase_ns == ledger->interval_ns)
            *timer = (struct timer){0, cpu->running->thread, cpu->since_ns, timer->switches};
    }
    cpu->since_ns = MAX(cpu->since_ns, clock_ns);
}

static void start_running(struct ledger *ledger, struct cpu *cpu, struct account *account) {
    uint32_t number = cpu - ledger->cpus.items;
    /* If its switch away from another CPU was lost, it must not run in two places. */
    if (account && account->cpu != number && cpu_at(ledger, account->cpu)->running == account)
        cpu_at(ledger, account->cpu)->running = NULL;
    cpu->running = account;
    if (account)
        account->cpu = number;
}

void ledger_run(struct ledger *ledger, uint32_t cpu_number, uint32_t thread, uint64_t timer,
                uint64_t clock_ns) {
    struct cpu *cpu = cpu_at(ledger, cpu_number);
    advance(ledger, cpu, clock_ns);
    start_running(ledger, cpu, account_of(ledger, thread));
    cpu->timer = timer_index(ledger, timer);
}

void ledger_idle(struct ledger *ledger, uint32_t cpu_number, uint64_t clock_ns) {
    struct cpu *cpu = cpu_at(ledger, cpu_number);
    advance(ledger, cpu, clock_ns);
    start_running(ledger, cpu, NULL);
    cpu->is_throttled = false;
    timer_of(ledger, cpu)->switches++;
}

/* For how long before this tick the CPU seems to have stood still. After a stall the timer fires
 * at once, off its beat; after time in the kernel, its next tick is on the beat. */
static uint64_t suspected_stall_ns(struct ledger *ledger, struct cpu *cpu, uint64_t clock_ns) {
    if (clock_ns <= cpu->since_ns || cpu->is_throttled ||
        cpu->since_ns < cpu->samples_lost_until_ns)
        return 0;
    const struct timer *timer = timer_of(ledger, cpu);
    uint64_t ran_ns = timer->phase_ns + clock_ns - cpu->since_ns;
    uint64_t jitter_ns = TICK_JITTER_NS + timer->switches * SWITCH_JITTER_NS;
    uint64_t off_beat_ns = ran_ns % ledger->interval_ns;
    bool is_on_beat = MIN(off_beat_ns, ledger->interval_ns - off_beat_ns) < jitter_ns;
    if (ran_ns < ledger->interval_ns * 3 / 2 || (is_on_beat && !ledger->sees_kernel))
        return 0;
    return ran_ns - ledger->interval_ns;
}

void ledger_tick(struct ledger *ledger, uint32_t cpu_number, uint32_t thread, uint64_t clock_ns,
                 bool is_sample) {
    struct account *account = account_of(ledger, thread);
    if (!account)
        return;
    struct cpu *cpu = cpu_at(ledger, cpu_number);
    if (cpu->running == account) {
        uint64_t stall_ns = suspected_stall_ns(ledger, cpu, clock_ns);
        uint64_t stolen_ns =
            stall_ns > 0 ? steal_claim(ledger->steal, cpu_number, stall_ns, clock_ns) : 0;
        cpu->since_ns += stolen_ns;
        if (ledger->waits && stolen_ns > 0)
            waits_steal(ledger->waits, thread, clock_ns, stolen_ns);
        advance(ledger, cpu, clock_ns);
    } else { /* its switch was lost, so we cannot say since when it runs */
        start_running(ledger, cpu, clock_ns < cpu->switches_lost_until_ns ? NULL : account);
        cpu->since_ns = clock_ns;
        account->ran_ns += ledger->interval_ns;
        if (ledger->waits)
            waits_charge(ledger->waits, thread, clock_ns, ledger->interval_ns);
        if (ledger->waits && cpu->running)
            waits_switch_in(ledger->waits, thread, clock_ns);
    }
    *timer_of(ledger, cpu) = (struct timer){0};
    if (!is_sample && was_losing_samples(cpu, clock_ns))
        mark_ticks(ledger, account, MARKER_LOST, clock_ns, 1);
    else
        account->sampled_ticks++;
    account->covered_ns = account->ran_ns;
}

void ledger_sample(struct ledger *ledger, struct record_sample sample) {
    struct account *account = account_of(ledger, sample.thread);
    if (!account)
        return;
    struct cpu *cpu = cpu_at(ledger, sample.cpu);
    if (cpu->running == account && ledger->sees_kernel) /* no tick may have done this */
        advance(ledger, cpu, sample.time_ns);
    vector_push(&account->held, sample);
    if (ledger->waits)
        waits_sample(ledger->waits, sample.thread, sample.time_ns, sample.stack);
    if (account->sampled_ticks + account->marked_ticks >= TICKS_PER_SETTLEMENT)
        settle(ledger, account);
}

void ledger_charge(struct ledger *ledger, uint32_t thread, uint64_t clock_ns, uint64_t ran_ns) {
    struct account *account = account_of(ledger, thread);
    if (!account)
        return;
    account->ran_ns += ran_ns;
    if (ledger->waits)
        waits_charge(ledger->waits, thread, clock_ns, ran_ns);
    /* These ticks fall anywhere in a thread's life, so they stand for what follows them too. */
    if (account->sampled_ticks > 0)
        account->covered_ns = account->ran_ns;
}

void ledger_count_ticks(struct ledger *ledger, struct record_sample sample, uint32_t ticks,
                        uint32_t lost_ticks) {
    struct account *account = account_of(ledger, sample.thread);
    if (!account)
        return;
    account->cpu = sample.cpu;
    if (lost_ticks > 0)
        mark_ticks(ledger, account, MARKER_LOST, sample.time_ns, lost_ticks);
    account->sampled_ticks += ticks;
    account->covered_ns = account->ran_ns;
    ledger_sample(ledger, sample);
}

void ledger_lose_samples(struct ledger *ledger, uint32_t cpu_number, uint64_t until_ns) {
    struct cpu *cpu = cpu_at(ledger, cpu_number);
    cpu->samples_lost_from_ns = cpu->since_ns;
    cpu->samples_lost_until_ns = until_ns;
}

void ledger_lose_switches(struct ledger *ledger, uint32_t cpu_number, uint64_t until_ns) {
    struct cpu *cpu = cpu_at(ledger, cpu_number);
    if (ledger->waits && cpu->running)
        waits_lose_track(ledger->waits, cpu->running->thread, cpu->since_ns);
    start_running(ledger, cpu, NULL);
    cpu->switches_lost_until_ns = until_ns;
}

void ledger_throttle(struct ledger *ledger, uint32_t cpu_number, bool is_throttled,
                     uint64_t clock_ns) {
    struct cpu *cpu = cpu_at(ledger, cpu_number);
    advance(ledger, cpu, clock_ns);
    cpu->is_throttled = is_throttled;
    *timer_of(ledger, cpu) = (struct timer){0}; /* it starts afresh */
}

void ledger_restart_timers(struct ledger *ledger, uint64_t clock_ns) {
    vector_each (cpu, &ledger->cpus)
        advance(ledger, cpu, clock_ns);
    vector_each (timer, &ledger->timers)
        *timer = (struct timer){0};
}

void ledger_settle(struct ledger *ledger, uint64_t clock_ns) {
    vector_each (cpu, &ledger->cpus)
        advance(ledger, cpu, clock_ns - MIN(clock_ns, LONGEST_STALL_NS));
    map_each (entry, &ledger->accounts) {
        struct account *account = entry->pointer;
        if (account->sampled_ticks + account->marked_ticks > 0)
            settle(ledger, account);
    }
}

static void close_account(struct ledger *ledger, struct account *account, uint64_t clock_ns) {
    struct cpu *cpu = cpu_at(ledger, account->cpu);
    if (cpu->running == account) {
        advance(ledger, cpu, clock_ns);
        if (timer_of(ledger, cpu)->waiting_thread == account->thread)
            give_up_on_tick(ledger, cpu, timer_of(ledger, cpu));
        start_running(ledger, cpu, NULL);
    }
    if (account->held.count > account->marked_ticks && account->sampled_ticks == 0) {
        account->sampled_ticks = 1; /* a counter sampled it, though no timer did */
        account->covered_ns = account->ran_ns;
    }
    settle(ledger, account);
    if (account->ran_ns < NS_PER_US) /* what rounding left */
        return;
    bool is_long =
        account->settled_ticks >= LONG_THREAD_TICKS && account->ran_ns < 2 * ledger->interval_ns;
    recorder_add_sample(
        ledger->recorder,
        (struct record_sample){
            .time_ns = is_long ? account->last.time_ns : clock_ns,
            .thread = account->thread,
            .stack = is_long ? account->last.stack
                             : recorder_marker_stack(ledger->recorder, MARKER_UNSAMPLED),
            .weight_ns = account->ran_ns,
            .cpu = account->cpu,
        });
}

void ledger_end_thread(struct ledger *ledger, uint32_t thread, uint64_t clock_ns) {
    struct account *account = map_get_pointer(&ledger->accounts, thread);
    if (!account)
        return;
    close_account(ledger, account, clock_ns);
    map_remove(&ledger->accounts, thread);
    free_account(account);
}

static void on_thread_end(void *context, uint32_t thread, uint64_t clock_ns) {
    struct ledger *ledger = context;
    if (ledger->waits)
        waits_end_thread(ledger->waits, thread, clock_ns);
    ledger_end_thread(ledger, thread, clock_ns);
}

void ledger_follow_tasks(struct ledger *ledger, struct tasks *tasks, struct waits *waits) {
    ledger->waits = waits;
    tasks->on_thread_end = on_thread_end;
    tasks->context = ledger;
}

void ledger_end(struct ledger *ledger, uint64_t clock_ns) {
    map_each (entry, &ledger->accounts)
        close_account(ledger, entry->pointer, clock_ns);
    map_each (entry, &ledger->accounts)
        free_account(entry->pointer);
    map_deinit(&ledger->accounts);
}
