/* The far end of a remote collection: what the static recorder does.
 *
 * It is two processes. The collector runs `collect` on the request as the user's Attune parsed it,
 * so every option works there without being known here. The relay stands between it and the
 * network, which therefore never holds up sampling. */
#pragma once

#include "action/remote/link.h"
#include "base/error.h"

#define RECORDER_GREETING "attune-recorder: " /* starts a line that is not a login script's */
#define RECORDER_READY "ready"
#define RECORDER_FOLDER_PREFIX "attune-"
#define RECORDER_RESULT "result" /* in its folder */

/* Speaks on standard input and output. Both folders are its own, and it removes them: `work`
 * unless it holds a result that has not arrived, `home` unless a process may yet load the agent. */
void recorder_main(const char *work, const char *home);

/* The collector's life. */
void collector_run(struct link *link, const char *work, struct bytes request);

/* Offers the result that an earlier recorder left in `folder`. */
void collector_recover(struct link *link, const char *folder);

/* Takes the error, which may be NULL. */
void collector_send_done(struct link *link, int exit_status, struct error *error);

void recorder_remove_tree(const char *path);
