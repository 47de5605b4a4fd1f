/* Steering a collection: the options of `collect` that do it, and the action `command`. */
#pragma once

#include "action/action.h"
#include "collect/collect.h"

extern const struct action_option option_start_paused, option_resume_after, option_duration;
extern const struct action_option option_data_limit, option_ring_buffer;

struct error *steer_read_options(const struct request *request, struct steering_options *out)
    MUST_USE;

extern const struct action command_action;
