/* Reads one frame of a JVM's generated code from a sample's registers and stack. */
#pragma once

#include "collect/runtimes/java/cache.h"

struct java_frame {
    struct java_cache *cache;
    const struct unwind_target *target;
    uint64_t clock_ns;
    struct unwind_place place;
    struct java_code *code; /* that it is in */
};

/* Finds the frame's `code`, and gives a deoptimized frame its own pc back. */
bool java_frame_locate(struct java_frame *frame);

/* False unless the caller is certain. */
bool java_frame_caller(const struct java_frame *frame, struct unwind_place *out);

/* The method and line of a frame in the interpreter. NULL between two methods. */
struct java_method *java_frame_method(const struct java_frame *frame, uint32_t *line);
