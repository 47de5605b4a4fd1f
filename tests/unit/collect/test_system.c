#include "base/memory.h"
#include "collect/system/figures.h"
#include "collect/system/interrupts.h"
#include "unit.h"

TEST(a_counter_wraps_at_32_bits_but_a_reset_counts_for_nothing) {
    assert_int_equal(counter_rise(5, 12), 7);
    assert_int_equal(counter_rise(UINT32_MAX - 2, 4), 7);
    assert_int_equal(counter_rise(UINT64_C(3) << 32, (UINT64_C(2) << 32) + 7), 7); /* in a sum */
    assert_int_equal(counter_rise(1000, 999), 0);
    assert_int_equal(counter_rise(3000000000, 10), 0);
    assert_int_equal(counter_rise(UINT64_C(1) << 40, 10), 0);
}

TEST(stat_has_256_cpus_of_which_one_is_offline) {
    AUTO(buffer) struct buffer text = {0};
    buffer_append_string(&text, "cpu  9 9 9 9 9 9 9 9 9 9\n");
    for (int cpu = 0; cpu < 256; cpu++)
        if (cpu != 100)
            buffer_printf(&text, "cpu%d %d 2 3 4 5 6 7 8 1 1\n", cpu, cpu);
    buffer_append_string(&text, "cpu99999999 1\nintr 70 30 40\nctxt 80\nprocs_running 3\n");
    AUTO(free) char *copy = buffer_take_string(&text);
    AUTO(figures) struct figures figures = {0};
    figures_parse_stat(&figures, copy);
    assert_int_equal(figures.cpus.count, 256);
    assert_false(figures.cpus.items[100].is_online);
    const uint64_t wanted[CPU_STATE_COUNT] = {
        [CPU_USER] = 257,    [CPU_KERNEL] = 3,         [CPU_IDLE] = 4,  [CPU_IO_WAIT] = 5,
        [CPU_INTERRUPT] = 6, [CPU_SOFT_INTERRUPT] = 7, [CPU_STOLEN] = 8};
    assert_memory_equal(figures.cpus.items[255].of_state, wanted, sizeof wanted);
    assert_int_equal(figures.values[FIGURE_INTERRUPTS], 70);
    assert_int_equal(figures.values[FIGURE_SWITCHES], 80);
    assert_int_equal(figures.values[FIGURE_RUNNABLE], 2);
}

TEST(a_key_is_not_taken_for_a_longer_one) {
    AUTO(figures) struct figures figures = {0};
    figures_parse_meminfo(&figures, (char[]){"MemTotal: 100 kB\nMemAvailable:  70 kB\n"
                                             "SwapCached: 9 kB\nCached: 20 kB\nBuffers: 1 kB\n"});
    figures_parse_vmstat(&figures, (char[]){"pgmajfault_s 1\npgmajfault 2\npswpin 3\n"});
    assert_int_equal(figures.values[FIGURE_USED_BYTES], 30 * 1024);
    assert_int_equal(figures.values[FIGURE_CACHED_BYTES], 21 * 1024);
    assert_int_equal(figures.values[FIGURE_MAJOR_FAULTS], 2);
    assert_false(figures.has[FIGURE_SWAP_BYTES] || figures.has[FIGURE_SWAPPED_PAGES]);
}

TEST(missing_files_give_no_figures) {
    AUTO(figures) struct figures figures = figures_read("/dev/null", 1);
    for (enum figure figure = 0; figure < FIGURE_COUNT; figure++)
        assert_false(figures.has[figure]);
    assert_int_equal(figures.cpus.count + figures.interfaces.count, 0);
}

TEST(interrupts_are_compared_by_cpu_and_not_by_column) {
    char before[] = "      CPU0  CPU1  CPU2\n"
                    " 24:   10   999   4294967290  PCI-MSI 1-edge      nvme0q1, eth0\n"
                    "LOC:    5     5     5   Local timer interrupts\n"
                    "NMI:    1     1     1   Non-maskable interrupts\n"
                    "ERR:    0\n";
    char after[] = "      CPU0  CPU2  CPU3\n"
                   " 24:   20    24   777  PCI-MSI 1-edge      nvme0q1, eth0\n"
                   " 25:    3     0     0  IO-APIC   5-edge      new\n"
                   "LOC:  105     5   777   Local timer interrupts\n"
                   "NMI:    1     1     1   Non-maskable interrupts\n"
                   "ERR:    7\n";
    AUTO(buffer) struct buffer lines = {0};
    interrupts_compare(before, after, "hard", &(struct selection){0}, &lines);
    interrupts_compare(NULL, NULL, "soft", &(struct selection){0}, &lines);
    assert_string_equal(buffer_string(&lines), "hard 100 0 100 Local timer interrupts\n"
                                               "hard 40 2 30 nvme0q1, eth0 (IRQ 24)\n"
                                               "hard 3 0 3 new (IRQ 25)\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_counter_wraps_at_32_bits_but_a_reset_counts_for_nothing),
        cmocka_unit_test(stat_has_256_cpus_of_which_one_is_offline),
        cmocka_unit_test(a_key_is_not_taken_for_a_longer_one),
        cmocka_unit_test(missing_files_give_no_figures),
        cmocka_unit_test(interrupts_are_compared_by_cpu_and_not_by_column),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
