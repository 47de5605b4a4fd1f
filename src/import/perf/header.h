/* What a perf.data file says of itself: its events, its machine and its binaries. The file layout
 * has this in sections around the records, and the pipe layout in records before the others. */
#pragma once

#include "base/interner.h"
#include "collect/recorder.h"
#include "import/input.h"

#include <linux/perf_event.h>

/* The records that perf itself adds to the kernel's. */
enum tool_record {
    TOOL_ATTR = 64,
    TOOL_TRACING_DATA = 66,
    TOOL_BUILD_ID = 67,
    TOOL_FINISHED_ROUND = 68,
    TOOL_AUXTRACE = 71,
    TOOL_EVENT_UPDATE = 78,
    TOOL_FEATURE = 80,
    TOOL_COMPRESSED = 81,
    TOOL_COMPRESSED2 = 83,
};

struct recorded_event {
    struct perf_event_attr attr; /* fields that the file lacks are 0 */
    const char *name;            /* NULL if the file gives none */
};

struct perf_header {
    VECTOR(struct recorded_event) events;
    uint64_t data_end; /* in the input; UINT64_MAX if the records run to its end */
    bool is_unfinished, lacks_features;
    /* Each is NULL, or 0, if it was not recorded. */
    const char *host, *release, *architecture, *version, *cpu_name, *cpu_cores;
    const char *program, *arguments;
    uint32_t cpu_slots, online_cpus, physical_cores;
    uint64_t wall_offset_ns; /* the time of day minus the records' clock */

    /* Private. */
    struct map event_numbers; /* by the kernel's id, counting from 1 */
    struct interner paths;
    VECTOR(struct bytes) build_ids; /* by the id of a path */
    struct arena arena;
};

bool perf_header_has_magic(struct bytes start);

/* Fills a zeroed header, and leaves the input at the first record. */
struct error *perf_header_read(struct perf_header *header, struct input *input,
                               const char *scratch_folder) MUST_USE;
void perf_header_deinit(struct perf_header *header);

/* Takes in a record of perf's own. Those of other kinds than it knows change nothing. */
struct error *perf_header_add_record(struct perf_header *header, struct bytes record) MUST_USE;

/* NULL if no event has this id. Valid until a record is added. */
struct recorded_event *perf_header_event(const struct perf_header *header, uint64_t id);

/* As recorded, or else made from the event's type and number. */
const char *perf_header_event_name(const struct recorded_event *event, struct arena *arena);

/* Empty if none was recorded. */
struct bytes perf_header_build_id(const struct perf_header *header, const char *path);
