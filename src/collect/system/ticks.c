#include "collect/system/ticks.h"

#include "base/cpu_list.h"
#include "base/file.h"
#include "base/memory.h"

#include <ctype.h>

static struct cpu_ticks parse_columns(char *line) {
    /* The guests' time that follows is part of the first two. */
    static const enum cpu_state columns[] = {CPU_USER,           CPU_USER,    CPU_KERNEL,
                                             CPU_IDLE,           CPU_IO_WAIT, CPU_INTERRUPT,
                                             CPU_SOFT_INTERRUPT, CPU_STOLEN};
    struct cpu_ticks ticks = {.is_online = true};
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        ticks.of_state[columns[i]] += strtoull(line, &line, 10);
    return ticks;
}

cpu_ticks_list ticks_parse(char *text, struct cpu_ticks *all) {
    cpu_ticks_list list = {0};
    for (char *line; (line = strsep(&text, "\n"));) {
        if (strncmp(line, "cpu", strlen("cpu")) != 0)
            continue;
        line += strlen("cpu");
        if (all && *line == ' ')
            *all = parse_columns(line);
        uint64_t number = isdigit((unsigned char)*line) ? strtoull(line, &line, 10) : UINT64_MAX;
        if (number >= CPU_NUMBER_LIMIT)
            continue;
        vector_resize(&list, MAX(list.count, number + 1));
        list.items[number] = parse_columns(line);
    }
    return list;
}

cpu_ticks_list ticks_read(struct cpu_ticks *all) {
    AUTO(free) char *text = file_read_text("/proc/stat");
    return ticks_parse(text, all);
}
