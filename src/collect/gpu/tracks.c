#include "collect/gpu/tracks.h"

#include "base/clock.h"
#include "base/macros.h"
#include "base/map.h"
#include "base/vector.h"

#include <inttypes.h>
#include <stdio.h>

#define LONG_NS (2 * NS_PER_MS)
#define PACK_NS (5 * NS_PER_MS)
enum { FIRST_CREDIT = 50000 };

/* The commands of one task in one queue. */
struct packed {
    struct gpu_stretch like; /* with the begin of the first and the end of the last */
    uint64_t count, busy_ns;
    uint64_t fresh_ns; /* of that, the time in which nothing earlier ran */
};

struct pack {
    uint64_t begin_ns, busy_ns;
    uint64_t head_ns;    /* the start of that busy time, which an earlier command covers */
    uint64_t covered_ns; /* the device is known to be busy until then */
    VECTOR(struct packed) parts;
    struct map places; /* in `parts`, from 1 */
    size_t last_place;
};

static void write_stretch(struct gpu_tracks *tracks, struct gpu_stretch stretch, uint32_t flags,
                          const char *details) {
    uint64_t begin_ns = recorder_time_ns(tracks->recorder, stretch.begin_ns);
    uint64_t end_ns = recorder_time_ns(tracks->recorder, stretch.end_ns);
    TRACE_ADD(tracks->recorder->writer, RECORD_INTERVAL, interval, end_ns, end_ns - begin_ns,
              stretch.topic, 0, stretch.process, flags | INTERVAL_OVERLAPS, details, stretch.queue);
}

/* The bars follow each other, and reach into each other as far as their commands overlapped. */
static void write_pack(struct gpu_tracks *tracks, struct pack *pack) {
    uint64_t end_ns = pack->begin_ns + pack->head_ns;
    vector_each (part, &pack->parts) {
        uint64_t length_ns = MIN(part->busy_ns, pack->busy_ns);
        end_ns += part->fresh_ns;
        struct gpu_stretch all = part->like;
        all.end_ns = part->fresh_ns ? MAX(end_ns, pack->begin_ns + length_ns)
                                    : MIN(all.begin_ns + length_ns, pack->begin_ns + pack->busy_ns);
        all.begin_ns = all.end_ns - length_ns;
        char details[32];
        snprintf(details, sizeof details, "instances=%" PRIu64, part->count);
        write_stretch(tracks, all, INTERVAL_IS_ESTIMATE, details);
    }
    vector_deinit(&pack->parts);
    map_deinit(&pack->places);
    *pack = (struct pack){.covered_ns = pack->covered_ns};
}

static uint64_t length_after(const struct gpu_stretch *stretch, uint64_t clock_ns) {
    return stretch->end_ns - MIN(MAX(stretch->begin_ns, clock_ns), stretch->end_ns);
}

static void add_to_pack(struct pack *pack, const struct gpu_stretch *stretch) {
    uint64_t key = map_pair(stretch->topic, stretch->queue);
    if (pack->parts.count == 0) {
        pack->begin_ns = stretch->begin_ns;
        pack->busy_ns = pack->head_ns = MAX(pack->covered_ns, pack->begin_ns) - pack->begin_ns;
    }
    size_t place = map_get(&pack->places, key);
    if (place == 0 || place > pack->parts.count) {
        struct packed first = {*stretch};
        first.like.end_ns = 0;
        vector_push(&pack->parts, first);
        map_put(&pack->places, key, place = pack->parts.count);
    }
    pack->last_place = place;
    struct packed *part = &pack->parts.items[place - 1];
    part->count++;
    part->busy_ns += length_after(stretch, part->like.end_ns);
    part->like.end_ns = MAX(part->like.end_ns, stretch->end_ns);
    part->fresh_ns += length_after(stretch, pack->covered_ns);
    pack->busy_ns += length_after(stretch, pack->covered_ns);
}

/* What the pack has past this moment is covered by a command of its own. */
static void cut_pack(struct pack *pack, uint64_t clock_ns, uint64_t end_ns) {
    if (pack->parts.count == 0)
        return;
    struct packed *part = &pack->parts.items[pack->last_place - 1];
    uint64_t shared_ns = MAX(MIN(pack->covered_ns, end_ns), clock_ns) - clock_ns;
    shared_ns = MIN(shared_ns, part->fresh_ns);
    part->fresh_ns -= shared_ns;
    pack->busy_ns -= shared_ns;
}

static int compare_stretches(const void *left, const void *right) {
    const struct gpu_stretch *a = left, *b = right;
    return COMPARE(a->device, b->device) ?: COMPARE(a->begin_ns, b->begin_ns);
}

void gpu_tracks_add(struct gpu_tracks *tracks, struct gpu_stretch *stretches, size_t count) {
    if (count == 0)
        return;
    qsort(stretches, count, sizeof *stretches, compare_stretches);
    struct pack pack = {0};
    for (const struct gpu_stretch *stretch = stretches; stretch < stretches + count; stretch++) {
        if (stretch > stretches && stretch->device != stretch[-1].device) {
            write_pack(tracks, &pack);
            pack.covered_ns = 0;
        }
        uint64_t credit =
            FIRST_CREDIT + recorder_time_ns(tracks->recorder, stretch->begin_ns) / PACK_NS;
        bool is_long = stretch->end_ns - stretch->begin_ns >= LONG_NS;
        if (pack.parts.count > 0 && stretch->begin_ns > pack.begin_ns + PACK_NS)
            write_pack(tracks, &pack);
        if (is_long || (tracks->whole_count < credit && pack.parts.count == 0)) {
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
