/* Divides events into groups that each fit the counters of a core. The kernel lets the groups take
 * turns, and only the events of one group see the same moments. */
#pragma once

#include "pmu/cores/cores.h"
#include "pmu/model/binding.h"

enum { SCHEDULE_GROUP_LIMIT = 32 }; /* of the events in a group */

struct schedule_event {
    struct event_rules rules;
    bool needs_register; /* its `config1` goes in one of two registers beside the counters */
};

/* Indexes of events, each once. */
struct event_set {
    size_t count;
    uint16_t items[SCHEDULE_GROUP_LIMIT];
};

typedef VECTOR(struct event_set) event_sets;

struct schedule {
    const struct schedule_event *events; /* with one that `is_slots`, if any needs it */
    size_t event_count;
    unsigned counters;                  /* the general ones of a hardware thread */
    const struct event_rules *watchdog; /* of the event that it pins; NULL if it is off */
    /* So many general counters are taken by who knows what. Past all, no two events fit. */
    unsigned held;
};

bool event_set_has(const struct event_set *set, size_t event);
bool event_set_covers(const struct event_set *set, const struct event_set *part);

/* False if it is full. */
bool event_set_add(struct event_set *set, size_t event);

bool schedule_fits(const struct schedule *schedule, const struct event_set *group);

/* Adds the need of a formula, whose events are indexes, or SIZE_MAX for inputs that take no
 * counter. One that does not fit has the needs of its largest parts that do: a difference of two
 * counts that were taken at different times can be far off. */
void schedule_add_formula(const struct schedule *schedule, const struct binding *binding,
                          event_sets *needs);

/* Adds as few groups as it can find such that each need that fits lies within one of them, and
 * each event of the other needs in some. The leader of a group is its first event. */
void schedule_groups(const struct schedule *schedule, const event_sets *needs, event_sets *out);

/* Moves groups to the front until those there cover all of the needs that any covers, and returns
 * how many that took. Sorts the needs. */
size_t schedule_put_first(event_sets *needs, event_sets *groups);
