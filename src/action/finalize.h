/* The action that resolves a result's addresses again. */
#pragma once

#include "action/action.h"

extern const struct action finalize_action, archive_action;
