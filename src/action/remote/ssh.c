#include "action/remote/ssh.h"

#include "action/remote/recorder.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <spawn.h>
#include <sys/random.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <termios.h>

extern const struct bytes embedded_recorder;

enum { LINE_SIZE_LIMIT = 4096, SSH_OWN_FAILURE = 255 };
#define GOODBYE_PATIENCE_NS (5 * NS_PER_S)

const struct action_option option_target_system = {
    .name = "target-system",
    .value_name = "ssh:[USER@]HOST[:PORT]",
    .help = "Record on that machine, through your ssh. Nothing need be installed there.",
};

const struct action_option option_target_tmp_dir = {
    .name = "target-tmp-dir",
    .value_name = "DIR",
    .help = "Where that machine keeps the result while recording; /tmp by default.",
};

const struct action_option option_target_install_dir = {
    .name = "target-install-dir",
    .value_name = "DIR",
    .help = "Where the recorder runs from on that machine; -target-tmp-dir by default.",
};

/* One command, so that the shell has read all of it before the recorder's bytes come. */
static const char script[] =
    "{\n"
    "say() { printf '\\n" RECORDER_GREETING "%s\\n' \"$*\"; }\n"
    "fail() { say \"$1\" \"${why##*: }\"; exit; }\n"
    "why=$(uname -sm 2>&1); [ \"$why\" = \"$machine\" ] || fail machine\n"
    "work=$tmp/$name home=$install/$name.bin\n"
    "[ -d \"$install\" ] || home=$install\n"
    "why=$(mkdir -m 700 -- \"$work\" 2>&1) || fail tmp\n"
    "trap 'rmdir -- \"$work\"' EXIT\n"
    "why=$(mkdir -m 711 -- \"$home\" 2>&1) || fail install\n"
    "program=$(CDPATH= cd -- \"$home\" && pwd)/attune-recorder\n"
    "trap 'rm -f \"$program\"; rmdir -- \"$home\" \"$work\"' EXIT\n"
    "trap exit HUP PIPE TERM\n"
    "say send\n"
    "why=$(exec 2>&1; umask 077; head -c $size >\"$program\" && chmod 700 \"$program\" &&\n"
    "    [ $(wc -c <\"$program\") -eq $size ]) || fail install\n"
    "why=$(\"$program\" 2>&1) || fail run\n"
    "exec \"$program\" \"$work\" \"${program%/*}\"\n"
    "}\n";

static const int passed_signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2};

/* ssh puts these into commands of its configuration, such as ProxyCommand. */
static bool is_plain_name(const char *name, size_t length) {
    for (size_t i = 0; i < length; i++)
        if (!isalnum((unsigned char)name[i]) && !strchr("%+-./:@_", name[i]))
            return false;
    return length > 0 && *name != '-';
}

/* Gives "user@host" and the port, which is "" if there is none. */
static struct error *parse_system(const char *text, char **name, const char **port) {
    AUTO(error) struct error *refusal =
        error_hint(error_new(ERROR_USAGE, "-target-system cannot be '%s'", text),
                   "write ssh:HOST, ssh:USER@HOST or ssh:USER@HOST:PORT, with an IPv6 address in "
                   "brackets");
    if (!text_starts_with(text, "ssh:"))
        return MOVE(refusal);
    const char *user = text + strlen("ssh:"), *at = strrchr(user, '@'), *host = at ? at + 1 : user;
    int user_length = (int)(host - user);
    bool has_brackets = *host == '[' && strchr(host, ']');
    host += has_brackets;
    size_t length = strcspn(host, has_brackets ? "]" : ":");
    const char *rest = host + length + has_brackets;
    *port = *rest ? rest + 1 : rest;
    unsigned long number = strtoul(*port, NULL, 10);
    if (!is_plain_name(host, length) || (at && !is_plain_name(user, at - user)) ||
        (*rest && (*rest != ':' || (*port)[strspn(*port, "0123456789")] || number < 1 ||
                   number > UINT16_MAX)))
        return MOVE(refusal);
    *name = string_format("%.*s%.*s", user_length, user, (int)length, host);
    return NULL;
}

/* It stays in our process group, to be able to ask for a password, and so gets the terminal's
 * signals. It inherits them ignored: they are for the target, which only it can reach. */
static int spawn_deaf(struct ssh *ssh, char *const *argv, int link_fd, int error_fd) {
    sigset_t watched;
    sigemptyset(&watched);
    struct sigaction old[COUNT_OF(passed_signals)];
    for (size_t i = 0; i < COUNT_OF(old); i++) {
        sigaction(passed_signals[i], &(struct sigaction){.sa_handler = SIG_IGN}, &old[i]);
        if (passed_signals[i] != SIGHUP || old[i].sa_handler != SIG_IGN) /* under nohup */
            sigaddset(&watched, passed_signals[i]);
    }
    posix_spawn_file_actions_t steps;
    posix_spawn_file_actions_init(&steps);
    posix_spawn_file_actions_adddup2(&steps, link_fd, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&steps, link_fd, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&steps, error_fd, STDERR_FILENO);
    int failure = posix_spawnp(&ssh->pid, argv[0], &steps, NULL, argv, environ);
    posix_spawn_file_actions_destroy(&steps);
    sigprocmask(SIG_BLOCK, &watched, &ssh->old_mask);
    for (size_t i = 0; i < COUNT_OF(old); i++)
        sigaction(passed_signals[i], &old[i], NULL);
    ssh->signal_fd = signalfd(-1, &watched, SFD_CLOEXEC | SFD_NONBLOCK);
    return failure;
}

