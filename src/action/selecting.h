/* The options of `collect` that choose what is profiled. */
#pragma once

#include "action/action.h"
#include "collect/selection.h"

extern const struct action_option option_target_pid, option_target_process, option_analyze_system,
    option_follow_child, option_strategy, option_cpu_mask;

/* Fills a zeroed `selection`, which the caller releases in any case. A request that has a duration
 * and no target is for the whole system. */
struct error *selecting_read_options(const struct request *request, bool has_duration,
                                     bool prefers_system, struct selection *selection) MUST_USE;
