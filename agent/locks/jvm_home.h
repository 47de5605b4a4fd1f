/* Notices that HotSpot starts in this process: after its library is set up, and before it makes a
 * thread. */
#pragma once

#include "runtime/jvm/shape.h"

/* NULL until then, and for a JVM that is not known. */
extern const struct jvm_shape *_Atomic jvm_home_shape;

/* Reads this process's memory, without a fault where there is none. */
extern const struct runtime_memory jvm_home_memory;

/* Whether the address lies in libjvm.so. */
bool jvm_home_has(uint64_t address);
