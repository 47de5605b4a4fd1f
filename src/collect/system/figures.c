#include "collect/system/figures.h"

#include "base/file.h"
#include "base/memory.h"

#include <inttypes.h>
#include <stdio.h>

const char *figures_root(void) { return getenv("ATTUNE_PROC") ?: "/proc"; }

uint64_t counter_rise(uint64_t from, uint64_t to) {
    const uint64_t lap = UINT64_C(1) << 32, longest_step = lap / 8;
    if (to >= from)
        return to - from;
    uint64_t step = to + lap - from;
    return step < longest_step ? step : 0;
}

void figures_deinit(struct figures *figures) {
    vector_deinit(&figures->cpus);
    vector_deinit(&figures->interfaces);
}

static void set(struct figures *figures, enum figure figure, uint64_t value) {
    figures->has[figure] = true;
    figures->values[figure] = value;
}

/* The number after a key at the start of a line, and after a colon or a space. */
static bool find_number(const char *text, const char *key, uint64_t *out) {
    size_t length = strlen(key);
    for (const char *line = text; line; line = strchr(line, '\n')) {
        line += *line == '\n';
        if (strncmp(line, key, length) != 0 || (line[length] != ':' && line[length] != ' '))
            continue;
        char *end;
        *out = strtoull(line + length + 1, &end, 10);
        return end > line + length + 1;
    }
    return false;
}

void figures_parse_stat(struct figures *figures, char *text) {
    uint64_t number;
    if (find_number(text, "procs_running", &number))
        set(figures, FIGURE_RUNNABLE, number - (number > 0));
    if (find_number(text, "ctxt", &number))
        set(figures, FIGURE_SWITCHES, number);
    if (find_number(text, "intr", &number))
        set(figures, FIGURE_INTERRUPTS, number);
    figures->cpus = ticks_parse(text, NULL);
}

void figures_parse_meminfo(struct figures *figures, char *text) {
    enum { KB = 1024 };
    uint64_t total, unused, cached, buffers;
    if (find_number(text, "MemTotal", &total) && find_number(text, "MemAvailable", &unused)) {
        set(figures, FIGURE_MEMORY_BYTES, total * KB);
        set(figures, FIGURE_USED_BYTES, (total - MIN(unused, total)) * KB);
    }
    if (find_number(text, "Cached", &cached) && find_number(text, "Buffers", &buffers))
        set(figures, FIGURE_CACHED_BYTES, (cached + buffers) * KB);
    if (find_number(text, "SwapTotal", &total) && find_number(text, "SwapFree", &unused))
        set(figures, FIGURE_SWAP_BYTES, (total - MIN(unused, total)) * KB);
}

void figures_parse_vmstat(struct figures *figures, char *text) {
    uint64_t number, other;
    if (find_number(text, "pgmajfault", &number))
        set(figures, FIGURE_MAJOR_FAULTS, number);
    if (find_number(text, "oom_kill", &number))
        set(figures, FIGURE_MEMORY_KILLS, number);
    if (find_number(text, "pswpin", &number) && find_number(text, "pswpout", &other))
        set(figures, FIGURE_SWAPPED_PAGES, number + other);
}

void figures_parse_pressure(struct figures *figures, enum figure figure, char *text) {
    uint64_t stall_us;
    if (text && sscanf(text, "some %*s %*s %*s total=%" SCNu64, &stall_us) == 1)
        set(figures, figure, stall_us);
}

void figures_parse_interfaces(struct figures *figures, char *text) {
    for (char *line; (line = strsep(&text, "\n"));) {
        struct interface_bytes bytes;
        if (sscanf(line, " %31[^: ]:%" SCNu64 " %*u %*u %*u %*u %*u %*u %*u %" SCNu64, bytes.name,
                   &bytes.moved[0], &bytes.moved[1]) == 3)
            vector_push(&figures->interfaces, bytes);
    }
}

struct figures figures_read(const char *root, uint64_t clock_ns) {
    static const struct {
        const char *name;
        void (*parse)(struct figures *figures, char *text);
    } files[] = {{"stat", figures_parse_stat},
                 {"meminfo", figures_parse_meminfo},
                 {"vmstat", figures_parse_vmstat},
                 {"net/dev", figures_parse_interfaces}};
    static const char *const pressures[] = {"cpu", "memory", "io"};
    struct figures figures = {clock_ns};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        AUTO(free) char *text = file_read_text("%s/%s", root, files[i].name);
        files[i].parse(&figures, text);
    }
    for (size_t i = 0; i < COUNT_OF(pressures); i++) {
        AUTO(free) char *text = file_read_text("%s/pressure/%s", root, pressures[i]);
        figures_parse_pressure(&figures, FIGURE_CPU_STALL_US + i, text);
    }
    return figures;
}
