/* Which ranks a result has and lacks, and what is said of them. */
#include "base/memory.h"
#include "profile/load/tables.h"
#include "trace/property.h"

enum { MOST_RANGES = 16 };

static const struct record_notice loss_notices[LOSS_COUNT] = {
    [LOSS_NEVER_STARTED] = {"nothing was recorded",
                            "start each rank under Attune: `mpirun ... attune collect TYPE -r DIR "
                            "-- PROGRAM`; without a shared file system, copy each host's "
                            "DIR/rank.* into one DIR"},
    [LOSS_RECORDING] = {"the recording goes on, and this is its start",
                        "`attune report summary` has the whole job once that has ended"},
    [LOSS_CUT] = {"the recording is cut short",
                  "Attune was killed, a disk or a limit was reached, or a copy is incomplete"},
    [LOSS_DAMAGED] = {"the trace is damaged, so time may be missing or shown "
                      "as " PROFILE_UNKNOWN_NAME,
                      "if it is a copy, copy it again"},
};

void loader_remark(struct loader *loader, uint32_t rank, bool is_problem,
                   struct record_notice notice) {
    struct loaded_job *job = &loader->job;
    bool is_new;
    uint32_t id = interner_add(&job->messages, bytes_of_string(notice.message), &is_new);
    if (is_new)
        vector_push(&job->remarks, (struct remark){notice, is_problem});
    vector_push(&job->remarks.items[id - 1].ranks, rank);
}

static void say_remarks(struct loader *loader) {
    struct profile *profile = loader->profile;
    for (enum rank_loss loss = 0; loss < LOSS_COUNT; loss++)
        vector_each (rank, &profile->job.losses[loss])
            if (loss_notices[loss].message)
                loader_remark(loader, *rank, true, loss_notices[loss]);
    vector_each (remark, &loader->job.remarks) {
        number_list_tidy(&remark->ranks);
        AUTO(buffer) struct buffer ranks = {0};
        number_list_write(&remark->ranks, MOST_RANGES, &ranks);
        remark->notice.message = arena_format(&profile->strings.arena, "rank%s %s: %s",
                                              remark->ranks.count > 1 ? "s" : "",
                                              buffer_string(&ranks), remark->notice.message);
        if (remark->is_problem)
            vector_push(&profile->problems, remark->notice);
        else
            vector_push(&profile->notices, remark->notice);
    }
}

static void find_missing_ranks(struct profile *profile) {
    enum { IS_PICKED = 1, IS_THERE = 2 };
    struct profile_job *job = &profile->job;
    const char *picked_text = profile_property(profile, PROPERTY_JOB_RANKS);
    AUTO(vector) number_list picked = {0};
    number_list_read(picked_text ?: "", job->size, &picked);
    AUTO(free) uint8_t *states = NEW_ARRAY(uint8_t, job->size + 1);
    vector_each (rank, &picked)
        states[*rank] |= IS_PICKED;
    vector_each (rank, &job->ranks)
        states[MIN(*rank, job->size)] |= IS_THERE;
    vector_each (part, &job->parts)
        states[MIN(part->rank, job->size)] |= IS_THERE;
    vector_each (rank, &job->losses[LOSS_UNREADABLE])
        states[MIN(*rank, job->size)] |= IS_THERE;
    for (uint32_t rank = 0; rank < job->size; rank++)
        if (!(states[rank] & IS_THERE))
            vector_push(
                &job->losses[states[rank] || !picked_text ? LOSS_NEVER_STARTED : LOSS_NOT_PICKED],
                rank);
}

static void list_ranks_and_hosts(struct profile *profile) {
    struct profile_job *job = &profile->job;
    job->size = MIN(profile_property_number(profile, PROPERTY_JOB_SIZE), RECORD_RANK_LIMIT);
    AUTO(map) struct map hosts = {0};
    vector_each (host, &job->hosts)
        map_put(&hosts, *host, hosts.count + 1);
    vector_each (process, &profile->processes) {
        if (process->rank != PROFILE_UNKNOWN_NUMBER)
            vector_push(&job->ranks, process->rank);
        job->size = MAX(job->size, process->job_size);
        if (process->host == profile->processes.items[0].host)
            continue;
        if (!map_get(&hosts, process->host)) {
            vector_push(&job->hosts, process->host);
            map_put(&hosts, process->host, job->hosts.count);
        }
        process->host_number = map_get(&hosts, process->host);
    }
    number_list_tidy(&job->ranks);
    job->shows_hosts = job->hosts.count > 1;
    AUTO(map) struct map ranks = {0};
    vector_each (rank, &job->ranks)
        map_put(&ranks, *rank, ranks.count + 1);
    vector_each (process, &profile->processes)
        process->rank_number = map_get(&ranks, process->rank);
}

struct task_numbers {
    struct map first_hosts; /* by id: the number of the first that had it, plus 1 */
    struct map others;      /* by host and id */
};

static uint32_t number_task(struct task_numbers *numbers, uint32_t host, uint32_t id) {
    enum { LINUX_ID_LIMIT = 1 << 22 };
    if (!map_get(&numbers->first_hosts, id))
        map_put(&numbers->first_hosts, id, host + 1);
    if (id == PROFILE_UNKNOWN_NUMBER || map_get(&numbers->first_hosts, id) == host + 1)
        return id;
    if (!map_get(&numbers->others, map_pair(host, id)))
        map_put(&numbers->others, map_pair(host, id), LINUX_ID_LIMIT + 1 + numbers->others.count);
    return map_get(&numbers->others, map_pair(host, id));
}

static void number_tasks(struct profile *profile) {
    struct task_numbers numbers = {0};
    bool has_hosts = profile->job.shows_hosts;
    vector_each (process, &profile->processes)
        process->job_pid = number_task(&numbers, has_hosts * process->host_number, process->pid);
    vector_each (thread, &profile->threads)
        thread->job_tid =
            number_task(&numbers, has_hosts * profile->processes.items[thread->process].host_number,
                        thread->tid);
    map_deinit(&numbers.first_hosts);
    map_deinit(&numbers.others);
}

static void name_by_rank(struct loader *loader) {
    struct profile *profile = loader->profile;
    vector_each (thread, &profile->threads) {
        uint32_t rank = profile->processes.items[thread->process].rank;
        if (!profile->job.shows_hosts || rank == PROFILE_UNKNOWN_NUMBER ||
            thread_is_stand_in(thread))
            continue;
        AUTO(free) char *label = string_format(
            "%s (TID: %u, rank %u)", profile_string(profile, thread->name), thread->tid, rank);
        thread->label = name_id(loader, label);
    }
    vector_each (process, &profile->processes) {
        if (process->rank == PROFILE_UNKNOWN_NUMBER)
            continue;
        AUTO(free) char *name =
            string_format("%s (rank %u)", profile_string(profile, process->name), process->rank);
        process->name = name_id(loader, name);
    }
}

void loader_finish_ranks(struct loader *loader) {
    struct profile *profile = loader->profile;
    list_ranks_and_hosts(profile);
    if (!profile_property(profile, PROPERTY_PART)) /* which was asked for alone */
        find_missing_ranks(profile);
    number_tasks(profile);
    name_by_rank(loader);
    say_remarks(loader);
}
