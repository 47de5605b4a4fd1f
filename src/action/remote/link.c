#include "action/remote/link.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>

struct frame_header {
    uint32_t kind, size;
};

void link_init(struct link *link, int in_fd, int out_fd) {
    *link = (struct link){in_fd, out_fd};
    fcntl(in_fd, F_SETFL, O_NONBLOCK);
    fcntl(out_fd, F_SETFL, O_NONBLOCK);
}

void link_deinit(struct link *link) {
    buffer_deinit(&link->inbox);
    buffer_deinit(&link->outbox);
}

static void drop_front(struct buffer *buffer, size_t *size) {
    if (*size == 0 || *size < buffer->size / 2)
        return;
    buffer->size -= *size;
    memmove(buffer->data, buffer->data + *size, buffer->size);
    *size = 0;
}

/* A failure does not break the link: the other end's last words may still be on their way. */
static void write_some(struct link *link) {
    ssize_t size = write(link->out_fd, link->outbox.data + link->sent, link_unsent_size(link));
    if (size >= 0)
        link->sent += size;
    else if (errno != EAGAIN && errno != EINTR)
        link->sent = link->outbox.size;
    drop_front(&link->outbox, &link->sent);
}

static void read_some(struct link *link) {
    drop_front(&link->inbox, &link->taken);
    ssize_t size = read(link->in_fd, buffer_reserve(&link->inbox, PIECE_SIZE), PIECE_SIZE);
    if (size > 0)
        link->inbox.size += size;
    else if (size == 0 || (errno != EAGAIN && errno != EINTR))
        link->is_broken = true;
}

void link_send(struct link *link, enum frame_kind kind, struct bytes body) {
    struct frame_header header = {kind, body.size};
    buffer_append(&link->outbox, &header, sizeof header);
    buffer_append(&link->outbox, body.data, body.size);
    write_some(link);
}

void link_send_fields(struct link *link, enum frame_kind kind, const char *fields, ...) {
    AUTO(buffer) struct buffer body = {0};
    va_list arguments;
    va_start(arguments, fields);
    for (; *fields; fields++) {
        if (*fields == 'n') {
            buffer_append_uleb128(&body, va_arg(arguments, uint64_t));
        } else if (*fields == 's') {
            const char *text = va_arg(arguments, const char *) ?: "";
            buffer_append(&body, text, strlen(text) + 1);
        } else {
            struct bytes bytes = va_arg(arguments, struct bytes);
            buffer_append(&body, bytes.data, bytes.size);
        }
    }
    va_end(arguments);
    link_send(link, kind, buffer_bytes(&body));
}

bool link_peek(struct link *link, struct frame *out) {
    struct cursor cursor = cursor_over(link_unread(link));
    struct frame_header header;
    cursor_copy(&cursor, &header, sizeof header);
    link->is_broken |= header.size > FRAME_SIZE_LIMIT;
    *out = (struct frame){header.kind, cursor_bytes(&cursor, header.size)};
    return !cursor.failed;
}

void link_pop(struct link *link, const struct frame *frame) {
    link->taken += sizeof(struct frame_header) + frame->body.size;
}

void link_watch(const struct link *link, struct pollfd *entries) {
    entries[0] = (struct pollfd){link->is_broken ? -1 : link->in_fd, POLLIN};
    entries[1] = (struct pollfd){link_unsent_size(link) > 0 ? link->out_fd : -1, POLLOUT};
}

void link_move(struct link *link, const struct pollfd *entries) {
    if (entries[0].revents)
        read_some(link);
    if (entries[1].revents)
        write_some(link);
}

static void wait_and_move(struct link *link) {
    struct pollfd entries[2];
    link_watch(link, entries);
    poll(entries, COUNT_OF(entries), -1);
    link_move(link, entries);
}

bool link_receive(struct link *link, struct frame *out) {
    while (!link_peek(link, out)) {
        if (link->is_broken)
            return false;
        wait_and_move(link);
    }
    link_pop(link, out);
    return true;
}

bool link_flush(struct link *link) {
    while (!link->is_broken && link_unsent_size(link) > 0)
        wait_and_move(link);
    return !link->is_broken;
}
