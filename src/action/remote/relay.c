#include "action/remote/recorder.h"
#include "action/remote/streams.h"
#include "base/clock.h"
#include "base/memory.h"
#include "collect/agent/library.h"
#include "collect/steer/control.h"
#include "trace/result.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

enum { TICK_MS = 100, HANG_UP_PATIENCE_MS = 2000 };
/* A cut cable closes nothing. Between recordings the other end may be busy finalizing. */
#define RECORDING_SILENCE_NS (60 * NS_PER_S)
#define IDLE_SILENCE_NS (3600 * NS_PER_S)

struct relay {
    struct link *user, collector;
    struct streams streams;
    pid_t pid; /* of the collector, and its process group */
    char *result_path;
    bool is_recording;
    int trace_fd;
    int answer_fds[2];
    struct buffer last_words; /* the collector's FRAME_DONE */
    uint64_t heard_ns;
};

static struct error *start_collector(struct relay *relay, const char *work, struct bytes request) {
    int pipes[STREAM_COUNT][2], ends[2], ours[STREAM_COUNT];
    for (int i = 0; i < STREAM_COUNT; i++)
        if (pipe2(pipes[i], O_CLOEXEC) != 0)
            return error_from_errno("cannot make a pipe");
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0 ||
        (relay->pid = fork()) < 0 || pipe2(relay->answer_fds, O_CLOEXEC) != 0)
        return error_from_errno("cannot start the collector");
    bool is_collector = relay->pid == 0;
    setpgid(relay->pid, 0);
    close(ends[!is_collector]);
    for (int i = 0; i < STREAM_COUNT; i++) {
        int its = pipes[i][i != STDIN_FILENO];
        ours[i] = pipes[i][i == STDIN_FILENO];
        if (is_collector) {
            dup2(its, i);
            close(ours[i]);
        }
        close(its);
    }
    link_init(&relay->collector, ends[is_collector], ends[is_collector]);
    if (is_collector) {
        for (int number = 1; number < NSIG; number++)
            signal(number, SIG_DFL);
        prctl(PR_SET_PDEATHSIG, SIGHUP);
        collector_run(&relay->collector, work, request);
        _exit(0);
    }
    streams_init(&relay->streams, relay->user, ours, false);
    return NULL;
}

/* Sends what the trace has gained: all of it, or as much as the network is ready for. */
static void follow_trace(struct relay *relay, bool to_its_end) {
    struct stat status;
    if (fstat(relay->trace_fd, &status) == 0 && status.st_nlink == 0) { /* by a ring buffer */
        close(MOVE_FD(relay->trace_fd));
        link_send_fields(relay->user, FRAME_TRACE_RESET, "");
    }
    if (relay->trace_fd < 0) {
        AUTO(free) char *path = string_format("%s/" RESULT_TRACE_FILE, relay->result_path);
        relay->trace_fd = open(path, O_RDONLY | O_CLOEXEC);
    }
    uint8_t data[1 << 16];
    for (ssize_t size; (to_its_end || link_unsent_size(relay->user) < PIECE_SIZE) &&
                       (size = read(relay->trace_fd, data, sizeof data)) > 0;)
        link_send(relay->user, FRAME_TRACE, bytes_of(data, size));
}

struct errand {
    const struct relay *relay;
    struct control_request request;
};

static void *run_errand(void *context) {
    AUTO(free) struct errand *errand = context;
    struct control_status status = {CONTROL_STOPPED};
    error_free(control_ask(errand->relay->result_path, &errand->request, &status));
    return write(errand->relay->answer_fds[1], &status, sizeof status) < 0 ? context : NULL;
}

/* In a thread, since the collector may need us before it can answer. */
static void pass_command(const struct relay *relay, struct cursor *body) {
    struct errand *errand = NEW(struct errand);
    errand->relay = relay;
    cursor_copy(body, &errand->request, sizeof errand->request);
    pthread_t thread;
    if (pthread_create(&thread, NULL, run_errand, errand) == 0)
        pthread_detach(thread);
    else
        free(errand);
}

static void hear_user(struct relay *relay, const struct frame *frame) {
    struct cursor body = cursor_over(frame->body);
    relay->heard_ns = clock_now_ns();
    if (frame->kind == FRAME_SIGNAL) {
        int number = (int)cursor_uleb128(&body);
        kill(cursor_uleb128(&body) ? -relay->pid : relay->pid, number);
    } else if (frame->kind == FRAME_COMMAND) {
        pass_command(relay, &body);
    } else if (frame->kind != FRAME_PING && !streams_handle(&relay->streams, frame)) {
        relay->is_recording |= frame->kind == FRAME_GO;
        link_send(&relay->collector, frame->kind, frame->body);
    }
}

