/* Tasks, frames, marks, counters and waits as Perfetto's track events. */
#pragma once

#include "output/export/export.h"
#include "perfetto.pb-c.h"

struct perfetto;

/* From perfetto.c: writes a packet, and gives the track of a thread or else a process, or 0. */
void perfetto_emit(struct perfetto *perfetto, Perfetto__TracePacket *packet);
uint64_t perfetto_owner_track(const struct profile *profile, uint32_t thread, uint32_t process);

void perfetto_write_timed(struct perfetto *perfetto, const struct export *export,
                          const struct extract *extract, const struct sieve *sieve);
