#include "action/action.h"

#include "base/memory.h"

#include <string.h>

const char *setting_spell(const struct setting *setting, struct arena *arena) {
    const struct action_option *option = setting->option;
    if (option->value_name)
        return arena_format(arena, "-%s=%s", option->name, setting->value);
    return arena_format(arena, "-%s%s", strcmp(setting->value, "false") == 0 ? "no-" : "",
                        option->name);
}

void request_deinit(struct request *request) { vector_deinit(&request->settings); }

const char *request_value(const struct request *request, const struct action_option *option,
                          const char *otherwise) {
    const char *value = otherwise;
    vector_each (setting, &request->settings)
        if (setting->option == option)
            value = setting->value;
    return value;
}

bool request_switch(const struct request *request, const struct action_option *option,
                    bool otherwise) {
    return strcmp(request_value(request, option, otherwise ? "true" : "false"), "true") == 0;
}

const char **request_values(const struct request *request, const struct action_option *option,
                            size_t *count) {
    const char **values = NEW_ARRAY(const char *, request->settings.count);
    *count = 0;
    vector_each (setting, &request->settings)
        if (setting->option == option)
            values[(*count)++] = setting->value;
    return values;
}
