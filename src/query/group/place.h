/* Where in the source the thing lies that a row stands for. */
#pragma once

#include "profile/places.h"
#include "query/group/grouping.h"

struct source_place place_of_subject(const struct subject *subject, enum place_kind kind);