static void hear_collector(struct relay *relay, const struct frame *frame) {
    if (frame->kind == FRAME_READY) {
        follow_trace(relay, true);
        close(MOVE_FD(relay->trace_fd));
        relay->is_recording = false;
    }
    if (frame->kind == FRAME_READY || frame->kind == FRAME_DONE)
        streams_drain(&relay->streams);
    if (frame->kind == FRAME_DONE)
        buffer_append(&relay->last_words, frame->body.data, frame->body.size);
    else
        link_send(relay->user, frame->kind, frame->body);
}

static void relay_once(struct relay *relay) {
    struct frame frame;
    for (; link_peek(relay->user, &frame); link_pop(relay->user, &frame))
        hear_user(relay, &frame);
    struct pollfd entries[5 + STREAM_COUNT] = {[4] = {relay->answer_fds[0], POLLIN}};
    link_watch(relay->user, entries);
    link_watch(&relay->collector, entries + 2);
    if (link_unsent_size(relay->user) >= PIECE_SIZE)
        entries[2].fd = -1;
    streams_watch(&relay->streams, entries + 5);
    poll(entries, COUNT_OF(entries), TICK_MS);
    link_move(relay->user, entries);
    link_move(&relay->collector, entries + 2);
    streams_move(&relay->streams, entries + 5);

    struct control_status status;
    if (entries[4].revents && read(entries[4].fd, &status, sizeof status) == sizeof status)
        link_send(relay->user, FRAME_STATUS, bytes_of(&status, sizeof status));
    for (; link_peek(&relay->collector, &frame); link_pop(&relay->collector, &frame))
        hear_collector(relay, &frame);
    if (relay->is_recording)
        follow_trace(relay, false);
    relay->user->is_broken |= clock_now_ns() - relay->heard_ns >
                              (relay->is_recording ? RECORDING_SILENCE_NS : IDLE_SILENCE_NS);
}

/* As a terminal does. The first signal ends the recording of an attached target, and is passed to
 * a launched one; the next ends the wait for one that ignores it. */
static void hang_up(struct relay *relay) {
    enum { STEP_MS = 20 };
    kill(-relay->pid, SIGHUP);
    shutdown(relay->collector.in_fd, SHUT_RDWR);
    streams_deinit(&relay->streams);
    for (int waited_ms = STEP_MS; !waitpid(relay->pid, NULL, WNOHANG); waited_ms += STEP_MS) {
        poll(NULL, 0, STEP_MS);
        if (waited_ms % HANG_UP_PATIENCE_MS == 0)
            kill(relay->pid, SIGHUP);
    }
}

/* Whether anything that the target started is still running, as a child that we have adopted. */
static bool has_orphans(void) {
    pid_t pid;
    do
        pid = waitpid(-1, NULL, WNOHANG);
    while (pid > 0);
    return pid == 0;
}

/* Orphans must not pile up as zombies, but the collector's id stays ours until we are done. */
static void reap_orphans(const struct relay *relay) {
    for (siginfo_t child = {0}; waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) == 0 &&
                                child.si_pid && child.si_pid != relay->pid;
         child.si_pid = 0)
        waitpid(child.si_pid, NULL, 0);
}

static void relay_run(struct relay *relay, const char *work, struct bytes request) {
    relay->result_path = string_format("%s/" RECORDER_RESULT, work);
    relay->heard_ns = clock_now_ns();
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    struct error *error = start_collector(relay, work, request);
    if (error) {
        collector_send_done(relay->user, 0, error);
        return;
    }
    while (!relay->user->is_broken && !relay->collector.is_broken && !relay->last_words.size) {
        relay_once(relay);
        reap_orphans(relay);
    }
    if (relay->user->is_broken)
        hang_up(relay);
    else
        waitpid(relay->pid, NULL, 0);
}

void recorder_main(const char *work, const char *home) {
    static struct link user;
    static struct relay relay = {&user, .trace_fd = -1}; /* an errand may outlast this call */
    AUTO(free) char *self = string_format("%s/attune-recorder", home);
    AUTO(free) char *folder = realpath(work, NULL) ?: string_copy(work);
    unlink(self);
    library_prefer_folder(home);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGHUP, SIG_IGN);
    signal(SIGCHLD, SIG_DFL);
    link_init(&user, STDIN_FILENO, STDOUT_FILENO);
    buffer_append_string(&user.outbox, "\n" RECORDER_GREETING RECORDER_READY "\n");

    struct frame frame;
    if (link_receive(&user, &frame) && frame.kind == FRAME_COLLECT)
        relay_run(&relay, folder, frame.body);
    else if (!user.is_broken)
        collector_recover(&user, cursor_string(&(struct cursor){frame.body.data, frame.body.size}));
    rmdir(folder);
    if (has_orphans())
        rmdir(home);
    else
        recorder_remove_tree(home);
    if (relay.last_words.size > 0)
        link_send(&user, FRAME_DONE, buffer_bytes(&relay.last_words));
    link_flush(&user);
}
