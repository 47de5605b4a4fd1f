#include "unit.h"

#include "base/memory.h"
#include "collect/perf/budget.h"
#include "collect/ranks/launcher.h"
#include "collect/ranks/rank.h"
#include "trace/record.h"

/* `text` has spaces between its variables. A job of UINT64_MAX stands for no rank. */
static struct rank parse(const char *text) {
    AUTO(free) char *variables = string_copy(text);
    for (char *at = variables; (at = strchr(at, ' '));)
        *at++ = '\0';
    struct rank rank = {.job = UINT64_MAX};
    rank_parse(bytes_of(variables, strlen(text) + 1), &rank);
    return rank;
}

#define STEP "SLURM_JOB_ID=7 SLURM_PROCID=5 SLURM_STEP_NUM_TASKS=7 SLURM_NTASKS=64 "

TEST(each_launcher_gives_rank_and_sizes) {
    static const struct {
        const char *variables;
        uint32_t number, job_size, local_size;
    } cases[] = {
        {"OMPI_COMM_WORLD_RANK=2 OMPI_COMM_WORLD_SIZE=4 OMPI_COMM_WORLD_LOCAL_SIZE=3", 2, 4, 3},
        {"PMI_RANK=1 PMI_SIZE=2 MPI_LOCALNRANKS=2", 1, 2, 2},
        {"PMI_ID=3", 3},
        {"PMIX_RANK=9 PMIX_NAMESPACE=a", 9},
        {STEP "SLURM_STEP_ID=0 SLURM_NODEID=2 SLURM_STEP_TASKS_PER_NODE=2(x2),3", 5, 7, 3},
        {STEP "SLURM_STEP_ID=0 SLURM_NODEID=1 SLURM_STEP_TASKS_PER_NODE=2(x2),3", 5, 7, 2},
        {STEP "SLURM_STEP_ID=0 PMIX_RANK=5", 5, 7},
        /* mpirun in a batch script, or with its daemons started by srun */
        {STEP "OMPI_COMM_WORLD_RANK=1 OMPI_COMM_WORLD_SIZE=2", 1, 2},
        {STEP "SLURM_STEP_ID=0 SLURM_PTY_PORT=1 PMI_RANK=1 PMI_SIZE=2 MPI_LOCALNRANKS=1", 1, 2, 1},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct rank rank = parse(cases[i].variables);
        assert_int_equal(rank.number, cases[i].number);
        assert_int_equal(rank.job_size, cases[i].job_size);
        assert_int_equal(rank.local_size, cases[i].local_size);
    }
}

TEST(scripts_shells_and_nonsense_are_no_ranks) {
    static const char *const cases[] = {
        "",
        STEP,
        STEP "SLURM_STEP_ID=4294967290",
        STEP "SLURM_STEP_ID=0 SLURM_PTY_PORT=4000",
        STEP "SLURM_STEP_ID=0 SLURM_PTY_PORT=4000 PMIX_RANK=0",
        "PMI_RANK=-1",
        "PMI_RANK=",
        "PMI_RANK=2 PMI_SIZE=2",
        "PMI_RANK=99999999999999999999",
        "PMI_RANKS=1",
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_true(parse(cases[i]).job == UINT64_MAX);
}

TEST(a_job_is_the_same_for_its_ranks_and_for_no_others) {
    uint64_t job = parse(STEP "SLURM_STEP_ID=0").job;
    assert_true(job == parse("SLURM_JOB_ID=7 SLURM_PROCID=1 SLURM_STEP_ID=0").job);
    assert_true(job != parse("SLURM_JOB_ID=8 SLURM_PROCID=1 SLURM_STEP_ID=0").job);
    assert_true(job != parse(STEP "SLURM_STEP_ID=1").job);
    assert_true(job != parse(STEP "SLURM_STEP_ID=0 SLURM_RESTART_COUNT=1").job);
    /* Only the ranks on mpirun's other hosts are within a step. */
    assert_true(parse(STEP "OMPI_COMM_WORLD_RANK=0 PMIX_NAMESPACE=a").job ==
                parse(STEP "SLURM_STEP_ID=0 OMPI_COMM_WORLD_RANK=1 PMIX_NAMESPACE=a").job);
}

TEST(lists_of_ranks) {
    static const char *const bad[] = {"", "1,", ",1", "3-1", "1-", "-1", "a", "1 2", "16777216"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(rank_list_is_valid(bad[i]));
    const char *list = "100000,4-7,0";
    assert_true(rank_list_is_valid(list));
    static const uint32_t steps[][2] = {
        {0, 0}, {1, 4}, {7, 7}, {8, 100000}, {100001, RECORD_RANK_LIMIT}};
    for (size_t i = 0; i < COUNT_OF(steps); i++)
        assert_int_equal(rank_list_next(list, steps[i][0]), steps[i][1]);
}

TEST(programs_are_found_in_a_launchers_words_or_not_guessed) {
    static const struct {
        const char *command;
        size_t first, second;
        bool may_leave_host;
    } cases[] = {
        {"mpirun -n 2 true -n 3 -H a", 3},
        {"mpirun --mca plm_rsh_agent env -H a,b --oversubscribe true", 7, 0, true},
        {"mpiexec -launcher-exec /bin/sh -genv A true -n 1 true x : -n 2 false", 8, 13},
        {"srun -n4 -l -J true --time=3 --mem 2G true", 8, 0, true},
        {"mpirun -wdir /bin ./true", 3},
        {"srun --chdir=/bin ./true", 2, 0, true},
        {"mpirun --unheard-of true false"},
        {"mpirun --app file", 0, 0, true},
        {"srun --multi-prog true", 0, 0, true},
        {"mpirun -n 2 ./absent true"},
    };
    clearenv();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO(free) char *text = string_copy(cases[i].command);
        char *argv[16] = {0};
        for (char *rest = text, **word = argv; rest;)
            *word++ = strsep(&rest, " ");
        AUTO(launch) struct launch launch;
        launch_read(argv, NULL, &launch);
        assert_int_equal(launch.programs.count, !!cases[i].first + !!cases[i].second);
        for (size_t k = 0; k < launch.programs.count; k++)
            assert_int_equal(launch.programs.items[k], k ? cases[i].second : cases[i].first);
        assert_int_equal(launch.may_leave_host, cases[i].may_leave_host);
    }
}

TEST(the_ranks_of_a_host_share_its_memory) {
    enum { CPUS = 4096, RANKS = 64 };
    AUTO(ring_budget) struct ring_budget alone = ring_budget_make(CPUS, 1);
    AUTO(ring_budget) struct ring_budget shared = ring_budget_make(CPUS, RANKS);
    assert_int_equal(ring_budget_scale(&alone, CPUS - 1, alone.ring_size), alone.ring_size);
    assert_int_equal(ring_budget_scale(&shared, shared.home.items[0], shared.ring_size),
                     shared.ring_size);
    assert_true(ring_budget_scale(&shared, CPUS - 1, shared.ring_size) <=
                MAX(alone.ring_size / 2, SMALLEST_RING));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_launcher_gives_rank_and_sizes),
        cmocka_unit_test(scripts_shells_and_nonsense_are_no_ranks),
        cmocka_unit_test(a_job_is_the_same_for_its_ranks_and_for_no_others),
        cmocka_unit_test(lists_of_ranks),
        cmocka_unit_test(programs_are_found_in_a_launchers_words_or_not_guessed),
        cmocka_unit_test(the_ranks_of_a_host_share_its_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
