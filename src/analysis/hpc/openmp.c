/* OpenMP's losses for each rank. Those of the whole job hide them, as it has no serial time while
 * any rank is in a region. */
#include "analysis/hpc/digest.h"
#include "base/memory.h"
#include "trace/property.h"

enum { TOP_COUNT = 8 };

/* Without hooks of MPI, a rank lasts as long as its longest thread. */
static void find_spans(struct findings *findings, const struct map *places, struct team *teams) {
    const struct profile *profile = findings->profile;
    for (uint32_t id = 1; id < profile->threads.count; id++) {
        const struct profile_thread *thread = &profile->threads.items[id];
        uint64_t place = map_get(places, profile_thread_rank(profile, id));
        uint64_t span_ns =
            filter_recorded_ns(&findings->query->filter, profile, id,
                               (struct time_range){thread->begin_ns, thread->end_ns});
        if (place && !thread_is_stand_in(thread))
            teams[place - 1].span_ns = MAX(teams[place - 1].span_ns, span_ns);
    }
    if (!profile_property(profile, PROPERTY_MPI))
        return;
    vector_each (rank, &findings_mpi(findings)->ranks) {
        uint64_t place = map_get(places, rank->rank);
        if (place && rank->span_ns > 0) {
            teams[place - 1].span_ns = rank->span_ns;
            teams[place - 1].mpi_ns = rank->span_ns - MIN(rank->useful_ns, rank->span_ns);
        }
    }
}

static int compare_ranks(const void *left, const void *right) {
    return COMPARE(((const struct team *)left)->rank, ((const struct team *)right)->rank);
}

void hpc_find_teams(struct findings *findings, struct arena *arena, struct hpc_digest *digest) {
    const struct profile *profile = findings->profile;
    const struct profile_timed *timed = &profile->timed;
    if (timed->parts.count <= 1)
        return;
    AUTO(sieve) struct sieve sieve;
    sieve_init(&sieve, profile, &findings->query->filter);
    AUTO(region_counter) struct region_counter counter;
    region_counter_init(&counter, profile, &sieve);
    struct team *teams = digest->teams = ARENA_ARRAY(arena, struct team, profile->processes.count);
    AUTO(map) struct map places = {0}; /* by rank: its index, plus 1 */
    for (uint32_t id = 1; id < timed->intervals.count; id++) {
        const struct record_region_part *part = interval_part(timed, id);
        uint32_t rank = profile_thread_rank(profile, part->thread);
        if (!part->team_size || !sieve.intervals[id] || part->flags & REGION_IS_NESTED ||
            (profile->job.ranks.count > 0 && rank == PROFILE_UNKNOWN_NUMBER))
            continue;
        if (!map_get(&places, rank))
            map_put(&places, rank, ++digest->team_count);
        struct team *team = &teams[map_get(&places, rank) - 1];
        team->rank = rank;
        team->size = MAX(team->size, part->team_size);
        region_counter_add(&counter, id, 0, &team->totals);
    }
    find_spans(findings, &places, teams);
    for (struct team *team = teams; team < teams + digest->team_count; team++) {
        team->span_ns =
            team->rank == PROFILE_UNKNOWN_NUMBER ? (uint64_t)digest->elapsed_ns : team->span_ns;
        uint64_t outside_ns = team->rank == PROFILE_UNKNOWN_NUMBER
                                  ? regions_serial_ns(profile, &sieve)
                                  : team->span_ns - MIN(team->totals.elapsed_ns, team->span_ns);
        team->mpi_ns = MIN(team->mpi_ns, outside_ns);
        team->serial_ns = outside_ns - team->mpi_ns;
    }
    qsort(teams, digest->team_count, sizeof *teams, compare_ranks);
}

static int compare_losses(const void *left, const void *right) {
    const struct team *a = left, *b = right;
    return COMPARE(b->serial_ns + region_gain_ns(&b->totals),
                   a->serial_ns + region_gain_ns(&a->totals))
               ?: compare_ranks(a, b);
}

struct error *section_openmp_ranks(struct findings *findings, struct summary *summary) {
    const struct hpc_digest *digest = findings_hpc(findings, &summary->arena);
    size_t count = digest->team_count;
    if (count == 0 || findings->profile->job.ranks.count < 2 || digest->elapsed_ns == 0)
        return NULL;
    AUTO(free) struct team *teams = NEW_ARRAY(struct team, count);
    memcpy(teams, digest->teams, count * sizeof *teams);
    qsort(teams, count, sizeof *teams, compare_losses);
    struct table *table = summary_add_table(summary, 1, "OpenMP by Rank");
    table_add_column(table, COLUMN_KEY, UNIT_NUMBER, "Rank");
    table_add_column(table, COLUMN_METRIC, UNIT_NUMBER, "Team Size")->short_title = "Team";
    static const char *const titles[][2] = {{"Serial Time", "Serial"},
                                            {"Parallel Region Time", "Parallel"},
                                            {"Imbalance"},
                                            {"Potential Gain", "Gain"}};
    for (size_t i = 0; i < COUNT_OF(titles); i++)
        table_add_column(table, COLUMN_METRIC, UNIT_NANOSECONDS, titles[i][0])->short_title =
            titles[i][1];
    count = table_apply_limit(table, count, findings->query->limit ?: TOP_COUNT);
    for (const struct team *team = teams; team < teams + count; team++) {
        struct value cells[] = {
            value_integer(UNIT_NUMBER, team->rank), value_integer(UNIT_NUMBER, team->size),
            value_of_ns(team->serial_ns),           value_of_ns(team->totals.elapsed_ns),
            value_of_ns(team->totals.imbalance_ns), value_of_ns(region_gain_ns(&team->totals)),
        };
        memcpy(table_add_row(table, (struct row){.share = -1}), cells, sizeof cells);
    }
    return NULL;
}
