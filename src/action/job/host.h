/* The ranks of a host run the same code, so only the last of them to end looks up symbols, for all.
 * It does so on that host, whose kernel and files no other may have. */
#pragma once

#include "action/action.h"
#include "collect/collect.h"

/* Shows that a rank is being recorded here. Returns a descriptor for `host_finalize` and for the
 * caller to close, or -1 where the file system has no locks. */
int host_enter(const char *job_path);

struct error *host_finalize(int presence, const char *job_path, uint32_t rank,
                            const struct request *request, struct console *console,
                            struct collection *collection) MUST_USE;
