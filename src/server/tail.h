/* The end of what a program writes. A process of its own empties the pipe for as long as anyone can
 * write to it, so the program is neither held up by a busy server nor killed by one that ends. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

enum { TAIL_SIZE = 64 << 10 };

struct tail;

/* The caller closes `fd`, which is the pipe's end for writing. */
struct error *tail_new(struct tail **out, int *fd) MUST_USE;
void tail_free(struct tail *tail);
DEFINE_AUTO_FREE(tail)

/* Whether all that has been written so far can be read. */
bool tail_has_caught_up(const struct tail *tail);

/* Appends the last TAIL_SIZE bytes at most, and returns how many came before them. */
uint64_t tail_read(const struct tail *tail, struct buffer *out);
