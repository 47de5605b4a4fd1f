/* The frames of one process that were sampled before their code had a name. They are pushed at
 * once, in sites of their own, and are named there if a name comes that is sure to be theirs. */
#pragma once

#include "collect/runtimes/jit/roster.h"

struct period;

/* Starts with the first two members. */
struct latecomers {
    struct managed *managed;
    struct module *module;

    /* Private. */
    VECTOR(struct period *) periods;
    size_t count;
};

void latecomers_deinit(struct latecomers *latecomers);

/* `is_timed`: names will come with their times, so it is worth keeping periods apart. False if
 * there is no room. */
bool latecomers_push(struct latecomers *latecomers, uint64_t address, uint64_t clock_ns,
                     bool is_timed, uint32_t *stack);

/* `pid` is as for `jit_code_define`. */
void latecomers_name(struct latecomers *latecomers, const struct roster *roster, pid_t pid);
