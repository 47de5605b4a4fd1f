/* Steps through and names the managed frames of .NET, by reading its processes from outside. */
#pragma once

#include "collect/source.h"

struct source *dotnet_source_new(struct session *session);