static struct error *start(struct ssh *ssh, const char *port, struct console *console) {
    AUTO(vector) VECTOR(const char *) argv = {0};
    static const char *const fixed[] = {"ssh", "-T", "-oRemoteCommand=none",
                                        "-oServerAliveInterval=15"};
    for (size_t i = 0; i < COUNT_OF(fixed); i++)
        vector_push(&argv, fixed[i]);
    const char *const rest[] = {"-p", port, "--", ssh->name, "exec sh", NULL};
    for (size_t i = *port ? 0 : 2; i < COUNT_OF(rest); i++)
        vector_push(&argv, rest[i]);

    int link_fds[2], error_fds[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, link_fds) != 0 ||
        pipe2(error_fds, O_CLOEXEC) != 0)
        return error_from_errno("cannot make pipes to ssh");
    AUTO(fd) int its_link_fd = link_fds[1];
    AUTO(fd) int its_error_fd = error_fds[1];
    link_init(&ssh->link, link_fds[0], link_fds[0]);
    ssh->error_fd = error_fds[0];
    fcntl(ssh->error_fd, F_SETFL, O_NONBLOCK);
    ssh->console = console;
    signal(SIGCHLD, SIG_DFL);
    errno = spawn_deaf(ssh, (char *const *)argv.items, its_link_fd, its_error_fd);
    if (errno)
        return error_hint(error_from_errno("cannot run ssh"), "install the OpenSSH client");
    signal(SIGPIPE, SIG_IGN);
    return NULL;
}

/* What ssh and login scripts say is kept apart from the target's standard error. */
static void read_remarks(struct ssh *ssh) {
    char data[LINE_SIZE_LIMIT];
    ssize_t size = read(ssh->error_fd, data, sizeof data);
    for (ssize_t i = 0; i < size; i++) {
        if (data[i] != '\n' && data[i] != '\r' && ssh->line.size < LINE_SIZE_LIMIT) {
            buffer_append(&ssh->line, &data[i], 1);
        } else if (ssh->line.size > 0) {
            console_say(ssh->console, MESSAGE_INFO, "[ssh] %s", buffer_string(&ssh->line));
            buffer_deinit(&ssh->last_line);
            ssh->last_line = ssh->line;
            ssh->line = (struct buffer){0};
        }
    }
    if (size == 0)
        close(MOVE_FD(ssh->error_fd));
}

bool ssh_wait(struct ssh *ssh, struct pollfd *entries, size_t count, int timeout_ms,
              struct signalfd_siginfo *signal) {
    link_watch(&ssh->link, entries);
    entries[2] = (struct pollfd){ssh->error_fd, POLLIN};
    entries[3] = (struct pollfd){ssh->signal_fd, POLLIN};
    poll(entries, count, timeout_ms);
    link_move(&ssh->link, entries);
    if (entries[2].revents)
        read_remarks(ssh);
    return entries[3].revents && read(ssh->signal_fd, signal, sizeof *signal) > 0;
}

