#include "runtime/python/layout.h"

static const struct python_layout layouts[] = {
    {.minor = 10,
     .lists = {32, 72, 0, 8, 176},
     .thread = {.frame = 24, .cframe = 48, .root_cframe = 264},
     .cframe = {.previous = 8},
     .frame = {.previous = 24, .code = 32, .instruction = 96},
     .code = {.name = 112, .file = 104, .first_line = 40, .line_table = 120, .size = 176},
     .string = {48, 72}},
    {.minor = 11,
     .lists = {40, 80, 0, 16, 152},
     .thread = {.cframe = 56},
     .cframe = {.current_frame = 8, .previous = 16},
     .frame = {.previous = 48, .code = 32, .instruction = 56, .is_entry = 68, .owner = 69},
     .code = {128, 112, 72, 136, .first_traceable = 168, .size = 184},
     .string = {48, 72}},
    {.minor = 12,
     .lists = {40, 64, 0, 72, 136},
     .thread = {.cframe = 56, .status = 24},
     .cframe = {.previous = 8},
     .frame = {.previous = 8, .instruction = 56, .owner = 70},
     .code = {128, 112, 68, 136, .first_traceable = 176, .version = 92, .size = 192},
     .string = {40, 56}},
    {.minor = 13,
     .lists = {632, 656, 7264, 7344, 152},
     .thread = {.frame = 72, .status = 32},
     .frame = {.previous = 8, .instruction = 56, .owner = 70},
     .code = {128, 112, 68, 136, .first_traceable = 184, .version = 92, .size = 200},
     .string = {40, 56},
     .published_frame = 184},
    {.minor = 14,
     .lists = {808, 832, 7272, 7344, 152},
     .thread = {.frame = 72, .status = 32},
     .frame = {.previous = 8, .instruction = 56, .owner = 74},
     .code = {128, 112, 68, 136, .first_traceable = 192, .version = 92, .size = 208},
     .string = {40, 56},
     .published_frame = 208},
};

const struct python_layout *python_layout_of(unsigned minor) {
    bool is_known = minor >= PYTHON_FIRST_MINOR && minor <= PYTHON_LAST_MINOR;
    return is_known ? &layouts[minor - PYTHON_FIRST_MINOR] : NULL;
}

static enum python_support check_word(const struct runtime_memory *memory, uint64_t address,
                                      uint64_t expected) {
    uint64_t word;
    if (!runtime_read(memory, address, &word, sizeof word))
        return PYTHON_UNREADABLE;
    return word == expected ? PYTHON_SUPPORTED : PYTHON_OTHER_BUILD;
}

enum python_support python_recognize(const struct python_exports *exports,
                                     const struct runtime_memory *memory, struct python *out) {
    enum { VERSION_3_10 = 0x030a00f0, RELEASE_LEVEL = 0xf0, CANDIDATE = 0xc0 };
    void *context = exports->context;
    if (!exports->find(context, PYTHON_HOME_SYMBOL))
        return PYTHON_ABSENT;
    *out = (struct python){.runtime = exports->find(context, "_PyRuntime"),
                           .code_type = exports->find(context, "PyCode_Type")};
    /* Py_Version came with 3.11, and Py_Is with 3.10. */
    uint64_t version = exports->find(context, "Py_Version");
    if (version && !runtime_read(memory, version, &out->version, sizeof out->version))
        return PYTHON_UNREADABLE;
    if (!version && exports->find(context, "Py_Is"))
        out->version = VERSION_3_10;
    const struct python_layout *layout = python_layout_of(out->version >> 16 & 0xff);
    if (!layout || out->version >> 24 != 3 || (out->version & RELEASE_LEVEL) < CANDIDATE)
        return PYTHON_OTHER_VERSION;
    if (exports->find(context, "_Py_DecRefShared"))
        return PYTHON_FREE_THREADED;
    enum python_support support =
        out->code_type && out->runtime
            ? check_word(memory, out->code_type + PYTHON_TYPE_BASIC_SIZE, layout->code.size)
            : PYTHON_OTHER_BUILD;
    if (support == PYTHON_SUPPORTED && layout->published_frame)
        support = check_word(memory, out->runtime + layout->published_frame, layout->thread.frame);
    out->layout = support == PYTHON_SUPPORTED ? layout : NULL;
    return support;
}
