/* The shared memory through which a library in the target writes to the collector.
 *
 * Each process makes its own and hands it over, with a `struct wire_hello`, through the socket
 * that an environment variable names. It keeps no descriptor, and never waits for an answer.
 *
 * The memory is a header and a pool of blocks. A writer, which is one thread, claims a block,
 * appends messages, and seals it when it is full; the collector reads along, and frees sealed
 * blocks. So a busy thread can use the whole pool, and an idle one costs a page. A writer seals a
 * block before it claims the next, and sequence numbers give their order. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

/* Both sides come from one build, unless a user points a variable at an older library. */
enum { WIRE_VERSION = 2 };

enum {
    WIRE_BLOCK_SIZE = 16 << 10,
    WIRE_MAX_BLOCKS = 16 << 10, /* the header takes the place of block 0 */
    /* Past so many sealed blocks, messages are dropped: the collector is stuck, or gone. */
    WIRE_MAX_BACKLOG = 4 << 10,
    WIRE_TOKEN_LENGTH = 32,
    WIRE_COUNTERS_SIZE = 3 << 10,
};

/* A variable's value is "TOKEN:NUMBER:SOCKET". The token proves that the process comes from the
 * target, the number is a setting of the library's, and the socket's name is abstract. */
struct wire_hello {
    uint32_t version;
    uint32_t pid; /* as the process itself sees it */
    char token[WIRE_TOKEN_LENGTH];
};

struct wire_header {
    _Atomic uint32_t is_closed; /* the collector reads no more */
    _Atomic uint32_t backlog;
    _Atomic uint32_t round_count; /* how often the collector has begun to read */
    _Atomic uint64_t claim_count;
    _Atomic uint64_t dropped_count; /* of messages */
    _Atomic uint64_t claimed[WIRE_MAX_BLOCKS / 64];
    /* The library's own, which the collector can read however the process ends. */
    _Alignas(64) uint64_t counters[WIRE_COUNTERS_SIZE / sizeof(uint64_t)];
};

struct wire_block {
    _Atomic uint64_t sequence; /* from 1; 0 until the rest is set */
    _Atomic uint32_t size;     /* of the messages that are whole */
    _Atomic uint32_t is_sealed;
    uint32_t tid;
    /* If not 0, the block has no messages but a will of that size: one that its writer keeps up to
     * date in place, and that is read after all others, however the process ends. */
    _Atomic uint32_t will_size;
    uint8_t messages[WIRE_BLOCK_SIZE - 24];
};

/* The payload follows, padded to a multiple of 8 bytes. */
struct wire_message {
    uint32_t kind; /* each library has its own set */
    uint32_t size; /* of the payload */
};

enum { WIRE_MAX_PAYLOAD = 8 << 10 };

_Static_assert(sizeof(struct wire_block) == WIRE_BLOCK_SIZE &&
                   sizeof(struct wire_header) <= WIRE_BLOCK_SIZE,
               "the memory is an array of blocks");

static inline uint32_t wire_message_size(uint32_t payload_size) {
    return sizeof(struct wire_message) + (payload_size + 7) / 8 * 8;
}
