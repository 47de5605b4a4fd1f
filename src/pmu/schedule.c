#include "pmu/schedule.h"

enum {
    GENERAL_LIMIT = 48, /* the bits of a claim from here on are the fixed counters */
    CLAIM_LIMIT = 64,
    REGISTER_COUNT = 2,
    ORDER_COUNT = 48, /* in which the needs are tried */
};

bool event_set_has(const struct event_set *set, size_t event) {
    for (size_t i = 0; i < set->count; i++)
        if (set->items[i] == event)
            return true;
    return false;
}

bool event_set_covers(const struct event_set *set, const struct event_set *part) {
    for (size_t i = 0; i < part->count; i++)
        if (!event_set_has(set, part->items[i]))
            return false;
    return true;
}

bool event_set_add(struct event_set *set, size_t event) {
    if (event_set_has(set, event))
        return true;
    if (set->count == SCHEDULE_GROUP_LIMIT)
        return false;
    set->items[set->count++] = event;
    return true;
}

/* A bipartite matching of claims, each a set of counters of which it needs one. */
struct seating {
    uint64_t claims[CLAIM_LIMIT + 1];
    size_t count;
    uint8_t owners[CLAIM_LIMIT]; /* by counter: a claim's index plus 1 */
};

static bool find_seat(struct seating *seating, size_t claim, uint64_t *tried) {
    for (uint64_t left; (left = seating->claims[claim] & ~*tried);) {
        int counter = __builtin_ctzll(left);
        *tried |= UINT64_C(1) << counter;
        if (!seating->owners[counter] || find_seat(seating, seating->owners[counter] - 1, tried)) {
            seating->owners[counter] = claim + 1;
            return true;
        }
    }
    return false;
}

static bool seat(struct seating *seating, uint64_t counters) {
    seating->claims[seating->count] = counters;
    return find_seat(seating, seating->count++, &(uint64_t){0});
}

static bool seat_event(struct seating *seating, const struct event_rules *rules, uint64_t general) {
    bool has_fixed = rules->fixed_counter >= 0 && rules->fixed_counter < 64 - GENERAL_LIMIT;
    uint64_t fixed = has_fixed ? UINT64_C(1) << (GENERAL_LIMIT + rules->fixed_counter) : 0;
    if (!rules->counters && !fixed)
        return true;
    return seat(seating, (rules->counters & general) | fixed) &&
           (!rules->is_pair || seat(seating, general));
}

bool schedule_fits(const struct schedule *schedule, const struct event_set *group) {
    size_t alone_count = 0, register_count = 0;
    for (size_t i = 0; i < group->count; i++) {
        alone_count += schedule->events[group->items[i]].rules.is_alone;
        register_count += schedule->events[group->items[i]].needs_register;
    }
    uint64_t general = (UINT64_C(1) << MIN(schedule->counters, GENERAL_LIMIT)) - 1;
    struct seating seating = {0};
    bool fits = alone_count <= 1 && register_count <= REGISTER_COUNT &&
                (!schedule->watchdog || seat_event(&seating, schedule->watchdog, general));
    for (unsigned i = 0; fits && i < schedule->held; i++)
        fits = seat(&seating, general);
    for (size_t i = 0; fits && i < group->count; i++) {
        const struct event_rules *rules = &schedule->events[group->items[i]].rules;
        fits = seat_event(&seating, rules, alone_count == 0 || rules->is_alone ? general : 0);
    }
    return fits;
}

/* Adds the slots event if it is needed, and puts it first. False if there is no room. */
static bool give_leader(const struct schedule *schedule, struct event_set *set) {
    bool is_needed = false;
    for (size_t i = 0; i < set->count; i++) {
        const struct event_rules *rules = &schedule->events[set->items[i]].rules;
        is_needed |= rules->needs_slots || rules->is_slots;
    }
    for (size_t slots = 0; is_needed && slots < schedule->event_count; slots++) {
        if (!schedule->events[slots].rules.is_slots)
            continue;
        struct event_set led = {1, {slots}};
        for (size_t i = 0; i < set->count; i++)
            if (!event_set_add(&led, set->items[i]))
                return false;
        *set = led;
        break;
    }
    return true;
}

static bool join(const struct schedule *schedule, struct event_set *group,
                 const struct event_set *need) {
    for (size_t i = 0; i < need->count; i++)
        if (!event_set_add(group, need->items[i]))
            return false;
    return give_leader(schedule, group) && schedule_fits(schedule, group);
}

