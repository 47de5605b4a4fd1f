/* Sharing in one line, from the bytes that each thread uses. Threads are compared in pairs, as a
 * whole: a lock and its data are truly shared, though one thread is seen at the lock while the
 * other is at the data. */
#include "base/memory.h"
#include "profile/memory/sharing/judge.h"

/* What a thread does less often than one time in so many is not what it uses the line for. */
enum { RARITY = 50 };
/* Of the meetings. Padding is cheap, so false sharing names a line from this share on. */
#define NOTABLE_SHARE 0.2

struct use {
    uint32_t weight, weights[CACHE_LINE_SIZE];
    uint64_t touched, written; /* sets of bytes */
};

struct uses {
    struct map indexes; /* by thread, from 1 */
    VECTOR(struct use) all;
};

static void uses_deinit(struct uses *uses) {
    map_deinit(&uses->indexes);
    vector_deinit(&uses->all);
}
DEFINE_AUTO_DEINIT(uses)

static struct use *use_of(const struct uses *uses, const struct touch *touch) {
    return &uses->all.items[map_get(&uses->indexes, touch->thread) - 1];
}

static uint64_t bytes_touched(const struct touch *touch) {
    uint64_t bytes =
        touch->width < CACHE_LINE_SIZE ? (UINT64_C(1) << touch->width) - 1 : UINT64_MAX;
    return bytes << touch_byte(touch);
}

static void add_up(struct uses *uses, struct touch_group company) {
    touch_each (touch, company) {
        if (!map_get(&uses->indexes, touch->thread)) {
            vector_resize(&uses->all, uses->all.count + 1);
            map_put(&uses->indexes, touch->thread, uses->all.count);
        }
        struct use *use = use_of(uses, touch);
        use->weight += touch->weight;
        for (unsigned i = 0; i < touch->width; i++)
            use->weights[touch_byte(touch) + i] += touch->weight;
        use->written |= touch->disturbs ? bytes_touched(touch) : 0;
    }
    vector_each (use, &uses->all) {
        for (unsigned byte = 0; byte < CACHE_LINE_SIZE; byte++)
            use->touched |= (uint64_t)((uint64_t)use->weights[byte] * RARITY >= use->weight)
                            << byte;
        use->written &= use->touched;
    }
}

/* By chance, a thread may be seen once at bytes where the other is not. */
static bool is_habit(const struct use *use, const struct touch *touch) {
    return use->weights[touch_byte(touch)] >= SHARING_QUORUM;
}

static enum sharing_kind judge_meeting(const struct uses *uses, const struct touch *touch) {
    const struct touch *host = touch - 1;
    const struct use *a = use_of(uses, host), *b = use_of(uses, touch);
    bool are_habits = is_habit(a, host) && is_habit(b, touch);
    bool are_apart = !(bytes_touched(host) & b->touched) && !(bytes_touched(touch) & a->touched);
    bool have_conflict = (a->written & b->touched) || (b->written & a->touched);
    bool is_written = a->written || b->written;
    if (are_habits && is_written && (are_apart || !have_conflict))
        return SHARING_FALSE;
    if (have_conflict)
        return SHARING_TRUE;
    /* Loads alone, but each finds that the line was modified elsewhere. */
    bool are_disturbed = touch->came_from_other_core && host->came_from_other_core;
    return are_habits && are_apart && are_disturbed ? SHARING_FALSE : SHARING_NONE;
}

struct shared_data judge_line(struct touch_group company) {
    AUTO(uses) struct uses uses = {0};
    add_up(&uses, company);
    uint32_t counts[SHARING_KIND_COUNT] = {0}, write_count = 0;
    touch_each (touch, company) {
        enum sharing_kind kind = touch->meets ? judge_meeting(&uses, touch) : SHARING_NONE;
        touch->meets = kind != SHARING_NONE;
        counts[kind]++;
        bool is_met = touch->meets || (touch + 1 < company.end && touch[1].meets);
        write_count += is_met && (touch->writes || touch->came_from_other_core);
    }
    if (write_count < SHARING_QUORUM)
        return (struct shared_data){0};
    double least =
        MAX(SHARING_QUORUM, NOTABLE_SHARE * (counts[SHARING_FALSE] + counts[SHARING_TRUE]));
    bool is_false = counts[SHARING_FALSE] >= least, is_true = counts[SHARING_TRUE] >= least;
    return (struct shared_data){.kind = is_false  ? SHARING_FALSE
                                        : is_true ? SHARING_TRUE
                                                  : SHARING_NONE,
                                .is_both = is_false && is_true};
}
