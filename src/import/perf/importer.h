/* Imports what `perf record` writes, to a file or to a pipe. */
#pragma once

#include "import/import.h"

extern const struct importer perf_importer;