/* False if they are too many. */
static bool gather(const struct formula *formula, const size_t *events, struct event_set *out) {
    if (formula->kind == FORMULA_INPUT)
        return events[formula->input] == SIZE_MAX || event_set_add(out, events[formula->input]);
    for (size_t i = 0; i < formula_operand_count(formula->kind); i++)
        if (!gather(formula->operands[i], events, out))
            return false;
    return true;
}

static bool is_of_one_kind(const struct schedule *schedule, const struct event_set *set) {
    size_t apart_count = 0;
    for (size_t i = 0; i < set->count; i++)
        apart_count += schedule->events[set->items[i]].rules.is_apart;
    return apart_count == 0 || apart_count == set->count;
}

void schedule_add_formula(const struct schedule *schedule, const struct binding *binding,
                          event_sets *needs) {
    const struct formula *formula = binding->formula;
    struct event_set need = {0};
    if (gather(formula, binding->events, &need) && is_of_one_kind(schedule, &need) &&
        (need.count <= 1 || join(schedule, &(struct event_set){0}, &need))) {
        vector_push(needs, need);
        return;
    }
    for (size_t i = 0; i < formula_operand_count(formula->kind); i++)
        schedule_add_formula(
            schedule, &(struct binding){formula->operands[i], .events = binding->events}, needs);
}

/* In the group that it adds least to, or else in a new one. */
static void place(const struct schedule *schedule, struct event_set need, event_sets *groups) {
    struct event_set *best = NULL, best_joined;
    vector_each (group, groups) {
        struct event_set joined = *group;
        if (event_set_covers(group, &need))
            return;
        if (join(schedule, &joined, &need) &&
            (!best || joined.count - group->count < best_joined.count - best->count)) {
            best = group;
            best_joined = joined;
        }
    }
    if (best)
        *best = best_joined;
    else if (give_leader(schedule, &need))
        vector_push(groups, need);
}

static int compare_sizes(const void *left, const void *right) {
    const struct event_set *a = left, *b = right;
    return COMPARE(b->count, a->count) ?: memcmp(a->items, b->items, a->count * sizeof *a->items);
}

static void shuffle(event_sets *sets, uint64_t *state) {
    for (size_t i = sets->count; i > 1; i--) {
        *state = *state * 6364136223846793005u + 1442695040888963407u;
        size_t other = (*state >> 33) % i;
        struct event_set last = sets->items[i - 1];
        sets->items[i - 1] = sets->items[other];
        sets->items[other] = last;
    }
}

static bool is_implied(const struct schedule *schedule, const event_sets *needs,
                       const struct event_set *need) {
    vector_each (other, needs)
        if ((other->count > need->count || other < need) && event_set_covers(other, need) &&
            join(schedule, &(struct event_set){0}, other))
            return true;
    return false;
}

/* Fewer groups give each more time; fewer events take fewer samples. */
static size_t cost_of(const event_sets *groups) {
    size_t cost = groups->count << 16;
    vector_each (group, groups)
        cost += group->count;
    return cost;
}

/* This is bin packing, so it takes the best of some orders: largest first, then shuffled ones. */
void schedule_groups(const struct schedule *schedule, const event_sets *needs, event_sets *out) {
    AUTO(vector) event_sets whole = {0}, loose = {0}, best = {0}, groups = {0};
    vector_each (need, needs) {
        if (is_implied(schedule, needs, need))
            continue;
        bool fits = join(schedule, &(struct event_set){0}, need);
        if (fits && need->count > 1)
            vector_push(&whole, *need);
        else
            for (size_t i = 0; i < need->count; i++)
                vector_push(&loose, (struct event_set){1, {need->items[i]}});
    }
    vector_sort(&whole, compare_sizes);
    uint64_t state = 1;
    for (int order = 0; order < ORDER_COUNT; order++) {
        groups.count = 0;
        vector_each (need, &whole)
            place(schedule, *need, &groups);
        vector_each (need, &loose)
            place(schedule, *need, &groups);
        if (order == 0 || cost_of(&groups) < cost_of(&best)) {
            event_sets worse = best;
            best = groups;
            groups = worse;
        }
        shuffle(&whole, &state);
        shuffle(&loose, &state);
    }
    vector_each (group, &best)
        vector_push(out, *group);
}

size_t schedule_put_first(event_sets *needs, event_sets *groups) {
    size_t count = 0;
    vector_sort(needs, compare_sizes);
    vector_each (need, needs) {
        size_t at = 0;
        while (at < groups->count && !event_set_covers(&groups->items[at], need))
            at++;
        if (need->count == 0 || at < count || at == groups->count)
            continue;
        struct event_set chosen = groups->items[at];
        memmove(groups->items + count + 1, groups->items + count, (at - count) * sizeof chosen);
        groups->items[count++] = chosen;
    }
    return count;
}
