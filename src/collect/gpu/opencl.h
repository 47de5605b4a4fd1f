/* Puts the layer of agent/opencl/ into a launched target. */
#pragma once

#include "collect/source.h"
#include "collect/target.h"

struct error *opencl_source_open(struct session *session, struct target *target,
                                 struct source **out) MUST_USE;
