/* Sizes as people read them, in powers of 1024: "512 B", "1.5 KB", "64.0 MB". */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"

void size_append(double bytes, struct buffer *out);
const char *size_text(double bytes, struct arena *arena);

/* Rates are in powers of 1000, as data sheets and bandwidth benchmarks give them: "25.6 GB/s". */
void size_append_rate(double bytes_per_s, struct buffer *out);
