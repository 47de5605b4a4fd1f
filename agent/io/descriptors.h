/* What a descriptor stands for. The kernel is asked, so it does not matter who opened it or how.
 *
 * Each thread remembers the answers until a hook says that the number was closed or given out
 * again. Code that passes no hook can do that too, so an answer is also checked against the inode
 * once it is a millisecond old. */
#pragma once

#include "hook/hook.h"
#include "wire/io.h"

#include <limits.h>

struct descriptor {
    uint64_t identity, size, checked_ns;
    int fd;
    uint32_t generation; /* 0 if the entry is empty */
    uint32_t peer_hash;  /* not 0 if the socket is named after whom it last sent to */
};

/* Asking for a path costs more than the open did, so a file that comes again keeps its last. */
struct recent_path {
    uint64_t stamp; /* 0 if the entry is empty */
    uint8_t size;
    char text[247];
};

struct descriptors {
    struct descriptor known[IO_DESCRIPTOR_SLOTS];
    struct recent_path recent_paths[64];
    struct {
        struct io_file file;
        union {
            char path[PATH_MAX];
            struct io_socket socket;
        };
    } draft; /* too large for a signal's stack */
};

struct peer {
    const void *address; /* which the kernel has just read */
    uint32_t size;
};

void descriptors_prepare(void);

/* The slot, which is described to the collector if need be; IO_SLOT_NONE if `fd` is not open.
 * `path` may be NULL, and serves where there is no /proc. */
uint32_t descriptor_slot(struct hook_thread *thread, int fd, const char *path, uint64_t now_ns);

/* Likewise, without taking the slot of `other_fd`. */
uint32_t descriptor_slot_beside(struct hook_thread *thread, int fd, int other_fd, uint64_t now_ns);

/* After a socket was asked to connect, when it may not know its peer yet or any more. */
void descriptor_connected(struct hook_thread *thread, int fd, struct peer peer, uint64_t now_ns);

/* After a datagram went out. */
void descriptor_sent_to(struct hook_thread *thread, int fd, struct peer peer, uint64_t now_ns);

/* After a socket was bound, or began to listen. */
void descriptor_serves(int fd);

/* These may be called at any time, and make no system call. A negative `fd` is ignored. */
void descriptor_forget(int fd);
void descriptors_forget_all(void);
