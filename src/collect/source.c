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
