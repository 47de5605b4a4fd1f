#include "pmu/data_source.h"
#include "unit.h"

#include <linux/perf_event.h>

#define LOAD PERF_MEM_S(OP, LOAD)
#define STORE PERF_MEM_S(OP, STORE)
#define HIT(level) (PERF_MEM_S(LVL, HIT) | PERF_MEM_S(LVL, level))
#define MISS(level) (PERF_MEM_S(LVL, MISS) | PERF_MEM_S(LVL, level))
#define NUMBER(level) PERF_MEM_S(LVLNUM, level)
#define REMOTE PERF_MEM_S(REMOTE, REMOTE)
#define MODIFIED PERF_MEM_S(SNOOP, HITM)

TEST(levels_are_read_in_the_old_form_and_the_new) {
    static const struct {
        uint64_t source;
        enum memory_level level;
    } cases[] = {
        {0x10268100142, LEVEL_L1}, /* these four are from a Skylake server */
        {0x11868100242, LEVEL_FILL_BUFFER},
        {0x10468100442, LEVEL_L2},
        {0x10650100842, LEVEL_L3},
        {LOAD | HIT(L3) | NUMBER(L3) | MODIFIED, LEVEL_OTHER_CORE},
        {LOAD | HIT(LOC_RAM), LEVEL_DRAM},
        {LOAD | HIT(REM_RAM1) | NUMBER(NA), LEVEL_REMOTE_DRAM},
        {LOAD | HIT(REM_CCE2) | MODIFIED, LEVEL_REMOTE_CACHE},
        {LOAD | PERF_MEM_S(LVL, HIT) | NUMBER(RAM) | REMOTE, LEVEL_REMOTE_DRAM},
        {LOAD | PERF_MEM_S(LVL, HIT) | NUMBER(ANY_CACHE) | REMOTE | MODIFIED, LEVEL_REMOTE_CACHE},
        {LOAD | HIT(L3) | PERF_MEM_S(LVL, REM_CCE1), LEVEL_L3}, /* IBS before Zen 4 */
        {LOAD | NUMBER(PMEM), LEVEL_OTHER},
        {LOAD | HIT(UNC), LEVEL_OTHER},
        {LOAD | MISS(L3) | NUMBER(L3), LEVEL_PAST_L3},
        {STORE | MISS(L1) | NUMBER(NA), LEVEL_PAST_L1},
        {LOAD | PERF_MEM_S(LVL, NA) | NUMBER(NA), LEVEL_UNKNOWN},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct record_access access = {.address = 1};
        assert_true(data_source_decode(cases[i].source, 0, &access));
        assert_int_equal(access.level, cases[i].level);
    }
}

TEST(only_a_load_has_a_latency_and_only_its_own) {
    const uint32_t usual = ACCESS_IS_PRECISE | ACCESS_IS_AT_SAMPLE;
    struct record_access access = {.address = 1};
    assert_true(
        data_source_decode(LOAD | PERF_MEM_S(LOCK, LOCKED), UINT64_C(300) << 32 | 250, &access));
    assert_int_equal(access.latency_cycles, 250);
    assert_int_equal(access.flags, usual | ACCESS_READS | ACCESS_IS_ATOMIC);
    access.address = 0;
    assert_true(data_source_decode(STORE, 250, &access));
    assert_int_equal(access.latency_cycles, 0);
    assert_int_equal(access.flags, usual | ACCESS_WRITES | ACCESS_LACKS_ADDRESS);
    assert_false(data_source_decode(PERF_MEM_S(OP, NA) | HIT(L1), 250, &access));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(levels_are_read_in_the_old_form_and_the_new),
        cmocka_unit_test(only_a_load_has_a_latency_and_only_its_own),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
