#include "unit.h"

#include "pmu/schedule.h"

#define ANY UINT64_MAX
#define SET(...) ((struct event_set){COUNT_OF(((uint16_t[]){__VA_ARGS__})), {__VA_ARGS__}})

enum { A, B, C, D, E, CYCLES, REFERENCE, LOW, FIRST, ALONE, PAIR, SLOTS, METRIC, X, Y, Z };

static const struct schedule_event kinds[] = {
    [A... E] = {{ANY, -1}},
    [CYCLES] = {{ANY, 1}},
    [REFERENCE] = {{0, 2}},
    [LOW] = {{3, -1}},
    [FIRST] = {{1, -1}},
    [ALONE] = {{ANY, -1, .is_alone = true}},
    [PAIR] = {{ANY, -1, .is_pair = true}},
    [SLOTS] = {{0, 3, .is_slots = true}},
    [METRIC] = {{0, -1, .needs_slots = true}},
    [X... Z] = {{ANY, -1}, .needs_register = true},
};

static const struct schedule four = {kinds, COUNT_OF(kinds), 4};

TEST(a_group_fits_if_each_event_has_a_counter) {
    assert_true(schedule_fits(&four, &SET(A, B, C, D, CYCLES, REFERENCE, SLOTS, METRIC)));
    assert_false(schedule_fits(&four, &SET(A, B, C, D, E)));
    assert_true(schedule_fits(&four, &SET(A, B, LOW, FIRST))); /* the first two must move over */
    assert_true(schedule_fits(&four, &SET(PAIR, A, B)));
    assert_false(schedule_fits(&four, &SET(PAIR, A, B, C)));
    assert_true(schedule_fits(&four, &SET(ALONE, CYCLES)));
    assert_false(schedule_fits(&four, &SET(ALONE, A)));
    assert_true(schedule_fits(&four, &SET(X, Y)));
    assert_false(schedule_fits(&four, &SET(X, Y, Z)));
}

TEST(the_watchdog_pushes_cycles_to_a_general_counter) {
    struct schedule watched = four;
    watched.watchdog = &kinds[CYCLES].rules;
    assert_true(schedule_fits(&watched, &SET(A, B, C, D)));
    assert_true(schedule_fits(&watched, &SET(A, B, C, CYCLES)));
    assert_false(schedule_fits(&watched, &SET(A, B, C, D, CYCLES)));
    watched.watchdog = &kinds[A].rules; /* as on AMD, which has no fixed counters */
    assert_false(schedule_fits(&watched, &SET(A, B, C, D)));
}

TEST(needs_stay_whole_and_slots_leads) {
    AUTO(vector) event_sets needs = {0}, groups = {0};
    vector_push(&needs, SET(A, B, CYCLES));
    vector_push(&needs, SET(C, D, E, CYCLES));
    vector_push(&needs, SET(A, METRIC));
    vector_push(&needs, SET(A, B, C, D, E, LOW));
    schedule_groups(&four, &needs, &groups);
    assert_int_equal(groups.count, 2);
    for (size_t i = 0; i < 3; i++)
        assert_true(event_set_covers(&groups.items[0], &needs.items[i]) ||
                    event_set_covers(&groups.items[1], &needs.items[i]));
    vector_each (group, &groups)
        assert_int_equal(event_set_has(group, METRIC), group->items[0] == SLOTS);
}

static bool find_event(void *model, const char *name, const struct model_entry *event,
                       size_t *out) {
    (void)name;
    *out = event ? event - ((struct core_model *)model)->entries.items : 0;
    return event;
}

TEST(a_formula_that_does_not_fit_keeps_its_parts_together) {
    AUTO(catalogue) struct catalogue catalogue = {0};
    const char *text = "cpu x\nevent a=1\nevent b=1\nevent c=1\nevent d=1\nevent e=1\n"
                       "metric m = (a - b + c) / (d * e)";
    assert_null(catalogue_read(&catalogue, bytes_of_string(text), "text"));
    const struct core_model *model = catalogue_choose(&catalogue, "x");
    struct binding binding =
        binding_of(model_find(model, "m")->formula,
                   &(struct supply){model, NULL, find_event, (void *)model}, &catalogue.arena);
    AUTO(vector) event_sets needs = {0};
    schedule_add_formula(&four, &binding, &needs);
    assert_int_equal(needs.count, 2);
    assert_true(event_set_covers(&needs.items[0], &SET(A, B, C)));
    assert_true(event_set_covers(&needs.items[1], &SET(D, E)));
}

TEST(where_nothing_fits_each_event_stands_alone) {
    struct schedule full = four;
    full.held = 5;
    AUTO(vector) event_sets needs = {0}, groups = {0};
    vector_push(&needs, SET(A, CYCLES, REFERENCE));
    schedule_groups(&full, &needs, &groups);
    assert_int_equal(groups.count, 3);
}

