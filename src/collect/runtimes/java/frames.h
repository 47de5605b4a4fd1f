/* The Java frames of every HotSpot VM in a collection, read from outside it. */
#pragma once

#include "collect/source.h"

/* If it `may_set_flag`, it has each VM's compilers describe all of their instructions. */
struct source *java_frames_open(struct session *session, bool may_set_flag);
