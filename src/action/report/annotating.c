#include "action/report/annotating.h"

#include "action/options.h"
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
