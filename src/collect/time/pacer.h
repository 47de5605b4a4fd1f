/* Times looks at a target: at random, so as not to fall in step with a program that is driven by a
 * clock, and the more seldom the more they cost. */
#pragma once

#include "collect/source.h"

struct pacer {
    int fd;
    uint64_t interval_ns;
    unsigned share_divisor;
    uint64_t next_ns, began_ns, used_before_ns;
    unsigned short random_state[3];
};

/* Has the session woken for each look. Looks take at most one part in `share_divisor` of a CPU. */
struct error *pacer_init(struct pacer *pacer, struct session *session, uint64_t interval_ns,
                         unsigned share_divisor) MUST_USE;
void pacer_deinit(struct pacer *pacer);
DEFINE_AUTO_DEINIT(pacer)

/* False if no look is due. Otherwise the caller looks, and then calls `pacer_end_look`. */
bool pacer_begin_look(struct pacer *pacer);
void pacer_end_look(struct pacer *pacer);
