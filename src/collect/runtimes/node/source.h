/* JavaScript in Node: its frames are stepped out of, and named, by what V8's heap says. */
#pragma once

#include "collect/source.h"

struct source *node_source_new(struct session *session);
