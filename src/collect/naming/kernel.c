#include "collect/naming/kernel.h"

#include "base/file.h"
#include "base/memory.h"

#include <dirent.h>

#define SOFTWARE(id) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##id
#define HARDWARE(id) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##id

static const struct kernel_event plain_events[] = {
    {"page-faults", "faults", SOFTWARE(PAGE_FAULTS), "Page faults of any kind"},
    {"minor-faults", NULL, SOFTWARE(PAGE_FAULTS_MIN), "Page faults that read nothing from a disk"},
    {"major-faults", NULL, SOFTWARE(PAGE_FAULTS_MAJ), "Page faults that waited for a disk"},
    {"context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES), "Times that a thread left its CPU"},
    {"cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS), "Moves of a thread to another CPU"},
    {"task-clock", NULL, SOFTWARE(TASK_CLOCK), "Nanoseconds on a CPU, by the thread's clock"},
    {"cpu-clock", NULL, SOFTWARE(CPU_CLOCK), "Nanoseconds on a CPU, by the CPU's clock"},
    {"alignment-faults", NULL, SOFTWARE(ALIGNMENT_FAULTS), "Accesses that the kernel had to align"},
    {"emulation-faults", NULL, SOFTWARE(EMULATION_FAULTS), "Instructions that the kernel emulated"},
    {"cycles", "cpu-cycles", HARDWARE(CPU_CYCLES), "Cycles of the core"},
    {"instructions", NULL, HARDWARE(INSTRUCTIONS), "Instructions that ran to their end"},
    {"ref-cycles", NULL, HARDWARE(REF_CPU_CYCLES), "Cycles at the nominal frequency"},
    {"bus-cycles", NULL, HARDWARE(BUS_CYCLES), "Cycles of the bus"},
    {"branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS), "Branch instructions"},
    {"branch-misses", NULL, HARDWARE(BRANCH_MISSES), "Branches that were mispredicted"},
    {"cache-references", NULL, HARDWARE(CACHE_REFERENCES), "Accesses, mostly to the last cache"},
    {"cache-misses", NULL, HARDWARE(CACHE_MISSES), "Misses, mostly in the last cache"},
    {"stalled-cycles-frontend", "idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND),
     "Cycles in which nothing was issued"},
    {"stalled-cycles-backend", "idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND),
     "Cycles in which nothing retired"},
};

void kernel_events_list(struct arena *arena, kernel_event_vector *out) {
    static const char *const caches[] = {
        [PERF_COUNT_HW_CACHE_L1D] = "L1-dcache", [PERF_COUNT_HW_CACHE_L1I] = "L1-icache",
        [PERF_COUNT_HW_CACHE_LL] = "LLC",        [PERF_COUNT_HW_CACHE_DTLB] = "dTLB",
        [PERF_COUNT_HW_CACHE_ITLB] = "iTLB",     [PERF_COUNT_HW_CACHE_BPU] = "branch",
        [PERF_COUNT_HW_CACHE_NODE] = "node"};
    static const char *const operations[][PERF_COUNT_HW_CACHE_RESULT_MAX] = {
        [PERF_COUNT_HW_CACHE_OP_READ] = {"loads", "load-misses"},
        [PERF_COUNT_HW_CACHE_OP_WRITE] = {"stores", "store-misses"},
        [PERF_COUNT_HW_CACHE_OP_PREFETCH] = {"prefetches", "prefetch-misses"}};
    for (size_t i = 0; i < COUNT_OF(plain_events); i++)
        vector_push(out, plain_events[i]);
    for (size_t cache = 0; cache < COUNT_OF(caches); cache++)
        for (size_t operation = 0; operation < COUNT_OF(operations); operation++)
            for (size_t result = 0; result < COUNT_OF(*operations); result++)
                vector_push(out, (struct kernel_event){arena_format(arena, "%s-%s", caches[cache],
                                                                    operations[operation][result]),
                                                       NULL, PERF_TYPE_HW_CACHE,
                                                       cache | operation << 8 | result << 16});
}

static int compare_names(const void *a, const void *b) {
    return strverscmp(*(const char *const *)a, *(const char *const *)b);
}

void event_folder_list(const char *path, struct arena *arena, name_vector *out) {
    DIR *stream = opendir(path);
    if (!stream)
        return;
    for (const struct dirent *entry; (entry = readdir(stream));)
        if (!strchr(entry->d_name, '.'))
            vector_push(out, arena_string(arena, entry->d_name));
    closedir(stream);
    vector_sort(out, compare_names);
}

void tracepoints_list(struct arena *arena, kernel_event_vector *out) {
    AUTO(vector) name_vector systems = {0};
    event_folder_list(TRACEPOINT_FOLDER, arena, &systems);
    vector_each (system, &systems) {
        AUTO(vector) name_vector names = {0};
        event_folder_list(arena_format(arena, TRACEPOINT_FOLDER "/%s", *system), arena, &names);
        vector_each (name, &names)
            if (strcmp(*name, "enable") != 0 && strcmp(*name, "filter") != 0)
                vector_push(out, (struct kernel_event){arena_format(arena, "%s:%s", *system, *name),
                                                       .type = PERF_TYPE_TRACEPOINT});
    }
}

/* Not through debugfs, where a mere look would mount tracefs. */
long tracepoint_find(const char *name) {
    int length = (int)strcspn(name, ":");
    if (!name[length] || strpbrk(name, "/."))
        return -1;
    AUTO(free) char *path =
        string_format(TRACEPOINT_FOLDER "/%.*s/%s/id", length, name, name + length + 1);
    return file_read_number(path, -1);
}
