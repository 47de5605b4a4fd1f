/* Says what this user can measure on this machine, and how to unlock the rest. */
#pragma once

#include "action/action.h"

extern const struct action doctor_action;
