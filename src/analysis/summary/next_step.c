#include "analysis/summary/section.h"
#include "base/memory.h"

const char *quote_for_shell(const char *word, struct arena *arena) {
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                "0123456789_-+.,:/@";
    if (word[strspn(word, plain)] == '\0')
        return word;
    AUTO(buffer) struct buffer quoted = {0};
    for (; *word; word++)
        buffer_printf(&quoted, *word == '\'' ? "'\\'%c" : "%c", *word);
    return arena_format(arena, "'%s'", buffer_string(&quoted));
}

static void add_next_step(const struct findings *findings, struct summary *summary) {
    const struct trust *trust = &findings->trust;
    if (trust->sample_count == 0 && !findings->next_command)
        return;
    const char *command =
        findings->next_command
            ?: arena_format(&summary->arena, "attune report %s -r %s",
                            trust->stack_count > 0 ? "top-down" : "hotspots",
                            quote_for_shell(trust->profile->path, &summary->arena));
    summary_add_metric(summary, 0, "Next Step", value_text(command));
    vector_last(&summary->items)->is_command = true;
    vector_last(&summary->items)->words = findings->next_words;
    /* By now the verdict has scrolled off most terminals. */
    if (findings->next_reason)
        summary_add_metric(summary, 1, "Reason", value_text(findings->next_reason));
}

static void add_source_step(const struct profile *profile, uint32_t id, struct summary *summary) {
    struct arena *arena = &summary->arena;
    const struct profile_function *function = &profile->functions.items[id];
    bool shares_name = false, shares_full_name = false;
    vector_each (other, &profile->functions) {
        shares_name |= other != function && other->name == function->name;
        shares_full_name |= other != function && other->full_name == function->full_name;
    }
    const char *objects[][2] = {
        {"function", profile_string(profile, shares_name ? function->full_name : function->name)},
        {"module", profile_string(profile, profile->modules.items[function->module].path)},
        {"source-file", profile_string(profile, profile->files.items[function->file].path)},
    };
    AUTO(buffer) struct buffer command = {0};
    buffer_printf(&command, "attune report hotspots -r %s", quote_for_shell(profile->path, arena));
    for (size_t i = 0; i < (shares_full_name ? COUNT_OF(objects) : 1); i++)
        buffer_printf(&command, " -source-object %s=%s", objects[i][0],
                      quote_for_shell(objects[i][1], arena));
    summary_add_metric(summary, 1, "Source",
                       value_text(arena_string(arena, buffer_string(&command))));
    vector_last(&summary->items)->is_command = true;
}

struct error *section_next_step(struct findings *findings, struct summary *summary) {
    add_next_step(findings, summary);
    if (findings->source_function)
        add_source_step(findings->profile, findings->source_function, summary);
    return NULL;
}
