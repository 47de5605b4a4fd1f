/* The messages of the in-process sampler. A thread's messages depend on no other thread's. */
#pragma once

#include "wire/channel.h"

/* Its number is the interval of the CPU timers in nanoseconds, or 0 for no timers: the collector
 * then sends the signal, through a perf event. */
#define SAMPLER_VARIABLE "ATTUNE_SAMPLER"
#define SAMPLER_LIBRARY "libattune-sampler.so"

/* glibc reserves this signal for setuid, and so keeps programs from handling, blocking or waiting
 * for it. Its own use is told from ours by the sender. */
enum { SAMPLER_SIGNAL = 33 };

enum {
    SAMPLER_MAX_MODULES = 256, /* that a thread remembers */
    SAMPLER_MAX_FRAMES = 1 << 16,
    SAMPLER_NAME_SIZE = 16,
};

enum sampler_message {
    SAMPLER_THREAD_BEGIN = 1, /* struct sampler_thread */
    SAMPLER_THREAD_NAME,      /* likewise */
    SAMPLER_THREAD_END,       /* likewise */
    SAMPLER_MODULE,           /* struct sampler_module */
    SAMPLER_FRAMES,           /* 64-bit frames of the next sample, innermost first */
    SAMPLER_SAMPLE,           /* struct sampler_sample */
};

struct sampler_thread {
    uint64_t clock_ns;
    uint64_t cpu_time_ns; /* of the thread so far, which goes on through an exec */
    char name[SAMPLER_NAME_SIZE];
};

/* From now on the thread's frames mean this file by `slot`. */
struct sampler_module {
    uint32_t slot; /* from 1; slot 1 is the program */
    uint32_t build_id_size;
    uint8_t build_id[64];
    uint64_t begin, end, offset; /* of its code */
    uint64_t inode;
    char path[];
};

/* A frame is a module's slot above a file offset; with slot 0, an address. */
enum { SAMPLER_SLOT_SHIFT = 48 };

struct sampler_sample {
    uint64_t clock_ns;
    uint64_t cpu_time_ns;
    uint32_t ticks;      /* intervals that it stands for: a long system call spans many */
    uint32_t lost_ticks; /* since the last sample, for lack of room */
    uint32_t cpu;
    uint32_t frame_count;
    uint32_t is_complete;
};
