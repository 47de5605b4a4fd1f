#include "collect/power/source.h"

#include "base/clock.h"
#include "base/memory.h"
#include "collect/annotate.h"
#include "collect/cadence.h"
#include "collect/power/energy.h"
#include "collect/power/frequency.h"
#include "collect/power/residency.h"
#include "trace/property.h"

#include <sys/resource.h>

#define INTERVAL_NS (100 * NS_PER_MS)
/* A last stretch that is shorter would be mostly rounding, so the one before stands for it. */
#define SHORTEST_NS (20 * NS_PER_MS)
/* In less, the ticks of /proc/stat tell nothing, and a counter may not have moved. */
#define SHORTEST_RUN_NS (5 * TICK_NS)
/* Frequencies that are not read by then come first in the next round. */
#define LONGEST_ROUND_NS (20 * NS_PER_MS)
/* With many CPUs, rounds are so rare that neither of these is exceeded. */
enum { MOST_READINGS_PER_S = 1000, CPU_PERCENT = 1 };

struct followed_cpu {
    struct residency residency;
    struct frequency frequency;
    uint64_t busy_ns;
    bool has_frequency, has_run; /* the latter since that was read */
};

struct power_source {
    struct source source;
    struct recorder *recorder;
    struct energy *energy; /* or NULL */
    uint32_t own_topic;
    uint64_t own_wake_ups, read_ns;
    VECTOR(struct followed_cpu) cpus;
    struct clock_counters counters;
    const char *frequency_origin; /* NULL if there is none */
    bool has_frequency;
    size_t next_cpu, gauge_count;
    struct cadence cadence; /* of the CPUs' readings */
};

/* Frees `lack`. */
static void record_lack(struct recorder *recorder, const char *key, struct error *lack) {
    recorder_add_property(recorder, key, "%s\n%s", lack->message, lack->hint);
    error_free(lack);
}

static uint64_t count_own_wake_ups(void) {
    struct rusage usage = {0};
    getrusage(RUSAGE_SELF, &usage);
    return (uint64_t)usage.ru_nvcsw;
}

static void read_machine(struct power_source *self) {
    if (self->energy)
        energy_record(self->energy, self->recorder);
    uint64_t now_ns = clock_now_ns(), count = count_own_wake_ups();
    annotate_reading(self->recorder, self->own_topic, (struct owner){0}, self->read_ns,
                     (double)(count - self->own_wake_ups) * NS_PER_S /
                         (double)(now_ns - self->read_ns));
    self->own_wake_ups = count;
    self->read_ns = now_ns;
}

/* A reading interrupts the CPU, so one that has slept all the time is left alone. */
static void read_frequencies(struct power_source *self, bool is_last) {
    uint64_t end_ns = clock_now_ns() + LONGEST_ROUND_NS;
    for (size_t left = self->cpus.count; left > 0 && clock_now_ns() < end_ns; left--) {
        struct followed_cpu *cpu = &self->cpus.items[self->next_cpu++ % self->cpus.count];
        if (cpu->has_frequency && (cpu->has_run || (is_last && !self->has_frequency)))
            self->has_frequency |=
                frequency_record(&cpu->frequency, &self->counters, self->recorder);
        cpu->has_run = false;
    }
}

static struct cpu_ticks ticks_of(const cpu_ticks_list *list, const struct followed_cpu *cpu) {
    uint32_t number = cpu->frequency.cpu;
    return number < list->count ? list->items[number] : (struct cpu_ticks){0};
}

static uint64_t shortest_round_gap_ns(const struct power_source *self) {
    return self->gauge_count * NS_PER_S / MOST_READINGS_PER_S;
}

static void read_cpus(struct power_source *self) {
    cadence_begin(&self->cadence);
    AUTO(vector) cpu_ticks_list list = ticks_read(NULL);
    uint64_t now_ns = clock_now_ns();
    vector_each (cpu, &self->cpus) {
        struct cpu_ticks ticks = ticks_of(&list, cpu);
        residency_record(&cpu->residency, self->recorder, &ticks, now_ns);
        cpu->has_run |= ticks_busy_ns(&ticks) > cpu->busy_ns;
        cpu->busy_ns = ticks_busy_ns(&ticks);
    }
    read_frequencies(self, false);
    cadence_end(&self->cadence, shortest_round_gap_ns(self), CPU_PERCENT);
}

static void drain(struct source *source) {
    struct power_source *self = (struct power_source *)source;
    uint64_t now_ns = clock_now_ns();
    if (now_ns - self->read_ns < INTERVAL_NS)
        return;
    read_machine(self);
    if (cadence_is_due(&self->cadence))
        read_cpus(self);
}

static void do_nothing(struct source *source) { (void)source; }

static bool is_worth_reading(const struct power_source *self, uint64_t read_ns) {
    return read_ns <= self->recorder->origin_ns || clock_now_ns() - read_ns >= SHORTEST_NS;
}

static void record_stillness(struct recorder *recorder, const char *key, const char *what) {
    record_lack(recorder, key,
                error_hint(error_new(ERROR_FAILED, "%s told nothing", what),
                           "many VMs show them but keep them at 0; measure on the host"));
}

