#include "clocks.h"

#include "process.h"

static struct itt_clock *_Atomic clocks;

uint64_t thread_clock_read_ns(struct thread_clock *clock) {
    enum { LONGEST_READING_CYCLES = 1000, SHORTEST_BASE_CYCLES = 1 << 22 };
    uint64_t before = host_ticks(), clock_ns = now_ns();
    uint64_t taken = host_ticks() - before, cycles = before + taken / 2;
    if (taken > LONGEST_READING_CYCLES) /* it was interrupted */
        return clock_ns;
    clock->read_ns = clock_ns;
    clock->read_cycles = cycles;
    if (cycles - clock->base_cycles >= SHORTEST_BASE_CYCLES) {
        uint64_t elapsed_ns = clock_ns - clock->base_ns;
        bool is_recent = elapsed_ns < 1000000000 && cycles > clock->base_cycles;
        clock->rate = is_recent ? (elapsed_ns << 32) / (cycles - clock->base_cycles) : 0;
        clock->base_ns = clock_ns;
        clock->base_cycles = cycles;
    }
    return clock_ns;
}

static void read_clock(struct itt_clock *clock) {
    struct itt_clock_info info = {0};
    uint64_t before_ns = now_ns();
    if (clock->read)
        clock->read(&info, clock->data);
    clock->base_ns = before_ns + (now_ns() - before_ns) / 2;
    clock->info = info;
}

struct itt_clock *itt_clock_domain_create(itt_clock_reader *read, void *data) {
    struct itt_clock made = {.read = read, .data = data};
    read_clock(&made);
    process_lock();
    struct itt_clock *clock = process_allocate(sizeof *clock);
    if (clock) {
        made.next = clocks;
        *clock = made;
        clocks = clock;
    }
    process_unlock();
    return clock;
}

void itt_clock_domain_reset(void) {
    for (struct itt_clock *clock = clocks; clock; clock = clock->next)
        read_clock(clock);
}

uint64_t itt_get_timestamp(void) { return now_ns(); }

/* Without a clock of the program's, a time can only be one that `itt_get_timestamp` gave. */
uint64_t clock_convert_ns(const struct itt_clock *clock, uint64_t ticks) {
    if (clock && clock->info.frequency_hz > 0) {
        __int128 elapsed = (int64_t)(ticks - clock->info.base);
        return clock->base_ns + (int64_t)(elapsed * 1000000000 / clock->info.frequency_hz);
    }
    uint64_t clock_ns = now_ns();
    return !clock && ticks > 0 && ticks < clock_ns ? ticks : clock_ns;
}
