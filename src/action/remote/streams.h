/* The target's standard input, output and error, carried over a link. Each has only so much on its
 * way at a time, so one whose reader is slow holds up neither the others nor the signals. */
#pragma once

#include "action/remote/link.h"

enum { STREAM_COUNT = 3 };

struct stream {
    int fd;         /* owned; -1 once it is closed */
    bool is_source; /* it is read at this end, and written at the other */
    bool has_ended;
    size_t unconfirmed_size; /* of a source */
    struct buffer pending;   /* of a sink */
};

struct streams {
    struct link *link;
    struct stream each[STREAM_COUNT];
};

/* Takes the descriptors. An input of -1 is empty. */
void streams_init(struct streams *streams, struct link *link, const int *fds, bool reads_input);
void streams_deinit(struct streams *streams);

/* Fills STREAM_COUNT entries for poll, and acts on what poll made of them. */
void streams_watch(const struct streams *streams, struct pollfd *entries);
void streams_move(struct streams *streams, const struct pollfd *entries);

/* False if the frame is about something else. */
bool streams_handle(struct streams *streams, const struct frame *frame);

/* Sends all that the sources hold now, so that it comes before the next frame. */
void streams_drain(struct streams *streams);

/* Waits until the sinks have taken all that has come. */
void streams_flush(struct streams *streams);
