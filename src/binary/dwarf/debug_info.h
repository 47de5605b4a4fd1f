/* Turns a module's DWARF into the functions, scopes and spans of its resolution. */
#pragma once

#include "binary/dwarf/dwarf_data.h"
#include "binary/file_search.h"
#include "binary/resolution.h"
#include "binary/symbol_table.h"

struct debug_info;

/* Borrows all that it is given. */
struct error *debug_info_open(struct elf_file *file, struct file_search *search,
                              const struct record_module *module,
                              const struct symbol_table *symbols, struct resolution *resolution,
                              struct debug_info **out) MUST_USE;
void debug_info_free(struct debug_info *info);

/* The scope and bounds of the body that holds the address. False if DWARF names none, or
 * names it less exactly than its symbol does. */
bool debug_info_find_body(struct debug_info *info, uint64_t address, struct record_body *out);

/* Adds the spans of a body, wherever that was found, if its code has lines. */
void debug_info_add_spans(struct debug_info *info, const struct record_body *body);

/* As dwarf_name_data. The names live in the resolution. */
void debug_info_name_data(struct debug_info *info, struct data_name *names, size_t count);

struct dwarf_index *debug_info_index(struct debug_info *info);

/* What has kept the answers so far from being whole, or NULL. */
struct error *debug_info_problem(const struct debug_info *info) MUST_USE;
