/* The inside of the meter; wire/meter.h says what it is for. It changes no setting, and what it
 * opens lasts until it exits. */
#pragma once

#include "base/macros.h"
#include "wire/meter.h"

#include <stdbool.h>
#include <stddef.h>

enum { METER_MOST_DEVICES = 32, METER_INTERVAL_NS = 1000000 };

struct vendor {
    const char *name;
    int period_ms;
    bool (*open)(void); /* false, after saying why, if there is nothing to read */
    void (*read)(void); /* NULL in a build without its headers */
    void (*close)(void);
};

extern const struct vendor vendor_nvml, vendor_cupti, vendor_level_zero;

uint64_t meter_clock_ns(void);
void meter_send(const struct meter_message *message);

/* Returns false. */
bool meter_say(enum meter_kind kind, const char *hint, const char *format, ...) PRINTF_LIKE(3);

/* With no levels yet. */
struct meter_message meter_sample(const char *device, uint64_t begin_ns, uint64_t end_ns);

/* The samples of one device's counters, which have its own clock. It starts zeroed. */
struct stream {
    uint64_t offset_ns; /* the host's clock less the device's; it wraps */
    uint64_t read_ns, newest_ns, count;
    struct meter_message held; /* its levels are multiplied by its length */
    uint64_t held_ns;
};

/* Sends samples, oldest first, that were all over at `read_ns` on the host's clock. */
void stream_send(struct stream *stream, const struct meter_message *samples, size_t count,
                 uint64_t read_ns);
