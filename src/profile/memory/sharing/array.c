/* False sharing that is spread over an array, as when thread t takes the elements t, t + n, t + 2n
 * and so on. Few lines are seen twice. But an offset then tells its thread, by its remainder for
 * some period, and that lets one test stand for all the lines. */
#include "profile/memory/sharing/judge.h"

enum {
    LONGEST_PERIOD = 2048,
    MOST_WITNESSES = 4096,
    /* Chance foretells a thread no more than 2 times in 3, as meetings take turns. */
    FEWEST_FORECASTS = 40,
    FORECASTS_PER_MISS = 20,
    /* Threads that are further apart do not find a line in each other's caches. */
    FARTHEST_BYTES = 8 << 20,
};

struct owner {
    uint32_t thread;
    bool writes;
};

typedef VECTOR(const struct touch *) touch_list;

static uint64_t offset_of(const struct profile *profile, const struct touch *touch) {
    return profile->memory.accesses.items[touch->access].datum.offset;
}

static uint64_t distance(uint64_t a, uint64_t b) { return MAX(a, b) - MIN(a, b); }

/* Touches at meetings, with each address once: it is no feat to foretell the same one again. */
static void find_witnesses(struct touch_group company, touch_list *out) {
    AUTO(map) struct map seen = {0};
    touch_each (touch, company) {
        if (!touch->meets || map_get(&seen, touch->address) || out->count == MOST_WITNESSES)
            continue;
        map_put(&seen, touch->address, true);
        vector_push(out, touch);
    }
}

/* Fills `owners`, by remainder, and tells whether they foretold the later witnesses. */
static bool has_period(const struct profile *profile, const touch_list *witnesses, uint32_t period,
                       struct owner *owners) {
    memset(owners, 0, period * sizeof *owners);
    size_t forecasts = 0, misses = 0;
    vector_each (witness, witnesses) {
        struct owner *owner = &owners[offset_of(profile, *witness) % period];
        forecasts += owner->thread != 0;
        misses += owner->thread && owner->thread != (*witness)->thread;
        if (misses * FORECASTS_PER_MISS > witnesses->count)
            return false;
        *owner = (struct owner){(*witness)->thread, owner->writes || (*witness)->writes};
    }
    return forecasts >= FEWEST_FORECASTS && misses * FORECASTS_PER_MISS <= forecasts;
}

/* A divisor of the true period may foretell the threads as well, but not who lies beside whom. The
 * true one divides all distances between offsets of one remainder. */
static uint64_t widen_period(const struct profile *profile, const touch_list *witnesses,
                             uint32_t period) {
    AUTO(map) struct map firsts = {0}; /* by remainder */
    uint64_t divisor = 0;
    vector_each (witness, witnesses) {
        uint64_t offset = offset_of(profile, *witness);
        const struct touch *first = map_get_pointer(&firsts, offset % period);
        if (first)
            divisor = common_divisor(divisor, distance(offset, offset_of(profile, first)));
        else
            map_put_pointer(&firsts, offset % period, (void *)*witness);
    }
    return divisor;
}

/* Whether another thread owns a part of the touch's line, and one of the two writes. */
static bool has_rival(const struct profile *profile, const struct touch *touch, uint32_t period,
                      const struct owner *owners) {
    uint64_t offset = offset_of(profile, touch);
    const struct owner *own = &owners[offset % period];
    uint64_t line = offset % period + (uint64_t)period * CACHE_LINE_SIZE - touch_byte(touch);
    for (unsigned byte = 0; byte < CACHE_LINE_SIZE; byte++) {
        const struct owner *other = &owners[(line + byte) % period];
        if (other->thread && other->thread != touch->thread && (own->writes || other->writes))
            return true;
    }
    return false;
}

struct shared_data judge_array(const struct profile *profile, struct touch_group company) {
    touch_each (touch, company)
        if (touch->meets && distance(touch->address, touch[-1].address) > FARTHEST_BYTES)
            touch->meets = false;
    AUTO(vector) touch_list witnesses = {0};
    find_witnesses(company, &witnesses);
    if (witnesses.count < FEWEST_FORECASTS)
        return (struct shared_data){0};
    struct owner owners[LONGEST_PERIOD];
    uint64_t period = 2;
    while (period <= LONGEST_PERIOD && !has_period(profile, &witnesses, period, owners))
        period++;
    period = period <= LONGEST_PERIOD ? widen_period(profile, &witnesses, period) : 0;
    if (!period || period > LONGEST_PERIOD || !has_period(profile, &witnesses, period, owners))
        return (struct shared_data){0};
    size_t rivalled_count = 0;
    vector_each (witness, &witnesses)
        rivalled_count += has_rival(profile, *witness, period, owners);
    /* Long runs of elements share only the lines at their ends. */
    if (2 * rivalled_count < witnesses.count)
        return (struct shared_data){0};
    return (struct shared_data){.kind = SHARING_FALSE, .period = period};
}
