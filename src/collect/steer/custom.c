#include "collect/steer/custom.h"

#include "base/clock.h"
#include "base/memory.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/utsname.h>
#include <sys/wait.h>

enum { PATIENCE_S = 30 };

/* Reads lines of "EVENT PID", and answers with the first failure. Standard output is the target's.
 */
static const char runner[] =
    "export AMPLXE_DATA_DIR=\"$2\" VTUNE_DATA_DIR=\"$2\"\n"
    "export AMPLXE_HOSTNAME=\"$3\" VTUNE_HOSTNAME=\"$3\"\n"
    "script=$1 target= failure=\n"
    "run() {\n"
    "    AMPLXE_COLLECT_CMD=$1 VTUNE_COLLECT_CMD=$1 \\\n"
    "        AMPLXE_COLLECT_PID=$target VTUNE_COLLECT_PID=$target \\\n"
    "        /bin/sh -c \"$script\" </dev/null >&2 || failure=${failure:-\"$? at $1\"}\n"
    "}\n"
    "while read -r event pid; do target=$pid; run \"$event\"; done\n"
    "[ -z \"$target\" ] || run stop\n"
    "printf %s \"$failure\"\n";

struct error *custom_collector_open(const char *command, const char *data_folder,
                                    struct custom_collector *out) {
    struct utsname system;
    int ends[2];
    if (uname(&system) != 0 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return error_from_errno("cannot start the custom collector");
    AUTO(fd) int ours = ends[0];
    AUTO(fd) int theirs = ends[1];
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, theirs, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, theirs, STDOUT_FILENO);
    /* In a session of its own, Ctrl-C does not keep it from writing its files. */
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);
    sigset_t signals;
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    const char *argv[] = {"sh", "-c", runner, "sh", command, data_folder, system.nodename, NULL};
    pid_t pid;
    int failure = posix_spawn(&pid, "/bin/sh", &actions, &attributes, (char **)argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    errno = failure;
    if (failure)
        return error_from_errno("cannot run /bin/sh for the custom collector");
    *out = (struct custom_collector){pid, MOVE_FD(ours)};
    return NULL;
}

struct error *custom_collector_finish(struct custom_collector *collector) {
    pid_t pid = collector->pid;
    if (!pid)
        return NULL;
    AUTO(fd) int fd = collector->fd;
    *collector = (struct custom_collector){0};
    shutdown(fd, SHUT_WR);
    bool is_late =
        TEMP_FAILURE_RETRY(poll(&(struct pollfd){fd, POLLIN}, 1, PATIENCE_S * 1000)) <= 0;
    if (is_late)
        kill(-pid, SIGKILL);
    waitpid(pid, NULL, 0);
    if (is_late)
        return error_hint(
            error_new(ERROR_FAILED,
                      "the custom collector was ended: it was still running %d s "
                      "after the recording",
                      PATIENCE_S),
            "have it return at once, and leave what must keep running in the background");
    char failure[64] = "";
    if (recv(fd, failure, sizeof failure - 1, MSG_DONTWAIT) > 0)
        return error_new(ERROR_FAILED, "the custom collector exited with status %s", failure);
    return NULL;
}

void custom_collector_deinit(struct custom_collector *collector) {
    error_free(custom_collector_finish(collector));
}

struct custom_source {
    struct source source;
    const struct session *session;
    int fd;
    pid_t target;
    bool has_started, is_paused;
};

/* False if so many commands wait already that there is no room for another. */
static bool tell(const struct custom_source *self, const char *event) {
    AUTO(free) char *line = string_format("%s %d\n", event, self->target);
    return send(self->fd, line, strlen(line), MSG_DONTWAIT | MSG_NOSIGNAL) > 0;
}

static void follow(struct source *source) {
    struct custom_source *self = (struct custom_source *)source;
    if (!self->has_started)
        self->has_started = tell(self, "start");
    bool is_paused = session_is_paused(self->session);
    if (is_paused != self->is_paused && tell(self, is_paused ? "pause" : "resume"))
        self->is_paused = is_paused;
}

static void stop(struct source *source) {
    follow(source);
    shutdown(((struct custom_source *)source)->fd, SHUT_WR);
}

static void release(struct source *source) { free(source); }

struct source *custom_source_new(const struct custom_collector *collector,
                                 const struct session *session, pid_t target) {
    struct custom_source *self = NEW(struct custom_source);
    *self =
        (struct custom_source){{.drain = follow, .settle = follow, .stop = stop, .free = release},
                               session,
                               collector->fd,
                               target};
    return &self->source;
}
