/* A source object's blocks and instructions. Each is a row, and row N is entry N + 1. */
#include "view/source/study.h"

enum { MAX_ROWS = 1000 };

static json_int_t row_of(uint32_t entry) { return (json_int_t)entry - 1; }

static bool opens_block(const struct listed *item) {
    return item->block_entry && item->block_entry + 1 == item->entry;
}

static uint32_t loop_of(const struct source_study *study, const struct listed *item) {
    return code_loop_at(study->code, item->module, item->instruction.address);
}

static json_t *describe_loop(const struct profile *profile, uint32_t id, uint32_t first_entry) {
    const struct profile_loop *loop = &profile->loops.items[id];
    const struct profile_function *frame = &profile->functions.items[loop->function];
    return json_pack("{s:o, s:I, s:I, s:o, s:I, s:I, s:o, s:I, s:o, s:I}", "fileName",
                     source_string(profile, profile->files.items[frame->file].name), "id",
                     (json_int_t)id, "parent", (json_int_t)loop->parent, "name",
                     source_string(profile, frame->name), "file", (json_int_t)frame->file, "line",
                     (json_int_t)frame->line, "extension", source_string(profile, loop->extension),
                     "width", (json_int_t)loop->width_bits, "facts",
                     source_string(profile, loop->facts), "first", row_of(first_entry));
}

/* Each with its first and its last row. Rows of other code may lie between them. */
static json_t *describe_loops(const struct source_study *study) {
    json_t *loops = json_array();
    AUTO(map) struct map described = {0};
    vector_each (item, &study->chosen.assembly.items) {
        for (uint32_t id = loop_of(study, item); id; id = study->profile->loops.items[id].parent) {
            json_t *loop = map_get_pointer(&described, id);
            if (!loop) {
                loop = describe_loop(study->profile, id, item->entry - opens_block(item));
                json_array_append_new(loops, loop);
                map_put_pointer(&described, id, loop);
            }
            json_object_set_new(loop, "last", json_integer(row_of(item->entry)));
        }
    }
    return loops;
}

json_t *source_outline_assembly(struct source_study *study) {
    const struct assembly_listing *listing = &study->chosen.assembly;
    json_t *hot = json_array();
    uint64_t highest = 0;
    bool has_several_files = false;
    vector_each (item, &listing->items) {
        uint64_t total = annotation_total(listing->annotation, item->entry);
        highest = MAX(highest, item->instruction.address);
        has_several_files |=
            item->origin.line && item->origin.file != listing->items.items->origin.file;
        if (total > 0)
            json_array_append_new(
                hot, json_pack("{s:I, s:o}", "row", row_of(item->entry), "amount",
                               json_of_value(metric_value(study->query.metrics[0], total))));
    }
    AUTO(error) struct error *lack = assembly_check_text(listing);
    json_t *note =
        lack ? json_sprintf("%s: %s.", lack->message, lack->hint)
             : json_string(assembly_note_on_skid(study->profile, study->query.metrics[0]));
    return json_pack("{s:b, s:I, s:o, s:o, s:o, s:o}", "hasSeveralFiles", has_several_files,
                     "rowCount", (json_int_t)listing->entry_count, "highestAddress",
                     json_of_value(value_integer(UNIT_ADDRESS, highest)), "hot", hot, "loops",
                     describe_loops(study), "note", note);
}

/* The function that a stub or a slot of the dynamic linker's names, if only one has that name. */
static uint32_t find_linked(const struct source_study *study, const struct listed *item) {
    const struct profile *profile = study->profile;
    const struct record_label *label =
        map_get_pointer(&study->code->labels.items[item->module], item->instruction.target);
    if (!label || label->offset || !strchr(label->name, '@'))
        return 0;
    uint32_t name =
        interner_find(&profile->strings, bytes_of(label->name, strcspn(label->name, "@")));
    uint32_t found = 0, count = 0;
    for (uint32_t id = 1; name && id < profile->functions.count; id++) {
        const struct profile_function *function = &profile->functions.items[id];
        if (function->linkage_name == name && function->module != item->module) {
            found = id;
            count++;
        }
    }
    return count == 1 ? found : 0;
}

