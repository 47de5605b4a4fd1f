#include "base/size.h"

#include <math.h>

void size_append(double bytes, struct buffer *out) {
    static const char *const symbols[] = {"B", "KB", "MB", "GB", "TB", "PB"};
    size_t step = 0;
    for (; fabs(bytes) >= 1023.95 && step + 1 < COUNT_OF(symbols); step++)
        bytes /= 1024;
    buffer_printf(out, "%.*f %s", step > 0, bytes, symbols[step]);
}

const char *size_text(double bytes, struct arena *arena) {
    AUTO(buffer) struct buffer text = {0};
    size_append(bytes, &text);
    return arena_string(arena, buffer_string(&text));
}
