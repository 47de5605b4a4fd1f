#include "pmu/memory_events.h"

#include "base/memory.h"

#include <string.h>

enum { LINE_BYTES = 64, EXACT_ADDRESS = 2 };

static struct error *add_access_event(struct access_events *events, const struct pmu *pmu,
                                      const char *terms, struct access_event event) {
    TRY(pmu_encode(pmu, terms, &event.event));
    vector_each (cpu, &pmu->cpus)
        vector_push(&event.cpus, *cpu);
    vector_push(&events->events, event);
    return NULL;
}

/* The kernel's own `mem-loads` has the lowest threshold of latency, and so sees every level. */
static struct error *add_pebs(struct access_events *events, const struct pmu *pmu) {
    long most = pmu_capability(pmu, "max_precise", EXACT_ADDRESS);
    if (most <= 0 || !pmu_has_event(pmu, "mem-loads"))
        return NULL;
    struct access_event sampled = {.precision = MIN(most, EXACT_ADDRESS)};
    events->mechanism = "PEBS";
    if (pmu_has_event(pmu, "mem-loads-aux"))
        TRY(add_access_event(events, pmu, "mem-loads-aux",
                             (struct access_event){.leads_next = true}));
    TRY(add_access_event(events, pmu, "mem-loads", sampled));
    return pmu_has_event(pmu, "mem-stores") ? add_access_event(events, pmu, "mem-stores", sampled)
                                            : NULL;
}

/* With `cnt_ctl` the period is in operations, so that a sample stands for so many loads. */
static struct error *add_ibs(struct access_events *events, const struct pmu *pmu) {
    events->mechanism = "IBS";
    events->needs_privilege = !pmu_has_term(pmu, "swfilt");
    return add_access_event(events, pmu, events->needs_privilege ? "cnt_ctl" : "cnt_ctl,swfilt",
                            (struct access_event){0});
}

struct error *access_events_find(const char *folder, struct access_events *out) {
    AUTO(pmus) struct pmus cores = {0};
    AUTO(pmus) struct pmus ibs = {0};
    pmus_find(folder, "cpu*", &cores); /* a hybrid processor has one for each kind of core */
    pmus_find(folder, "ibs_op", &ibs);
    vector_each (pmu, &cores.units)
        TRY(add_pebs(out, pmu));
    vector_each (pmu, &ibs.units)
        TRY(add_ibs(out, pmu));
    return out->events.count > 0
               ? NULL
               : error_new(ERROR_FAILED, "this machine offers neither PEBS nor IBS");
}

void access_events_deinit(struct access_events *events) {
    vector_each (event, &events->events)
        vector_deinit(&event->cpus);
    vector_deinit(&events->events);
}

/* The events of the data fabric differ in each generation, and the kernel names none. */
static bool is_zen_2_or_3(struct cpu_model cpu) {
    return (cpu.family == 0x17 && cpu.model >= 0x30) ||
           (cpu.family == 0x19 && (cpu.model < 0x10 || (cpu.model >= 0x20 && cpu.model < 0x60)));
}

#define CHANNEL(event) "event=" #event ",umask=0x38"

/* A machine may have several of these for the same traffic. The first is taken. */
static const struct controller {
    const char *pattern;
    const char *events[TRAFFIC_COUNT][8];
    bool (*is_in)(struct cpu_model cpu); /* NULL if the names are proof enough */
} controllers[] = {
    {"uncore_imc_[0-9]*", {{0}, {"cas_count_read"}, {"cas_count_write"}}},
    {"uncore_imc_[0-9]*",
     {{0},
      {"cas_count_read_sch0", "cas_count_read_sch1"},
      {"cas_count_write_sch0", "cas_count_write_sch1"}}},
    {"uncore_imc", {{0}, {"data_reads"}, {"data_writes"}}},
    {"uncore_imc_free_running*", {{0}, {"data_read"}, {"data_write"}}},
    {"amd_umc_[0-9]*", {{0}, {"event=0x0a,rdwrmask=1"}, {"event=0x0a,rdwrmask=2"}}},
    {"amd_df",
     {{CHANNEL(0x007), CHANNEL(0x047), CHANNEL(0x087), CHANNEL(0x0c7), CHANNEL(0x107),
       CHANNEL(0x147), CHANNEL(0x187), CHANNEL(0x1c7)}},
     is_zen_2_or_3},
};

static struct error *add_counters(const struct controller *controller, const struct pmu *pmu,
                                  enum traffic traffic, traffic_counters *out) {
    const char *const *events = controller->events[traffic];
    for (size_t i = 0; i < COUNT_OF(controller->events[0]) && events[i]; i++) {
        struct pmu_event event;
        TRY(pmu_encode(pmu, events[i], &event));
        double bytes = strcmp(event.unit, "MiB") == 0 ? event.scale * (1 << 20) : LINE_BYTES;
        vector_each (cpu, &pmu->cpus)
            vector_push(out, (struct traffic_counter){event, *cpu, traffic, bytes});
    }
    return NULL;
}

static struct error *add_controller(const char *folder, const struct controller *controller,
                                    traffic_counters *out) {
    AUTO(pmus) struct pmus pmus = {0};
    pmus_find(folder, controller->pattern, &pmus);
    vector_each (pmu, &pmus.units)
        for (enum traffic traffic = 0; traffic < TRAFFIC_COUNT; traffic++)
            TRY(add_counters(controller, pmu, traffic, out));
    return NULL;
}

struct error *traffic_counters_find(const char *folder, struct cpu_model model,
                                    traffic_counters *out) {
    for (size_t i = 0; i < COUNT_OF(controllers); i++) {
        if (controllers[i].is_in && !controllers[i].is_in(model))
            continue;
        AUTO(error) struct error *misfit = add_controller(folder, &controllers[i], out);
        if (!misfit && out->count > 0)
            return NULL;
        out->count = 0;
    }
    return error_new(ERROR_FAILED, "this machine offers no counters of its memory controllers");
}
