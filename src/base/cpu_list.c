#include "base/cpu_list.h"

#include <ctype.h>
#include <string.h>

void cpu_list_add(cpu_list *cpus, uint32_t cpu) {
    size_t place = cpus->count;
    while (place > 0 && cpus->items[place - 1] > cpu)
        place--;
    if (place > 0 && cpus->items[place - 1] == cpu)
        return;
    vector_push(cpus, cpu);
    memmove(&cpus->items[place + 1], &cpus->items[place],
            (cpus->count - 1 - place) * sizeof *cpus->items);
    cpus->items[place] = cpu;
}

static bool parse_cpu(const char **text, unsigned long *cpu) {
    if (!isdigit((unsigned char)**text))
        return false;
    *cpu = strtoul(*text, (char **)text, 10);
    return *cpu < CPU_NUMBER_LIMIT;
}

bool cpu_list_parse(const char *text, cpu_list *cpus) {
    for (;; text++) {
        unsigned long first, last;
        if (!parse_cpu(&text, &first))
            return false;
        last = first;
        if (*text == '-' && (text++, !parse_cpu(&text, &last) || last < first))
            return false;
        for (unsigned long cpu = first; cpu <= last; cpu++)
            cpu_list_add(cpus, cpu);
        if (*text != ',')
            return !*text;
    }
}

bool cpu_list_has(const cpu_list *cpus, uint32_t number) {
    vector_each (cpu, cpus)
        if (*cpu == number)
            return true;
    return false;
}
