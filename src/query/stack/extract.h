/* What an export holds: the distinct stacks of the profile's samples as a query sees them, and
 * which of the profile's definitions they refer to. An export writes no other definition, so what
 * a filter or a mode removed cannot be read from it. */
#pragma once

#include "query/filter/sieve.h"
#include "query/stack/paths.h"

struct extract_frame {
    uint32_t function, module;
    uint32_t file, line;
    uint64_t address; /* link-time; 0 for a marker, and in the kernel, whose place is a secret */
    bool is_inlined;  /* into the frame above it, which has the same address */
};

/* Flags, by the profile's ids. */
struct extract_uses {
    bool *functions, *modules, *files, *threads, *processes;
};

struct extract {
    const struct profile *profile;
    struct query query; /* with every metric that was measured; the first is still the first */
    VECTOR(struct extract_frame) frames; /* entry 0 is unused */
    VECTOR(struct path) stacks;          /* likewise; no two are equal */
    uint32_t *of_stack;                  /* by the profile's stack; 0 if no sample has it */
    uint32_t *blockers; /* likewise, the name of the function to blame; 0 if it blocked none */
    struct extract_uses uses;
};

void extract_init(struct extract *extract, const struct profile *profile,
                  const struct query *query);
void extract_deinit(struct extract *extract);
DEFINE_AUTO_DEINIT(extract)

/* For a format that holds intervals and counters: adds their threads and processes to the uses. */
void extract_use_owners(struct extract *extract, const struct sieve *sieve);

static inline uint32_t extract_stack_of(const struct extract *extract, size_t sample) {
    return extract->of_stack[sample_id(&extract->profile->samples, sample, DIMENSION_STACK)];
}

typedef VECTOR(uint64_t) frame_list;

/* Replaces the list with the frames of a stack, outermost first. */
void extract_list_frames(const struct extract *extract, uint32_t stack, frame_list *out);
