/* What the sections of one summary share. */
#pragma once

#include "analysis/frames/series.h"
#include "analysis/gpu/digest.h"
#include "analysis/heap/allocators.h"
#include "analysis/io/digest.h"
#include "analysis/mpi/digest.h"
#include "analysis/power/machine.h"
#include "analysis/power/wakers.h"
#include "analysis/summary/trust.h"
#include "analysis/system/digest.h"
#include "analysis/threading/ranking.h"
#include "analysis/threading/usage.h"

struct findings {
    const struct profile *profile;
    const struct query *query;
    struct trust trust;
    struct leader {
        const char *name; /* NULL if there is none, or the top table is not of functions */
        uint64_t amount;
    } leaders[2];             /* the hottest functions */
    uint32_t source_function; /* whose source is the thing to look at next, or 0 */
    bool has_verdict;
    bool has_root_cause;                /* so a later verdict leaves the next step as it is */
    const char *next_command;           /* that the verdict calls for, or NULL */
    const char *const *next_words;      /* of that command, if the GUI can start it; or NULL */
    const char *next_reason;            /* for that command */
    const struct figure *judged;        /* whose advice the verdict gave, or NULL */
    const struct series *judged_series; /* whose hitches the verdict told of, or NULL */
    bool has_shown_frames;

    /* Worked out by the functions below, for the first section that asks. */
    struct io_digest io;
    struct gpu_digest gpu;
    struct mpi_digest mpi;
    const struct figure *figures;
    const struct hpc_digest *hpc;
    struct system_digest system;
    struct usage usage;
    struct ranking ranking;
    struct allocators allocators;
    struct power_machine power;
    struct wakers wakers;
    struct series_list frames;
    bool has_usage, has_ranking, has_allocators, has_wakers;
};

void findings_init(struct findings *findings, const struct profile *profile,
                   const struct query *query);
void findings_deinit(struct findings *findings);
DEFINE_AUTO_DEINIT(findings)

const struct io_digest *findings_io(struct findings *findings);
const struct gpu_digest *findings_gpu(struct findings *findings);
const struct mpi_digest *findings_mpi(struct findings *findings);
const struct system_digest *findings_system(struct findings *findings);
const struct series_list *findings_frames(struct findings *findings);
const struct usage *findings_usage(struct findings *findings);
const struct ranking *findings_ranking(struct findings *findings);
const struct allocators *findings_allocators(struct findings *findings);
const struct power_machine *findings_power(struct findings *findings);
const struct wakers *findings_wakers(struct findings *findings);
