/* A source object's lines by file, and the text that the result stores of a file. */
#include "base/memory.h"
#include "base/utf8.h"
#include "view/source/study.h"

static json_t *describe_reason(const char *text, const char *hint) {
    return json_pack("{s:o, s:o*}", "text", json_of_text(text), "hint",
                     hint ? json_of_text(hint) : NULL);
}

static json_t *describe_error(const struct error *error) {
    return error ? describe_reason(error->message, error->hint) : NULL;
}

static uint32_t first_function(const struct source_study *study) {
    for (uint32_t id = 0; id < study->profile->functions.count; id++)
        if (study->chosen.object.has_function[id])
            return id;
    return 0;
}

static json_t *explain_no_lines(const struct source_study *study) {
    const struct profile *profile = study->profile;
    const struct profile_module *module =
        &profile->modules.items[profile->functions.items[first_function(study)].module];
    if (module->kind == MODULE_KERNEL)
        return describe_reason("this is the kernel's code, of which a result has only the names",
                               "Caller/Callee shows which of your functions led to it");
    if (module->problem) {
        AUTO(free) char *text = string_format("`%s`: %s", profile_string(profile, module->name),
                                              profile_string(profile, module->problem));
        return describe_reason(text, module->hint ? profile_string(profile, module->hint) : NULL);
    }
    return describe_reason(
        "this code has no source lines",
        "compile it with `-g`, or install its debug file and run `attune finalize`");
}

static json_t *start_file(const struct source_study *study, uint32_t id) {
    static const char *const states[] = {
        [SOURCE_MISSING] = "missing", [SOURCE_FOUND] = "found", [SOURCE_CHANGED] = "changed"};
    const struct profile_file *file = &study->profile->files.items[id];
    return json_pack("{s:I, s:o, s:o, s:s, s:[]}", "id", (json_int_t)id, "name",
                     source_string(study->profile, file->name), "path",
                     source_string(study->profile, file->path), "state",
                     states[study->code->sources.items[id].state], "lines");
}

/* The files that have lines, in the order of the report. Line 0 holds what has no line. */
static json_t *describe_files(const struct source_study *study) {
    const struct source_listing *listing = &study->chosen.source;
    json_t *files = json_array();
    AUTO(map) struct map started = {0};
    vector_each (origin, &listing->lines) {
        if (!map_get_pointer(&started, origin->file)) {
            json_t *file = start_file(study, origin->file);
            json_array_append_new(files, file);
            map_put_pointer(&started, origin->file, json_object_get(file, "lines"));
        }
        json_t *line = json_pack("{s:I, s:I, s:b}", "line", (json_int_t)origin->line, "function",
                                 (json_int_t)origin->function, "isOwn", origin->is_own);
        uint32_t entry = map_get(&listing->entries, map_pair(origin->file, origin->line));
        json_array_append_new(map_get_pointer(&started, origin->file),
                              source_add_amounts(line, listing->annotation, entry));
    }
    return files;
}

/* NULL unless a function is asked for. */
static const char *function_name(const struct parameters *parameters) {
    struct query naming = {0};
    vector_each (parameter, &parameters->list)
        if (strcmp(parameter->name, "source-object") == 0)
            error_free(query_add_source_object(&naming, parameter->value));
    return naming.object_names[OBJECT_FUNCTION];
}

static bool is_marker(const struct profile *profile, const char *name) {
    vector_each (module, &profile->modules)
        if (module->role == ROLE_MARKER && strcmp(profile_string(profile, module->name), name) == 0)
            return true;
    return false;
}

static json_t *describe_refusal(struct source_study *study, const char *function) {
    const struct object_study *chosen = &study->chosen;
    if (function && !chosen->object.is_absent)
        return json_pack("{s:o}", "candidates", source_list_candidates(study));
    if (!function || !is_marker(study->profile, function))
        return json_pack("{s:o}", "absence", describe_error(chosen->refusal));
    AUTO(buffer) struct buffer text = {0};
    buffer_printf(&text, "%s is a marker and not a function, so it has no code", function);
    return json_pack(
        "{s:o}", "absence",
        describe_reason(buffer_string(&text), "Bottom-up shows the stacks that it is on"));
}

struct error *answer_source(struct viewer *viewer, struct viewer *baseline,
                            const struct parameters *parameters, json_t **out) {
    (void)baseline;
    struct source_study *study;
    TRY(source_study_choose(viewer, parameters, &study));
    const struct object_study *chosen = &study->chosen;
    const char *function = function_name(parameters);
    if (chosen->refusal) {
        *out = describe_refusal(study, function);
        return NULL;
    }
    AUTO(arena) struct arena arena = {0};
    json_t *metrics = json_array();
    for (size_t i = 0; i < study->query.metric_count && !study->query.metrics[i].is_input; i++) {
        struct metric metric = study->query.metrics[i];
        json_array_append_new(
            metrics,
            json_pack("{s:o, s:s, s:o}", "title", json_of_text(metric_title(metric, &arena)),
                      "unit", unit_full_name(metric.unit), "whole",
                      json_of_value(metric_value(metric, study->fold.totals[i]))));
    }
    *out = json_pack(
        "{s:o, s:o*, s:o, s:o*, s:o*, s:o*}", "metrics", metrics, "function",
        function ? source_describe_function(study->profile, first_function(study)) : NULL, "files",
        describe_files(study), "noSource", chosen->has_lines ? NULL : explain_no_lines(study),
        "assembly", chosen->no_assembly ? NULL : source_outline_assembly(study), "noAssembly",
        describe_error(chosen->no_assembly));
    source_add_amounts(*out, &chosen->whole, 1);
    return NULL;
}

/* A byte that is not UTF-8 is read as Latin-1, which most such source is written in. */
static void append_as_utf8(const char *text, struct buffer *out) {
    while (*text) {
        uint32_t character;
        size_t size = utf8_decode(text, &character);
        if (size > 0)
            buffer_append(out, text, size);
        else
            buffer_append(out, (uint8_t[]){0xc0 | character >> 6, 0x80 | (character & 0x3f)}, 2);
        text += MAX(size, 1);
    }
}

struct error *answer_source_text(struct viewer *viewer, struct viewer *baseline,
                                 const struct parameters *parameters, json_t **out) {
    (void)baseline;
    size_t file = 0;
    TRY(parameters_count(parameters, "file", viewer_profile(viewer)->files.count - 1, &file));
    struct code *code = viewer_code(viewer);
    AUTO(buffer) struct buffer raw = {0};
    for (uint32_t line = 1, count = code_line_count(code, file); line <= count; line++) {
        code_append_line(code, file, line, &raw);
        buffer_append_string(&raw, "\n");
    }
    AUTO(buffer) struct buffer text = {0};
    append_as_utf8(buffer_string(&raw), &text);
    *out = json_pack("{s:I, s:s}", "file", (json_int_t)file, "text", buffer_string(&text));
    return NULL;
}
