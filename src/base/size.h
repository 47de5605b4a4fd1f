/* Sizes as people read them, in powers of 1024: "512 B", "1.5 KB", "64.0 MB". */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"

void size_append(double bytes, struct buffer *out);
const char *size_text(double bytes, struct arena *arena);
