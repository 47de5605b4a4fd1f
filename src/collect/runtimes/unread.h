/* Stands in for the readers of Java, .NET and JavaScript on an architecture that they do not know,
 * and says so once for each runtime that a process holds. */
#pragma once

#include "collect/source.h"

void unread_runtimes_add(struct session *session);
