/* Between the symbols file, whose ids span all modules, and each module's own resolution. */
#pragma once

#include "binary/resolution.h"
#include "trace/writer.h"

struct symbols_writer {
    struct trace_writer *records;
    struct interner files; /* modules share the record of a file that is the same to them */
    uint32_t function_count, scope_count, body_count, loop_count;
};

void symbols_writer_add(struct symbols_writer *writer, const struct record_module *module,
                        const struct resolution *resolution);

/* Fills the empty resolutions, by module id, from the bytes of a symbols file. A module that has
 * lost records to damage is left empty. */
void symbols_file_read(struct bytes file, struct resolution *resolutions, size_t count);
