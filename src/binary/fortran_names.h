/* The symbols of Fortran's procedures, as gfortran, flang and Intel's compilers spell them. */
#pragma once

#include "base/arena.h"

/* As in "physics::advance", or "physics.details::helper" in a submodule. NULL for any other
 * symbol, also for a procedure outside modules that only has an underscore added, as C's may. */
const char *fortran_name_of(const char *symbol, struct arena *arena);
