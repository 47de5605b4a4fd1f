/* The near end of a remote collection: a connection to the recorder, and the result that it fills.
 * Nothing that comes from there is trusted, and none of it chooses a path outside the result. */
#pragma once

#include "action/remote/ssh.h"
#include "action/remote/streams.h"
#include "collect/steer/control.h"
#include "trace/result.h"

struct remote_session {
    struct ssh ssh;
    struct console *console;
    struct streams streams;   /* zeroed where there is no target */
    struct new_result result; /* its path is NULL between runs */
    bool is_recording;
    bool has_whole_trace;    /* all that was streamed has been stored */
    struct control *control; /* NULL unless the result can be steered */

    /* Private. */
    unsigned stop_request_count;
    uint64_t pinged_ns;
};

void remote_session_deinit(struct remote_session *session);
DEFINE_AUTO_DEINIT(remote_session)

/* Waits for a frame that answers or asks something. Meanwhile it carries the target's streams,
 * signals, commands, messages and the growing trace. */
struct error *remote_session_next(struct remote_session *session, struct frame *out) MUST_USE;

/* For a frame that makes no sense where it came. */
struct error *remote_session_confusion(const struct remote_session *session) RETURNS_ERROR;

/* Ends the wait of whoever asked for a stop, and lets go of the result. */
void remote_session_close_result(struct remote_session *session);
