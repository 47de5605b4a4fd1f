#include "meter/meter.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

uint64_t meter_clock_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

void meter_send(const struct meter_message *message) {
    TEMP_FAILURE_RETRY(send(METER_FD, message, sizeof *message, MSG_NOSIGNAL));
}

bool meter_say(enum meter_kind kind, const char *hint, const char *format, ...) {
    struct meter_message message = {kind};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message.reason, sizeof message.reason, format, arguments);
    va_end(arguments);
    snprintf(message.hint, sizeof message.hint, "%s", hint);
    meter_send(&message);
    return false;
}

struct meter_message meter_sample(const char *device, uint64_t begin_ns, uint64_t end_ns) {
    struct meter_message sample = {METER_SAMPLE, .begin_ns = begin_ns, .end_ns = end_ns};
    snprintf(sample.device, sizeof sample.device, "%s", device);
    for (int level = 0; level < METER_LEVEL_COUNT; level++)
        sample.levels[level] = NAN;
    return sample;
}

#ifndef HAS_PM_SAMPLING
static bool lack_cupti(void) {
    return meter_say(METER_ABSENCE, "build Attune where the headers of CUDA 12.6 or later are",
                     "this Attune was built without NVIDIA's counters");
}
const struct vendor vendor_cupti = {"cupti", .open = lack_cupti};
#endif

#ifndef HAS_LEVEL_ZERO
static bool lack_level_zero(void) {
    return meter_say(METER_ABSENCE, "build Attune where the headers of Level Zero (libze-dev) are",
                     "this Attune was built without Intel's counters");
}
const struct vendor vendor_level_zero = {"level-zero", .open = lack_level_zero};
#endif

static void run(const struct vendor *vendor) {
    if (!vendor->open() || !vendor->read)
        return;
    meter_send(&(struct meter_message){METER_READY});
    for (bool is_last = false; !is_last;) {
        is_last = poll(&(struct pollfd){METER_FD, POLLIN}, 1, vendor->period_ms) > 0;
        vendor->read();
    }
    vendor->close();
}

int main(int count, char **words) {
    static const struct vendor *const vendors[] = {&vendor_nvml, &vendor_cupti, &vendor_level_zero};
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_NAME, "attune-meter");
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    for (size_t i = 0; count == 2 && i < COUNT_OF(vendors); i++)
        if (strcmp(words[1], vendors[i]->name) == 0)
            run(vendors[i]);
    _exit(0); /* the libraries' destructors have nothing to add */
}
