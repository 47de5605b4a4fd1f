/* What to do about the I/O that costs time, and what the figures leave out. */
#pragma once

#include "analysis/summary/section.h"

/* Outside pauses. */
uint64_t io_elapsed_ns(const struct findings *findings);

/* The time that the cost of I/O is held against: the elapsed time, or more with several threads. */
uint64_t io_scale_ns(const struct findings *findings);

/* Whether more passed no hook than loading the programs explains, and than this part of all. */
bool io_unhooked_exceeds(struct findings *findings, double part);

/* The size of the files that were mapped. */
uint64_t io_mapped_bytes(struct findings *findings);

/* Each adds advice at level 1. */
void io_advise(struct findings *findings, struct summary *summary);
void io_advise_on_gaps(struct findings *findings, struct summary *summary);
