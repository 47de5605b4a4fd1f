/* Reads an input as a file of metrics, and binds and works out all its formulas. */
#include "base/memory.h"
#include "fuzz.h"
#include "pmu/cores/cores.h"
#include "pmu/model/binding.h"

#include <math.h>

static const double amounts[] = {1e9, 0, 3, -1, INFINITY, NAN, 0.5};

static bool find_constant(void *context, const char *name, double *out) {
    (void)context;
    *out = amounts[strlen(name) % COUNT_OF(amounts)];
    return *name == 'K';
}

static bool find_event(void *context, const char *name, const struct model_entry *event,
                       size_t *out) {
    (void)context;
    *out = strlen(name) % COUNT_OF(amounts);
    return event || *name < 'm';
}

static void use_entry(const struct core_model *model, const struct model_entry *entry) {
    if (entry->kind == ENTRY_EVENT) {
        event_rules_of(entry);
        error_free(
            event_encode(&(struct pmu){"cpu", scratch_folder()}, entry, &(struct pmu_event){0}));
    }
    if (!entry->formula)
        return;
    AUTO(arena) struct arena arena = {0};
    struct binding binding =
        binding_of(entry->formula, &(struct supply){model, find_constant, find_event}, &arena);
    check(binding.formula || binding.missing || binding.is_endless);
    check(binding.event_count <= COUNT_OF(amounts));
    if (binding.formula)
        formula_evaluate(binding.formula, amounts);
}

/* The scratch folder stands for a unit in sysfs. */
static void describe_unit(void) {
    scratch_write("format/event", bytes_of_string("config:0-7,32-35"));
    scratch_write("format/umask", bytes_of_string("config:8-15"));
    scratch_write("format/ldlat", bytes_of_string("config1:0-63"));
    scratch_write("events/loads", bytes_of_string("event=0xcd,umask=1,ldlat=3"));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static size_t count;
    if (count++ == 0)
        describe_unit();
    AUTO(catalogue) struct catalogue catalogue = {0};
    check_ok(catalogue_read(&catalogue, bytes_of_string("cpu " MODEL_GENERIC), ""));
    AUTO(error) struct error *error = catalogue_read(&catalogue, bytes_of(data, size), "input");
    if (error)
        return 0;
    const struct core_model *model =
        catalogue_choose(&catalogue, (*vector_last(&catalogue.models))->name);
    if (!model)
        return 0;
    catalogue_for_unit(&catalogue, model, "cpu_atom");
    vector_each (entry, &model->entries)
        use_entry(model, entry);
    return 0;
}
