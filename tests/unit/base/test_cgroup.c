/* On made-up trees of both versions, in a temporary folder that is the current one. */
#include "unit.h"

#include "base/cgroup.h"

#include <ftw.h>
#include <sys/stat.h>

static void put(const char *path, const char *text) {
    AUTO(stream) FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(text, file);
}

TEST(version_2_takes_the_tightest_limit_above) {
    mkdir("two", 0700), mkdir("two/pod", 0700), mkdir("two/pod/app", 0700);
    put("membership", "0::/pod/app\n");
    put("mounts", "1 0 0:1 / /proc rw - proc proc rw\n2 0 0:2 / two rw shared:4 - cgroup2 x rw\n");
    put("two/pod/cpu.max", "150000 100000\n");
    put("two/pod/cpu.stat", "usage_usec 9\nnr_throttled 3\nthrottled_usec 2500\n");
    put("two/pod/memory.max", "1000000\n");
    put("two/pod/app/cpu.max", "max 100000\n");
    put("two/pod/app/memory.max", "max\n");
    AUTO(cgroup) struct cgroup cgroup = cgroup_find("membership", "mounts", "cpu");
    assert_int_equal(cgroup.folders.count, 3);
    assert_true(cgroup_cpu_limit(&cgroup) == 1.5);
    assert_int_equal(cgroup_throttled_ns(&cgroup), 2500000);
    assert_int_equal(cgroup_memory_limit_bytes(&cgroup), 1000000);
    put("two/pod/app/memory.high", "5000\n");
    assert_int_equal(cgroup_memory_limit_bytes(&cgroup), 5000);
}

TEST(version_1_in_a_container_is_mounted_at_its_own_group) {
    mkdir("one", 0700);
    put("membership", "4:cpuset:/\n3:cpu,cpuacct:/docker/abc\n0::/\n");
    put("mounts", "1 0 0:1 / wrong rw - cgroup cgroup rw,cpuset\n"
                  "2 0 0:2 /docker/abc one rw - cgroup cgroup rw,cpu,cpuacct\n");
    put("one/cpu.cfs_quota_us", "50000\n");
    put("one/cpu.cfs_period_us", "100000\n");
    put("one/cpu.stat", "nr_throttled 3\nthrottled_time 777\n");
    put("one/memory.limit_in_bytes", "9223372036854771712\n");
    AUTO(cgroup) struct cgroup cgroup = cgroup_find("membership", "mounts", "cpu");
    assert_int_equal(cgroup.folders.count, 1);
    assert_true(cgroup_cpu_limit(&cgroup) == 0.5);
    assert_int_equal(cgroup_throttled_ns(&cgroup), 777);
    assert_int_equal(cgroup_memory_limit_bytes(&cgroup), UINT64_MAX);
    put("one/cpu.cfs_quota_us", "-1\n");
    assert_true(cgroup_cpu_limit(&cgroup) == 0);
}

TEST(without_the_files_there_is_no_limit) {
    AUTO(cgroup) struct cgroup cgroup = cgroup_find("absent", "absent", "memory");
    assert_int_equal(cgroup_memory_limit_bytes(&cgroup), UINT64_MAX);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk) {
    (void)status, (void)type, (void)walk;
    return remove(path);
}

int main(void) {
    char folder[] = "/tmp/attune-test-XXXXXX";
    if (!mkdtemp(folder) || chdir(folder) != 0)
        return 1;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(version_2_takes_the_tightest_limit_above),
        cmocka_unit_test(version_1_in_a_container_is_mounted_at_its_own_group),
        cmocka_unit_test(without_the_files_there_is_no_limit),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    return failures;
}
