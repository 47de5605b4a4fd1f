/* Processes of our own that work beside a collection on a running target. */
#pragma once

#include <sys/types.h>

/* Like fork, and gives each side its end of a socket to the other. The helper has a session of its
 * own and blocks all signals, so that what is meant for Attune never stops it halfway. It must end
 * by itself when the socket closes. */
pid_t helper_fork(const char *name, int *fd);

/* For a child that may outlive Attune, and must not keep a pipe or port open or a result locked. */
void helper_close_all_but(int kept_fd);
