#include "collect/runtimes/unread.h"

#include "base/host.h"

static const struct {
    const char *symbol, *functions, *way_to_name;
} runtimes[] = {
    {"gHotSpotVMStructs", "Java methods",
     "java -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit"},
    {"g_dacTable", ".NET methods", "DOTNET_PerfMapEnabled=1"},
    {"v8dbg_SmiShiftSize", "JavaScript functions", "node --perf-basic-prof"},
};

static size_t find_runtime(const struct module *module) {
    size_t index = 0;
    while (index < COUNT_OF(runtimes) &&
           !elf_image_export(&module->file.image, runtimes[index].symbol))
        index++;
    return index;
}

/* It is asked once for each module, which is as often as the user is to hear of it. */
static bool is_home(void *session, const struct module *module) {
    size_t index = find_runtime(module);
    if (index < COUNT_OF(runtimes))
        session_warn(session,
                     error_hint(error_new(ERROR_FAILED,
                                          "Attune cannot read %s on " HOST_ARCHITECTURE
                                          ", so stacks have no %s and end at generated code",
                                          basename(module->record.path), runtimes[index].functions),
                                "`%s` names the generated code that is running",
                                runtimes[index].way_to_name));
    return false;
}

void unread_runtimes_add(struct session *session) {
    runtimes_add(&session->walker.runtimes, (struct runtime){session, is_home});
}
