/* Finds the ELF file behind an address from a signal handler or a hook, without the loader's lock.
 *
 * Each thread keeps its own table, so nothing is shared. An entry for a file of dlopen's is checked
 * once a sample to be the same still, since another may have been loaded in its place. */
#pragma once

#include "channel.h"
#include "unwind/unwind.h"
#include "wire/stack.h"

struct known_module {
    uintptr_t begin, end, bias;
    uint64_t fingerprint;
    uint64_t checked_sample; /* the last for which it holds */
    struct elf_image image;
    const struct unwind_module *unwind;
    _Alignas(16) char unwind_memory[512];
};

/* Starts zeroed. */
struct code_table {
    uint64_t sample; /* counts them */
    uint32_t count, loaded_count, restart_count;
    uintptr_t python_home; /* an address in the module that was last seen to be Python, or 0 */
    struct known_module *last;
    struct known_module modules[STACK_MAX_MODULES - 1];
};

/* Once, before any other call, outside a signal handler. */
void code_prepare(void);

/* After that, and before any table is used. A signal handler may call it. */
void code_map_program(void);

/* Whether an address outside every module is known to be generated code. */
bool code_sees_all_modules(void);

/* Empties the table, and tells the collector of the program. */
void code_table_restart(struct code_table *table, struct channel_writer *writer);

void code_table_begin_sample(struct code_table *table, struct channel_writer *writer);

/* NULL if no module holds the address. The collector is told of a new one through `writer`. */
const struct known_module *code_table_find(struct code_table *table, struct channel_writer *writer,
                                           uintptr_t address);

/* The address as a frame of a STACK_FRAMES message. */
uint64_t code_table_frame(struct code_table *table, struct channel_writer *writer,
                          uintptr_t address);
