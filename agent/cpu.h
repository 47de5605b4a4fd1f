/* What the libraries need of the architecture, besides unwinding and a few stubs in assembly. */
#pragma once

#ifdef __aarch64__
#include "aarch64/cpu.h"
#else
#include "x86_64/cpu.h"
#endif
