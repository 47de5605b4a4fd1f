/* Debug files from the servers that DEBUGINFOD_URLS names. Threads may share a client. */
#pragma once

#include "base/bytes.h"

struct debuginfod;

/* NULL if no server is named, or libdebuginfod is not installed. */
struct debuginfod *debuginfod_new(void);
void debuginfod_free(struct debuginfod *client);

/* The file's path in the local cache, for the caller to free; or NULL. Once the servers have been
 * silent for 3 seconds, or a minute has gone in all, only the cache answers. */
char *debuginfod_fetch(struct debuginfod *client, struct bytes build_id);
