#include "action/remote/streams.h"

#include <errno.h>
#include <limits.h>
#include <sys/ioctl.h>

enum { WINDOW_SIZE = 1 << 20, READ_SIZE = 1 << 16 };

static void close_stream(struct stream *stream) {
    auto_fd(&stream->fd);
    stream->fd = -1;
    stream->pending.size = 0;
}

void streams_init(struct streams *streams, struct link *link, const int *fds, bool reads_input) {
    streams->link = link;
    for (int i = 0; i < STREAM_COUNT; i++)
        streams->each[i] = (struct stream){fds[i], (i == STDIN_FILENO) == reads_input};
    if (fds[STDIN_FILENO] < 0)
        link_send_fields(link, FRAME_STREAM_DATA, "n", (uint64_t)STDIN_FILENO);
}

void streams_deinit(struct streams *streams) {
    for (int i = 0; streams->link && i < STREAM_COUNT; i++) {
        close_stream(&streams->each[i]);
        buffer_deinit(&streams->each[i].pending);
    }
    streams->link = NULL;
}

/* Reading a terminal from the background would suspend us. */
static bool is_foreign_terminal(int fd) {
    pid_t group = tcgetpgrp(fd);
    return group > 0 && group != getpgrp();
}

void streams_watch(const struct streams *streams, struct pollfd *entries) {
    for (int i = 0; i < STREAM_COUNT; i++) {
        const struct stream *stream = &streams->each[i];
        bool has_work = stream->is_source ? stream->unconfirmed_size < WINDOW_SIZE &&
                                                !is_foreign_terminal(stream->fd)
                                          : stream->pending.size > 0;
        entries[i] =
            (struct pollfd){has_work ? stream->fd : -1, stream->is_source ? POLLIN : POLLOUT};
    }
}

static void read_source(struct streams *streams, uint64_t number) {
    struct stream *stream = &streams->each[number];
    uint8_t data[READ_SIZE];
    ssize_t size = read(stream->fd, data, sizeof data);
    if (size < 0 && (errno == EAGAIN || errno == EINTR))
        return;
    size = MAX(size, 0);
    stream->unconfirmed_size += size;
    link_send_fields(streams->link, FRAME_STREAM_DATA, "nb", number, bytes_of(data, size));
    if (size == 0)
        close_stream(stream);
}

/* The descriptor may be shared, so it stays blocking. A pipe that has room takes PIPE_BUF bytes. */
static void write_sink(struct streams *streams, uint64_t number) {
    struct stream *stream = &streams->each[number];
    struct buffer *pending = &stream->pending;
    size_t done = 0;
    while (done < pending->size && poll(&(struct pollfd){stream->fd, POLLOUT}, 1, 0) > 0) {
        ssize_t size = write(stream->fd, pending->data + done, MIN(pending->size - done, PIPE_BUF));
        if (size < 0 && errno != EAGAIN && errno != EINTR) {
            link_send_fields(streams->link, FRAME_STREAM_CLOSED, "n", number);
            close_stream(stream);
            return;
        }
        done += MAX(size, 0);
    }
    if (done > 0) {
        pending->size -= done;
        memmove(pending->data, pending->data + done, pending->size);
        link_send_fields(streams->link, FRAME_STREAM_TAKEN, "nn", number, (uint64_t)done);
    }
    if (stream->has_ended && pending->size == 0)
        close_stream(stream);
}

void streams_move(struct streams *streams, const struct pollfd *entries) {
    for (int i = 0; i < STREAM_COUNT; i++)
        if (entries[i].revents)
            (streams->each[i].is_source ? read_source : write_sink)(streams, i);
}

bool streams_handle(struct streams *streams, const struct frame *frame) {
    struct cursor body = cursor_over(frame->body);
    uint64_t number = cursor_uleb128(&body);
    if (frame->kind > FRAME_STREAM_CLOSED || !streams->link || number >= STREAM_COUNT)
        return false;
    struct stream *stream = &streams->each[number];
    if (frame->kind == FRAME_STREAM_TAKEN) {
        uint64_t size = cursor_uleb128(&body);
        stream->unconfirmed_size -= MIN(size, stream->unconfirmed_size);
    } else if (frame->kind == FRAME_STREAM_CLOSED) {
        close_stream(stream);
    } else if (stream->is_source || stream->pending.size > FRAME_SIZE_LIMIT) {
        return false;
    } else if (stream->fd >= 0) {
        struct bytes data = cursor_bytes(&body, cursor_left(&body));
        buffer_append(&stream->pending, data.data, data.size);
        stream->has_ended = data.size == 0;
        write_sink(streams, number);
    }
    return true;
}

void streams_drain(struct streams *streams) {
    for (int i = 0; i < STREAM_COUNT; i++) {
        struct stream *stream = &streams->each[i];
        int size;
        if (stream->is_source && ioctl(stream->fd, FIONREAD, &size) == 0)
            for (; size > 0 && stream->fd >= 0; size -= READ_SIZE)
                read_source(streams, i);
    }
}

void streams_flush(struct streams *streams) {
    for (int i = 0; streams->link && i < STREAM_COUNT; i++) {
        while (streams->each[i].pending.size > 0) {
            poll(&(struct pollfd){streams->each[i].fd, POLLOUT}, 1, -1);
            write_sink(streams, i);
        }
    }
}
