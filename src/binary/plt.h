/* Names for the stubs through which a module calls others, on x86-64. */
#pragma once

#include "binary/symbol_table.h"

/* Fills the empty table `stubs` with "name@plt" symbols, and sorts it. `symbols` names the
 * targets that the module itself chooses as it loads. Adds the slots to `data`, as "name@got". */
void plt_read(const struct elf_file *file, const struct symbol_table *symbols,
              struct symbol_table *stubs, struct symbol_table *data);
