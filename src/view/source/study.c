#include "view/source/study.h"

#include "base/memory.h"
#include "query/ratios.h"

enum { MAX_METRICS = 8 };

static void forget_object(struct object_study *chosen) {
    free(chosen->key);
    error_free(chosen->refusal);
    error_free(chosen->no_assembly);
    source_listing_deinit(&chosen->source);
    assembly_listing_deinit(&chosen->assembly);
    annotation_deinit(&chosen->whole);
    annotation_deinit(&chosen->by_line);
    annotation_deinit(&chosen->by_instruction);
    source_object_deinit(&chosen->object);
    *chosen = (struct object_study){0};
}

static void forget_metrics(struct source_study *study) {
    forget_object(&study->chosen);
    fold_deinit(&study->fold);
    free(MOVE(study->by_function));
    free(MOVE(study->by_file));
}

static void release_study(void *value) {
    forget_metrics(value);
    free(value);
}

static struct error *read_metrics(const struct parameters *parameters,
                                  const struct profile *profile, struct query *query) {
    query->metric_count = 1;
    TRY(parameters_metric(parameters, "metric", profile, &query->metrics[0]));
    vector_each (parameter, &parameters->list) {
        if (strcmp(parameter->name, "column") != 0)
            continue;
        if (query->metric_count == MAX_METRICS)
            return error_new(ERROR_USAGE, "the source is shown with at most %d metrics",
                             MAX_METRICS);
        struct parameters one = {.list = {.items = parameter, .count = 1}};
        TRY(parameters_metric(&one, "column", profile, &query->metrics[query->metric_count++]));
    }
    query->shows_ratios = query_takes_ratios(query, profile);
    if (query->shows_ratios)
        query_add_ratio_inputs(query, profile);
    return NULL;
}

static bool have_same_metrics(const struct query *a, const struct query *b) {
    bool are_same = a->metric_count == b->metric_count;
    for (size_t i = 0; are_same && i < a->metric_count; i++)
        are_same =
            a->metrics[i].id == b->metrics[i].id && a->metrics[i].event == b->metrics[i].event;
    return are_same;
}

struct error *source_study_find(struct viewer *viewer, const struct parameters *parameters,
                                struct source_study **out) {
    struct scope *scope;
    TRY(viewer_scope(viewer, parameters, &scope));
    struct query query = scope->query;
    query.loop_mode = LOOP_MODE_FUNCTION_ONLY;
    TRY(read_metrics(parameters, scope->whole, &query));
    struct source_study *study = scope_recall(scope, "source");
    if (!study) {
        study = NEW(struct source_study);
        *study = (struct source_study){scope_copy(scope), viewer_code(viewer)};
        scope_keep(scope, "source", study, release_study);
    }
    if (!have_same_metrics(&study->query, &query)) {
        forget_metrics(study);
        study->query = query;
        fold_init(&study->fold, study->profile, &query, 0);
    }
    *out = study;
    return NULL;
}

static uint32_t find_object(void *context, const struct profile_location *location,
                            id_vector *entries) {
    struct object_study *chosen = context;
    AUTO(vector) origin_vector origins = {0};
    bool has_self = source_object_origins(&chosen->object, location->scope, location->file,
                                          location->line, &origins);
    if (origins.count > 0)
        vector_push(entries, 1);
    return has_self;
}

static void list_object(struct source_study *study, const struct query *naming) {
    struct object_study *chosen = &study->chosen;
    chosen->refusal = source_object_init(&chosen->object, study->profile, naming);
    if (chosen->refusal)
        return;
    chosen->whole = chosen->by_line = chosen->by_instruction = (struct annotation){
        study->profile, &study->query, &chosen->object, study->code, &study->fold};
    annotation_add_samples(&chosen->whole, find_object, chosen);
    chosen->has_lines = source_listing_init(&chosen->source, &chosen->by_line);
    chosen->no_assembly = query_check_decoder(study->profile)
                              ?: assembly_listing_init(&chosen->assembly, &chosen->by_instruction);
}

struct error *source_study_choose(struct viewer *viewer, const struct parameters *parameters,
                                  struct source_study **out) {
    struct source_study *study;
    TRY(source_study_find(viewer, parameters, &study));
    struct query naming = study->query;
    AUTO(buffer) struct buffer key = {0};
    vector_each (parameter, &parameters->list) {
        if (strcmp(parameter->name, "source-object") != 0)
            continue;
        TRY(query_add_source_object(&naming, parameter->value));
        buffer_printf(&key, "%zu %s", strlen(parameter->value), parameter->value);
    }
    if (!query_has_source_object(&naming))
        return error_new(ERROR_USAGE, "no source-object is named");
    if (!study->chosen.key || strcmp(study->chosen.key, buffer_string(&key)) != 0) {
        forget_object(&study->chosen);
        study->chosen.key = buffer_take_string(&key);
        list_object(study, &naming);
    }
    *out = study;
    return NULL;
}

static json_t *list_ratios(const struct annotation *annotation, uint32_t entry) {
    const struct ratios *ratios = ratios_of(annotation->profile);
    const struct sums *sums =
        ratios_have_stacks(annotation->profile) ? &annotation->total : &annotation->self;
    size_t first = annotation->query->metric_count - ratios->inputs.count;
    AUTO(free) uint64_t *inputs = NEW_ARRAY(uint64_t, ratios->inputs.count);
    for (size_t i = 0; i < ratios->inputs.count; i++)
        inputs[i] = annotation_amount(sums, entry, first + i);
    json_t *list = json_array();
    vector_each (ratio, &ratios->list) {
        if (!(*ratio)->of_rows.formula)
            continue;
        struct value cell = ratio_cell(*ratio, inputs);
        json_array_append_new(list,
                              cell.unit == UNIT_NONE
                                  ? json_null()
                                  : json_pack("[o, o]", json_of_value(cell), json_of_trust(cell)));
    }
    return list;
}

json_t *source_add_amounts(json_t *object, const struct annotation *annotation, uint32_t entry) {
    const struct query *query = annotation->query;
    bool has_samples = false;
    for (size_t i = 0; i < query->metric_count; i++)
        has_samples |= annotation_amount(&annotation->total, entry, i) > 0;
    for (int is_self = 0; has_samples && is_self < 2; is_self++) {
        const struct sums *sums = is_self ? &annotation->self : &annotation->total;
        json_t *amounts = json_array();
        for (size_t i = 0; i < query->metric_count && !query->metrics[i].is_input; i++)
            json_array_append_new(
                amounts,
                json_of_value(metric_value(query->metrics[i], annotation_amount(sums, entry, i))));
        json_object_set_new(object, is_self ? "self" : "total", amounts);
    }
    if (has_samples && query->shows_ratios)
        json_object_set_new(object, "ratios", list_ratios(annotation, entry));
    return object;
}
