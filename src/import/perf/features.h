/* The optional sections of a perf.data file, which perf calls features. */
#pragma once

#include "import/perf/header.h"

enum { PERF_FEATURE_DIRECTORY = 24, PERF_FEATURE_COUNT = 256 };

bool perf_feature_is_used(uint64_t feature);

/* A feature that is damaged gives what comes before the damage. */
void perf_feature_read(struct perf_header *header, uint64_t feature, struct bytes bytes);

/* One or more build id records. */
void perf_feature_read_build_ids(struct perf_header *header, struct bytes records);

/* Writes the properties that describe the run and its machine, once the recorder has its origin. */
void perf_features_describe(const struct perf_header *header, struct recorder *recorder);
