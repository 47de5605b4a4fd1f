/* Puts things in order of time. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct moment {
    uint64_t time_ns;
    size_t index;
};

/* A stable radix sort, since a result may have many millions of them. It replaces the array. */
void moments_sort(struct moment **moments, size_t count);
