/* `attune gui`. */
#pragma once

#include "action/action.h"

extern const struct action gui_action;
