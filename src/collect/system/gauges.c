#include "collect/system/gauges.h"

#include "base/clock.h"
#include "base/memory.h"
#include "collect/annotate.h"
#include "collect/system/figures.h"
#include "trace/property.h"

#include <inttypes.h>

/* The kernel gives a CPU's time in hundredths of a second, so a shorter interval would be noise. A
 * longer one for many CPUs keeps the result small. */
#define SHORTEST_INTERVAL_NS (100 * NS_PER_MS)
#define INTERVAL_PER_CPU_NS (2 * NS_PER_MS)
enum { BUSY_BYTES_PER_S = 10 << 10 }; /* from which an interface has gauges */

static const struct gauge_kind {
    const char *name;
    enum figure figure;
    enum reading_unit unit;
    bool is_rare; /* it is left out for as long as it is 0 */
} kinds[] = {
    {GAUGE_RUN_QUEUE, FIGURE_RUNNABLE, READING_NUMBER},
    {GAUGE_CPU_PRESSURE, FIGURE_CPU_STALL_US, READING_PERCENT},
    {GAUGE_SWITCHES, FIGURE_SWITCHES, READING_PER_S},
    {GAUGE_INTERRUPTS, FIGURE_INTERRUPTS, READING_PER_S},
    {GAUGE_USED_MEMORY, FIGURE_USED_BYTES, READING_BYTES},
    {GAUGE_CACHED_MEMORY, FIGURE_CACHED_BYTES, READING_BYTES},
    {GAUGE_MAJOR_FAULTS, FIGURE_MAJOR_FAULTS, READING_PER_S},
    {GAUGE_MEMORY_PRESSURE, FIGURE_MEMORY_STALL_US, READING_PERCENT},
    {GAUGE_IO_PRESSURE, FIGURE_IO_STALL_US, READING_PERCENT},
    {GAUGE_USED_SWAP, FIGURE_SWAP_BYTES, READING_BYTES, true},
    {GAUGE_SWAPPING, FIGURE_SWAPPED_PAGES, READING_BYTES_PER_S, true},
    {GAUGE_MEMORY_KILLS, FIGURE_MEMORY_KILLS, READING_PER_S, true},
};

struct gauge {
    uint32_t topic; /* 0 until it has a reading */
    double level;   /* the last */
};

struct shares {
    struct gauge of_state[CPU_STATE_COUNT];
};

struct interface {
    struct gauge gauges[2];
    uint64_t earlier[2]; /* the bytes from before it was busy */
    uint64_t moved[2];   /* in the interval at hand */
};

/* An interval is recorded one reading late, so that the run's last, which may be very short, can be
 * joined to the one before. */
struct gauges_source {
    struct source source;
    struct session *session;
    struct recorder *recorder;
    struct figures recorded, latest;
    bool times_interrupts; /* hard ones */
    struct gauge gauges[COUNT_OF(kinds)];
    struct shares all_cpus;
    VECTOR(struct shares) cpus; /* by number */
    struct interner names;
    VECTOR(struct interface) interfaces; /* by the id of the name, less 1 */
};

static void put(struct gauges_source *self, struct gauge *gauge, uint64_t clock_ns, double level) {
    gauge->level = level;
    annotate_reading(self->recorder, gauge->topic, (struct owner){0}, clock_ns, level);
}

static uint64_t begin_ns(const struct gauges_source *self) {
    return MAX(self->recorded.clock_ns, self->recorder->origin_ns);
}

static double seconds_until(const struct gauges_source *self, const struct figures *end) {
    return (double)(end->clock_ns - begin_ns(self)) / NS_PER_S;
}

static bool is_level(const struct gauge_kind *kind) {
    return kind->unit == READING_BYTES || kind->unit == READING_NUMBER;
}

