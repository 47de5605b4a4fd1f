/* Puts the libraries that are embedded in the executable where a target's loader finds them.
 *
 * They go into a folder of the user's, named by their contents, and stay: a process that outlives
 * the collection still has their path in its environment, and nobody else must be able to put a
 * file there. Other users can read them, since the target may change its user. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"

/* For a process that has a folder of its own, and knows when to remove it. Borrows `folder`. */
void library_prefer_folder(const char *folder);

/* The path to load `contents` from, for the caller to free. */
struct error *library_place(const char *name, struct bytes contents, char **path) MUST_USE;

/* The same as an entry of LD_PRELOAD that is harmless to 32-bit and musl programs. An error if
 * the machine's loader rejects the library, whose entry point must exit with 0. */
struct error *library_place_for_preload(const char *name, struct bytes contents, char **entry)
    MUST_USE;

/* Likewise, without the trial, for a library that needs no libc. */
struct error *library_place_for_each_platform(const char *name, struct bytes contents, char **entry)
    MUST_USE;

/* An error if there is nowhere to put them. It leaves nothing behind. */
struct error *library_probe_places(void) MUST_USE;
