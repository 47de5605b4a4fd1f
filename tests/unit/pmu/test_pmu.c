#include "base/memory.h"
#include "pmu/memory_events.h"
#include "unit.h"

#include <ftw.h>
#include <string.h>
#include <sys/stat.h>

static char folder[64];

static int make_folder(void **state) {
    (void)state;
    snprintf(folder, sizeof folder, "/tmp/attune-pmu-XXXXXX");
    return !mkdtemp(folder);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static int remove_folder(void **state) {
    (void)state;
    return nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

/* `files` has "PATH TEXT" for each, with semicolons between them. */
static void add_unit(const char *name, const char *files) {
    AUTO(free) char *copy = string_copy(files);
    for (char *rest = copy, *text; (text = strsep(&rest, ";"));) {
        AUTO(free) char *path = string_format("%s/%s/%s", folder, name, strsep(&text, " "));
        for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
            *slash = '\0';
            mkdir(path, 0700);
        }
        AUTO(stream) FILE *file = fopen(path, "w");
        fprintf(file, "%s\n", text);
    }
}

#define INTEL "format/event config:0-7;format/umask config:8-15;"

static void assert_refused(const struct pmu *pmu, const char *terms, const char *words) {
    struct pmu_event event;
    AUTO(error) struct error *error = pmu_encode(pmu, terms, &event);
    assert_non_null(strstr(error ? error->message : "", words));
}

TEST(terms_are_spread_over_their_bits) {
    add_unit("cpu", "type 4;format/event config:0-7,32-35;format/umask config:8-15;"
                    "format/inv config:23;format/ldlat config1:0-15;format/odd config9:0;"
                    "events/loads event=0xcd,umask=0x1,ldlat=3;events/loads.scale 2.5e-1;"
                    "events/loads.unit Joules;events/open event=?;caps/max_precise 3");
    AUTO(pmus) struct pmus pmus = {0};
    pmus_find(folder, "*", &pmus);
    assert_int_equal(pmus.units.count, 1);
    const struct pmu *pmu = pmus.units.items;
    assert_int_equal(pmu_capability(pmu, "max_precise", 0), 3);
    struct pmu_event event;
    assert_ok(pmu_encode(pmu, "event=0x1a0,umask=0x1e", &event));
    assert_int_equal(pmu_event_attr(&event).type, 4);
    assert_int_equal(pmu_event_attr(&event).config, 0x100001ea0);
    assert_ok(pmu_encode(pmu, "loads,ldlat=030,inv,config2=7", &event));
    assert_memory_equal(event.configs, ((uint64_t[]){0x8001cd, 30, 7}), sizeof event.configs);
    assert_true(event.scale == 0.25);
    assert_string_equal(event.unit, "Joules");
    assert_refused(pmu, "umask=0x100", "does not fit the 8 bits");
    assert_refused(pmu, "umask=-1", "needs a number");
    assert_refused(pmu, "open", "needs a number");
    assert_refused(pmu, "../type", "no event or term");
    assert_refused(pmu, "inv,,inv", "no event or term");
    assert_refused(pmu, "odd", "cannot set");
}

TEST(units_come_in_order_with_their_cpus) {
    add_unit("box_10", "type 12;cpumask 0,28");
    add_unit("box_2", "type 11;cpus 4-6");
    add_unit("box_3", "type 13;cpus ");
    add_unit("other", "type 14");
    AUTO(pmus) struct pmus pmus = {0};
    pmus_find(folder, "box_*", &pmus);
    assert_int_equal(pmus.units.count, 2);
    assert_string_equal(pmus.units.items[0].name, "box_2");
    assert_int_equal(pmus.units.items[0].cpus.count, 3);
    assert_int_equal(pmus.units.items[1].cpus.items[1], 28);
}

TEST(a_guest_without_pebs_has_no_access_events) {
    add_unit("cpu", INTEL "type 4;events/mem-loads event=0xcd,umask=0x1;caps/max_precise 0");
    AUTO(access_events) struct access_events events = {0};
    AUTO(error) struct error *error = access_events_find(folder, &events);
    assert_non_null(error);
}

TEST(both_halves_of_a_split_channel_are_counted) {
    add_unit("uncore_imc_0", INTEL
             "type 20;cpumask 0;events/cas_count_read_sch0 event=5,umask=0xcf;"
             "events/cas_count_read_sch1 event=6,umask=0xcf;events/cas_count_write_sch0 "
             "event=5,umask=0xf0;"
             "events/cas_count_write_sch1 event=6,umask=0xf0;events/cas_count_write_sch1.unit MiB;"
             "events/cas_count_write_sch1.scale 3.0517578125e-5");
    AUTO(vector) traffic_counters counters = {0};
    assert_ok(traffic_counters_find(folder, (struct cpu_model){6, 0xad}, &counters));
    assert_int_equal(counters.count, 4);
    assert_int_equal(counters.items[1].event.configs[0], 0xcf06);
    assert_int_equal(counters.items[1].traffic, TRAFFIC_READS);
    assert_int_equal(counters.items[1].bytes_per_count, 64);
    assert_int_equal(counters.items[3].bytes_per_count, 32);
}

TEST(an_older_client_has_one_controller) {
    add_unit("uncore_imc",
             INTEL "type 20;cpumask 0;events/data_reads event=1;events/data_writes event=2");
    AUTO(vector) traffic_counters counters = {0};
    assert_ok(traffic_counters_find(folder, (struct cpu_model){6, 0x9e}, &counters));
    assert_int_equal(counters.count, 2);
    assert_int_equal(counters.items[1].traffic, TRAFFIC_WRITES);
}

TEST(the_data_fabric_is_used_only_where_its_events_are_known) {
    add_unit("amd_df", "type 20;cpumask 0;format/event config:0-7,32-35;format/umask config:8-15");
    AUTO(vector) traffic_counters counters = {0};
    AUTO(error) struct error *error =
        traffic_counters_find(folder, (struct cpu_model){0x19, 0x11}, &counters);
    assert_non_null(error);
    assert_ok(traffic_counters_find(folder, (struct cpu_model){0x17, 0x31}, &counters));
    assert_int_equal(counters.count, 8);
}

#define IN_FOLDER(test) cmocka_unit_test_setup_teardown(test, make_folder, remove_folder)

int main(void) {
    const struct CMUnitTest tests[] = {
        IN_FOLDER(terms_are_spread_over_their_bits),
        IN_FOLDER(units_come_in_order_with_their_cpus),
        IN_FOLDER(a_guest_without_pebs_has_no_access_events),
        IN_FOLDER(both_halves_of_a_split_channel_are_counted),
        IN_FOLDER(an_older_client_has_one_controller),
        IN_FOLDER(the_data_fabric_is_used_only_where_its_events_are_known),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
