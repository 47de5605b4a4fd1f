#include "collect/source.h"

#include <sys/epoll.h>

void session_watch(struct session *session, int fd) {
    /* Edge-triggered, because a perf event whose task is gone stays readable for ever. */
    epoll_ctl(session->epoll_fd, EPOLL_CTL_ADD, fd,
              &(struct epoll_event){.events = EPOLLIN | EPOLLET, .data.fd = fd});
}

void session_warn(struct session *session, struct error *trouble) {
    TRACE_ADD(session->recorder.writer, RECORD_NOTICE, notice, trouble->message, trouble->hint);
    if (session->listener.warning)
        session->listener.warning(session->listener.context, trouble->message, trouble->hint);
    error_free(trouble);
}

void session_pause(struct session *session, uint64_t clock_ns) {
    pauses_request(&session->recorder.pauses, clock_ns, true);
}

void session_resume(struct session *session, uint64_t clock_ns) {
    pauses_request(&session->recorder.pauses, clock_ns, false);
}

bool session_is_paused(const struct session *session) {
    return session_was_paused_at(session, UINT64_MAX);
}

bool session_was_paused_at(const struct session *session, uint64_t clock_ns) {
    return pauses_cover(&session->recorder.pauses, clock_ns);
}

bool session_will_drop(const struct session *session, uint64_t clock_ns) {
    return !session->is_steered_late && clock_ns < session->steered_ns &&
           session_was_paused_at(session, clock_ns);
}

void session_request_stop(struct session *session) { session->should_stop = true; }
