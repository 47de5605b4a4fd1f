/* The evidence of sharing: the accesses whose addresses are sure, and where two threads meet. */
#pragma once

#include "profile/profile.h"

/* The fewest times that anything must be seen to count. */
enum { SHARING_QUORUM = 3 };

struct touch {
    uint64_t place; /* touches are judged in groups that agree in this and their process */
    uint64_t time_ns, address;
    uint32_t process, thread, cpu;
    uint32_t access, stack;
    uint8_t width;  /* cut at the end of the line */
    uint8_t weight; /* a watchpoint shows for sure which bytes a thread writes */
    bool writes, is_watched, came_from_other_core;
    bool is_rapid; /* a watchpoint saw it soon after the last write there */
    /* As `touches_meet` found. */
    bool meets;    /* it lies between two touches of the thread before it, from another CPU */
    bool overlaps; /* that thread is known to have been running then */
    bool disturbs; /* it is a write in the midst of another thread's use, and no preparation */
};

/* In order of time. */
struct touch_group {
    struct touch *begin, *end;
};

#define touch_each(touch, group)                                                                   \
    for (struct touch *touch = (group).begin; (touch) < (group).end; (touch)++)

struct presence {
    uint64_t time_ns;
    uint32_t thread, cpu;
};

struct touches {
    VECTOR(struct touch) all;
    VECTOR(struct presence) presences; /* all samples, by thread and time */
    uint64_t interval_ns;              /* between the samples of a running thread */
};

/* The touches have no place yet. Processes with one thread are left out. */
void touches_init(struct touches *touches, const struct profile *profile);
void touches_deinit(struct touches *touches);
DEFINE_AUTO_DEINIT(touches)

void touches_sort(struct touches *touches);

/* The group after `group`, or the first for a zeroed one. It is empty past the last. */
struct touch_group touches_next_group(const struct touches *touches, struct touch_group group);

/* Marks the meetings in a group. Returns the part from the first to the last, which may be empty.
 */
struct touch_group touches_meet(const struct touches *touches, struct touch_group group);

/* Of the samples of a group, the share that lies close in time to an overlap. */
double touches_company_share(const struct touches *touches, struct touch_group group);

static inline unsigned touch_byte(const struct touch *touch) {
    return touch->address % CACHE_LINE_SIZE;
}
