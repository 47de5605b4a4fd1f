/* Preloaded into Attune, it passes the task clock off as a cycle counter, so that the path for
 * hardware counters meets a real kernel on a machine that has none. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <sys/syscall.h>

long syscall(long number, ...) {
    long words[6];
    va_list arguments;
    va_start(arguments, number);
    for (int i = 0; i < 6; i++)
        words[i] = va_arg(arguments, long);
    va_end(arguments);

    struct perf_event_attr attr;
    if (number == SYS_perf_event_open &&
        ((const struct perf_event_attr *)words[0])->type == PERF_TYPE_HARDWARE) {
        attr = *(const struct perf_event_attr *)words[0];
        attr.type = PERF_TYPE_SOFTWARE;
        attr.config = PERF_COUNT_SW_TASK_CLOCK;
        attr.sample_freq = attr.sample_freq * 7 / 8; /* a counter does not keep step with a timer */
        words[0] = (long)&attr;
    }
    long (*next)(long, ...) = (long (*)(long, ...))dlsym(RTLD_NEXT, "syscall");
    return next(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}
