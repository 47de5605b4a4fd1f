/* A collection that the GUI started: `attune collect` in a session of its own, which outlives the
 * server. Nothing here waits for it longer than a moment. */
#pragma once

#include "base/error.h"

#include <jansson.h>
#include <stdbool.h>

struct run;

/* `order` has an analysis, a name or pattern for the result ("" for the usual one), and lists of
 * texts: options, environment (NAME=VALUE) and target. */
struct error *run_start(const char *folder, json_t *order, struct run **out) MUST_USE;

/* Leaves the collection and its target running. */
void run_free(struct run *run);
DEFINE_AUTO_FREE(run)

/* Notes the end of the run, and reaps all other children of the server. Takes NULL too. */
void run_reap(struct run *run);

/* Until the result is ready, or has failed. */
bool run_is_collecting(struct run *run);
const char *run_result_path(const struct run *run);

/* pause, resume, stop, or interrupt, which is the program's Ctrl-C. */
struct error *run_steer(struct run *run, const char *verb) MUST_USE;

json_t *run_describe(struct run *run);
