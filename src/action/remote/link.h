/* One end of the conversation between Attune and its recorder on another machine. Both ends are of
 * the same build, so the frames have no version. Sending queues a frame and never waits. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"

#include <poll.h>

enum {
    FRAME_SIZE_LIMIT = 16 << 20,
    PIECE_SIZE = 256 << 10, /* of a file; also what may wait in a link before sources hold back */
};

/* Numbers are LEB128, and strings end in a NUL. */
enum frame_kind {
    /* Either way; the number is 0, 1 or 2 for the target's standard input, output or error. */
    FRAME_STREAM_DATA,   /* number, bytes; none at the end */
    FRAME_STREAM_TAKEN,  /* number, size: there is room for so much more */
    FRAME_STREAM_CLOSED, /* number: nobody reads it any more */

    /* To the recorder. */
    FRAME_COLLECT, /* a request */
    FRAME_RECOVER, /* the folder of an earlier recorder */
    FRAME_GO,      /* answers FRAME_OPEN */
    FRAME_SIGNAL,  /* number, whether it is for the process group */
    FRAME_COMMAND, /* struct control_request */
    FRAME_WANT,    /* module id or 0, date or 0, path; a relative one is in the result */
    FRAME_RELEASE, /* the result has arrived, and may be removed */
    FRAME_PING,

    /* From the recorder. */
    FRAME_MESSAGE,     /* level, text, hint */
    FRAME_PROGRESS,    /* text */
    FRAME_OPEN,        /* the recorder's folder: a run is about to begin */
    FRAME_TRACE,       /* its next bytes */
    FRAME_TRACE_RESET, /* it starts again from its first byte */
    FRAME_STATUS,      /* struct control_status; answers FRAME_COMMAND */
    FRAME_READY,       /* whether the run is the last, the names of the result's files */
    FRAME_PIECE,       /* of the wanted file, packed with zstd */
    FRAME_FILE_END,    /* whether it is whole */
    FRAME_DONE,        /* exit status, and on failure the error's kind, message and hint */
};

struct frame {
    uint32_t kind;
    struct bytes body; /* lasts until the link next reads */
};

struct link {
    int in_fd, out_fd; /* borrowed */
    bool is_broken;    /* nothing more will come */
    struct buffer inbox, outbox;
    size_t taken, sent;
};

/* Makes the descriptors non-blocking. */
void link_init(struct link *link, int in_fd, int out_fd);
void link_deinit(struct link *link);
DEFINE_AUTO_DEINIT(link)

void link_send(struct link *link, enum frame_kind kind, struct bytes body);

/* Each letter of `fields` takes an argument: n a uint64_t, s a string or NULL, b `struct bytes`. */
void link_send_fields(struct link *link, enum frame_kind kind, const char *fields, ...);

static inline struct bytes link_unread(const struct link *link) {
    return bytes_slice(buffer_bytes(&link->inbox), link->taken, link->inbox.size - link->taken);
}

static inline size_t link_unsent_size(const struct link *link) {
    return link->outbox.size - link->sent;
}

/* The next frame, if all of it has come. It stays the next until it is popped. */
bool link_peek(struct link *link, struct frame *out);
void link_pop(struct link *link, const struct frame *frame);

/* Fills two entries for poll, and acts on what poll made of them. */
void link_watch(const struct link *link, struct pollfd *entries);
void link_move(struct link *link, const struct pollfd *entries);

/* These two wait, and give false once the link is broken. */
bool link_receive(struct link *link, struct frame *out);
bool link_flush(struct link *link);
