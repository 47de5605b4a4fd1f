/* The meter is a program that reads one vendor's library, so that a hang or a crash there costs
 * only its readings. It sends these over a packet socket, and takes its last readings and ends when
 * the other side stops writing. */
#pragma once

#include <stdint.h>

#define METER_PROGRAM "attune-gpu-meter"
enum { METER_FD = 3 };

enum meter_level {
    METER_LEVEL_BUSY,   /* in percent */
    METER_LEVEL_MEMORY, /* in bytes, of a process */
    METER_LEVEL_ACTIVE, /* these three in percent */
    METER_LEVEL_STALLED,
    METER_LEVEL_IDLE,
    METER_LEVEL_READ, /* these three in a second */
    METER_LEVEL_WRITTEN,
    METER_LEVEL_MISSES,
    METER_LEVEL_COUNT,
};

enum meter_kind {
    METER_READY,   /* it has begun to measure */
    METER_SAMPLE,  /* the means from `begin_ns` to `end_ns` */
    METER_ABSENCE, /* the machine has nothing of that vendor's */
    METER_TROUBLE, /* it has, but something is not measured */
};

struct meter_message {
    uint32_t kind;
    int32_t pid; /* 0 for the whole device */
    union {
        struct {
            char device[128];
            uint64_t begin_ns, end_ns;        /* of CLOCK_MONOTONIC */
            double levels[METER_LEVEL_COUNT]; /* NAN where there is none */
        };
        struct {
            char reason[256], hint[256];
        };
    };
};
