/* Works out what the registers held during the last few instructions before a sample, from what
 * they held after them: backwards through what can be undone, and forwards from what was kept. */
#pragma once

#include "decode/step.h"

enum { PATH_LIMIT = 48 };

/* Instructions that ran one after the other, the latest first. */
struct path {
    const struct step_machine *machine;
    struct step steps[PATH_LIMIT];
    uint64_t ends[PATH_LIMIT]; /* the run-time address of the byte after each */
    size_t count;
};

enum doubt {
    DOUBT_NONE,
    DOUBT_OFFSET, /* plus a number that is no pointer, such as a scaled index */
    DOUBT_ANY,    /* plus anything */
};

struct partial_value {
    uint64_t known;
    enum doubt doubt;
};

struct replay {
    const struct path *path;
    const uint64_t *registers; /* after the path */
    /* Up to 8 bytes of memory, as they were after the path. False if they are not at hand. */
    bool (*read)(void *context, uint64_t address, size_t size, uint64_t *out);
    void *context;
};

struct replay_result {
    struct partial_value address;
    bool is_confirmed;    /* running that instruction again gave what its register holds */
    bool is_contradicted; /* the path, the registers and the memory do not fit together */
};

/* Finds the address of the memory operand of the path's step at `index`. */
struct replay_result replay_path(const struct replay *replay, size_t index);

/* Whether a value lies where programs have data. Only a high one cannot be an offset instead. */
static inline bool may_be_pointer(uint64_t value) { return value >> 16 && !(value >> 48); }
static inline bool is_high_pointer(uint64_t value) { return value >> 38 && !(value >> 48); }
