/* The collector's end of wire/doorbell.h. */
#pragma once

#include "collect/source.h"
#include "collect/target.h"

/* Has the target's loader, and those of all that it starts, ring. Gives the socket. */
struct error *doorbell_open(struct session *session, struct target *target, int *fd) MUST_USE;

/* The connection of a process that waits until it is closed, or -1. */
int doorbell_answer(int fd, pid_t *pid);
