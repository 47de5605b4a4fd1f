#include "action/report/choices.h"

#include "output/terminal.h"
#include "query/group/grouping.h"
#include "query/parameters.h"
#include "query/report/arrange.h"

static bool asks(const struct request *request, const char *option_name) {
    vector_each (setting, &request->settings)
        if (strcmp(setting->option->name, option_name) == 0 && strcmp(setting->value, "?") == 0)
            return true;
    return false;
}

static void list_filter_columns(FILE *file) {
    for (size_t i = 0; i < GROUPING_COUNT; i++)
        if (groupings[i].stack == STACK_NONE)
            fprintf(file, "%s\n", groupings[i].name);
    for (size_t i = 0; i < GROUPING_COUNT; i++)
        if (groupings[i].stack == STACK_NONE && grouping_is_of_frames(&groupings[i]))
            fprintf(file, "%s-stack\n", groupings[i].name);
}

bool choices_list_fixed(const struct request *request, FILE *file) {
    if (asks(request, "group-by")) {
        for (size_t i = 0; i < GROUPING_COUNT; i++)
            fprintf(file, "%s\n", groupings[i].name);
    } else if (asks(request, "filter")) {
        list_filter_columns(file);
    } else if (asks(request, "report-knob")) {
        for (const char *const *name = report_knob_names; *name; name++)
            fprintf(file, "%s\n", *name);
    } else {
        return false;
    }
    return true;
}

bool choices_want_columns(const struct request *request) {
    return asks(request, "column") || asks(request, "sort-asc") || asks(request, "sort-desc");
}

void choices_list_columns(const struct table *table, FILE *file) {
    vector_each (column, &table->columns) {
        AUTO(free) char *name = column_full_name(column);
        AUTO(buffer) struct buffer line = {0};
        terminal_escape(name, &line);
        if (!column->json_name) /* which marks the second column of a title */
            fprintf(file, "%s\n", buffer_string(&line));
    }
}
