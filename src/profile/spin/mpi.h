/* What is known by name of MPI's libraries and functions. */
#pragma once

#include "profile/profile.h"

/* How time in a function of MPI counts, by any of its spellings in C and Fortran. False for other
 * names. A program may name functions of its own like MPI's, so outside MPI's libraries only those
 * that wait and those that begin with PMPI_ are taken for MPI's. */
bool mpi_activity_of_function(const char *name, bool is_in_library, enum activity *out);

/* Whether MPI uses a library of this file name for its own work. Others may use it too. */
bool mpi_uses_module(const char *name);

bool mpi_is_hook_module(const char *name);

/* In an MPI that was linked into the program: whether the function calls the user's operator. */
bool mpi_calls_operator(const char *name);
