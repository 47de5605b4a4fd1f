/* Fills a profile's tables from records. Stored ids are renumbered in order of first mention, so
 * the tables are dense, and a mention of what was never defined yields an unknown entry. */
#pragma once

#include "profile/profile.h"
#include "trace/reader.h"

enum { MARKER_COUNT = MARKER_UNSAMPLED + 1 };

struct loader {
    struct profile *profile;
    id_vector indexes[RECORD_KIND_COUNT];   /* by the stored id of a definition of that kind */
    id_vector cpu_indexes;                  /* by CPU number plus 1 */
    VECTOR(struct record_loop) loops;       /* with indexes for ids */
    VECTOR(struct profile_location) causes; /* by location: the instruction before, if certain */
};

void loader_init(struct loader *loader, struct profile *profile);
void loader_deinit(struct loader *loader);
DEFINE_AUTO_DEINIT(loader)

struct error *loader_read_trace(struct loader *loader, struct bytes file, const char *name,
                                struct trace_damage *damage) MUST_USE;

/* Replaces the symbols that were read before. False if the file is damaged, or leaves a location
 * of the trace without a place. */
bool loader_read_symbols(struct loader *loader, struct bytes file);

/* Gives every location a function and every CPU its core. Nothing is read after this. */
void loader_finish(struct loader *loader);

/* The steps of loader_finish that have files of their own. */
void loader_name_loops(struct loader *loader);
void loader_undo_skid(struct loader *loader);
