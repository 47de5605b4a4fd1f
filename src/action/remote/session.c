#include "action/remote/session.h"

#include "base/clock.h"
#include "base/file.h"

#include <sys/signalfd.h>

/* The first two stop requests mean what they mean to a local collection. */
enum { TICK_MS = 100, STOP_REQUEST_LIMIT = 3 };
#define PING_INTERVAL_NS (5 * NS_PER_S)

void remote_session_close_result(struct remote_session *session) {
    if (session->control)
        control_close(MOVE(session->control), &(struct control_status){CONTROL_STOPPED});
    if (session->result.path)
        new_result_deinit(&session->result);
    session->result = (struct new_result){.trace_fd = -1};
}

void remote_session_deinit(struct remote_session *session) {
    remote_session_close_result(session);
    streams_deinit(&session->streams);
    ssh_deinit(&session->ssh);
}

struct error *remote_session_confusion(const struct remote_session *session) {
    return error_new(ERROR_FORMAT, "%s sent something that the recorder does not",
                     session->ssh.name);
}

static void pass_signal(struct remote_session *session, const struct signalfd_siginfo *signal) {
    bool is_from_terminal = signal->ssi_code == SI_KERNEL;
    link_send_fields(&session->ssh.link, FRAME_SIGNAL, "nn", (uint64_t)signal->ssi_signo,
                     (uint64_t)is_from_terminal);
    if (signal->ssi_signo != SIGUSR1 && signal->ssi_signo != SIGUSR2 &&
        ++session->stop_request_count >= STOP_REQUEST_LIMIT) {
        ssh_close(&session->ssh, false);
        session->ssh.link.is_broken = true;
    }
}

static void store_trace(struct remote_session *session, const struct frame *frame) {
    int fd = session->result.trace_fd;
    if (!session->is_recording || !session->has_whole_trace)
        return;
    struct error *error = NULL;
    if (frame->kind == FRAME_TRACE)
        error = file_write_all(fd, frame->body, session->result.path);
    else if (ftruncate(fd, 0) != 0 || lseek(fd, 0, SEEK_SET) != 0)
        error = error_from_errno("cannot write %s", session->result.path);
    session->has_whole_trace = !error;
    if (error)
        console_warn(session->console, error_hint(error, "make room before the recording ends"));
}

/* False if it is for whoever called `remote_session_next`. */
static bool handle(struct remote_session *session, const struct frame *frame) {
    struct console *console = session->console;
    struct cursor body = cursor_over(frame->body);
    if (frame->kind == FRAME_MESSAGE) {
        uint64_t level = cursor_uleb128(&body);
        const char *text = cursor_string(&body), *hint = cursor_string(&body);
        console->message(console, MIN(level, MESSAGE_WARNING), text, *hint ? hint : NULL);
    } else if (frame->kind == FRAME_PROGRESS) {
        const char *text = cursor_string(&body);
        bool is_plain = *text;
        for (const char *each = text; *each; each++)
            is_plain &= *each >= ' ' && *each <= '~';
        console->progress(console, is_plain ? text : NULL);
    } else if (frame->kind == FRAME_TRACE || frame->kind == FRAME_TRACE_RESET) {
        store_trace(session, frame);
    } else {
        return streams_handle(&session->streams, frame);
    }
    return true;
}

/* Waits one tick at most. True if a frame that it does not handle is next. */
static bool advance(struct remote_session *session, int control_fd, struct frame *frame) {
    struct link *link = &session->ssh.link;
    for (; link_peek(link, frame); link_pop(link, frame))
        if (!handle(session, frame))
            return true;
    if (link->is_broken)
        return false;
    if (clock_now_ns() - session->pinged_ns >= PING_INTERVAL_NS) {
        link_send_fields(link, FRAME_PING, "");
        session->pinged_ns = clock_now_ns();
    }
    struct pollfd entries[SSH_ENTRY_COUNT + 1 + STREAM_COUNT] = {
        [SSH_ENTRY_COUNT] = {control_fd, POLLIN}};
    struct pollfd *stream_entries = entries + SSH_ENTRY_COUNT + 1;
    if (session->streams.link)
        streams_watch(&session->streams, stream_entries);
    struct signalfd_siginfo signal;
    size_t count = COUNT_OF(entries) - (session->streams.link ? 0 : STREAM_COUNT);
    if (ssh_wait(&session->ssh, entries, count, TICK_MS, &signal))
        pass_signal(session, &signal);
    streams_move(&session->streams, stream_entries);
    return false;
}

static struct control_status pass_command(void *context, const struct control_request *request) {
    struct remote_session *session = context;
    struct link *link = &session->ssh.link;
    struct control_status status = {CONTROL_STOPPED};
    link_send(link, FRAME_COMMAND, bytes_of(request, sizeof *request));
    for (struct frame frame; request->verb != CONTROL_STOP && !link->is_broken;) {
        if (!advance(session, -1, &frame))
            continue;
        if (frame.kind == FRAME_STATUS && frame.body.size == sizeof status) {
            memcpy(&status, frame.body.data, sizeof status);
            link_pop(link, &frame);
        }
        break;
    }
    status.state = MIN(status.state, CONTROL_STOPPED);
    status.program[sizeof status.program - 1] = '\0';
    return status;
}

struct error *remote_session_next(struct remote_session *session, struct frame *out) {
    struct link *link = &session->ssh.link;
    bool is_steered = session->control && session->is_recording;
    for (;;) {
        bool was_broken = link->is_broken;
        if (advance(session, is_steered ? control_fd(session->control) : -1, out)) {
            link_pop(link, out);
            if (out->kind != FRAME_STATUS) /* that nobody waits for any more */
                return NULL;
        } else if (was_broken) {
            return error_new(ERROR_FAILED, "lost the connection to %s", session->ssh.name);
        } else if (is_steered) {
            control_serve(session->control, pass_command, session);
        }
    }
}
