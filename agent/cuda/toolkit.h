/* Finds NVIDIA's libraries at run time, for the library in a target and for the meter. */
#pragma once

#include <cuda.h>
#include <dlfcn.h>
#include <stdbool.h>

/* For a list of functions: a pointer of each one's own type and name, and its look-up in `library`,
 * which clears `is_whole` if it fails. */
#define TOOLKIT_POINTER(name) __typeof__(name) *name;
#define TOOLKIT_FIND(table, name) is_whole &= ((table).name = dlsym(library, #name)) != NULL;

enum { TOOLKIT_NAME_SIZE = 128 };

/* The CUPTI that the process has already, or else the newest that its driver can serve: on the
 * loader's path, or in CUDA_HOME, CUDA_PATH or /usr/local/cuda. NULL if there is none. */
void *toolkit_open_cupti(void *driver);

/* As in "NVIDIA L4 (0000:31:00.0)". False if the driver is not initialized or has no such one. */
bool toolkit_name_device(void *driver, int ordinal, char name[TOOLKIT_NAME_SIZE]);
