#include "analysis/power/machine.h"

#include "base/text.h"
#include "trace/property.h"

static const struct time_range always = {0, UINT64_MAX};

/* Cores and graphics are parts of a package, DRAM is not, and the platform holds them all. */
static void add_up_zones(struct power_machine *machine) {
    bool has_package = false, has_memory = false;
    vector_each (zone, &machine->zones) {
        has_package |= text_starts_with(zone->name, GAUGE_PACKAGE);
        has_memory |= text_starts_with(zone->name, GAUGE_MEMORY);
    }
    vector_each (zone, &machine->zones) {
        zone->is_in_total = has_package ? text_starts_with(zone->name, GAUGE_PACKAGE) ||
                                              text_starts_with(zone->name, GAUGE_MEMORY)
                                        : text_starts_with(zone->name, GAUGE_PLATFORM);
        if (!zone->is_in_total)
            continue;
        machine->total_name = !has_package ? "platform"
                              : has_memory ? "processors and DRAM"
                                           : "processors";
        machine->joules += zone->watts.area;
        machine->watts += level_mean(zone->watts);
    }
}

static void add_share(struct power_machine *machine, struct power_cpu *cpu, const char *name,
                      struct counter_level level) {
    size_t state = 0;
    while (state < machine->state_count && strcmp(machine->states[state], name) != 0)
        state++;
    if (state == POWER_STATE_LIMIT)
        return;
    machine->states[state] = name;
    machine->state_count = MAX(machine->state_count, state + 1);
    cpu->state_seconds[state] += level.area / 100;
    cpu->seconds = MAX(cpu->seconds, level.seconds);
}

/* Each reading weighs as much as the CPU ran meanwhile, and a little even if no tick saw it run. */
static void add_frequency(struct power_cpu *cpu, const struct profile *profile,
                          const struct filter *filter, const struct profile_counter *frequency,
                          const struct profile_counter *active) {
    vector_each (reading, &frequency->readings) {
        struct time_range range = {reading->time_ns, reading == vector_last(&frequency->readings)
                                                         ? UINT64_MAX
                                                         : reading[1].time_ns};
        struct counter_level level = counter_level(profile, active, filter, range);
        if (level.seconds == 0 || reading->value <= 0)
            continue;
        double seconds = MAX(level.area / 100, 1e-6);
        cpu->cycles += reading->value * seconds;
        cpu->clocked_seconds += seconds;
        cpu->lowest_hz = cpu->lowest_hz > 0 ? MIN(cpu->lowest_hz, reading->value) : reading->value;
        cpu->highest_hz = MAX(cpu->highest_hz, reading->value);
    }
}

static void add_up_cpus(struct power_machine *machine) {
    struct power_cpu *all = &machine->all;
    vector_each (cpu, &machine->cpus) {
        all->seconds += cpu->seconds;
        for (size_t state = 0; state < POWER_STATE_LIMIT; state++)
            all->state_seconds[state] += cpu->state_seconds[state];
        all->cycles += cpu->cycles;
        all->clocked_seconds += cpu->clocked_seconds;
        if (cpu->lowest_hz > 0 && (all->lowest_hz == 0 || cpu->lowest_hz < all->lowest_hz))
            all->lowest_hz = cpu->lowest_hz;
        all->highest_hz = MAX(all->highest_hz, cpu->highest_hz);
    }
}

static int compare_cpus(const void *left, const void *right) {
    const struct power_cpu *a = left, *b = right;
    return COMPARE(b->state_seconds[0], a->state_seconds[0]) ?: strverscmp(a->name, b->name);
}

/* A CPU's gauges follow each other, from that of its active time on. */
void power_machine_init(struct power_machine *machine, const struct profile *profile,
                        const struct filter *filter) {
    *machine = (struct power_machine){.states = {GAUGE_ACTIVE}, .state_count = 1};
    const struct profile_counter *active = NULL;
    vector_each (counter, &profile->timed.counters) {
        const struct profile_topic *topic = &profile->timed.topics.items[counter->topic];
        const char *domain = profile_string(profile, topic->domain);
        const char *name = profile_string(profile, topic->name);
        struct counter_level level = counter_level(profile, counter, filter, always);
        if (level.seconds == 0)
            continue;
        if (topic->unit == READING_SHARE && strcmp(name, GAUGE_ACTIVE) == 0) {
            vector_push(&machine->cpus, (struct power_cpu){domain});
            active = counter;
        }
        bool is_of_cpu = active && strcmp(vector_last(&machine->cpus)->name, domain) == 0;
        if (topic->unit == READING_WATTS)
            vector_push(&machine->zones, (struct power_zone){name, level});
        else if (topic->unit == READING_PER_S && strcmp(name, GAUGE_OWN_WAKE_UPS) == 0)
            machine->own_wake_ups = level;
        else if (topic->unit == READING_SHARE && is_of_cpu)
            add_share(machine, vector_last(&machine->cpus), name, level);
        else if (topic->unit == READING_HERTZ && is_of_cpu)
            add_frequency(vector_last(&machine->cpus), profile, filter, counter, active);
    }
    add_up_zones(machine);
    add_up_cpus(machine);
    vector_sort(&machine->cpus, compare_cpus);
}

void power_machine_deinit(struct power_machine *machine) {
    vector_deinit(&machine->zones);
    vector_deinit(&machine->cpus);
}

struct value power_cpu_frequency(const struct power_cpu *cpu) {
    return cpu->clocked_seconds > 0 ? counter_value(UNIT_HERTZ, cpu->cycles / cpu->clocked_seconds)
                                    : (struct value){0};
}
