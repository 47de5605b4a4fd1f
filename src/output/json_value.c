#include "output/json_value.h"

#include "base/buffer.h"
#include "base/clock.h"
#include "base/utf8.h"

json_t *json_of_text(const char *text) {
    AUTO(buffer) struct buffer valid = {0};
    while (*text) {
        uint32_t character;
        size_t size = utf8_decode(text, &character);
        if (size > 0)
            buffer_append(&valid, text, size);
        else
            buffer_printf(&valid, "\\x%02x", character);
        text += MAX(size, 1);
    }
    return json_string(buffer_string(&valid));
}

json_t *json_of_value(struct value value) {
    switch (value.unit) {
    case UNIT_NONE:
    case UNIT_UNKNOWN:
        break;
    case UNIT_TEXT:
    case UNIT_SYMBOL:
    case UNIT_PATH:
        return json_of_text(value.text);
    case UNIT_NUMBER:
    case UNIT_BYTES:
    case UNIT_BYTES_PER_S:
    case UNIT_HERTZ:
        return json_integer((json_int_t)value.integer);
    case UNIT_ADDRESS: /* many readers hold numbers as doubles, which a kernel address outgrows */
        return json_sprintf("%#llx", (unsigned long long)value.integer);
    case UNIT_NANOSECONDS:
    case UNIT_LATENCY:
        return json_real((double)value.integer / NS_PER_S);
    case UNIT_NANOSECONDS_CHANGE:
        return json_real(value.real / NS_PER_S);
    case UNIT_NUMBER_CHANGE:
    case UNIT_BYTES_CHANGE:
        return json_integer((json_int_t)fmin(fmax(value.real, -0x1p62), 0x1p62));
    case UNIT_PER_S:
    case UNIT_WATTS:
    case UNIT_JOULES:
    case UNIT_REAL:
    case UNIT_QUOTIENT:
        return json_real(value.real) ?: json_null();
    case UNIT_RATIO:
    case UNIT_PERCENT_CHANGE:
    case UNIT_PERCENT:
        return json_real(value.real);
    }
    return json_null();
}

json_t *json_of_trust(struct value value) {
    return json_pack("{s:o?, s:b, s:b}", "margin", json_real(value.margin), "flagged",
                     value.is_flagged, "uncertain", value.is_uncertain);
}

const char *unit_full_name(enum unit unit) {
    static const char *const names[] = {
        [UNIT_NONE] = "none",
        [UNIT_UNKNOWN] = "none",
        [UNIT_TEXT] = "text",
        [UNIT_SYMBOL] = "symbol",
        [UNIT_PATH] = "path",
        [UNIT_NUMBER] = "number",
        [UNIT_ADDRESS] = "address",
        [UNIT_NANOSECONDS] = "seconds",
        [UNIT_LATENCY] = "latency",
        [UNIT_BYTES] = "bytes",
        [UNIT_BYTES_PER_S] = "bytes-per-second",
        [UNIT_HERTZ] = "hertz",
        [UNIT_PERCENT] = "percent",
        [UNIT_RATIO] = "ratio",
        [UNIT_PER_S] = "per-second",
        [UNIT_WATTS] = "watts",
        [UNIT_JOULES] = "joules",
        [UNIT_REAL] = "real",
        [UNIT_QUOTIENT] = "quotient",
        [UNIT_PERCENT_CHANGE] = "percent-change",
        [UNIT_NUMBER_CHANGE] = "number-change",
        [UNIT_NANOSECONDS_CHANGE] = "seconds-change",
        [UNIT_BYTES_CHANGE] = "bytes-change",
    };
    return names[unit];
}