static void put_figure(struct gauges_source *self, const struct gauge_kind *kind, uint64_t clock_ns,
                       double level) {
    struct gauge *gauge = &self->gauges[kind - kinds];
    if (!gauge->topic && kind->is_rare && level == 0)
        return;
    if (!gauge->topic) {
        gauge->topic = annotate_gauge(self->recorder, GAUGE_SYSTEM_DOMAIN, kind->name, kind->unit);
        if (kind->is_rare && clock_ns > self->recorder->origin_ns)
            put(self, gauge, self->recorder->origin_ns, 0);
    }
    put(self, gauge, clock_ns, level);
}

static void put_levels(struct gauges_source *self, const struct figures *figures,
                       uint64_t clock_ns) {
    for (const struct gauge_kind *kind = kinds; kind < kinds + COUNT_OF(kinds); kind++)
        if (is_level(kind) && figures->has[kind->figure])
            put_figure(self, kind, clock_ns, (double)figures->values[kind->figure]);
}

/* A level holds from halfway since the reading before, so that the first and the last count too. */
static struct figures read_figures(struct gauges_source *self, uint64_t clock_ns) {
    struct figures figures = figures_read(figures_root(), clock_ns);
    uint64_t before_ns = MAX(self->latest.clock_ns, self->recorder->origin_ns);
    if (!self->latest.clock_ns)
        put_levels(self, &self->recorded, before_ns);
    if (clock_ns > before_ns)
        put_levels(self, &figures, before_ns + (clock_ns - before_ns) / 2);
    return figures;
}

static void record_rates(struct gauges_source *self, const struct figures *end) {
    for (const struct gauge_kind *kind = kinds; kind < kinds + COUNT_OF(kinds); kind++) {
        if (is_level(kind) || !self->recorded.has[kind->figure] || !end->has[kind->figure])
            continue;
        uint64_t rise =
            counter_rise(self->recorded.values[kind->figure], end->values[kind->figure]);
        double rate = (double)rise / seconds_until(self, end);
        put_figure(self, kind, begin_ns(self),
                   kind->unit == READING_PERCENT       ? MIN(rate / 1e6, 1) * 100
                   : kind->unit == READING_BYTES_PER_S ? rate * getpagesize()
                                                       : rate);
    }
}

static uint64_t sum_of(const struct cpu_ticks *ticks) {
    uint64_t sum = 0;
    for (enum cpu_state state = 0; state < CPU_STATE_COUNT; state++)
        sum += ticks->of_state[state];
    return sum;
}

/* A CPU that is offline has no share of anything. One whose counts stood still keeps its last. */
static void record_shares(struct gauges_source *self, struct shares *shares, const char *domain,
                          const struct cpu_ticks *ticks) {
    uint64_t sum = sum_of(ticks);
    if (sum == 0 && (ticks->is_online || !shares->of_state[0].topic))
        return;
    for (enum cpu_state state = 0; state < CPU_STATE_COUNT; state++) {
        struct gauge *gauge = &shares->of_state[state];
        double level = sum ? 100.0 * (double)ticks->of_state[state] / (double)sum : 0;
        if ((gauge->topic && level == gauge->level) ||
            (state == CPU_INTERRUPT && !self->times_interrupts))
            continue;
        if (!gauge->topic)
            gauge->topic =
                annotate_gauge(self->recorder, domain, cpu_state_name(state), READING_SHARE);
        put(self, gauge, begin_ns(self), level);
    }
}

static struct cpu_ticks ticks_until(const struct gauges_source *self, const struct figures *end,
                                    uint32_t cpu) {
    if (cpu >= MIN(self->recorded.cpus.count, end->cpus.count) ||
        !selection_has_cpu(self->session->selection, cpu))
        return (struct cpu_ticks){0};
    const struct cpu_ticks *from = &self->recorded.cpus.items[cpu], *to = &end->cpus.items[cpu];
    struct cpu_ticks ticks = {from->is_online && to->is_online};
    for (enum cpu_state state = 0; ticks.is_online && state < CPU_STATE_COUNT; state++)
        ticks.of_state[state] = counter_rise(from->of_state[state], to->of_state[state]);
    if (!self->times_interrupts) {
        ticks.of_state[CPU_KERNEL] += ticks.of_state[CPU_INTERRUPT];
        ticks.of_state[CPU_INTERRUPT] = 0;
    }
    return ticks;
}

