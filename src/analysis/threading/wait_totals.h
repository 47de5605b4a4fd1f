/* The summary's lines on the time that threads spent off the CPU. */
#pragma once

#include "analysis/summary/section.h"

/* Adds nothing to a result without recorded waits. */
void summary_add_wait_totals(struct findings *findings, struct summary *summary);
