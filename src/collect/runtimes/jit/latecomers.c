#include "collect/runtimes/jit/latecomers.h"

#include "base/clock.h"
#include "base/memory.h"

#include <assert.h>

enum {
    ADDRESS_LIMIT = 1 << 20,
    ADDRESS_BITS = 48,
    PERIOD_GROWTH = 16, /* a period is as long as this part of all before it, so they stay few */
};
#define SHORTEST_PERIOD_NS (10 * NS_PER_MS)

struct sighting {
    uint64_t address, first_ns, last_ns;
};

/* Within one, an address can take only one name. */
struct period {
    uint64_t begin_ns;
    struct managed_site site;
    VECTOR(struct sighting) sightings; /* that have no name yet */
    struct map indexes;                /* by address, plus 1 */
    struct range_table closed;         /* what has a name, or can get none */
};

void latecomers_deinit(struct latecomers *latecomers) {
    vector_each (period, &latecomers->periods) {
        vector_deinit(&(*period)->sightings);
        map_deinit(&(*period)->indexes);
        range_table_deinit(&(*period)->closed);
        free(*period);
    }
    vector_deinit(&latecomers->periods);
}

static struct period *period_at(struct latecomers *latecomers, uint64_t clock_ns, bool is_timed) {
    if (latecomers->periods.count > 0) {
        struct period *last = *vector_last(&latecomers->periods);
        uint64_t age_ns = last->begin_ns - latecomers->periods.items[0]->begin_ns;
        if (!is_timed ||
            clock_ns < last->begin_ns + MAX(SHORTEST_PERIOD_NS, age_ns / PERIOD_GROWTH))
            return last;
    }
    struct period *period = NEW(struct period);
    *period = (struct period){clock_ns, managed_reserve(latecomers->managed, latecomers->module)};
    vector_push(&latecomers->periods, period);
    return period;
}

bool latecomers_push(struct latecomers *latecomers, uint64_t address, uint64_t clock_ns,
                     bool is_timed, uint32_t *stack) {
    struct period *period = period_at(latecomers, clock_ns, is_timed);
    size_t index = map_get(&period->indexes, address);
    if (!period->site.module || address >> ADDRESS_BITS ||
        range_table_find(&period->closed, address) ||
        (!index && latecomers->count >= ADDRESS_LIMIT))
        return false;
    if (!index) {
        vector_push(&period->sightings, (struct sighting){address, clock_ns, clock_ns});
        map_put(&period->indexes, address, index = period->sightings.count);
        latecomers->count++;
    }
    assert(period->sightings.items);
    struct sighting *sighting = &period->sightings.items[index - 1];
    sighting->first_ns = MIN(sighting->first_ns, clock_ns);
    sighting->last_ns = MAX(sighting->last_ns, clock_ns);
    *stack = managed_push(latecomers->managed, *stack, period->site, address);
    return true;
}

static const struct jit_code *code_of(const struct roster *roster,
                                      const struct sighting *sighting) {
    const struct jit_code *code = roster_find(roster, sighting->address, sighting->first_ns);
    return code && !code->is_contested &&
                   code == roster_find(roster, sighting->address, sighting->last_ns)
               ? code
               : NULL;
}

static int compare_addresses(const void *a, const void *b) {
    return COMPARE(((const struct sighting *)a)->address, ((const struct sighting *)b)->address);
}

/* A name covers all of its code, so every sighting within that has to agree on it. */
static bool is_agreed(const struct period *period, const struct roster *roster,
                      const struct jit_code *code, size_t index) {
    const struct code_entry *entry = &code->entry;
    const struct range *closed = range_table_find_from(&period->closed, entry->address);
    const struct sighting *all = period->sightings.items;
    if ((closed && closed->begin < entry->address + entry->size) ||
        (index > 0 && all[index - 1].address >= entry->address))
        return false;
    for (; index < period->sightings.count && all[index].address - entry->address < entry->size;
         index++)
        if (code_of(roster, &all[index]) != code)
            return false;
    return true;
}

static void name_period(struct latecomers *latecomers, struct period *period,
                        const struct roster *roster, pid_t pid) {
    vector_sort(&period->sightings, compare_addresses);
    for (size_t i = 0; i < period->sightings.count; i++) {
        const struct jit_code *code = code_of(roster, &period->sightings.items[i]);
        if (!code || !is_agreed(period, roster, code, i))
            continue;
        jit_code_define(code, latecomers->managed, latecomers->module, pid, &period->site);
        range_table_put(&period->closed, (struct range){code->entry.address,
                                                        code->entry.address + code->entry.size});
    }
    size_t kept = 0;
    vector_each (sighting, &period->sightings) {
        map_remove(&period->indexes, sighting->address);
        if (range_table_find(&period->closed, sighting->address))
            continue;
        period->sightings.items[kept++] = *sighting;
        map_put(&period->indexes, period->sightings.items[kept - 1].address, kept);
    }
    latecomers->count -= period->sightings.count - kept;
    period->sightings.count = kept;
}

void latecomers_name(struct latecomers *latecomers, const struct roster *roster, pid_t pid) {
    vector_each (period, &latecomers->periods)
        name_period(latecomers, *period, roster, pid);
}
