/* Starts the recorder on another machine, through one session of the user's own ssh.
 *
 * The login shell there is given only `exec sh`, which means the same to every shell. That `sh`
 * reads a script, the script reads the recorder, and the recorder reads frames. */
#pragma once

#include "action/action.h"
#include "action/remote/link.h"

#include <signal.h>

extern const struct action_option option_target_system, option_target_tmp_dir;
extern const struct action_option option_target_install_dir;

struct ssh {
    struct link link;
    char *name;    /* "user@host" */
    int signal_fd; /* has the signals that would otherwise end this process */

    /* Private. */
    struct console *console;
    pid_t pid;
    int error_fd;
    struct buffer line, last_line; /* of its standard error */
    sigset_t old_mask;
};

/* On success the recorder waits for its first frame. */
struct error *ssh_connect(struct ssh *ssh, const struct request *request, struct console *console)
    MUST_USE;

/* Waits for the link, a signal or one of the caller's entries, which follow the first
 * SSH_ENTRY_COUNT. Gives true and the signal if there was one. */
enum { SSH_ENTRY_COUNT = 4 };
struct signalfd_siginfo;
bool ssh_wait(struct ssh *ssh, struct pollfd *entries, size_t count, int timeout_ms,
              struct signalfd_siginfo *signal);

/* Ends the session. One that is not `in_order` is not waited for. */
void ssh_close(struct ssh *ssh, bool in_order);
void ssh_deinit(struct ssh *ssh);
