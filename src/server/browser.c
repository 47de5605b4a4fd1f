#include "server/browser.h"

#include "base/file.h"
#include "base/memory.h"

#include <fcntl.h>
#include <limits.h>
#include <pwd.h>
#include <spawn.h>

static const char *variable(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

bool browser_is_near(void) {
    return !variable("SSH_CONNECTION") && (variable("DISPLAY") || variable("WAYLAND_DISPLAY"));
}

char *browser_forwarding_command(uint16_t port) {
    char host[HOST_NAME_MAX + 1] = "", ssh_port[8] = "22";
    /* It has the client's address and port, and then ours. */
    if (sscanf(variable("SSH_CONNECTION") ?: "", "%*s %*s %64s %7[0-9]", host, ssh_port) != 2)
        gethostname(host, sizeof host - 1);
    const struct passwd *user = getpwuid(getuid());
    const char *login = variable("SUDO_USER") ?: user ? user->pw_name : NULL;
    AUTO(free) char *destination = string_format("%s%s%s", login ?: "", login ? "@" : "", host);
    struct buffer command = {0};
    buffer_printf(&command, "ssh -N -L %u:127.0.0.1:%u ", port, port);
    if (strcmp(ssh_port, "22") != 0)
        buffer_printf(&command, "-p %s ", ssh_port);
    buffer_append_shell_word(&command, destination);
    return buffer_take_string(&command);
}

/* In a session of its own, so that Ctrl-C here does not close a browser that we started. */
static struct error *spawn_opener(const char *path) {
    posix_spawn_file_actions_t steps;
    posix_spawn_file_actions_init(&steps);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        posix_spawn_file_actions_addopen(&steps, fd, "/dev/null", O_RDWR, 0);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
    const char *argv[] = {"xdg-open", path, NULL};
    int failure = posix_spawnp(NULL, argv[0], &steps, &attributes, (char **)argv, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&steps);
    return failure ? error_new(ERROR_FAILED, "cannot run xdg-open: %s", strerror(failure)) : NULL;
}

struct error *browser_open(const char *address, struct redirect *redirect) {
    AUTO(free)
    char *path = string_format("%s/attune-gui-XXXXXX.html", variable("TMPDIR") ?: "/tmp");
    AUTO(fd) int fd = mkostemps(path, strlen(".html"), O_CLOEXEC);
    if (fd < 0)
        return error_from_errno("cannot write %s", path);
    redirect->path = MOVE(path);
    AUTO(free)
    char *page = string_format("<!doctype html><title>Attune</title>"
                               "<meta http-equiv=refresh content=\"0;url=%s\">"
                               "<a href=\"%s\">Open Attune</a>\n",
                               address, address);
    TRY(file_write_all(fd, bytes_of_string(page), redirect->path));
    return spawn_opener(redirect->path);
}

void redirect_deinit(struct redirect *redirect) {
    if (redirect->path)
        unlink(redirect->path);
    free(redirect->path);
}
