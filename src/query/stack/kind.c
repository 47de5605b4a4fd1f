#include "query/stack/kind.h"

enum code_kind code_kind_of(const struct profile *profile, uint32_t function) {
    const struct profile_module *module =
        &profile->modules.items[profile->functions.items[function].module];
    if (module->role == ROLE_MARKER)
        return module->marker == MARKER_KERNEL ? CODE_KERNEL : CODE_MARKER;
    if (module->kind == MODULE_KERNEL)
        return CODE_KERNEL;
    if (module->runtime)
        return CODE_RUNTIME;
    return profile_is_user_function(profile, function) ? CODE_USER : CODE_SYSTEM;
}

const char *code_kind_name(enum code_kind kind) {
    static const char *const names[] = {[CODE_USER] = "user",
                                        [CODE_SYSTEM] = "system",
                                        [CODE_KERNEL] = "kernel",
                                        [CODE_RUNTIME] = "runtime",
                                        [CODE_MARKER] = "marker"};
    return names[kind];
}
