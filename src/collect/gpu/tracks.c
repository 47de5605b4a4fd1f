#include "collect/gpu/tracks.h"

#include "base/clock.h"
#include "base/macros.h"
#include "collect/annotate.h"

#include <inttypes.h>
#include <stdio.h>

#define LONG_NS (2 * NS_PER_MS)
#define PACK_NS (5 * NS_PER_MS)
enum { FIRST_CREDIT = 50000 };

struct pack {
    uint64_t begin_ns;
    struct packed {
        struct gpu_stretch like; /* with a topic of 0 if they differ in that */
        uint64_t count, busy_ns;
    } parts[2];                /* transfers, and kernels */
    uint64_t covered_ns;       /* the device is known to be busy until then */
    struct packed *last_added; /* or NULL */
};

static void write_stretch(struct gpu_tracks *tracks, struct gpu_stretch stretch, uint32_t flags,
                          const char *details) {
    uint64_t begin_ns = recorder_time_ns(tracks->recorder, stretch.begin_ns);
    uint64_t end_ns = recorder_time_ns(tracks->recorder, stretch.end_ns);
    TRACE_ADD(tracks->recorder->writer, RECORD_INTERVAL, interval, end_ns, end_ns - begin_ns,
              stretch.topic, 0, stretch.process, flags | INTERVAL_OVERLAPS, details, stretch.queue);
}

static void write_pack(struct gpu_tracks *tracks, struct pack *pack) {
    for (struct packed *part = pack->parts; part < pack->parts + 2; part++) {
        if (part->count == 0)
            continue;
        struct gpu_stretch all = part->like;
        all.begin_ns = pack->begin_ns;
        all.end_ns = pack->begin_ns += part->busy_ns;
        if (!all.topic)
            all.topic = annotate_topic(tracks->recorder,
                                       all.is_kernel ? TOPIC_GPU_KERNEL : TOPIC_GPU_TRANSFER,
                                       tracks->api, all.is_kernel ? "[Kernels]" : "[Transfers]");
        char details[32];
        snprintf(details, sizeof details, "instances=%" PRIu64, part->count);
        write_stretch(tracks, all, INTERVAL_IS_ESTIMATE, details);
    }
    *pack = (struct pack){.covered_ns = pack->covered_ns};
}

static void add_to_pack(struct pack *pack, const struct gpu_stretch *stretch) {
    uint64_t begin_ns = MAX(stretch->begin_ns, pack->covered_ns);
    struct packed *part = &pack->parts[stretch->is_kernel];
    if (!pack->last_added)
        pack->begin_ns = begin_ns;
    if (part->count++ == 0)
        part->like = *stretch;
    if (part->like.topic != stretch->topic)
        part->like.topic = 0;
    if (part->like.queue != stretch->queue)
        part->like.queue = stretch->shared_queue;
    part->busy_ns += MAX(stretch->end_ns, begin_ns) - begin_ns;
    pack->last_added = part;
}

/* What the pack has past this moment is covered by a command of its own. */
static void cut_pack(struct pack *pack, uint64_t clock_ns, uint64_t end_ns) {
    uint64_t shared_ns = MAX(MIN(pack->covered_ns, end_ns), clock_ns) - clock_ns;
    if (pack->last_added)
        pack->last_added->busy_ns -= MIN(shared_ns, pack->last_added->busy_ns);
}

static int compare_stretches(const void *left, const void *right) {
    const struct gpu_stretch *a = left, *b = right;
    return COMPARE(a->shared_queue, b->shared_queue) ?: COMPARE(a->begin_ns, b->begin_ns);
}

void gpu_tracks_add(struct gpu_tracks *tracks, struct gpu_stretch *stretches, size_t count) {
    if (count == 0)
        return;
    qsort(stretches, count, sizeof *stretches, compare_stretches);
    struct pack pack = {0};
    for (const struct gpu_stretch *stretch = stretches; stretch < stretches + count; stretch++) {
        if (stretch > stretches && stretch->shared_queue != stretch[-1].shared_queue) {
            write_pack(tracks, &pack);
            pack.covered_ns = 0;
        }
        uint64_t credit =
            FIRST_CREDIT + recorder_time_ns(tracks->recorder, stretch->begin_ns) / PACK_NS;
        bool is_long = stretch->end_ns - stretch->begin_ns >= LONG_NS;
        if (pack.last_added && stretch->begin_ns > pack.begin_ns + PACK_NS)
            write_pack(tracks, &pack);
        if (is_long || (tracks->whole_count < credit && !pack.last_added)) {
            cut_pack(&pack, stretch->begin_ns, stretch->end_ns);
            write_pack(tracks, &pack);
            write_stretch(tracks, *stretch, 0, NULL);
            tracks->whole_count += !is_long;
        } else {
            add_to_pack(&pack, stretch);
        }
        pack.covered_ns = MAX(pack.covered_ns, stretch->end_ns);
    }
    write_pack(tracks, &pack);
}
