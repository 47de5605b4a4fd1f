/* Where each version of CPython keeps what a profiler reads, for 64-bit builds with a GIL.
 * tests/test_python.py holds the numbers against each version's own headers. */
#pragma once

#include "runtime/memory.h"

enum { PYTHON_FIRST_MINOR = 10, PYTHON_LAST_MINOR = 14 };

/* Offsets in bytes, of the fields that have these names there. 0 where a version has no such field,
 * and for those that come first in their struct. */
struct python_layout {
    uint16_t minor;
    struct {
        uint16_t frame;       /* the innermost, in the versions that keep it here */
        uint16_t cframe;      /* the innermost evaluation loop's record, until 3.12 */
        uint16_t root_cframe; /* in 3.10 */
        uint16_t status;      /* since 3.12 */
    } thread;
    struct {
        uint16_t current_frame, previous;
    } cframe;
    struct {
        uint16_t previous, code, instruction, is_entry, owner;
    } frame;
    struct {
        uint16_t name, file, first_line, line_table, first_traceable, version;
        uint16_t size; /* since 3.11 the instructions follow */
    } code;
    struct {
        uint16_t ascii_size, compact_size;
    } string;
    uint16_t published_frame; /* where _Py_DebugOffsets tells `thread.frame`, since 3.13 */
    struct {
        uint16_t interpreters, main_thread_id; /* in _PyRuntime */
        uint16_t next_interpreter, threads;    /* in an interpreter's state */
        uint16_t thread_id;                    /* in a thread's */
    } lists;
};

/* What all the versions share. */
enum {
    PYTHON_OBJECT_TYPE = 8,
    PYTHON_OBJECT_LENGTH = 16,
    PYTHON_TYPE_NAME = 24,
    PYTHON_TYPE_BASIC_SIZE = 32,
    PYTHON_BYTES_DATA = 32,
    PYTHON_STRING_STATE = 32,
    PYTHON_THREAD_NEXT = 8,
    PYTHON_THREAD_IS_ACTIVE = 1 << 4, /* in `thread.status`: it holds the GIL */
    PYTHON_OWNED_BY_GENERATOR = 1,
    PYTHON_OWNED_BY_LOOP = 3, /* since 3.12: the frame that an evaluation loop keeps on its stack */
};

/* NULL for a version that is not known. */
const struct python_layout *python_layout_of(unsigned minor);

/* The interpreter in one process. */
struct python {
    const struct python_layout *layout;
    uint32_t version;            /* as PY_VERSION_HEX; 0 if it is older than 3.10 */
    uint64_t runtime, code_type; /* the addresses of _PyRuntime and PyCode_Type */
};

enum python_support {
    PYTHON_ABSENT,
    PYTHON_SUPPORTED,
    PYTHON_OTHER_VERSION,
    PYTHON_FREE_THREADED,
    PYTHON_OTHER_BUILD, /* its structs are not those of its version */
    PYTHON_UNREADABLE,
};

/* A module that exports this is CPython. */
#define PYTHON_HOME_SYMBOL "_PyEval_EvalFrameDefault"

/* What one module exports. */
struct python_exports {
    void *context;
    uint64_t (*find)(void *context, const char *name); /* the address in `memory`, or 0 */
};

/* Reads only what the module's file has too, so the interpreter need not have started. */
enum python_support python_recognize(const struct python_exports *exports,
                                     const struct runtime_memory *memory, struct python *out);
