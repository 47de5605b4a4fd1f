#include "analysis/summary/findings.h"

#include "base/parallel.h"

const struct usage *findings_usage(struct findings *findings) {
    if (!findings->has_usage)
        usage_init(&findings->usage, findings->profile, &findings->query->filter);
    findings->has_usage = true;
    return &findings->usage;
}

const struct ranking *findings_ranking(struct findings *findings) {
    if (!findings->has_ranking)
        ranking_init(&findings->ranking, findings->profile, findings->query);
    findings->has_ranking = true;
    return &findings->ranking;
}

const struct allocators *findings_allocators(struct findings *findings) {
    if (!findings->has_allocators)
        allocators_init(&findings->allocators, findings->profile, findings->query);
    findings->has_allocators = true;
    return &findings->allocators;
}

const struct series_list *findings_frames(struct findings *findings) {
    if (!findings->frames.is_kept)
        series_list_init(&findings->frames, findings->profile, &findings->query->filter);
    return &findings->frames;
}

const struct io_digest *findings_io(struct findings *findings) {
    if (!findings->io.files)
        io_digest_init(&findings->io, findings->profile, findings->query);
    return &findings->io;
}

const struct gpu_digest *findings_gpu(struct findings *findings) {
    if (!findings->gpu.is_made)
        gpu_digest_init(&findings->gpu, findings->profile, findings->query);
    return &findings->gpu;
}

const struct mpi_digest *findings_mpi(struct findings *findings) {
    if (!findings->mpi.is_made)
        mpi_digest_init(&findings->mpi, findings->profile, findings->query);
    return &findings->mpi;
}

const struct power_machine *findings_power(struct findings *findings) {
    if (findings->power.state_count == 0)
        power_machine_init(&findings->power, findings->profile, &findings->query->filter);
    return &findings->power;
}

const struct wakers *findings_wakers(struct findings *findings) {
    if (!findings->has_wakers)
        wakers_init(&findings->wakers, findings->profile, findings->query);
    findings->has_wakers = true;
    return &findings->wakers;
}

const struct system_digest *findings_system(struct findings *findings) {
    if (!findings->system.profile)
        system_digest_init(&findings->system, findings->profile, findings->query);
    return &findings->system;
}

/* Each takes a pass over the samples, and they share nothing that changes. */
static void prepare(void *context, size_t index) {
    struct findings *findings = context;
    if (index == 0)
        trust_init(&findings->trust, findings->profile, findings->query);
    else
        findings_usage(findings);
}

void findings_init(struct findings *findings, const struct profile *profile,
                   const struct query *query) {
    *findings = (struct findings){profile, query};
    parallel_for(2, prepare, findings);
}

void findings_deinit(struct findings *findings) {
    system_digest_deinit(&findings->system);
    allocators_deinit(&findings->allocators);
    trust_deinit(&findings->trust);
    io_digest_deinit(&findings->io);
    gpu_digest_deinit(&findings->gpu);
    mpi_digest_deinit(&findings->mpi);
    power_machine_deinit(&findings->power);
    wakers_deinit(&findings->wakers);
    series_list_deinit(&findings->frames);
    usage_deinit(&findings->usage);
    ranking_deinit(&findings->ranking);
}
