/* How a process waits for breakpoints in code that it has just mapped: it connects to the abstract
 * socket that the variable names, and goes on when the collector closes the connection. */
#pragma once

#define DOORBELL_LIBRARY "libattune-doorbell.so"
#define DOORBELL_VARIABLE "ATTUNE_DOORBELL"
