/* What differs between the architectures that Attune runs on, outside unwinding and the agent. */
#pragma once

#ifdef __aarch64__
#include "base/aarch64/host.h"
#else
#include "base/x86_64/host.h"
#endif
