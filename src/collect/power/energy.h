/* The energy of the whole machine, from the processor's RAPL counters. */
#pragma once

#include "collect/recorder.h"

struct energy;

/* Through the powercap files, or else the kernel's `power` unit. An error has the step that lifts
 * it as its hint. */
struct error *energy_open(struct energy **out) MUST_USE;
void energy_free(struct energy *energy);
DEFINE_AUTO_FREE(energy)

const char *energy_origin(const struct energy *energy);

/* Defines the gauges, and takes the first reading. */
void energy_begin(struct energy *energy, struct recorder *recorder);

/* Records each zone's mean power since its last reading. A zone that has never counted, as in many
 * virtual machines, gets none. */
void energy_record(struct energy *energy, struct recorder *recorder);
bool energy_has_counted(const struct energy *energy);
