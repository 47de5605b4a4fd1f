/* Python in a process that the agent is not in, or in a thread that is blocked where no hook is.
 * Its frames lie outside the stack, so they can be had only of a thread that stands still. */
#pragma once

#include "collect/runtimes/python/sighting.h"
#include "collect/source.h"

/* Why samples get no Python frames. */
enum python_obstacle {
    PYTHON_UNHINDERED,
    PYTHON_NO_AGENT,
    PYTHON_WHOLE_SYSTEM,
    PYTHON_NOT_STOPPED, /* the target is attached, and sampled with perf events */
};

/* Before the first stack. */
struct source *python_outside_open(struct session *session);

/* Once it is known how samples are taken. The user is told when a process with Python is met. */
void python_outside_hinder(struct source *source, enum python_obstacle obstacle);

struct python_guest {
    struct guest guest;
    struct python python;
    uint32_t uid, gid;
    struct python_outside *outside;
};

/* NULL unless the process has a Python that can be read. It lasts as long as the process's code. */
const struct python_guest *python_of(struct session *session, struct process *process);

struct python_overlay {
    struct overlay overlay;
    const struct python_guest *guest;
    struct python_sighting *sighting;
    size_t left; /* of its frames, which have not been pushed */
};

/* For a snapshot of the same moment as the sighting. */
struct python_overlay python_overlay_of(const struct python_guest *guest,
                                        struct python_sighting *sighting);

/* Reads the frames of a thread that is blocked. It is valid until the next such call. */
struct python_overlay python_overlay_now(const struct python_guest *guest, pid_t tid,
                                         uint64_t stack_pointer);
