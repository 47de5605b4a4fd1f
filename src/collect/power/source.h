/* The machine's energy, each selected CPU's frequency and idle states, and our own wake-ups, as
 * gauges. It sets no timer, but reads when the collection wakes anyway. What is missing gets a
 * property that says why. */
#pragma once

#include "collect/source.h"

struct source *power_source_open(struct session *session);

/* For `attune doctor`. Each gives words on how it would be measured, for the caller to free. */
struct error *power_probe_energy(char **detail) MUST_USE;
struct error *power_probe_frequency(char **detail) MUST_USE;
struct error *power_probe_states(char **detail) MUST_USE;
