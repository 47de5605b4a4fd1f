#include "action/action.h"

#include "action/collect.h"
#include "action/doctor.h"
#include "action/finalize.h"
#include "action/import.h"
#include "action/remote/remote.h"
#include "action/report/report.h"
#include "action/steer.h"
#include "base/memory.h"
#include "base/name.h"

const struct action *const actions[] = {
    &collect_action,
    &collect_with_action,
    &report_action,
    &command_action,
    &import_action,
    &export_action,
    &finalize_action,
    &archive_action,
    &fetch_action,
    &doctor_action,
    NULL,
};

struct error *action_choose_operand(const struct action *action, const char *typed,
                                    struct operand_choice *out) {
    if (action->expand_operand)
        TRY(action->expand_operand(typed, &typed));
    AUTO(vector) VECTOR(const char *) names = {0};
    for (struct operand_choice choice; action->operand_choice(names.count, &choice);)
        vector_push(&names, choice.name);
    size_t index;
    TRY(name_choose(action->name, typed, names.items, names.count, &index));
    *out = (struct operand_choice){0};
    action->operand_choice(index, out);
    return NULL;
}
