#include "collect/process/strategy.h"

#include "base/memory.h"
#include "collect/procfs.h"

static bool cut_choice(char *rule, bool *traces) {
    char *colon = strrchr(rule, ':');
    if (!colon)
        return false;
    *colon = '\0';
    *traces = strcmp(colon + 1, "trace") == 0;
    return *traces || strcmp(colon + 1, "notrace") == 0;
}

struct error *strategy_parse(const char *text, struct strategy *strategy) {
    AUTO(free) char *copy = string_copy(text);
    for (char *rest = copy, *item; (item = strsep(&rest, ","));) {
        struct strategy_rule rule;
        if (!cut_choice(item, &rule.traces_children) || !cut_choice(item, &rule.traces_self))
            return error_hint(error_new(ERROR_USAGE, "-strategy cannot be '%s'", text),
                              "give a comma list of NAME:SELF:CHILDREN, where SELF and CHILDREN "
                              "are trace or notrace, as in make:notrace:trace");
        rule.name = string_copy(basename(item + strspn(item, " ")));
        vector_push(&strategy->rules, rule);
    }
    return NULL;
}

void strategy_deinit(struct strategy *strategy) {
    vector_each (rule, &strategy->rules)
        free(rule->name);
    vector_deinit(&strategy->rules);
}

struct verdict strategy_judge(const struct strategy *strategy, const char *program,
                              enum legacy received) {
    const struct strategy_rule *named = NULL, *others = NULL;
    vector_each (rule, &strategy->rules) {
        if (!*rule->name)
            others = rule;
        else if (program && strncmp(rule->name, program, KERNEL_NAME_LENGTH) == 0)
            named = rule;
    }
    if (named)
        return (struct verdict){named->traces_self, received,
                                named->traces_children ? LEGACY_TRACE : LEGACY_NOTRACE};
    if (received != LEGACY_NONE || !others)
        return (struct verdict){received != LEGACY_NOTRACE, received, received};
    return (struct verdict){others->traces_self, received,
                            others->traces_children ? LEGACY_NONE : LEGACY_NOTRACE};
}
