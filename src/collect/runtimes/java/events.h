/* Reads from outside what a JVM knows besides its frames: the names of its threads, what they wait
 * for, and the pauses of its garbage collector. Nothing in the JVM is stopped or changed. */
#pragma once

#include "collect/source.h"

/* It comes after the source that samples, which tells of the threads. */
struct source *java_events_open(struct session *session);
