#include "collect/mpi/pausing.h"

#include "base/memory.h"

void pausing_deinit(struct pausing *pausing) {
    map_each (entry, &pausing->ranks) {
        pauses_deinit(&((struct pausing_rank *)entry->pointer)->pauses);
        free(entry->pointer);
    }
    map_deinit(&pausing->ranks);
    vector_deinit(&pausing->requests);
}

struct pausing_rank *pausing_rank(struct pausing *pausing, uint32_t process, uint64_t clock_ns) {
    struct pausing_rank *rank = map_get_pointer(&pausing->ranks, process);
    if (!rank) {
        rank = NEW(struct pausing_rank);
        *rank = (struct pausing_rank){process, clock_ns};
        map_put_pointer(&pausing->ranks, process, rank);
    }
    return rank;
}

void pausing_request(struct pausing *pausing, struct pausing_rank *rank, uint64_t clock_ns,
                     bool pauses) {
    vector_push(&pausing->requests, (struct rank_request){clock_ns, rank, pauses});
}

static bool runs_at(const struct pausing_rank *rank, uint64_t clock_ns) {
    return rank->begin_ns <= clock_ns && (!rank->end_ns || clock_ns < rank->end_ns);
}

static bool are_all_paused(const struct pausing *pausing, uint64_t clock_ns) {
    map_each (entry, &pausing->ranks) {
        const struct pausing_rank *rank = entry->pointer;
        if (runs_at(rank, clock_ns) && !pauses_cover(&rank->pauses, clock_ns))
            return false;
    }
    return true;
}

/* The pause passes between the ranks and the session, where `attune command` can end it too. */
static void hand_over(struct pausing *pausing, struct rank_request request) {
    (request.pauses ? session_pause : session_resume)(pausing->session, request.clock_ns);
    map_each (entry, &pausing->ranks) {
        struct pausing_rank *rank = entry->pointer;
        if (runs_at(rank, request.clock_ns))
            pauses_request(&rank->pauses, request.clock_ns,
                           !request.pauses && rank != request.rank);
    }
}

static void carry_out(struct pausing *pausing, struct rank_request request) {
    /* A rank may be held up between reading the clock and telling us. */
    pausing->last_ns = request.clock_ns = MAX(request.clock_ns, pausing->last_ns);
    bool was_paused = session_was_paused_at(pausing->session, request.clock_ns);
    pausing->has_own_pauses |= pausing->ranks.count > 1;
    if (!was_paused)
        pauses_request(&request.rank->pauses, request.clock_ns, request.pauses);
    if (was_paused ? !request.pauses : request.pauses && are_all_paused(pausing, request.clock_ns))
        hand_over(pausing, request);
}

static int compare_requests(const void *a, const void *b) {
    return COMPARE(((const struct rank_request *)a)->clock_ns,
                   ((const struct rank_request *)b)->clock_ns);
}

void pausing_advance(struct pausing *pausing, uint64_t clock_ns) {
    vector_sort(&pausing->requests, compare_requests);
    size_t kept = 0;
    vector_each (request, &pausing->requests) {
        if (request->clock_ns <= clock_ns)
            carry_out(pausing, *request);
        else
            pausing->requests.items[kept++] = *request;
    }
    pausing->requests.count = kept;
}

static const struct pauses *own_pauses(const struct pausing *pausing, uint32_t thread) {
    const struct tasks *tasks = &pausing->session->tasks;
    const struct pausing_rank *rank =
        pausing->has_own_pauses && thread && thread <= tasks_last_id(tasks)
            ? map_get_pointer(&pausing->ranks, tasks_life(tasks, thread)->process)
            : NULL;
    return rank ? &rank->pauses : NULL;
}

bool pausing_covers(const struct pausing *pausing, uint32_t thread, uint64_t clock_ns,
                    uint64_t *until_ns) {
    const struct pauses *all = &pausing->session->recorder.pauses;
    const struct pauses *own = own_pauses(pausing, thread) ?: all;
    *until_ns = MIN(pauses_next_request_ns(all, clock_ns), pauses_next_request_ns(own, clock_ns));
    return pauses_cover(all, clock_ns) || pauses_cover(own, clock_ns);
}

struct sieve {
    const struct pausing *pausing;
    uint64_t clock_ns;
};

static bool is_paused(void *context, const struct record_sample *sample) {
    const struct sieve *sieve = context;
    const struct pauses *own = own_pauses(sieve->pausing, sample->thread);
    return own && sample->time_ns <= sieve->clock_ns && pauses_cover(own, sample->time_ns);
}

void pausing_drop_samples(struct pausing *pausing, uint64_t clock_ns) {
    if (pausing->has_own_pauses)
        recorder_drop_held(&pausing->session->recorder, is_paused,
                           &(struct sieve){pausing, clock_ns});
}