static void list_needs(const struct core_model *model, struct arena *arena, event_sets *out) {
    vector_each (entry, &model->entries) {
        if (entry->kind != ENTRY_METRIC || !entry->formula)
            continue;
        struct binding binding = binding_of(
            entry->formula, &(struct supply){model, NULL, find_event, (void *)model}, arena);
        struct event_set need = {0};
        for (size_t i = 0; i < binding.event_count; i++)
            assert_true(event_set_add(&need, binding.events[i]));
        vector_push(out, need);
    }
}

/* By trying every assignment, where the scheduler finds a matching. */
static bool can_seat(const struct event_rules *rules, size_t count, uint64_t general,
                     uint64_t fixed) {
    if (count == 0)
        return true;
    uint64_t own = rules->fixed_counter < 0 ? 0 : UINT64_C(1) << rules->fixed_counter;
    if (!rules->counters && !own)
        return can_seat(rules + 1, count - 1, general, fixed);
    if (own & fixed && can_seat(rules + 1, count - 1, general, fixed & ~own))
        return true;
    for (uint64_t left = rules->counters & general; left; left &= left - 1)
        if (can_seat(rules + 1, count - 1, general & ~(left & -left), fixed))
            return true;
    return false;
}

static void check_group(const struct schedule *schedule, const struct event_set *group) {
    struct event_rules claims[2 * SCHEDULE_GROUP_LIMIT + 1];
    size_t count = 0;
    for (size_t i = 0; i < group->count; i++) {
        struct event_rules rules = schedule->events[group->items[i]].rules;
        assert_true(!rules.needs_slots || schedule->events[group->items[0]].rules.is_slots);
        claims[count++] = rules;
        if (rules.is_pair)
            claims[count++] = rules;
    }
    if (schedule->watchdog)
        claims[count++] = *schedule->watchdog;
    assert_true(can_seat(claims, count, (1u << schedule->counters) - 1, ANY));
}

static void check_schedule(const struct schedule *schedule, const event_sets *needs) {
    AUTO(vector) event_sets groups = {0};
    schedule_groups(schedule, needs, &groups);
    vector_each (group, &groups) {
        check_group(schedule, group);
        for (const struct event_set *other = groups.items; other < group; other++) {
            struct event_set both = *other;
            for (size_t i = 0; i < group->count; i++)
                event_set_add(&both, group->items[i]);
            assert_false(schedule_fits(schedule, &both));
        }
    }
    vector_each (need, needs) {
        struct event_set found = {0};
        bool is_whole = false;
        vector_each (group, &groups) {
            is_whole |= event_set_covers(group, need);
            for (size_t i = 0; i < need->count; i++)
                if (event_set_has(group, need->items[i]))
                    event_set_add(&found, need->items[i]);
        }
        assert_int_equal(found.count, need->count);
        assert_int_equal(is_whole, schedule_fits(schedule, need));
    }
}

TEST(every_metric_of_every_model_gets_its_events) {
    AUTO(catalogue) struct catalogue catalogue = {0};
    catalogue_read_built_in(&catalogue);
    size_t checked = 0;
    for (size_t i = 0; i < catalogue.models.count; i++) {
        if (catalogue.models.items[i]->is_part)
            continue;
        const struct core_model *model =
            catalogue_choose(&catalogue, catalogue.models.items[i]->name);
        AUTO(vector) event_sets needs = {0};
        list_needs(model, &catalogue.arena, &needs);
        size_t count = model->entries.count;
        struct schedule_event *events = ARENA_ARRAY(&catalogue.arena, struct schedule_event, count);
        for (size_t j = 0; j < count; j++)
            events[j].rules = event_rules_of(&model->entries.items[j]);
        struct event_rules cycles = event_rules_of(model_find(model, "cycles"));
        const char *counts[] = {fact_value(model->facts, "counters") ?: "4",
                                fact_value(model->facts, "counters-without-smt")};
        for (size_t j = 0; j < 4 && counts[j / 2]; j++, checked++)
            check_schedule(&(struct schedule){events, count, strtoul(counts[j / 2], NULL, 10),
                                              j % 2 ? &cycles : NULL},
                           &needs);
    }
    assert_true(checked > 40);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_group_fits_if_each_event_has_a_counter),
        cmocka_unit_test(the_watchdog_pushes_cycles_to_a_general_counter),
        cmocka_unit_test(needs_stay_whole_and_slots_leads),
        cmocka_unit_test(a_formula_that_does_not_fit_keeps_its_parts_together),
        cmocka_unit_test(where_nothing_fits_each_event_stands_alone),
        cmocka_unit_test(every_metric_of_every_model_gets_its_events),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
