/* Runs DWARF call frame instructions to get the rule at one address. */
#pragma once

#include "unwind/fde.h"
#include "unwind/rule.h"

/* False if no FDE covers the address. A damaged FDE gives RULE_NONE. `file` holds the table. */
bool cfi_find_rule(const struct fde_table *table, struct bytes file, uint64_t address,
                   struct rule *out);