/* 0 if it is not known, or was on no sampled stack. */
static uint32_t find_callee(const struct source_study *study, const struct listed *item) {
    const struct instruction *instruction = &item->instruction;
    if (instruction->transfer == TRANSFER_NONE || !instruction->target)
        return 0;
    uint32_t linked = find_linked(study, item);
    if (linked || !instruction->is_direct)
        return linked;
    vector_each (body, &study->code->bodies)
        if (body->module == item->module && instruction->target - body->address < body->bytes.size)
            return body->function;
    return 0;
}

static const origin_vector *find_origins(struct object_study *chosen, const struct listed *item) {
    origin_vector *origins = &chosen->assembly.origins;
    source_object_origins(&chosen->object, item->span.scope, item->span.file, item->span.line,
                          origins);
    return origins;
}

/* Innermost first. */
static json_t *describe_origins(struct source_study *study, const struct listed *item) {
    const struct profile *profile = study->profile;
    const origin_vector *origins = find_origins(&study->chosen, item);
    json_t *list = json_array();
    vector_each (origin, origins)
        json_array_append_new(
            list,
            json_pack("{s:I, s:o, s:I, s:o}", "file", (json_int_t)origin->file, "fileName",
                      source_string(profile, profile->files.items[origin->file].name), "line",
                      (json_int_t)origin->line, "function",
                      source_string(profile, profile->functions.items[origin->function].name)));
    return list;
}

static json_t *describe_instruction(struct source_study *study, const struct listed *item) {
    struct assembly_listing *listing = &study->chosen.assembly;
    listing->text.size = 0;
    assembly_spell(listing, item, true);
    const struct listed *target = assembly_jump_target(listing, item);
    uint32_t callee = target ? 0 : find_callee(study, item);
    return json_pack("{s:o, s:o, s:o, s:o*, s:o*}", "address",
                     json_of_value(value_integer(UNIT_ADDRESS, item->instruction.address)), "text",
                     json_of_text(buffer_string(&listing->text)), "origins",
                     describe_origins(study, item), "target",
                     target ? json_integer(row_of(target->entry)) : NULL, "callee",
                     callee ? source_describe_function(study->profile, callee) : NULL);
}

static json_t *describe_row(struct source_study *study, const struct listed *item, uint32_t entry) {
    json_t *row = entry == item->entry
                      ? describe_instruction(study, item)
                      : json_pack("{s:I}", "block", (json_int_t)item->block_number);
    json_object_set_new(row, "loop", json_integer(loop_of(study, item)));
    return source_add_amounts(row, &study->chosen.by_instruction, entry);
}

struct error *answer_assembly(struct viewer *viewer, struct viewer *baseline,
                              const struct parameters *parameters, json_t **out) {
    (void)baseline;
    size_t first = 0, count = MAX_ROWS;
    TRY(parameters_count(parameters, "first", UINT32_MAX, &first));
    TRY(parameters_count(parameters, "count", MAX_ROWS, &count));
    struct source_study *study;
    TRY(source_study_choose(viewer, parameters, &study));
    json_t *rows = json_array();
    vector_each (item, &study->chosen.assembly.items)
        for (uint32_t entry = item->entry - opens_block(item); entry <= item->entry; entry++)
            if (entry > first && entry <= first + count)
                json_array_append_new(rows, describe_row(study, item, entry));
    *out = json_pack("{s:I, s:o}", "first", (json_int_t)first, "rows", rows);
    return NULL;
}

struct error *answer_assembly_of_line(struct viewer *viewer, struct viewer *baseline,
                                      const struct parameters *parameters, json_t **out) {
    (void)baseline;
    size_t file = 0, line = 0;
    TRY(parameters_count(parameters, "file", UINT32_MAX, &file));
    TRY(parameters_count(parameters, "line", UINT32_MAX, &line));
    struct source_study *study;
    TRY(source_study_choose(viewer, parameters, &study));
    *out = json_array();
    vector_each (item, &study->chosen.assembly.items) {
        const origin_vector *origins = find_origins(&study->chosen, item);
        bool is_of_line = false;
        vector_each (origin, origins)
            is_of_line |= origin->file == file && origin->line == line;
        if (is_of_line)
            json_array_append_new(*out, json_integer(row_of(item->entry)));
    }
    return NULL;
}
