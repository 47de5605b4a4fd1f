/* Shows the models of cores to the tests, in lines of tab-separated fields.
 *
 *   cores_tool tables                    every model, with its events and metrics
 *   cores_tool detect ROOT [FILE]        a machine's kinds of core, and how their events encode
 *   cores_tool evaluate                  for each line "MODEL NAME=VALUE..." the metrics' values
 */
#include "base/file.h"
#include "base/memory.h"
#include "pmu/cores/cores.h"
#include "pmu/model/binding.h"

#include <inttypes.h>
#include <stdio.h>

static void print_facts(const struct model_fact *facts) {
    for (; facts; facts = facts->earlier)
        printf("\t%s=%s", facts->key, facts->value);
    putchar('\n');
}

static void print_model(const struct core_model *model) {
    printf("cpu\t%s", model->name);
    print_facts(model->facts);
    vector_each (entry, &model->entries) {
        if (entry->kind == ENTRY_EVENT) {
            struct event_rules rules = event_rules_of(entry);
            printf("event\t%s\tterms=%s\tfits=%" PRIu64, entry->name, entry->terms, rules.counters);
            print_facts(entry->facts);
        } else if (entry->kind == ENTRY_METRIC && entry->formula) {
            printf("metric\t%s", entry->name);
            print_facts(entry->facts);
        }
    }
}

static void print_machine(struct catalogue *catalogue, const char *root) {
    AUTO(cores) struct cores cores = {0};
    cores_detect(catalogue, root, &cores);
    printf("machine\t%s\twatchdog=%d\n", cores.constants, cores.has_watchdog);
    vector_each (type, &cores.types) {
        printf("core\t%s\tunit=%s\tcounters=%u\n", type->model->name, type->unit->name,
               type->counters);
        vector_each (entry, &type->model->entries) {
            if (entry->kind != ENTRY_EVENT)
                continue;
            struct pmu_event event;
            AUTO(error) struct error *error = event_encode(type->unit, entry, &event);
            if (!error)
                printf("code\t%s\ttype=%u\tconfig=%#" PRIx64 "\n", entry->name, event.type,
                       event.configs[0]);
        }
    }
}

struct counts {
    const struct core_model *model;
    VECTOR(const char *) names;
    VECTOR(double) values;
};

static bool find_count(void *context, const char *name, const struct model_entry *event,
                       size_t *out) {
    const struct counts *counts = context;
    for (*out = 0; *out < counts->names.count; ++*out) {
        if (strcasecmp(counts->names.items[*out], event ? event->name : name) == 0)
            return true;
    }
    return false;
}

/* With every count taken for a constant, a bound formula is a number. */
static bool find_value(void *context, const char *name, double *out) {
    const struct counts *counts = context;
    size_t index;
    if (!find_count(context, name, model_find(counts->model, name), &index))
        return false;
    *out = counts->values.items[index];
    return true;
}

static struct error *evaluate(struct catalogue *catalogue, char *line) {
    struct counts counts = {0};
    TRY(catalogue_require(catalogue, strsep(&line, " \n"), &counts.model));
    for (char *value; (value = strsep(&line, " \n")) && *value;) {
        const char *name = strsep(&value, "=");
        const struct model_entry *entry = model_find(counts.model, name);
        vector_push(&counts.names, entry ? entry->name : name);
        vector_push(&counts.values, strtod(value, NULL));
    }
    AUTO(arena) struct arena arena = {0};
    struct supply supply = {counts.model, find_value, find_count, &counts};
    printf("values\t%s", counts.model->name);
    vector_each (entry, &counts.model->entries) {
        if (entry->kind != ENTRY_METRIC || !entry->formula)
            continue;
        const struct formula *bound = binding_of(entry->formula, &supply, &arena).formula;
        if (bound)
            printf("\t%s=%.17g", entry->name, formula_evaluate(bound, NULL));
    }
    putchar('\n');
    vector_deinit(&counts.names);
    vector_deinit(&counts.values);
    return NULL;
}

static struct error *run(int count, char **arguments) {
    AUTO(catalogue) struct catalogue catalogue = {0};
    catalogue_read_built_in(&catalogue);
    if (count > 3) {
        AUTO(buffer) struct buffer text = {0};
        TRY(file_read(arguments[3], MODEL_TEXT_LIMIT, &text));
        TRY(catalogue_read(&catalogue, buffer_bytes(&text), arguments[3]));
    }
    if (count > 2) {
        print_machine(&catalogue, arguments[2]);
    } else if (count > 1 && strcmp(arguments[1], "tables") == 0) {
        vector_each (model, &catalogue.models)
            if (!(*model)->is_part)
                print_model(*model);
    } else {
        AUTO(free) char *line = NULL;
        for (size_t size = 0; getline(&line, &size, stdin) > 0;)
            TRY(evaluate(&catalogue, line));
    }
    return NULL;
}

int main(int count, char **arguments) {
    AUTO(error) struct error *error = run(count, arguments);
    if (error)
        fprintf(stderr, "%s\n%s\n", error->message, error->hint ?: "");
    return error != NULL;
}
