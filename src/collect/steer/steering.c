#include "collect/steer/steering.h"

#include "base/clock.h"
#include "collect/annotate.h"
#include "trace/property.h"
#include "trace/trim.h"

#include <inttypes.h>

/* A target may pause and resume itself all the time, which must not flood the terminal. */
enum { MOST_ANNOUNCEMENTS = 100 };

static void describe_time(struct recorder *recorder, const char *key, uint64_t time_ns) {
    if (time_ns)
        recorder_add_property(recorder, key, "%" PRIu64, time_ns);
}

void steering_init(struct steering *steering, struct session *session,
                   const struct collect_options *options, pid_t pid, const char *program) {
    *steering = (struct steering){
        .session = session, .options = options->steering, .result_path = options->result_path};
    steering->status.pid = pid;
    snprintf(steering->status.program, sizeof steering->status.program, "%s", program);
    /* Most collections are never steered, so it is `attune command` that tells of a failure. */
    error_free(control_new(options->result_path, &steering->control));
    if (steering->control)
        session_watch(session, control_fd(steering->control));
    if (steering->options.starts_paused)
        session_pause(session, 0);
    describe_time(&session->recorder, PROPERTY_RING_BUFFER, steering->options.ring_ns);
    describe_time(&session->recorder, PROPERTY_DURATION, steering->options.duration_ns);
    describe_time(&session->recorder, PROPERTY_RESUME_AFTER, steering->options.resume_after_ns);
}

void steering_deinit(struct steering *steering) {
    steering->status.state = CONTROL_STOPPED;
    if (steering->control)
        control_close(MOVE(steering->control), &steering->status);
}

static void update_status(struct steering *steering) {
    const struct session *session = steering->session;
    struct control_status *status = &steering->status;
    if (status->state == CONTROL_STOPPED)
        return;
    bool is_paused = session_is_paused(session);
    status->state = is_paused ? CONTROL_PAUSED : CONTROL_RECORDING;
    status->elapsed_ns = recorder_time_ns(&session->recorder, clock_now_ns());
    status->sample_count = session->recorder.sample_count;
    if (is_paused != steering->said_paused && steering->said_count < MOST_ANNOUNCEMENTS) {
        steering->said_count++;
        session->listener.note(session->listener.context,
                               is_paused ? "Collection paused." : "Collection resumed.");
    }
    steering->said_paused = is_paused;
}

static struct control_status obey(void *context, const struct control_request *request) {
    struct steering *steering = context;
    struct recorder *recorder = &steering->session->recorder;
    if (request->verb == CONTROL_STOP)
        steering->asked_to_stop = steering->was_commanded = true;
    if (steering->status.state == CONTROL_STOPPED)
        return steering->status;
    if (request->verb == CONTROL_PAUSE || request->verb == CONTROL_RESUME) {
        (request->verb == CONTROL_PAUSE ? session_pause : session_resume)(steering->session,
                                                                          clock_now_ns());
        steering->said_count = 0;
    }
    if (request->verb == CONTROL_MARK)
        annotate_mark(recorder, annotate_topic(recorder, TOPIC_MARK, NULL, request->name),
                      (struct owner){0}, clock_now_ns());
    update_status(steering);
    return steering->status;
}

void steering_poll(struct steering *steering) {
    struct steering_options *options = &steering->options;
    struct recorder *recorder = &steering->session->recorder;
    uint64_t elapsed_ns = recorder_time_ns(recorder, clock_now_ns());
    update_status(steering);
    if (options->resume_after_ns && elapsed_ns >= options->resume_after_ns) {
        session_resume(steering->session, recorder->origin_ns + options->resume_after_ns);
        options->resume_after_ns = 0;
        update_status(steering);
    }
    if (options->duration_ns && elapsed_ns >= options->duration_ns)
        steering->asked_to_stop = true;
    if (steering->control)
        control_serve(steering->control, obey, steering);
}

void steering_note_stopped(struct steering *steering) {
    steering->status.state = CONTROL_STOPPED;
    steering->status.sample_count = steering->session->recorder.sample_count;
}

struct error *steering_trim(struct steering *steering, uint64_t end_ns, bool is_last) {
    struct recorder *recorder = &steering->session->recorder;
    uint64_t ring_ns = steering->options.ring_ns;
    /* By waiting until the file has doubled, copying costs no more than recording does. */
    if (!ring_ns || end_ns <= ring_ns ||
        (!is_last && recorder->stored_bytes < 2 * steering->trimmed_bytes))
        return NULL;
    TRY(trace_trim(steering->result_path, recorder->fd, end_ns - ring_ns, &recorder->stored_bytes));
    steering->trimmed_bytes = recorder->stored_bytes;
    return NULL;
}

struct error *steering_check_size(const struct steering *steering) {
    uint64_t limit = steering->options.data_limit_bytes;
    if (!limit || steering->session->recorder.stored_bytes < limit)
        return NULL;
    return error_hint(
        error_new(ERROR_FAILED, "the data limit of %.3g MB is reached", (double)limit / (1 << 20)),
        "raise -data-limit, sample less often, or keep the end with -ring-buffer");
}
