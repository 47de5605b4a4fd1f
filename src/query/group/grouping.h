/* The tables of attributes and groupings. An attribute is something that can be said of a sample,
 * such as its function's name. A grouping is a list of them: samples that agree in all share a
 * row. */
#pragma once

#include "query/stack/paths.h"

/* What attributes are read from: a frame, and a sample's id in each other dimension. */
struct subject {
    const struct profile *profile;
    const struct frame *frame;
    const uint32_t *ids;
    const struct paths *paths; /* for the blocker */
};

struct attribute {
    const char *title;
    enum unit unit;
    enum dimension dimension; /* DIMENSION_STACK for what is read from the frame */
    /* For text, an id in the profile's strings. UNIT_NUMBER may give PROFILE_UNKNOWN_NUMBER,
     * and UNIT_BYTES 0 for no value. */
    uint64_t (*read)(const struct subject *subject);
    const char *short_title; /* may be NULL */
    bool is_of_function;     /* it reads nothing of the frame but its function */
    bool needs_hosts;        /* it is left out unless the profile shows hosts */
    bool is_essential;       /* as of a column */
};

enum { GROUPING_MAX_KEYS = 2, GROUPING_MAX_DETAILS = 6 };

/* What gives a row its place in the source. Of several groupings, the kind that is last here. */
enum place_kind {
    PLACE_NONE,
    PLACE_FILE,
    PLACE_SYNC_OBJECT,
    PLACE_MEMORY_OBJECT,
    PLACE_REGION,
    PLACE_FUNCTION,
    PLACE_BLOCKER,
    PLACE_LOOP,
    PLACE_BLOCKER_LINE,
    PLACE_ACCESS,
    PLACE_LINE,
};

struct grouping {
    const char *name;
    /* Up to a NULL, and all of one dimension. Keys stand before the metrics, details after. */
    const struct attribute *keys[GROUPING_MAX_KEYS + 1];
    const struct attribute *details[GROUPING_MAX_DETAILS + 1];
    bool is_function;     /* so in a call tree, the same row twice in a row is recursion */
    bool is_in_key_order; /* in a table of it alone, and not with the largest row first */
    /* Whether a flat table has a row for each whole stack, and names its innermost frame too. */
    enum { STACK_NONE, STACK_ALONE, STACK_WITH_FRAME } stack;
    unsigned activities;   /* of the samples that it has rows for; 0 for all of its dimension */
    enum place_kind place; /* may be left out where `is_function` says it */
};

enum grouping_id {
    GROUPING_FUNCTION,
    GROUPING_FUNCTION_MANGLED,
    GROUPING_FUNCTION_ONLY,
    GROUPING_SOURCE_FUNCTION,
    GROUPING_START_ADDRESS,
    GROUPING_CALLSTACK,
    GROUPING_FUNCTION_CALLSTACK,
    GROUPING_SOURCE_FUNCTION_STACK,
    GROUPING_CLASS,
    GROUPING_MODULE,
    GROUPING_MODULE_PATH,
    GROUPING_SOURCE_FILE,
    GROUPING_SOURCE_FILE_PATH,
    GROUPING_SOURCE_LINE,
    GROUPING_ADDRESS,
    GROUPING_BASIC_BLOCK,
    GROUPING_LOOP,
    GROUPING_PROCESS,
    GROUPING_PROCESS_ID,
    GROUPING_THREAD,
    GROUPING_THREAD_ID,
    GROUPING_RANK,
    GROUPING_HOST,
    GROUPING_CPU,
    GROUPING_CORE,
    GROUPING_PACKAGE,
    GROUPING_TASK,
    GROUPING_TASK_DOMAIN,
    GROUPING_FRAME,
    GROUPING_FRAME_DOMAIN,
    GROUPING_FRAME_DURATION,
    GROUPING_REGION,
    GROUPING_SYNC_OBJECT,
    GROUPING_BLOCKER,
    GROUPING_BLOCKER_LINE,
    GROUPING_BLOCKER_THREAD,
    GROUPING_STATE,
    GROUPING_OPEN_FILE,
    GROUPING_IO_CALL,
    GROUPING_MPI_FUNCTION,
    GROUPING_COMPUTING_TASK,
    GROUPING_GPU_CALL,
    GROUPING_GPU,
    GROUPING_GPU_QUEUE,
    GROUPING_MEMORY_OBJECT,
    GROUPING_MEMORY_FIELD,
    GROUPING_MEMORY_ACCESS,
    GROUPING_CACHE_LINE,
    GROUPING_MEMORY_LEVEL,
    GROUPING_MEMORY_NODE,
    GROUPING_COUNT,
};

extern const struct grouping groupings[GROUPING_COUNT];

/* Functions by their name alone, as formats without any other column need them. */
extern const struct grouping grouping_by_name;

static inline bool grouping_is_of_frames(const struct grouping *grouping) {
    return grouping->keys[0]->dimension == DIMENSION_STACK;
}

static inline unsigned grouping_activities(const struct grouping *grouping) {
    return grouping->activities ?: dimension_activities(grouping->keys[0]->dimension);
}

static inline enum place_kind grouping_place(const struct grouping *grouping) {
    return grouping->place ?: grouping->is_function ? PLACE_FUNCTION : PLACE_NONE;
}
