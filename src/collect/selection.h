/* What a collection profiles. A zeroed selection is the launched program and all that it starts. */
#pragma once

#include "collect/machine.h"
#include "collect/process/strategy.h"

#include <sys/types.h>

struct selection {
    pid_t pid; /* a running process to attach to, or 0 */
    bool is_system_wide;
    cpu_list cpus; /* empty for all */
    struct strategy strategy;
};

static inline bool selection_has_cpu(const struct selection *selection, uint32_t number) {
    return selection->cpus.count == 0 || cpu_list_has(&selection->cpus, number);
}

static inline void selection_deinit(struct selection *selection) {
    vector_deinit(&selection->cpus);
    strategy_deinit(&selection->strategy);
}
DEFINE_AUTO_DEINIT(selection)
