/* The action that makes a result of another tool's file. */
#pragma once

#include "action/action.h"

extern const struct action import_action;
