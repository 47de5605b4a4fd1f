/* Writes when each device was busy, as intervals. A command has one of its own while there is
 * credit for that, and always if it is long. Otherwise those of a few milliseconds are packed into
 * one for each task and queue, which is as long as the device was busy with that. */
#pragma once

#include "collect/recorder.h"

struct gpu_stretch {
    uint64_t begin_ns, end_ns; /* clock readings */
    uint32_t topic, queue, process;
    uint32_t device; /* any number that tells it from the others in the same call */
};

/* Starts zeroed but for the first. */
struct gpu_tracks {
    struct recorder *recorder;

    /* Private. */
    uint64_t whole_count;
};

/* Sorts them. Those of later calls should lie later. */
void gpu_tracks_add(struct gpu_tracks *tracks, struct gpu_stretch *stretches, size_t count);
