/* Reads a job's parts one after the other, each as if it were the whole run. */
#include "base/memory.h"
#include "profile/load/tables.h"
#include "profile/moments.h"

void profile_job_deinit(struct profile_job *job) {
    vector_each (part, &job->parts)
        vector_deinit(&part->pauses);
    vector_deinit(&job->parts);
    vector_deinit(&job->hosts);
    vector_deinit(&job->ranks);
    for (enum rank_loss loss = 0; loss < LOSS_COUNT; loss++)
        vector_deinit(&job->losses[loss]);
}

void loaded_job_deinit(struct loaded_job *job) {
    if (job->merger)
        merger_free(job->merger);
    vector_each (part, &job->parts)
        map_deinit(&part->properties);
    vector_deinit(&job->parts);
    vector_deinit(&job->gauges);
    interner_deinit(&job->messages);
    vector_each (remark, &job->remarks)
        vector_deinit(&remark->ranks);
    vector_deinit(&job->remarks);
}

uint32_t loader_stand_in(struct loader *loader, size_t index) {
    struct profile *profile = loader->profile;
    if (index >= loader->job.parts.count)
        return 0;
    uint32_t *stand_in = &loader->job.parts.items[index].stand_in;
    if (*stand_in)
        return *stand_in;
    const struct profile_part *part = &profile->job.parts.items[index];
    struct profile_process process = profile->processes.items[0];
    process.rank = part->rank;
    process.host = profile->job.hosts.items[part->host];
    process.part = index + 1;
    struct profile_thread thread = profile->threads.items[0];
    thread.process = profile->processes.count;
    thread.begin_ns = part->recording.begin_ns;
    thread.end_ns = part->recording.end_ns;
    vector_push(&profile->processes, process);
    vector_push(&profile->threads, thread);
    return *stand_in = profile->threads.count - 1;
}

/* Returns whether it is the host's first part. */
static bool enter_host(struct loader *loader, const char *name) {
    struct profile_job *job = &loader->profile->job;
    uint32_t id = name_id(loader, name), host = 0;
    while (host < job->hosts.count && job->hosts.items[host] != id)
        host++;
    loader->job.host = host;
    if (host < job->hosts.count)
        return false;
    vector_push(&job->hosts, id);
    return true;
}

static void note_ending(struct loader *loader, const struct job_part *part,
                        struct trace_damage damage) {
    struct profile *profile = loader->profile;
    number_list *losses = profile->job.losses;
    struct arena *arena = &profile->strings.arena;
    struct record_end end = profile->end;
    if (!profile->has_end && part->is_recording)
        vector_push(&losses[LOSS_RECORDING], part->rank);
    else if (!profile->has_end || damage.cut_bytes > 0 || end.reason == END_STOPPED)
        vector_push(&losses[LOSS_CUT], part->rank);
    if (damage.damaged_bytes > 0)
        vector_push(&losses[LOSS_DAMAGED], part->rank);
    if (damage.unknown_records > 0)
        loader_remark(
            loader, part->rank, true,
            (struct record_notice){"records of kinds that this version does not know were skipped",
                                   "open the result with a newer Attune"});
    if (profile->has_end && end.reason == END_TARGET_KILLED) {
        vector_push(&losses[LOSS_KILLED], part->rank);
        loader_remark(
            loader, part->rank, true,
            (struct record_notice){arena_format(arena, "the target was killed by signal %u (%s)",
                                                end.status, strsignal((int)end.status)),
                                   "the result shows each rank up to its end"});
    } else if (profile->has_end && end.reason == END_TARGET_EXITED && end.status != 0) {
        loader_remark(loader, part->rank, true,
                      (struct record_notice){
                          arena_format(arena, "the target exited with status %u", end.status),
                          "check that it did the work that you meant to measure"});
    }
}

/* How many entries the profile had before a part. */
struct marks {
    size_t processes, threads, hindrances;
};

static void claim(struct loader *loader, struct marks before, bool is_first_of_host) {
    struct profile *profile = loader->profile;
    const struct profile_part *part = vector_last(&profile->job.parts);
    for (size_t i = before.processes; i < profile->processes.count; i++) {
        struct profile_process *process = &profile->processes.items[i];
        process->part = profile->job.parts.count;
        process->host = profile->job.hosts.items[part->host];
        if (process->rank == PROFILE_UNKNOWN_NUMBER)
            process->rank = part->rank;
    }
    for (size_t i = before.threads; i < profile->threads.count; i++) {
        struct profile_thread *thread = &profile->threads.items[i];
        thread->begin_ns = MAX(thread->begin_ns, part->recording.begin_ns);
        thread->end_ns = MIN(thread->end_ns ?: UINT64_MAX, part->recording.end_ns);
    }
    /* The ranks of a host share a cgroup, whose throttling each of them saw. */
    for (size_t i = before.hindrances; !is_first_of_host && i < profile->hindrances.count; i++)
        profile->hindrances.items[i].throttled_ns = 0;
}

