/* Four ways to multiply square matrices, each faster than the one before. */
#pragma once

#include <stddef.h>

/* One thread's part of c = a * b. The matrices are n by n, stored row after row, and c starts out
 * as zeros. */
struct task {
    const double *a, *b;
    double *c;
    size_t n;
    size_t first_row, end_row;
};

/* A block of b this many rows high and columns wide takes 128 KiB, which fits an L2 cache. */
enum { BLOCK_ROWS = 64, BLOCK_COLUMNS = 256 };

static inline size_t smaller(size_t x, size_t y) { return x < y ? x : y; }

void multiply_naive(const struct task *task);
void multiply_interchanged(const struct task *task);
void multiply_blocked(const struct task *task);
void multiply_vectorised(const struct task *task);
