/* Pairs the equal items of two sequences in order, as diff pairs lines. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* For each item of `b`, the index of its partner in `a`, or SIZE_MAX. The caller frees the array.
 * The pairs are a longest common subsequence; it takes time in proportion to the product of the
 * lengths that remain once the common start and end are set aside. */
size_t *sequence_pair(const uint32_t *a, size_t a_count, const uint32_t *b, size_t b_count);
