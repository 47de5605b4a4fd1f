#include "collect/power/ticks.h"

#include "base/cpu_list.h"
#include "base/file.h"
#include "base/memory.h"

#include <ctype.h>

enum { TABLE_SIZE_LIMIT = 16 << 20 };
enum { CPU, USER, NICE, SYSTEM, IDLE, IO_WAIT, INTERRUPTS, SOFT_INTERRUPTS, COLUMN_COUNT };

cpu_ticks_list ticks_read(void) {
    cpu_ticks_list list = {0};
    AUTO(buffer) struct buffer table = {0};
    error_free(file_read("/proc/stat", TABLE_SIZE_LIMIT, &table));
    AUTO(free) char *text = buffer_take_string(&table);
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        if (strncmp(line, "cpu", 3) != 0 || !isdigit((unsigned char)line[3]))
            continue;
        uint64_t columns[COLUMN_COUNT], sum = 0;
        line += 3;
        for (int i = 0; i < COLUMN_COUNT; i++) {
            columns[i] = strtoull(line, &line, 10);
            sum += i == CPU ? 0 : columns[i];
        }
        uint64_t idle = columns[IDLE] + columns[IO_WAIT];
        if (columns[CPU] < CPU_NUMBER_LIMIT)
            vector_push(&list, (struct cpu_ticks){(uint32_t)columns[CPU], idle * TICK_NS,
                                                  (sum - idle) * TICK_NS});
    }
    return list;
}
