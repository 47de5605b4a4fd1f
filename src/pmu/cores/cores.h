/* The built-in models of cores, and which of them a machine has. docs/metrics.md lists them. */
#pragma once

#include "pmu/model/model.h"
#include "pmu/pmu.h"

/* Every model has these metrics, without a formula where it cannot work one out. */
#define TITLE_RETIRING "Retiring"
#define TITLE_FRONT_END_BOUND "Front-End Bound"
#define TITLE_BAD_SPECULATION "Bad Speculation"
#define TITLE_BACK_END_BOUND "Back-End Bound"
#define TITLE_SMT_CONTENTION "SMT Contention" /* a fifth part of level 1, on AMD */
#define TITLE_MEMORY_BOUND "Memory Bound"
#define TITLE_DRAM_BOUND "DRAM Bound"
#define TITLE_CPI_RATE "CPI Rate"
#define TITLE_VECTORIZATION "Vectorization"
#define TITLE_FLOPS "FLOPs"
#define TITLE_SP_FLOPS "SP FLOPs"
#define TITLE_DP_FLOPS "DP FLOPs"
#define TITLE_L3_BYTES "L3 Bytes"
#define TITLE_L3_READ_BYTES "L3 Read Bytes"
#define TITLE_L3_WRITE_BYTES "L3 Write Bytes"

/* Has only the kernel's generic events, and stands for any core that no other model matches. */
#define MODEL_GENERIC "generic"

/* Call it before a user's file is read, so that the file can extend or replace these models. */
void catalogue_read_built_in(struct catalogue *catalogue);

/* As `catalogue_choose`, but an unknown name is a usage error that suggests others. */
struct error *catalogue_require(struct catalogue *catalogue, const char *name,
                                const struct core_model **out) MUST_USE;

/* Of a hybrid CPU with that core, the one that a unit such as "cpu_atom" serves. Otherwise the
 * model itself. */
const struct core_model *catalogue_for_unit(struct catalogue *catalogue,
                                            const struct core_model *model, const char *unit);

struct core_type {
    const struct core_model *model;
    const struct pmu *unit;
    unsigned counters; /* the general ones of a hardware thread, the watchdog's included */
};

struct cores {
    VECTOR(struct core_type) types; /* none without a PMU; on a hybrid CPU the P-core is first */
    bool has_smt, has_watchdog;
    const char *constants; /* as PROPERTY_CONSTANTS has them */
    struct pmus units;
};

/* Fills a zeroed `out` from the files of /proc and /sys under `root`, which is "" for this machine.
 * It opens no event. Of the models that match, the last one defined is taken. */
void cores_detect(struct catalogue *catalogue, const char *root, struct cores *out);
void cores_deinit(struct cores *cores);
DEFINE_AUTO_DEINIT(cores)

/* What the facts under an event say. */
struct event_rules {
    uint64_t counters;    /* a bit for each general counter that it fits; 0 if it uses none */
    int fixed_counter;    /* one that it takes instead if that is free, or -1 */
    bool is_slots;        /* the leader that `needs_slots` asks for; it takes no samples */
    bool needs_slots;     /* read from the metrics register; it takes no samples */
    bool needs_privilege; /* counts both threads of a core: perf_event_paranoid of 0 or less */
    bool is_alone;        /* no other event may use a general counter meanwhile */
    bool is_pair;         /* takes two counters */
    bool is_apart;        /* gives a factor, which need not count with the rest of a formula */
};

struct event_rules event_rules_of(const struct model_entry *event);

/* Use this for a model's events. Beyond `pmu_encode` it knows the kernel's generic events, and
 * refuses those of the metrics register where the unit has none, as in a virtual machine. */
struct error *event_encode(const struct pmu *unit, const struct model_entry *event,
                           struct pmu_event *out) MUST_USE;
