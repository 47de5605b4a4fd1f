/* Names generated code from the perf map and the jitdump that a process writes by itself. It is the
 * last to be asked, so it is opened after the sources of particular runtimes. */
#pragma once

#include "collect/source.h"

struct source *jit_source_new(struct session *session);
