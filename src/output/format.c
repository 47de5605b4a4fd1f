#include "output/format.h"

#include "base/clock.h"
#include "base/size.h"
#include "output/terminal.h"
#include "profile/profile.h"

#include <inttypes.h>
#include <math.h>

/* For so many significant digits. */
static int decimals_of(double number, int digits) {
    return number == 0 ? digits - 1 : (int)MAX(digits - 1 - floor(log10(fabs(number))), 0);
}

void format_for_scripts(struct value value, struct buffer *out) {
    switch (value.unit) {
    case UNIT_NONE:
        break;
    case UNIT_UNKNOWN:
        buffer_append_string(out, PROFILE_UNKNOWN_NAME);
        break;
    case UNIT_TEXT:
    case UNIT_SYMBOL:
    case UNIT_PATH:
        terminal_escape(value.text, out);
        break;
    case UNIT_NUMBER:
    case UNIT_BYTES:
    case UNIT_BYTES_PER_S:
    case UNIT_HERTZ:
        buffer_printf(out, "%" PRIu64, value.integer);
        break;
    case UNIT_ADDRESS:
        buffer_printf(out, "%#" PRIx64, value.integer);
        break;
    case UNIT_NANOSECONDS:
        buffer_printf(out, "%.*f", value.integer > 0 ? 6 : 1, (double)value.integer / NS_PER_S);
        break;
    case UNIT_LATENCY:
        buffer_printf(out, "%.9f", (double)value.integer / NS_PER_S);
        break;
    case UNIT_PERCENT:
    case UNIT_PERCENT_CHANGE:
        buffer_printf(out, "%.1f", value.real);
        break;
    case UNIT_WATTS:
    case UNIT_JOULES:
        buffer_printf(out, "%.3f", value.real);
        break;
    case UNIT_PER_S:
    case UNIT_RATIO:
        buffer_printf(out, "%.2f", value.real);
        break;
    case UNIT_REAL:
        buffer_printf(out, "%.15g", value.real);
        break;
    case UNIT_QUOTIENT:
        buffer_printf(out, "%.*f", decimals_of(value.real, 5), value.real);
        break;
    case UNIT_NUMBER_CHANGE:
    case UNIT_BYTES_CHANGE:
        buffer_printf(out, "%.0f", value.real);
        break;
    case UNIT_NANOSECONDS_CHANGE:
        buffer_printf(out, "%.*f", value.real != 0 ? 6 : 1, value.real / NS_PER_S);
        break;
    }
}

static void format_frequency(uint64_t hertz, struct buffer *out) {
    static const char *const prefixes[] = {"", "k", "M", "G", "T"};
    double scaled = hertz;
    size_t step = 0;
    for (; scaled >= 1000 && step + 1 < COUNT_OF(prefixes); step++)
        scaled /= 1000;
    buffer_printf(out, "%.*f %sHz", step > 0 ? 3 : 0, scaled, prefixes[step]);
}

static void format_latency(uint64_t time_ns, struct buffer *out) {
    static const char *const symbols[] = {"us", "ms", "s"};
    double scaled = (double)time_ns / NS_PER_US;
    size_t step = 0;
    for (; scaled >= 999.95 && step + 1 < COUNT_OF(symbols); step++)
        scaled /= 1000;
    buffer_printf(out, "%.1f %s", scaled, symbols[step]);
}

void format_for_people(struct value value, struct buffer *out) {
    if (value.is_flagged || value.is_uncertain)
        buffer_printf(out, "%s%s", value.is_flagged ? "*" : "", value.is_uncertain ? "~" : "");
    switch (value.unit) {
    case UNIT_QUOTIENT:
        buffer_printf(out, "%.*f", fabs(value.real) < 100 ? MAX(decimals_of(value.real, 2), 3) : 0,
                      value.real);
        break;
    case UNIT_NANOSECONDS:
        buffer_printf(out, "%.*fs", value.integer > 0 ? 3 : 0, (double)value.integer / NS_PER_S);
        break;
    case UNIT_LATENCY:
        format_latency(value.integer, out);
        break;
    case UNIT_PERCENT:
        buffer_printf(out, "%.1f%%", value.real);
        break;
    case UNIT_PERCENT_CHANGE:
        buffer_printf(out, "%+.1f%%", value.real);
        break;
    case UNIT_NANOSECONDS_CHANGE:
        buffer_printf(out, value.real != 0 ? "%+.3fs" : "%.0fs", value.real / NS_PER_S);
        break;
    case UNIT_REAL:
        buffer_printf(out, fabs(value.real) >= 1e5 && fabs(value.real) < 1e15 ? "%.0f" : "%.6g",
                      value.real);
        break;
    case UNIT_BYTES:
        size_append((double)value.integer, out);
        break;
    case UNIT_BYTES_PER_S:
        size_append_rate((double)value.integer, out);
        break;
    case UNIT_BYTES_CHANGE:
        buffer_append_string(out, value.real > 0 ? "+" : "");
        size_append(value.real, out);
        break;
    case UNIT_HERTZ:
        format_frequency(value.integer, out);
        break;
    case UNIT_PER_S:
        buffer_printf(out, "%.*f/s", value.real < 99.95, value.real);
        break;
    case UNIT_WATTS:
    case UNIT_JOULES:
        buffer_printf(out, "%.2f %s", value.real, value.unit == UNIT_WATTS ? "W" : "J");
        break;
    default:
        format_for_scripts(value, out);
    }
}

void format_summary_value(const struct summary_item *item, struct buffer *out) {
    if (item->histogram) {
        format_for_people(value_real(UNIT_RATIO, item->histogram->mean), out);
    } else if (item->value.unit == UNIT_NONE) {
        buffer_append_string(out, "unavailable");
    } else {
        struct value value = item->value;
        value.is_flagged &= !item->ratio; /* whose remark says so in words */
        format_for_people(value, out);
    }
    if (item->remark)
        buffer_printf(out, " %s", item->remark);
}