static void stop(struct source *source) {
    struct power_source *self = (struct power_source *)source;
    if (is_worth_reading(self, self->read_ns))
        read_machine(self);
    if (recorder_time_ns(self->recorder, clock_now_ns()) < SHORTEST_RUN_NS)
        return;
    if (is_worth_reading(self, self->cadence.begin_ns))
        read_cpus(self);
    read_frequencies(self, true);
    vector_each (cpu, &self->cpus)
        residency_end(&cpu->residency, self->recorder);
    if (self->energy && !energy_has_counted(self->energy))
        record_stillness(self->recorder, PROPERTY_NO_ENERGY, "the RAPL counters");
    if (self->frequency_origin && !self->has_frequency)
        record_stillness(self->recorder, PROPERTY_NO_FREQUENCY, "the CPUs' clock counters");
}

static void free_source(struct source *source) {
    struct power_source *self = (struct power_source *)source;
    if (self->energy)
        energy_free(self->energy);
    vector_each (cpu, &self->cpus)
        frequency_deinit(&cpu->frequency);
    vector_deinit(&self->cpus);
    free(self);
}

static void open_frequencies(struct power_source *self, const struct selection *selection) {
    AUTO(vector) cpu_ticks_list list = ticks_read(NULL);
    AUTO(error) struct error *lack = NULL;
    clock_counters_find(&self->counters);
    for (uint32_t number = 0; number < list.count; number++) {
        if (!list.items[number].is_online || !selection_has_cpu(selection, number))
            continue;
        struct followed_cpu cpu = {0};
        error_free(lack);
        lack = frequency_open(&self->counters, number, &cpu.frequency);
        cpu.has_frequency = !lack;
        if (!lack && !self->frequency_origin)
            self->frequency_origin = frequency_origin(&cpu.frequency);
        vector_push(&self->cpus, cpu);
    }
    if (self->frequency_origin)
        recorder_add_property(self->recorder, PROPERTY_FREQUENCY, "%s", self->frequency_origin);
    else if (lack)
        record_lack(self->recorder, PROPERTY_NO_FREQUENCY, MOVE(lack));
}

static void begin_cpus(struct power_source *self) {
    cadence_begin(&self->cadence);
    AUTO(vector) cpu_ticks_list list = ticks_read(NULL);
    uint64_t now_ns = clock_now_ns();
    vector_each (cpu, &self->cpus) {
        struct cpu_ticks ticks = ticks_of(&list, cpu);
        uint32_t number = cpu->frequency.cpu;
        AUTO(free) char *domain = string_format(GAUGE_CPU_DOMAIN "%u", number);
        residency_init(&cpu->residency, self->recorder, domain, number, &ticks, now_ns);
        cpu->frequency.topic =
            annotate_gauge(self->recorder, domain, GAUGE_FREQUENCY, READING_HERTZ);
        cpu->busy_ns = ticks_busy_ns(&ticks);
        self->gauge_count += cpu->residency.state_count + 2 + cpu->has_frequency;
    }
    self->cadence.due_ns = now_ns + shortest_round_gap_ns(self);
    AUTO(free) char *states = NULL;
    struct error *lack =
        self->cpus.count > 0
            ? residency_list_states(self->cpus.items[0].frequency.cpu, &states)
            : error_hint(error_new(ERROR_FAILED, "/proc/stat lists no CPUs"), "mount /proc");
    if (lack)
        record_lack(self->recorder, PROPERTY_NO_IDLE_STATES, lack);
}

struct source *power_source_open(struct session *session) {
    struct power_source *self = NEW(struct power_source);
    struct recorder *recorder = &session->recorder;
    *self = (struct power_source){{drain, do_nothing, stop, free_source}, recorder};
    recorder_add_property(recorder, PROPERTY_POWER, "1");
    struct error *lack = energy_open(&self->energy);
    if (lack) {
        record_lack(recorder, PROPERTY_NO_ENERGY, lack);
    } else {
        recorder_add_property(recorder, PROPERTY_ENERGY, "%s", energy_origin(self->energy));
        energy_begin(self->energy, recorder);
    }
    self->own_topic =
        annotate_gauge(recorder, GAUGE_POWER_DOMAIN, GAUGE_OWN_WAKE_UPS, READING_PER_S);
    open_frequencies(self, session->selection);
    begin_cpus(self);
    self->own_wake_ups = count_own_wake_ups();
    self->read_ns = clock_now_ns();
    return &self->source;
}

struct error *power_probe_energy(char **detail) {
    AUTO(energy) struct energy *energy = NULL;
    TRY(energy_open(&energy));
    *detail = string_format("through %s", energy_origin(energy));
    return NULL;
}

static uint32_t first_cpu(void) {
    AUTO(vector) cpu_ticks_list list = ticks_read(NULL);
    for (uint32_t number = 0; number < list.count; number++)
        if (list.items[number].is_online)
            return number;
    return 0;
}

struct error *power_probe_frequency(char **detail) {
    struct clock_counters counters;
    clock_counters_find(&counters);
    AUTO(frequency) struct frequency frequency;
    TRY(frequency_open(&counters, first_cpu(), &frequency));
    *detail = string_format("through %s", frequency_origin(&frequency));
    return NULL;
}

struct error *power_probe_states(char **detail) {
    return residency_list_states(first_cpu(), detail);
}
