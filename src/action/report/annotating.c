#include "action/report/annotating.h"

#include "action/options.h"
#include "base/memory.h"
#include "query/group/grouping.h"

const struct action_option option_source_object = {
    .name = "source-object",
    .value_name = "TYPE=NAME",
    .repeats = true,
    .help = "List the source of function=NAME, source-file=NAME or module=NAME, or with -group-by "
            "address or basic-block,address its instructions. Give several types to tell "
            "functions of one name apart.",
};

struct error *annotating_read(const struct request *request, const struct profile *profile,
                              bool takes_object, struct query *query) {
    vector_each (setting, &request->settings)
        if (setting->option == &option_source_object)
            TRY(query_add_source_object(query, setting->value));
    if (query_has_source_object(query) && !takes_object)
        return error_hint(error_new(ERROR_USAGE, "this report does not take -source-object"),
                          "use `attune report hotspots` or `attune report hw-events`");
    const char *mode = request_value(request, &option_loop_mode, NULL);
    query_set_loop_mode(query, mode);
    bool needs_decoder = (mode && query->loop_mode != LOOP_MODE_FUNCTION_ONLY) ||
                         query_groups_by(query, &groupings[GROUPING_LOOP]) ||
                         query_groups_by(query, &groupings[GROUPING_BASIC_BLOCK]);
    return needs_decoder ? query_check_decoder(profile) : NULL;
}

void annotating_explain(const struct table *table, struct console *console) {
    if (table->warning.message)
        console->message(console, MESSAGE_WARNING, table->warning.message, table->warning.hint);
    if (table->note && console->out.width > 0)
        console_say(console, MESSAGE_INFO, "%s", table->note);
}

/* Where no grouping is of frames, a report of stacks has functions under them. */
static bool may_have_places(const struct table *table, const struct query *query) {
    bool groups_frames = false;
    for (size_t i = 0; i < query->grouping_count; i++) {
        if (grouping_place(query->groupings[i]))
            return true;
        groups_frames |= grouping_is_of_frames(query->groupings[i]);
    }
    return table->shape != TABLE_FLAT && !groups_frames;
}

struct error *annotating_check_places(const struct table *table, const struct query *query,
                                      struct console *console) {
    if (!may_have_places(table, query))
        return error_hint(error_new(ERROR_USAGE, "rows by %s have no place in the source",
                                    query->groupings[0]->name),
                          "write -group-by %s,function or %s,source-line",
                          query->groupings[0]->name, query->groupings[0]->name);
    size_t placed_count = 0, left_count = 0;
    double left_share = 0;
    vector_each (row, &table->rows) {
        bool is_root = table->shape == TABLE_TREE && row->depth == 0;
        placed_count += row->place.path != NULL;
        if (!row->place.path && !is_root) {
            left_count++;
            left_share += MAX(row->share, 0);
        }
    }
    if (left_count > 0 && placed_count == 0)
        return error_hint(
            error_new(ERROR_FAILED, "no row of this report has a source line"),
            "compile with -g, or give -search-dir the folder of the debug files; what is not code, "
            "such as a global variable, needs -group-by with source-line too");
    if (left_count == 0)
        return NULL;
    /* The shares of rows that hold each other do not add up. */
    AUTO(free) char *share = table->shape == TABLE_FLAT
                                 ? string_format(", with %.1f%%,", 100 * left_share)
                                 : string_copy("");
    console_say(console, MESSAGE_INFO, "%zu %s%s %s no source line and %s left out.", left_count,
                left_count > 1 ? "rows" : "row", share, left_count > 1 ? "have" : "has",
                left_count > 1 ? "are" : "is");
    return NULL;
}
