/* What the layer knows of each command queue. An entry outlasts its queue, whose events can still
 * be asked about, until another queue gets that address. */
#pragma once

#include "opencl/layer.h"

enum { QUEUE_PROPERTY_LIMIT = 32 };

struct queue {
    cl_command_queue handle;
    struct gpu_queue told;
    struct pending *oldest, *newest;

    /* Private. */
    atomic_bool hides_profiling;
    bool hides_list;
    size_t list_size; /* in bytes, of the properties as the program gave them */
    cl_queue_properties list[QUEUE_PROPERTY_LIMIT];
    struct queue *next;
};

/* For a valid queue. NULL if there is no memory. */
struct queue *queue_of(cl_command_queue handle);

/* NULL if the event is of no queue that is known. */
struct queue *queue_of_event(cl_event event);

void queues_visit(void (*visit)(struct queue *queue));
