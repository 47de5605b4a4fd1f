/* A hook for each function of wire/mpi_functions.h. */
#pragma once

#include "mpi/call.h"

/* Without "MPI_". */
const char *hooks_name(enum mpi_function function);

uintptr_t hooks_address(enum mpi_function function);

/* Has the hook pass its calls on to `original`, and returns its address. */
uintptr_t hooks_lead_to(enum mpi_function function, uintptr_t original);
