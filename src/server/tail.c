#include "server/tail.h"

#include "base/memory.h"
#include "collect/helper.h"

#include <fcntl.h>
#include <poll.h>
#include <stdatomic.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

/* The ring is larger than what is read of it, so that a reader is seldom overtaken. */
enum { RING_SIZE = 16 * TAIL_SIZE };

struct ring {
    _Atomic uint64_t size; /* of all that has come */
    atomic_bool is_taking;
    uint8_t bytes[RING_SIZE];
};

struct tail {
    struct ring *ring;
    int fd; /* the pipe's end for reading, only to see what waits in it */
};

static _Noreturn void keep_taking(int fd, struct ring *ring) {
    helper_close_all_but(fd);
    for (ssize_t size = 1; size > 0;) {
        poll(&(struct pollfd){fd, POLLIN}, 1, -1);
        ring->is_taking = true;
        size_t at = ring->size % RING_SIZE;
        size = read(fd, ring->bytes + at, MIN(RING_SIZE - at, (size_t)TAIL_SIZE));
        ring->size += MAX(size, 0);
        ring->is_taking = false;
    }
    _exit(0);
}

struct error *tail_new(struct tail **out, int *fd) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return error_from_errno("cannot make a pipe");
    AUTO(fd) int writing_fd = ends[1];
    AUTO(tail) struct tail *tail = NEW(struct tail);
    tail->fd = ends[0];
    tail->ring =
        mmap(NULL, sizeof *tail->ring, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    AUTO(fd) int link_fd = -1;
    pid_t pid = tail->ring == MAP_FAILED ? -1 : helper_fork("attune-output", &link_fd);
    if (pid < 0)
        return error_from_errno("cannot start a process for the program's output");
    if (pid == 0)
        keep_taking(tail->fd, tail->ring);
    *out = MOVE(tail);
    *fd = MOVE_FD(writing_fd);
    return NULL;
}

void tail_free(struct tail *tail) {
    if (tail->ring != MAP_FAILED)
        munmap(tail->ring, sizeof *tail->ring);
    close(tail->fd);
    free(tail);
}

bool tail_has_caught_up(const struct tail *tail) {
    int waiting = 0;
    ioctl(tail->fd, FIONREAD, &waiting);
    return waiting == 0 && !tail->ring->is_taking;
}

uint64_t tail_read(const struct tail *tail, struct buffer *out) {
    for (;;) {
        uint64_t end = tail->ring->size, begin = end - MIN(end, (uint64_t)TAIL_SIZE);
        uint8_t *room = buffer_reserve(out, TAIL_SIZE);
        for (uint64_t at = begin; at < end; at++)
            room[at - begin] = tail->ring->bytes[at % RING_SIZE];
        atomic_thread_fence(memory_order_acquire);
        if (tail->ring->size + TAIL_SIZE <= begin + RING_SIZE) {
            out->size += end - begin;
            return begin;
        }
    }
}
