/* What the fuzzers share. Each is a function that libFuzzer calls with one input after another,
 * and a fault is whatever the sanitizers, `check` or libFuzzer's limits stop. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define check(condition)                                                                           \
    ((condition)                                                                                   \
         ? (void)0                                                                                 \
         : (fprintf(stderr, "%s:%d: not so: %s\n", __FILE__, __LINE__, #condition), abort()))

/* For calls that no input may make fail. */
void check_ok(struct error *error);

/* A folder of this process, which goes when that ends. */
const char *scratch_folder(void);
void scratch_clear(void);

/* For the caller to free. */
char *scratch_path(const char *name);

/* Makes the folder that holds it too. */
void scratch_write(const char *name, struct bytes bytes);

/* SplitMix64. */
static inline uint64_t draw(uint64_t *seed) {
    uint64_t value = *seed += 0x9e3779b97f4a7c15;
    value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
    value = (value ^ value >> 27) * 0x94d049bb133111eb;
    return value ^ value >> 31;
}

static inline uint64_t draw_below(uint64_t *seed, uint64_t limit) { return draw(seed) % limit; }
