/* The user's own collector: a shell command that is run when recording starts, pauses, resumes and
 * stops. One shell of ours runs them in turn, so they keep their order and recording never waits.
 * That shell runs the command for `stop` even if we are killed. */
#pragma once

#include "collect/source.h"

/* Zeroed, it is no collector. */
struct custom_collector {
    pid_t pid;
    int fd;
};

/* Called before anything is changed that the command should not inherit. */
struct error *custom_collector_open(const char *command, const char *data_folder,
                                    struct custom_collector *out) MUST_USE;

/* Waits a limited time for the commands. An error says which failed or had to be ended. */
struct error *custom_collector_finish(struct custom_collector *collector) MUST_USE;
void custom_collector_deinit(struct custom_collector *collector);
DEFINE_AUTO_DEINIT(custom_collector)

/* Tells the collector what the session does. It records nothing itself. */
struct source *custom_source_new(const struct custom_collector *collector,
                                 const struct session *session, pid_t target);
