/* Collecting on another machine, and the action that completes a result whose connection dropped.
 */
#pragma once

#include "action/action.h"
#include "action/remote/ssh.h"

/* Does what `collect` does, on the machine that -target-system names. */
struct error *remote_collect(const struct request *request, struct console *console) MUST_USE;

extern const struct action fetch_action;
