/* The messages of the library that tells where heap blocks and mappings lie, and when. */
#pragma once

#include "wire/hook.h"

/* Its number is the size of the smallest block to tell of. */
#define BLOCKS_VARIABLE "ATTUNE_BLOCKS"
#define BLOCKS_LIBRARY "libattune-blocks.so"

/* While the channel is congested, smaller blocks go untold. */
enum { BLOCKS_KEPT_SIZE = 64 << 10 };

enum blocks_message {
    BLOCKS_NEWS = HOOK_MESSAGE_END, /* struct blocks_news */
    BLOCKS_MAPPED_FILE,             /* struct blocks_news, and the path */
    BLOCKS_BEGAN,                   /* struct blocks_beginning: a program's first message */
    BLOCKS_FORKING,                 /* the 64-bit clock */
    BLOCKS_CONGESTED,               /* nothing */
};

enum blocks_news_kind {
    NEWS_ALLOCATED,
    NEWS_FREED,
    NEWS_PAGE_UNSURE, /* blocks below BLOCKS_KEPT_SIZE that begin in it may be freed untold */
    NEWS_MAPPED,
    NEWS_UNMAPPED,
    NEWS_REMAPPED, /* what the thread last unmapped is now here */
    NEWS_KIND_COUNT,
};

/* The clock is read after memory is gained and before it is given up, so the news of one address
 * has the right order across threads. */
struct blocks_news {
    uint64_t clock_ns;
    uint64_t address;
    uint64_t size : 48, stack : 12, kind : 4;
};

struct blocks_beginning {
    uint64_t clock_ns; /* of a fork, that of its parent's BLOCKS_FORKING */
    uint32_t is_fork;
    uint32_t obstacle; /* enum allocator_obstacle */
};
