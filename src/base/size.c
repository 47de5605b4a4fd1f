#include "base/size.h"

#include <math.h>

static void append_scaled(double bytes, double base, struct buffer *out) {
    static const char *const symbols[] = {"B", "KB", "MB", "GB", "TB", "PB"};
    size_t step = 0;
    for (; fabs(bytes) >= base - 0.05 && step + 1 < COUNT_OF(symbols); step++)
        bytes /= base;
    buffer_printf(out, "%.*f %s", step > 0, bytes, symbols[step]);
}

void size_append(double bytes, struct buffer *out) { append_scaled(bytes, 1024, out); }

void size_append_rate(double bytes_per_s, struct buffer *out) {
    append_scaled(bytes_per_s, 1000, out);
    buffer_append_string(out, "/s");
}

const char *size_text(double bytes, struct arena *arena) {
    AUTO(buffer) struct buffer text = {0};
    size_append(bytes, &text);
    return arena_string(arena, buffer_string(&text));
}