/* Gives its exit status, or -1 if it had to be killed. */
static int reap(struct ssh *ssh, uint64_t patience_ns) {
    enum { STEP_MS = 5 };
    int status = 0;
    shutdown(ssh->link.out_fd, SHUT_WR);
    for (uint64_t end_ns = clock_now_ns() + patience_ns; !waitpid(ssh->pid, &status, WNOHANG);) {
        if (clock_now_ns() >= end_ns)
            kill(ssh->pid, SIGKILL);
        poll(NULL, 0, STEP_MS);
    }
    ssh->pid = 0;
    for (int i = 0; i < 16; i++) /* as much as a pipe holds */
        read_remarks(ssh);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

static struct error *explain_silence(struct ssh *ssh) {
    bool is_refused = reap(ssh, GOODBYE_PATIENCE_NS) == SSH_OWN_FAILURE;
    return error_hint(
        error_new(ERROR_FAILED, "cannot %s %s: %s", is_refused ? "log in to" : "run sh on",
                  ssh->name,
                  ssh->last_line.size ? buffer_string(&ssh->last_line) : "the session ended"),
        "check that `ssh %s sh -c true` works", ssh->name);
}

/* The script's or the recorder's next line, from among whatever login scripts print. */
static struct error *await_line(struct ssh *ssh, struct buffer *line) {
    for (const size_t greeting_size = strlen(RECORDER_GREETING);;) {
        struct bytes unread = link_unread(&ssh->link);
        const uint8_t *end = unread.size > 0 ? memchr(unread.data, '\n', unread.size) : NULL;
        struct pollfd entries[SSH_ENTRY_COUNT];
        struct signalfd_siginfo signal;
        if (end) {
            size_t size = end - unread.data;
            ssh->link.taken += size + 1;
            if (size < greeting_size || memcmp(unread.data, RECORDER_GREETING, greeting_size) != 0)
                continue;
            buffer_append(line, unread.data + greeting_size, size - greeting_size);
            return NULL;
        }
        if (ssh->link.is_broken || unread.size > FRAME_SIZE_LIMIT)
            return explain_silence(ssh);
        if (ssh_wait(ssh, entries, COUNT_OF(entries), -1, &signal))
            return error_new(ERROR_FAILED, "interrupted while connecting to %s", ssh->name);
    }
}

struct setup {
    const char *machine, *tmp, *install;
};

static struct error *expect(struct ssh *ssh, const struct setup *setup, const char *wanted) {
    AUTO(buffer) struct buffer line = {0};
    TRY(await_line(ssh, &line));
    AUTO(free) char *step = buffer_take_string(&line);
    char *why = strchrnul(step, ' ');
    if (*why)
        *why++ = '\0';
    if (strcmp(step, wanted) == 0)
        return NULL;
    reap(ssh, GOODBYE_PATIENCE_NS);
    const char *cause = *why ? why : "the disk took only part of it";
    if (strcmp(step, "machine") == 0)
        return error_hint(error_new(ERROR_FAILED, "%s is %s, and this Attune records only on %s",
                                    ssh->name, cause, setup->machine),
                          "record there with a tool that is built for it, and copy the result; "
                          "`attune import` reads what `perf record` writes");
    if (strcmp(step, "tmp") == 0)
        return error_hint(error_new(ERROR_FAILED, "cannot make a folder in %s on %s: %s",
                                    setup->tmp, ssh->name, cause),
                          "give -target-tmp-dir a writable folder that has room");
    if (strcmp(step, "run") == 0)
        return error_hint(error_new(ERROR_FAILED, "cannot run the recorder from %s on %s: %s",
                                    setup->install, ssh->name, cause),
                          "if it is mounted noexec, give -target-install-dir a folder that is not");
    return error_hint(error_new(ERROR_FAILED, "cannot copy the recorder to %s on %s: %s",
                                setup->install, ssh->name, cause),
                      "make room, or name other folders with -target-tmp-dir and "
                      "-target-install-dir");
}

static struct error *send_recorder(struct ssh *ssh, const struct request *request) {
    struct utsname names;
    uname(&names);
    AUTO(free) char *machine = string_format("%s %s", names.sysname, names.machine);
    struct setup setup = {machine, request_value(request, &option_target_tmp_dir, "/tmp")};
    setup.install = request_value(request, &option_target_install_dir, setup.tmp);
    uint64_t id;
    if (getrandom(&id, sizeof id, 0) != sizeof id)
        return error_from_errno("cannot make up a name for a folder");

    struct buffer *out = &ssh->link.outbox;
    buffer_printf(out,
                  "name=" RECORDER_FOLDER_PREFIX "%016" PRIx64 " size=%zu machine='%s' tmp=", id,
                  embedded_recorder.size, machine);
    buffer_append_shell_word(out, setup.tmp);
    buffer_append_string(out, " install=");
    buffer_append_shell_word(out, setup.install);
    buffer_printf(out, "; %s", script);
    TRY(expect(ssh, &setup, "send"));
    buffer_append(out, embedded_recorder.data, embedded_recorder.size);
    return expect(ssh, &setup, RECORDER_READY);
}

struct error *ssh_connect(struct ssh *ssh, const struct request *request, struct console *console) {
    const char *port = "";
    TRY(parse_system(request_value(request, &option_target_system, ""), &ssh->name, &port));
    AUTO(fd) int terminal_fd = open("/dev/tty", O_RDONLY | O_CLOEXEC);
    struct termios terminal;
    bool has_terminal = tcgetpgrp(terminal_fd) == getpgrp() && !tcgetattr(terminal_fd, &terminal);
    TRY(start(ssh, port, console));
    struct error *error = send_recorder(ssh, request);
    if (error && ssh->pid) { /* it may be asking for a password, with the echo off */
        reap(ssh, 0);
        if (has_terminal)
            tcsetattr(terminal_fd, TCSAFLUSH, &terminal);
    }
    return error;
}

void ssh_close(struct ssh *ssh, bool in_order) {
    if (ssh->pid)
        reap(ssh, in_order ? GOODBYE_PATIENCE_NS : 0);
}

void ssh_deinit(struct ssh *ssh) {
    if (ssh->console) {
        ssh_close(ssh, true);
        auto_fd(&ssh->link.in_fd);
        auto_fd(&ssh->error_fd);
        for (struct signalfd_siginfo late; read(ssh->signal_fd, &late, sizeof late) > 0;)
            continue;
        auto_fd(&ssh->signal_fd);
        sigprocmask(SIG_SETMASK, &ssh->old_mask, NULL);
    }
    link_deinit(&ssh->link);
    buffer_deinit(&ssh->line);
    buffer_deinit(&ssh->last_line);
    free(ssh->name);
}
