#include "binary/data/data_study.h"

#include "base/memory.h"
#include "binary/dwarf/debug_info.h"
#include "binary/resolve.h"

#include <fnmatch.h>

void data_study_locals(struct data_study *study, size_t instruction, local_vector *out) {
    if (study->index)
        dwarf_find_locals(study->index, study->frames,
                          study->code.flow->instructions.items[instruction].address, out);
}

bool data_study_calls(const struct data_study *study, const struct instruction *call,
                      const char *const *patterns) {
    const struct symbol *symbol =
        call->target ? study_symbol_at(study->sources, call->target) : NULL;
    if (!symbol || symbol->address != call->target)
        return false;
    AUTO(free) char *name = memory_copy(symbol->name, strcspn(symbol->name, "@"));
    while (*patterns && fnmatch(*patterns, name, 0) != 0)
        patterns++;
    return *patterns;
}

static bool scrambles(const void *study, const struct instruction *call) {
    static const char *const patterns[] = {"rand",      "rand_r",     "*rand48*",   "*[Rr]andom*",
                                           "*[Hh]ash*", "*mersenne*", "*xorshift*", NULL};
    return data_study_calls(study, call, patterns);
}

static enum touch_course name_course(struct course course) {
    if (course.pace >= PACE_LOADED)
        return course.pace == PACE_CHAINED ? COURSE_CHAINED : COURSE_INDIRECT;
    if (course.is_scrambled)
        return COURSE_SCRAMBLED;
    if (course.pace == PACE_STEP && course.stride > 0)
        return course.is_dense ? COURSE_SEQUENTIAL : COURSE_STRIDED;
    if (course.pace == PACE_VARIABLE_STEP)
        return course.steps_register ? COURSE_STEPPED : COURSE_STRIDED;
    return COURSE_UNKNOWN;
}

static void add_touch(struct data_study *study, size_t index, struct course course) {
    const struct instruction *instruction = &study->code.flow->instructions.items[index];
    struct record_touch touch = {instruction->address, "", name_course(course)};
    if (touch.course == COURSE_STRIDED && course.pace == PACE_STEP)
        touch.stride = course.stride;
    if (instruction->is_resumable && instruction->transfer == TRANSFER_NONE)
        touch.course = COURSE_SEQUENTIAL; /* a loop in one instruction */
    struct field field;
    if (field_find(study, index, &field))
        touch.field = field.name;
    if (touch.course != COURSE_UNKNOWN || *touch.field)
        vector_push(&study->out->touches, touch);
}

static void prepare(struct data_study *study, const struct flow *flow) {
    const struct study_sources *sources = study->sources;
    if (!study->code.of)
        assignments_init(&study->code, sources->isa, flow);
    if (study->index || !sources->debug_info)
        return;
    study->index = debug_info_index(sources->debug_info);
    study->frames = sources->binary ? dwarf_getcfi_elf(sources->binary->elf) : NULL;
}

void data_study_body(struct data_study *study, const struct studied_body *studied,
                     struct range places) {
    const struct flow *flow = &studied->flow;
    const struct map *uses = study->sources->location_uses;
    AUTO(free) struct course *courses = NULL;
    for (size_t i = places.begin; uses && i < places.end; i++) {
        const struct record_place *place = &study->out->places.items[i];
        unsigned use = place->body == studied->body->id ? map_get(uses, place->location) : 0;
        size_t index = use ? instruction_find(&flow->instructions, place->address) : SIZE_MAX;
        if (index == SIZE_MAX)
            continue;
        prepare(study, flow);
        const struct instruction *instruction = &flow->instructions.items[index];
        if ((use & USE_ALLOCATES) && instruction->transfer == TRANSFER_CALL)
            receiver_add(study, index, place->address);
        if (!(use & USE_TOUCHES) || instruction->address != place->address)
            continue;
        courses = courses ?: courses_find(&study->code, scrambles, study);
        add_touch(study, index, courses[index]);
    }
    assignments_deinit(&study->code);
    study->code = (struct assignments){0};
}

void data_study_finish(struct data_study *study) {
    receivers_finish(study);
    if (study->frames)
        dwarf_cfi_end(study->frames);
    vector_deinit(&study->kept_results);
}