static void record_all_cpus(struct gauges_source *self, const struct figures *end) {
    struct cpu_ticks all = {true};
    for (uint32_t cpu = 0; cpu < end->cpus.count; cpu++) {
        struct cpu_ticks ticks = ticks_until(self, end, cpu);
        for (enum cpu_state state = 0; state < CPU_STATE_COUNT; state++)
            all.of_state[state] += ticks.of_state[state];
    }
    record_shares(self, &self->all_cpus, GAUGE_ALL_CPUS_DOMAIN, &all);
}

static void record_each_cpu(struct gauges_source *self, const struct figures *end) {
    vector_resize(&self->cpus, MAX(self->cpus.count, end->cpus.count));
    for (uint32_t cpu = 0; cpu < self->cpus.count; cpu++) {
        AUTO(free) char *domain = string_format(GAUGE_CPU_DOMAIN "%u", cpu);
        struct cpu_ticks ticks = ticks_until(self, end, cpu);
        record_shares(self, &self->cpus.items[cpu], domain, &ticks);
    }
}

/* What it moved before it was busy is spread over that time, so that its totals are whole. */
static void record_interface(struct gauges_source *self, struct interface *interface,
                             const char *name, double seconds) {
    bool is_busy =
        (double)(interface->moved[0] + interface->moved[1]) >= BUSY_BYTES_PER_S * seconds;
    uint64_t origin_ns = self->recorder->origin_ns;
    for (size_t way = 0; way < COUNT_OF(interface->gauges); way++) {
        struct gauge *gauge = &interface->gauges[way];
        if (!gauge->topic && is_busy) {
            AUTO(free) char *title =
                string_format("%s%s", name, way ? GAUGE_NETWORK_OUT : GAUGE_NETWORK_IN);
            gauge->topic =
                annotate_gauge(self->recorder, GAUGE_NETWORK_DOMAIN, title, READING_BYTES_PER_S);
            if (begin_ns(self) > origin_ns)
                put(self, gauge, origin_ns,
                    (double)interface->earlier[way] * NS_PER_S /
                        (double)(begin_ns(self) - origin_ns));
        }
        if (gauge->topic)
            put(self, gauge, begin_ns(self), (double)interface->moved[way] / seconds);
        interface->earlier[way] += interface->moved[way];
        interface->moved[way] = 0;
    }
}

/* One that appears counts from then on, since it may bring its counts from another namespace. */
static void record_network(struct gauges_source *self, const struct figures *end) {
    AUTO(map) struct map before = {0}; /* by the id of the name */
    vector_each (bytes, &self->recorded.interfaces)
        map_put_pointer(&before, interner_add_string(&self->names, bytes->name), bytes);
    vector_resize(&self->interfaces, interner_count(&self->names));
    vector_each (to, &end->interfaces) {
        uint32_t id = interner_find(&self->names, bytes_of_string(to->name));
        const struct interface_bytes *from = map_get_pointer(&before, id);
        for (size_t way = 0; from && way < COUNT_OF(to->moved); way++)
            self->interfaces.items[id - 1].moved[way] =
                counter_rise(from->moved[way], to->moved[way]);
    }
    for (uint32_t id = 1; id <= self->interfaces.count; id++)
        record_interface(self, &self->interfaces.items[id - 1], interner_string(&self->names, id),
                         seconds_until(self, end));
}

/* Takes `end` over. */
static void record_up_to(struct gauges_source *self, struct figures end) {
    if (end.clock_ns <= begin_ns(self)) {
        figures_deinit(&end);
        return;
    }
    record_all_cpus(self, &end);
    record_rates(self, &end);
    record_network(self, &end);
    record_each_cpu(self, &end);
    figures_deinit(&self->recorded);
    self->recorded = end;
}