/* Takes from the profile what it says of the whole run, which is so far only of this part. */
static void keep_run(struct loader *loader, const struct job_part *source) {
    struct profile *profile = loader->profile;
    struct profile_part *part = vector_last(&profile->job.parts);
    part->recording.begin_ns = MAX(profile->begin_ns, source->shift_ns);
    part->recording.end_ns = MAX(profile->elapsed_ns, part->recording.begin_ns);
    part->has_end = profile->has_end;
    part->pauses = profile->pauses;
    profile->pauses = (pause_list){0};
    pauses_order(&part->pauses, part->recording);
    profile->job.has_pauses |= part->pauses.count > 0;
    struct loaded_part *loaded = vector_last(&loader->job.parts);
    loaded->properties = profile->properties;
    profile->properties = (struct map){0};
    loaded->sample_end = profile->samples.count;
    loaded->count_end = profile->counts.count;
    loaded->event_sample_end = loader->event_samples.count;
    vector_each (notice, &profile->notices)
        loader_remark(loader, part->rank, false, *notice);
    vector_each (problem, &profile->problems)
        loader_remark(loader, part->rank, true, *problem);
    profile->notices.count = profile->problems.count = 0;
}

static void read_part(struct loader *loader, const struct job_part *part) {
    struct profile *profile = loader->profile;
    bool is_first_of_host = enter_host(loader, part->host);
    uint32_t clock = interner_add_string(&profile->strings, job_part_clock(part));
    vector_push(&profile->job.parts, (struct profile_part){part->rank, loader->job.host, clock});
    vector_push(&loader->job.parts, (struct loaded_part){0});
    struct marks before = {profile->processes.count, profile->threads.count,
                           profile->hindrances.count};
    profile->elapsed_ns = 0;
    profile->has_end = false;
    struct trace_damage damage = {0};
    error_free(loader_read_trace(loader, part, &damage)); /* it then has no end, which is noted */
    loader_read_imports(loader, part->path);
    map_deinit(&loader->strangers);
    interner_deinit(&loader->imported_rows);
    vector_deinit(&loader->first_imports);
    loader->import_number = 0;
    if (is_first_of_host)
        loader_place_cpus(loader);
    note_ending(loader, part, damage);
    keep_run(loader, part);
    claim(loader, before, is_first_of_host);
}

/* The job is paused while some rank is, and none is being recorded. */
static void find_common_pauses(struct profile *profile) {
    enum { STARTS, PAUSES, RESUMES, ENDS };
    AUTO(vector) VECTOR(struct moment) edges = {0};
    vector_each (part, &profile->job.parts) {
        vector_push(&edges, (struct moment){part->recording.begin_ns, STARTS});
        vector_each (pause, &part->pauses) {
            vector_push(&edges, (struct moment){pause->begin_ns, PAUSES});
            vector_push(&edges, (struct moment){pause->end_ns, RESUMES});
        }
        vector_push(&edges, (struct moment){part->recording.end_ns, ENDS});
    }
    moments_sort(edges.items, edges.count);
    long alive = 0, paused = 0;
    for (size_t i = 0; i + 1 < edges.count; i++) {
        struct moment edge = edges.items[i];
        alive += (edge.index == STARTS) - (edge.index == ENDS);
        paused += (edge.index == PAUSES) - (edge.index == RESUMES);
        if (paused > 0 && paused == alive)
            vector_push(&profile->pauses,
                        (struct profile_pause){edges.items[i + 1].time_ns, edge.time_ns});
    }
}

/* Of the ends that ranks had, the job has the one that says most about it. */
static int gravity_of(struct record_end end) {
    return end.reason == END_TARGET_KILLED   ? 3
           : end.reason == END_TARGET_EXITED ? 2 * (end.status != 0)
                                             : 1;
}

void loader_read_parts(struct loader *loader, const struct job *job) {
    struct profile *profile = loader->profile;
    loader->job.merger = merger_new();
    struct record_end end = {0};
    bool has_end = true;
    struct time_range whole = {UINT64_MAX, 0};
    vector_each (part, &job->parts) {
        if (part->problem) {
            vector_push(&profile->job.losses[LOSS_UNREADABLE], part->rank);
            loader_remark(loader, part->rank, true,
                          (struct record_notice){part->problem, "if it is a copy, copy it again"});
            continue;
        }
        read_part(loader, part);
        has_end &= profile->has_end;
        if (profile->has_end && gravity_of(profile->end) > gravity_of(end))
            end = profile->end;
        struct time_range recording = vector_last(&profile->job.parts)->recording;
        whole = (struct time_range){MIN(whole.begin_ns, recording.begin_ns),
                                    MAX(whole.end_ns, recording.end_ns)};
    }
    merger_begin(loader->job.merger, 0, 0); /* for what was imported into the job */
    profile->begin_ns = MIN(whole.begin_ns, whole.end_ns);
    profile->elapsed_ns = end.time_ns = whole.end_ns;
    profile->has_end = has_end && profile->job.parts.count > 0;
    profile->end = end;
    if (profile->job.has_pauses)
        find_common_pauses(profile);
    loader_join_properties(loader);
}
