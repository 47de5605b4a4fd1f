/* Compiled against one version's headers: prints each number that the reader has otherwise. */
#define Py_BUILD_CORE
#include "runtime/python/layout.h"

#include <Python.h>
#include <frameobject.h>
#include <internal/pycore_interp.h>
#include <internal/pycore_runtime.h>
#if PY_MINOR_VERSION >= 11
#include <internal/pycore_frame.h>
#endif
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe_structs.h>
#endif

static const struct python_layout *layout;

static void check(const char *name, size_t ours, size_t theirs) {
    if (ours != theirs)
        printf("%s: %zu, not %zu\n", name, theirs, ours);
}

#define SAME(ours, theirs) check(#ours, ours, theirs)
#define FIELD(ours, type, field) check(#ours, layout->ours, offsetof(type, field))

static void check_frames(void) {
#if PY_MINOR_VERSION == 10
    FIELD(thread.frame, PyThreadState, frame);
    FIELD(thread.cframe, PyThreadState, cframe);
    FIELD(thread.root_cframe, PyThreadState, root_cframe);
    FIELD(cframe.previous, CFrame, previous);
    FIELD(frame.previous, PyFrameObject, f_back);
    FIELD(frame.code, PyFrameObject, f_code);
    FIELD(frame.instruction, PyFrameObject, f_lasti);
#else
    FIELD(frame.previous, _PyInterpreterFrame, previous);
    FIELD(frame.owner, _PyInterpreterFrame, owner);
    SAME(PYTHON_OWNED_BY_GENERATOR, FRAME_OWNED_BY_GENERATOR);
#endif
#if PY_MINOR_VERSION == 11
    FIELD(frame.is_entry, _PyInterpreterFrame, is_entry);
#endif
#if PY_MINOR_VERSION == 11 || PY_MINOR_VERSION == 12
    FIELD(thread.cframe, PyThreadState, cframe);
    FIELD(cframe.current_frame, _PyCFrame, current_frame);
    FIELD(cframe.previous, _PyCFrame, previous);
    FIELD(frame.code, _PyInterpreterFrame, f_code);
    FIELD(frame.instruction, _PyInterpreterFrame, prev_instr);
#elif PY_MINOR_VERSION >= 13
    FIELD(thread.frame, PyThreadState, current_frame);
    FIELD(frame.code, _PyInterpreterFrame, f_executable);
    FIELD(frame.instruction, _PyInterpreterFrame, instr_ptr);
    FIELD(published_frame, _PyRuntimeState, debug_offsets.thread_state.current_frame);
#endif
#if PY_MINOR_VERSION >= 14
    SAME(PYTHON_OWNED_BY_LOOP, FRAME_OWNED_BY_INTERPRETER);
#elif PY_MINOR_VERSION >= 12
    SAME(PYTHON_OWNED_BY_LOOP, FRAME_OWNED_BY_CSTACK);
#endif
#if PY_MINOR_VERSION >= 12
    FIELD(thread.status, PyThreadState, _status);
    PyThreadState active = {._status.active = 1};
    SAME(PYTHON_THREAD_IS_ACTIVE, *(unsigned char *)&active._status);
#endif
}

static void check_code(void) {
    FIELD(code.file, PyCodeObject, co_filename);
    FIELD(code.first_line, PyCodeObject, co_firstlineno);
    FIELD(code.line_table, PyCodeObject, co_linetable);
#if PY_MINOR_VERSION == 10
    FIELD(code.name, PyCodeObject, co_name);
    SAME(layout->code.size, sizeof(PyCodeObject));
#else
    FIELD(code.name, PyCodeObject, co_qualname);
    FIELD(code.first_traceable, PyCodeObject, _co_firsttraceable);
    FIELD(code.size, PyCodeObject, co_code_adaptive);
#endif
#if PY_MINOR_VERSION >= 12
    FIELD(code.version, PyCodeObject, co_version);
#endif
}

static void check_lists(void) {
    FIELD(lists.interpreters, _PyRuntimeState, interpreters.head);
    FIELD(lists.main_thread_id, _PyRuntimeState, main_thread);
    FIELD(lists.next_interpreter, PyInterpreterState, next);
#if PY_MINOR_VERSION == 10
    FIELD(lists.threads, PyInterpreterState, tstate_head);
#else
    FIELD(lists.threads, PyInterpreterState, threads.head);
#endif
    FIELD(lists.thread_id, PyThreadState, thread_id);
    SAME(PYTHON_THREAD_NEXT, offsetof(PyThreadState, next));
}

int main(void) {
    layout = python_layout_of(PY_MINOR_VERSION);
    check_frames();
    check_code();
    check_lists();
    SAME(layout->string.ascii_size, sizeof(PyASCIIObject));
    SAME(layout->string.compact_size, sizeof(PyCompactUnicodeObject));
    SAME(PYTHON_OBJECT_TYPE, offsetof(PyObject, ob_type));
    SAME(PYTHON_OBJECT_LENGTH, offsetof(PyVarObject, ob_size));
    SAME(PYTHON_OBJECT_LENGTH, offsetof(PyASCIIObject, length));
    SAME(PYTHON_TYPE_NAME, offsetof(PyTypeObject, tp_name));
    SAME(PYTHON_TYPE_BASIC_SIZE, offsetof(PyTypeObject, tp_basicsize));
    SAME(PYTHON_BYTES_DATA, offsetof(PyBytesObject, ob_sval));
    SAME(PYTHON_STRING_STATE, offsetof(PyASCIIObject, state));
    PyASCIIObject text = {.state = {.kind = 1, .compact = 1, .ascii = 1}};
    SAME(1 << 2 | 1 << 5 | 1 << 6, *(unsigned char *)&text.state);
    puts("checked");
    return 0;
}
