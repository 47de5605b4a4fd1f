/* Pauses, resumes and ends a recording as the options and `attune command` ask. */
#pragma once

#include "collect/source.h"
#include "collect/steer/control.h"

struct steering {
    bool asked_to_stop; /* by the user, who now waits for the result */
    bool was_commanded; /* to stop, before the duration was over */

    /* Private. */
    struct session *session;
    struct steering_options options;
    const char *result_path;
    uint64_t trimmed_bytes;
    struct control *control; /* NULL where the result cannot hold a socket */
    struct control_status status;
    bool said_paused;
    unsigned said_count;
};

/* `pid` and `program` are the target's, for the status. */
void steering_init(struct steering *steering, struct session *session,
                   const struct collect_options *options, pid_t pid, const char *program);

/* Ends the wait of those who asked for a stop. It may be called again. */
void steering_deinit(struct steering *steering);

/* Carries out what has been asked, or has come due. */
void steering_poll(struct steering *steering);

/* From now on there is nothing to pause or mark. */
void steering_note_stopped(struct steering *steering);

/* With a ring buffer, drops what is too old from a trace that has been flushed up to `end_ns`. */
struct error *steering_trim(struct steering *steering, uint64_t end_ns, bool is_last) MUST_USE;

/* An error once the result has reached its limit. */
struct error *steering_check_size(const struct steering *steering) MUST_USE;
