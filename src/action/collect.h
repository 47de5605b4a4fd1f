/* The action that records a program, finalizes the result and prints its summary. */
#pragma once

#include "action/action.h"

extern const struct action collect_action;
