/* The commands that were launched and are not reported yet. Each holds a reference to its event.
 *
 * The driver's callback reports a command. As that may come after the program has gone on, and
 * even after its end, whoever has waited for a queue reports what is over there too. */
#pragma once

#include "opencl/layer.h"

struct launched {
    cl_command_queue queue;
    cl_event event;
    bool is_shared;   /* the program has the event too; else its one reference passes to us */
    cl_kernel kernel; /* or NULL if the command has its name */
    struct gpu_command command;
};

void pending_add(const struct launched *launched);

/* After a call that has waited for the queue. */
void pending_sweep(cl_command_queue queue);

/* In a forked child, with the lock: the commands are the parent's. */
void pending_forget(void);
