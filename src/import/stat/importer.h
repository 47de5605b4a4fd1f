/* Reads the counts that `perf stat -x` printed. They become events without samples. */
#pragma once

#include "import/import.h"

extern const struct importer stat_importer;
