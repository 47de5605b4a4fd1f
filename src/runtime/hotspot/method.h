/* A Java method: its names as a programmer writes them, and the lines of its bytecodes. */
#pragma once

#include "base/vector.h"
#include "runtime/hotspot/vm.h"

/* The line that begins at a bytecode. */
struct hotspot_line {
    uint32_t index, line;
};

struct hotspot_method {
    char *name;      /* pkg.Class.method */
    char *full_name; /* pkg.Class.method(int, String[]) */
    char *file;      /* pkg/Class.java, or NULL */
    uint32_t first_line;
    uint64_t code, code_size; /* the address of its bytecodes */
    VECTOR(struct hotspot_line) lines;
};

/* False, with nothing to release, if no method lies there. */
bool hotspot_read_method(struct hotspot_reader *reader, uint64_t address,
                         struct hotspot_method *out);
void hotspot_method_deinit(struct hotspot_method *method);

/* The line of a bytecode; 0 if the class has no lines. */
uint32_t hotspot_line_at(const struct hotspot_method *method, uint32_t index);

/* Names a method from the VM's own spellings. `source` may be empty. */
void hotspot_name_method(const char *class, const char *name, const char *signature,
                         const char *source, struct hotspot_method *out);
