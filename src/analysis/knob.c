#include "analysis/knob.h"

#include "base/buffer.h"
#include "base/memory.h"
#include "base/name.h"
#include "base/vector.h"

#include <strings.h>

bool switch_parse(const char *text, bool *out) {
    static const char *const words[] = {"false", "true", "off", "on", "no", "yes", "0", "1"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (strcasecmp(text, words[i]) == 0) {
            *out = i % 2;
            return true;
        }
    }
    return false;
}

static bool parse_value(const struct knob *knob, const char *text, double *value) {
    if (knob->kind == KNOB_TEXT)
        return text[strspn(text, ", ")];
    if (knob->kind == KNOB_SWITCH) {
        bool is_on = false;
        bool is_valid = switch_parse(text, &is_on);
        *value = is_on;
        return is_valid;
    }
    if (knob->kind == KNOB_CHOICE) {
        size_t index = 0;
        AUTO(error) struct error *error =
            name_choose("value", text, knob->choices, name_count(knob->choices), &index);
        *value = (double)index;
        return !error;
    }
    char *end;
    *value = strtod(text, &end);
    bool is_in_range = *value >= knob->minimum && *value <= knob->maximum;
    return end != text && !*end && is_in_range &&
           (knob->kind == KNOB_NUMBER || *value == (double)(int64_t)*value);
}

struct error *knob_parse(const struct knob *const *knobs, const char *text,
                         struct knob_setting *out) {
    AUTO(vector) VECTOR(const char *) names = {0};
    for (const struct knob *const *knob = knobs; *knob; knob++)
        vector_push(&names, (*knob)->name);
    size_t name_length = strcspn(text, "="), index;
    AUTO(free) char *name = memory_copy(text, name_length);
    TRY(name_choose("knob", name, names.items, names.count, &index));

    struct knob_setting setting = {.knob = knobs[index]};
    const char *value = text[name_length] ? text + name_length + 1 : "";
    if (setting.knob->help && !parse_value(setting.knob, value, &setting.value)) {
        AUTO(free) char *values = knob_describe_values(setting.knob);
        struct error *error =
            *value ? error_new(ERROR_USAGE, "the knob %s cannot be '%s'", setting.knob->name, value)
                   : error_new(ERROR_USAGE, "the knob %s needs a value", setting.knob->name);
        return error_hint(error, "write -knob %s=VALUE, where VALUE is %s", setting.knob->name,
                          values);
    }
    setting.text = value;
    *out = setting;
    return NULL;
}

const struct knob_setting *knob_find(const struct knob *knob, const struct knob_setting *settings,
                                     size_t count) {
    while (count-- > 0)
        if (settings[count].knob == knob)
            return &settings[count];
    return NULL;
}

double knob_value(const struct knob *knob, const struct knob_setting *settings, size_t count) {
    const struct knob_setting *setting = knob_find(knob, settings, count);
    return setting ? setting->value : knob->default_value;
}

char *knob_describe_values(const struct knob *knob) {
    if (knob->kind == KNOB_TEXT)
        return string_copy(knob->unit);
    if (knob->kind == KNOB_SWITCH)
        return string_copy("true|false");
    if (knob->kind == KNOB_CHOICE)
        return name_join(knob->choices, name_count(knob->choices) > 3 ? " | " : "|"); /* to wrap */
    return string_format("%.15g to %.15g %s", knob->minimum, knob->maximum, knob->unit);
}

char *knob_describe_default(const struct knob *knob) {
    if (knob->kind == KNOB_TEXT)
        return string_copy("none");
    if (knob->kind == KNOB_SWITCH)
        return string_copy(knob->default_value != 0 ? "true" : "false");
    if (knob->kind == KNOB_CHOICE)
        return string_copy(knob->choices[(size_t)knob->default_value]);
    return string_format("%.15g", knob->default_value);
}

const struct knob *knob_named(const struct knob *const *knobs, const char *name) {
    while (*knobs && strcmp((*knobs)->name, name) != 0)
        knobs++;
    return *knobs;
}
