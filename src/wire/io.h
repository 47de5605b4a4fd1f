/* The messages of the library that hooks calls on files, pipes and sockets. A call names its file
 * by the slot that the same thread last described it in. */
#pragma once

#include "wire/hook.h"

#include <sys/socket.h>

#define IO_VARIABLE "ATTUNE_IO"
#define IO_LIBRARY "libattune-io.so"

enum io_message {
    IO_FILE = HOOK_MESSAGE_END, /* struct io_file, and a path or struct io_socket */
    IO_BEGIN,                   /* struct io_begin, in case the call never ends */
    IO_END,                     /* struct io_end */
    IO_RING,                    /* nothing: it asked for io_uring or the kernel's AIO */
};

enum io_slot {
    IO_SLOT_SPARE = 1024, /* a descriptor's own slot is its number modulo this */
    IO_DESCRIPTOR_SLOTS,
    IO_SLOT_FAILED_OPEN = IO_DESCRIPTOR_SLOTS, /* from here on they need no description */
    IO_SLOT_MAPPINGS,
    IO_SLOT_FILE_SYSTEMS,
    IO_SLOT_UNKNOWN,
    IO_SLOT_NONE,
};

enum io_action {
    IO_READ,
    IO_WRITE,
    IO_STREAM_READ,
    IO_STREAM_WRITE,
    IO_RECEIVE,
    IO_SEND,
    IO_COPY,   /* from `source` to `file` */
    IO_SPLICE, /* likewise, but missing from the kernel's counts */
    IO_SYNC,   /* from here on they move no bytes */
    IO_RESIZE,
    IO_OPEN,
    IO_CLOSE,
    IO_ACCEPT,
    IO_CONNECT,
    IO_MAP,
    IO_ACTION_COUNT,
};

struct io_file {
    uint32_t slot;
    uint16_t mode; /* as stat has it */
    uint16_t device_major;
    uint64_t size;
};

struct io_socket {
    int32_t type, protocol;
    uint32_t local_size, peer_size; /* 0 for an address that it lacks */
    uint32_t is_listening;
    uint32_t is_served; /* others come to its local port */
    struct sockaddr_storage local, peer;
};

struct io_begin {
    uint64_t clock_ns;
    uint16_t stack, file, source;
    uint16_t action; /* enum io_action */
};

struct io_end {
    struct io_begin begin;
    uint64_t clock_ns, bytes;
};