static void read_if_due(struct source *source) {
    struct gauges_source *self = (struct gauges_source *)source;
    uint64_t interval_ns =
        MAX(SHORTEST_INTERVAL_NS, self->recorded.cpus.count * INTERVAL_PER_CPU_NS);
    uint64_t now_ns = clock_now_ns();
    if (now_ns < MAX(self->latest.clock_ns, self->recorder->origin_ns) + interval_ns)
        return;
    struct figures earlier = self->latest;
    self->latest = read_figures(self, now_ns);
    record_up_to(self, earlier);
}

static void repeat(struct gauges_source *self, struct gauge *gauges, size_t count) {
    for (struct gauge *gauge = gauges; gauge < gauges + count; gauge++)
        if (gauge->topic)
            put(self, gauge, self->recorded.clock_ns, gauge->level);
}

static void stop(struct source *source) {
    struct gauges_source *self = (struct gauges_source *)source;
    /* At the run's last moment, so that all of the last interval lies inside it. */
    record_up_to(self, read_figures(self, self->session->steered_ns));
    repeat(self, self->gauges, COUNT_OF(self->gauges));
    repeat(self, self->all_cpus.of_state, CPU_STATE_COUNT);
    vector_each (cpu, &self->cpus)
        repeat(self, cpu->of_state, CPU_STATE_COUNT);
    vector_each (interface, &self->interfaces)
        repeat(self, interface->gauges, COUNT_OF(interface->gauges));
}

static void free_source(struct source *source) {
    struct gauges_source *self = (struct gauges_source *)source;
    figures_deinit(&self->recorded);
    figures_deinit(&self->latest);
    vector_deinit(&self->cpus);
    interner_deinit(&self->names);
    vector_deinit(&self->interfaces);
    free(self);
}

/* Gauges are shown in the order of their topics, so these come before any disk's. */
static void define_usual_gauges(struct gauges_source *self) {
    for (enum cpu_state state = 0; state < CPU_STATE_COUNT; state++)
        annotate_gauge(self->recorder, GAUGE_ALL_CPUS_DOMAIN, cpu_state_name(state), READING_SHARE);
    for (const struct gauge_kind *kind = kinds; kind < kinds + COUNT_OF(kinds); kind++)
        annotate_gauge(self->recorder, GAUGE_SYSTEM_DOMAIN, kind->name, kind->unit);
}

/* A kernel without CONFIG_IRQ_TIME_ACCOUNTING has not counted a tick for them, however many came.
 */
static bool times_interrupts(const struct figures *figures) {
    vector_each (cpu, &figures->cpus)
        if (cpu->of_state[CPU_INTERRUPT] > 0)
            return true;
    return figures->values[FIGURE_INTERRUPTS] == 0;
}

struct source *gauges_source_new(struct session *session) {
    struct gauges_source *self = NEW(struct gauges_source);
    *self = (struct gauges_source){{read_if_due, read_if_due, stop, free_source},
                                   session,
                                   &session->recorder,
                                   figures_read(figures_root(), clock_now_ns())};
    define_usual_gauges(self);
    self->times_interrupts = times_interrupts(&self->recorded);
    if (!self->times_interrupts)
        recorder_add_property(self->recorder, PROPERTY_UNTIMED_INTERRUPTS, "1");
    if (self->recorded.has[FIGURE_MEMORY_BYTES])
        recorder_add_property(self->recorder, PROPERTY_MEMORY_SIZE, "%" PRIu64,
                              self->recorded.values[FIGURE_MEMORY_BYTES]);
    if (self->recorded.cpus.count == 0)
        session_warn(session, error_new(ERROR_FAILED,
                                        "the CPUs' time is unavailable, as %s/stat lists no CPU",
                                        figures_root()));
    return &self->source;
}
