/* The target's end of a channel to the collector; wire/channel.h describes it. Nothing here
 * allocates or locks, and only `channel_await_reader` waits. A forked child has no channel until it
 * opens its own. */
#pragma once

#include "wire/channel.h"

#include <stdbool.h>
#include <stddef.h>
#include <sys/un.h>

/* Where the collector is. */
struct channel_address {
    char token[WIRE_TOKEN_LENGTH];
    uint64_t setting;
    char socket[sizeof((struct sockaddr_un *)0)->sun_path - 1];
};

/* False if `text`, which may be NULL, is not the value of one of our variables. */
bool channel_parse_address(const char *text, struct channel_address *out);

/* From one thread at a time, while none is open. False if no collector takes it. */
bool channel_open(const struct channel_address *address);

/* Whether this process has a channel that a collector still reads. */
bool channel_is_open(void);

/* Differs for each channel that a process, or one that it was forked from, has opened. */
uint64_t channel_id(void);

/* Whether half of the room for messages is taken. */
bool channel_is_congested(void);

/* For a process that is about to end: waits, for 100 ms at most, until the collector has handled
 * what has happened so far. */
void channel_await_reader(const struct channel_address *address);

/* WIRE_COUNTERS_SIZE bytes that start zeroed; NULL unless the channel is open. */
void *channel_counters(void);

/* One thread's place in the channel. It starts zeroed, and is not reentrant. */
struct channel_writer {
    struct wire_block *block;
    uint64_t channel_id;
    uint32_t size; /* with the message that is being written */
};

/* Room for a payload of at most WIRE_MAX_PAYLOAD bytes, to fill and then commit. NULL if there is
 * none: the message is counted as dropped. */
void *channel_reserve(struct channel_writer *writer, uint32_t kind, uint32_t size);

/* The two halves of that, for a message whose loss does not count, and a loss that is no message.
 */
void *channel_try_reserve(struct channel_writer *writer, uint32_t kind, uint32_t size);
void channel_count_dropped(void);

static inline void channel_commit(struct channel_writer *writer) {
    atomic_store_explicit(&writer->block->size, writer->size, memory_order_release);
}

/* Takes back a message that was reserved and not committed, if there is one. */
void channel_cancel(struct channel_writer *writer);

bool channel_send(struct channel_writer *writer, uint32_t kind, const void *payload, uint32_t size);

/* A zeroed payload, which the collector gets as the thread's last message unless the writer is
 * released first. The writer serves for nothing else. NULL if there is no room. */
void *channel_make_will(struct channel_writer *writer, uint32_t kind, uint32_t size);

/* Whether the writer's block is there: a fork leaves it behind. */
bool channel_holds(const struct channel_writer *writer);

/* Gives up the writer's block, as a thread must before it ends. */
void channel_release(struct channel_writer *writer);
