/* A thread's Python frames, read from outside while it stands still. Names and lines are copied at
 * once, since code comes and goes, so a sighting says the same however late it is used. */
#pragma once

#include "runtime/python/frames.h"

#include <sys/types.h>

enum { SIGHTING_MAX_FRAMES = 4096, SIGHTING_TEXT_SIZE = 1 << 20 };

/* It holds no pointer, and so may be handed to another process. */
struct python_sighting {
    size_t count, text_size;
    struct python_frame frames[SIGHTING_MAX_FRAMES];
    struct sighted_place {
        uint32_t name, file; /* in `text` */
        uint32_t first_line, line;
    } places[SIGHTING_MAX_FRAMES];
    char text[SIGHTING_TEXT_SIZE];
};

/* It remembers where threads keep their states. It serves any process, and is freed by `free`. */
struct python_onlooker *python_onlooker_new(void);

struct still_thread {
    pid_t tid;
    uint64_t stack_pointer;
    uint64_t thread_pointer; /* 0 if it is not known: the frames may then be another thread's */
};

/* Gives no frames if there are none, or any of them cannot be read. */
void python_look(struct python_onlooker *onlooker, const struct python *python,
                 struct still_thread thread, struct python_sighting *out);
