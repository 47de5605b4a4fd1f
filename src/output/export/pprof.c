/* Protocol buffers that follow one another read as one, with their lists joined. So the profile is
 * written as many small ones, each with a single entry. */
#include "base/memory.h"
#include "output/export/export.h"
#include "pprof.pb-c.h"
#include "query/fold.h"
#include "trace/property.h"

#include <fcntl.h>
#include <zlib.h>

struct pprof {
    const struct export *export;
    const struct extract *extract;
    gzFile gzip;
    struct buffer packed;
    struct interner strings;
    uint32_t *mappings;   /* by module; 0 for a marker */
    bool *has_location;   /* by the innermost frame, which is also its id */
    struct map functions; /* by function and file */
};

static void pprof_deinit(struct pprof *pprof) {
    buffer_deinit(&pprof->packed);
    interner_deinit(&pprof->strings);
    free(pprof->mappings);
    free(pprof->has_location);
    map_deinit(&pprof->functions);
}
DEFINE_AUTO_DEINIT(pprof)

static void emit(struct pprof *pprof, const Pprof__Profile *part) {
    uint8_t *data = buffer_reserve(&pprof->packed, pprof__profile__get_packed_size(part));
    gzfwrite(data, 1, pprof__profile__pack(part, data), pprof->gzip);
}

#define EMIT_ENTRY(pprof, list, entry)                                                             \
    ({                                                                                             \
        Pprof__Profile part_ = PPROF__PROFILE__INIT;                                               \
        __typeof__(*part_.list) entry_ = (entry);                                                  \
        part_.list = &entry_;                                                                      \
        part_.n_##list = 1;                                                                        \
        emit(pprof, &part_);                                                                       \
    })

/* The table starts with "", which is index 0. */
static int64_t string_index(struct pprof *pprof, const char *text) {
    bool is_new;
    uint32_t id = interner_add(&pprof->strings, bytes_of_string(text), &is_new);
    if (is_new)
        EMIT_ENTRY(pprof, string_table, (char *)text);
    return id - 1;
}

static int64_t name_index(struct pprof *pprof, uint32_t string) {
    return string_index(pprof, export_name(pprof->export, string));
}

static Pprof__ValueType value_type(struct pprof *pprof, struct metric metric) {
    Pprof__ValueType type = PPROF__VALUE_TYPE__INIT;
    type.type = string_index(pprof, export_metric_name(pprof->export, metric));
    type.unit = string_index(pprof, metric.unit == UNIT_NANOSECONDS ? "nanoseconds"
                                    : metric.unit == UNIT_BYTES     ? "bytes"
                                                                    : "count");
    return type;
}

static void write_header(struct pprof *pprof) {
    const struct profile *profile = pprof->export->profile;
    const struct query *query = &pprof->extract->query;
    string_index(pprof, "");
    for (size_t i = 0; i < query->metric_count; i++) {
        Pprof__ValueType type = value_type(pprof, query->metrics[i]);
        EMIT_ENTRY(pprof, sample_type, &type);
    }
    AUTO(vector) export_facts facts = {0};
    export_list_facts(pprof->export, &facts);
    vector_each (fact, &facts) {
        /* pprof prints a comment above every report, unless it starts with #. */
        const char *mark = strcmp(fact->name, EXPORT_WARNING) == 0 ? "" : "# ";
        AUTO(free) char *comment = string_format("%s%s: %s", mark, fact->name, fact->value);
        EMIT_ENTRY(pprof, comment, string_index(pprof, comment));
    }
    Pprof__ValueType first = value_type(pprof, query->metrics[0]);
    Pprof__Profile header = PPROF__PROFILE__INIT;
    header.time_nanos = profile_property_number(profile, PROPERTY_START_TIME);
    header.duration_nanos = filter_elapsed_ns(&query->filter, profile);
    header.default_sample_type = first.type;
    header.period_type = &first;
    if (query->metrics[0].id == METRIC_CPU_TIME && profile->events.count > 1)
        header.period = profile->events.items[1].interval_ns;
    emit(pprof, &header);
}

/* Each module is mapped whole at its link-time addresses, so one mapping serves every process. */
static void write_mapping(struct pprof *pprof, uint32_t id, uint64_t last_address) {
    const struct profile_module *module = &pprof->export->profile->modules.items[id];
    Pprof__Mapping mapping = PPROF__MAPPING__INIT;
    mapping.id = pprof->mappings[id];
    mapping.memory_start = module->text_bias <= last_address ? module->text_bias : 0;
    mapping.memory_limit = last_address + 1;
    mapping.filename = name_index(pprof, module->path);
    mapping.build_id = string_index(pprof, export_build_id_text(pprof->export, id));
    mapping.has_functions = true; /* or pprof would name them again, from whatever file it finds */
    mapping.has_filenames = mapping.has_line_numbers = mapping.has_inline_frames =
        module->quality == SYMBOLS_LINES;
    EMIT_ENTRY(pprof, mapping, &mapping);
}

/* pprof takes the first mapping for the program's, so the system's come last. */
static void write_mappings(struct pprof *pprof) {
    const struct profile *profile = pprof->export->profile;
    AUTO(free) uint64_t *last_addresses = NEW_ARRAY(uint64_t, profile->modules.count);
    vector_each (frame, &pprof->extract->frames)
        last_addresses[frame->module] = MAX(last_addresses[frame->module], frame->address);
    uint32_t count = 0;
    for (enum module_role role = ROLE_USER; role <= ROLE_SYSTEM; role++)
        for (uint32_t id = 0; id < profile->modules.count; id++)
            if (pprof->extract->uses.modules[id] && profile->modules.items[id].role == role) {
                pprof->mappings[id] = ++count;
                write_mapping(pprof, id, last_addresses[id]);
            }
}

/* A line has no file but its function's, so a function is written for each file it has code in. */
static uint64_t function_id(struct pprof *pprof, const struct extract_frame *frame) {
    const struct profile *profile = pprof->export->profile;
    const struct profile_function *own = &profile->functions.items[frame->function];
    uint32_t file = frame->file ?: own->file;
    Pprof__Function function = PPROF__FUNCTION__INIT;
    function.id = map_get(&pprof->functions, map_pair(frame->function, file));
    if (function.id)
        return function.id;
    function.id = pprof->functions.count + 1;
    map_put(&pprof->functions, map_pair(frame->function, file), function.id);
    function.name = name_index(pprof, own->name);
    /* Where the two are equal, pprof takes the name for a raw one and cuts out <...> and (...). */
    function.system_name =
        own->linkage_name == own->name ? 0 : name_index(pprof, own->linkage_name);
    function.filename = file ? name_index(pprof, profile->files.items[file].path) : 0;
    function.start_line = file == own->file ? own->line : 0;
    EMIT_ENTRY(pprof, function, &function);
    return function.id;
}

/* Of frames that are inlined into the first of them. */
static void write_location(struct pprof *pprof, const uint64_t *frames, size_t count) {
    AUTO(free) Pprof__Line *lines = NEW_ARRAY(Pprof__Line, count);
    AUTO(free) Pprof__Line **pointers = NEW_ARRAY(Pprof__Line *, count);
    for (size_t i = 0; i < count; i++) {
        const struct extract_frame *frame = &pprof->extract->frames.items[frames[i]];
        pprof__line__init(&lines[i]);
        lines[i].function_id = function_id(pprof, frame);
        lines[i].line = frame->line;
        pointers[count - 1 - i] = &lines[i];
    }
    Pprof__Location location = PPROF__LOCATION__INIT;
    location.id = frames[count - 1];
    location.mapping_id = pprof->mappings[pprof->extract->frames.items[location.id].module];
    location.address = pprof->extract->frames.items[location.id].address;
    location.line = pointers;
    location.n_line = count;
    EMIT_ENTRY(pprof, location, &location);
}

/* Innermost first. Writes those that are new. */
static void list_locations(struct pprof *pprof, const frame_list *frames, frame_list *out) {
    out->count = 0;
    for (size_t end = frames->count, begin; end > 0; end = begin) {
        begin = end - 1;
        while (begin > 0 && pprof->extract->frames.items[frames->items[begin]].is_inlined)
            begin--;
        uint64_t id = frames->items[end - 1];
        if (!pprof->has_location[id])
            write_location(pprof, frames->items + begin, end - begin);
        pprof->has_location[id] = true;
        vector_push(out, id);
    }
}

enum { LABEL_COUNT = 9 };

struct labels {
    Pprof__Label items[LABEL_COUNT], *pointers[LABEL_COUNT];
    size_t count;
};

static Pprof__Label *add_label(struct pprof *pprof, const char *key, struct labels *labels) {
    Pprof__Label *label = labels->pointers[labels->count] = &labels->items[labels->count];
    labels->count++;
    pprof__label__init(label);
    label->key = string_index(pprof, key);
    return label;
}

/* Ids are numbers, because pprof's filters never match digits against text. */
static void label_thread(struct pprof *pprof, uint32_t id, struct labels *labels) {
    const struct profile *profile = pprof->export->profile;
    const struct profile_thread *thread = &profile->threads.items[id];
    const struct profile_process *process = &profile->processes.items[thread->process];
    add_label(pprof, "thread", labels)->str = name_index(pprof, thread->name);
    add_label(pprof, "process", labels)->str = name_index(pprof, process->name);
    if (thread->tid != PROFILE_UNKNOWN_NUMBER)
        add_label(pprof, "tid", labels)->num = thread->tid;
    if (process->pid != PROFILE_UNKNOWN_NUMBER)
        add_label(pprof, "pid", labels)->num = process->pid;
    if (process->rank != PROFILE_UNKNOWN_NUMBER) { /* without a unit, pprof drops a label of 0 */
        __auto_type label = add_label(pprof, "rank", labels);
        label->num = process->rank;
        label->num_unit = string_index(pprof, "rank");
    }
}

static void label_wait(struct pprof *pprof, const uint32_t *ids, struct labels *labels) {
    const struct profile *profile = pprof->export->profile;
    if (ids[DIMENSION_SYNC_OBJECT])
        add_label(pprof, "sync_object", labels)->str =
            name_index(pprof, profile->sync_objects.items[ids[DIMENSION_SYNC_OBJECT]].label);
    if (ids[DIMENSION_BLOCKER])
        add_label(pprof, "blocker", labels)->str =
            name_index(pprof, pprof->extract->blockers[ids[DIMENSION_BLOCKER]]);
}

static void label_data(struct pprof *pprof, const uint32_t *ids, struct labels *labels) {
    const struct export *export = pprof->export;
    if (ids[DIMENSION_OPEN_FILE])
        add_label(pprof, "file", labels)->str =
            name_index(pprof, export_label(export, GROUPING_OPEN_FILE, ids[DIMENSION_OPEN_FILE]));
    if (ids[DIMENSION_ACCESS])
        add_label(pprof, "memory_object", labels)->str =
            name_index(pprof, export_label(export, GROUPING_MEMORY_OBJECT, ids[DIMENSION_ACCESS]));
}

static void write_samples(struct pprof *pprof) {
    const struct extract *extract = pprof->extract;
    AUTO(fold) struct fold fold;
    fold_init(&fold, extract->profile, &extract->query,
              DIMENSION_BIT(DIMENSION_THREAD) | DIMENSION_BIT(DIMENSION_SYNC_OBJECT) |
                  DIMENSION_BIT(DIMENSION_BLOCKER) | DIMENSION_BIT(DIMENSION_OPEN_FILE) |
                  DIMENSION_BIT(DIMENSION_ACCESS));
    AUTO(free) struct labels *labels = NEW_ARRAY(struct labels, extract->profile->threads.count);
    AUTO(vector) frame_list frames = {0};
    AUTO(vector) frame_list locations = {0};
    for (size_t i = 0; i < fold.slices.count; i++) {
        const uint32_t *ids = fold_ids(&fold, i);
        extract_list_frames(extract, extract->of_stack[ids[DIMENSION_STACK]], &frames);
        list_locations(pprof, &frames, &locations);
        struct labels *own = &labels[ids[DIMENSION_THREAD]];
        if (own->count == 0)
            label_thread(pprof, ids[DIMENSION_THREAD], own);
        size_t thread_label_count = own->count;
        label_wait(pprof, ids, own);
        label_data(pprof, ids, own);
        Pprof__Sample sample = PPROF__SAMPLE__INIT;
        sample.location_id = locations.items;
        sample.n_location_id = locations.count;
        sample.value = (int64_t *)sums_of(&fold.sums, i);
        sample.n_value = fold.sums.width;
        sample.label = own->pointers;
        sample.n_label = own->count;
        EMIT_ENTRY(pprof, sample, &sample);
        own->count = thread_label_count;
    }
}

struct error *pprof_write(FILE *file, const struct export *export) {
    AUTO(extract) struct extract extract;
    extract_init(&extract, export->profile, export->query);
    AUTO(pprof) struct pprof pprof = {
        .export = export,
        .extract = &extract,
        .gzip = gzdopen(fcntl(fileno(file), F_DUPFD_CLOEXEC, 0), "w"),
        .mappings = NEW_ARRAY(uint32_t, export->profile->modules.count),
        .has_location = NEW_ARRAY(bool, extract.frames.count),
    };
    if (!pprof.gzip)
        return error_from_errno("cannot write the profile");
    write_header(&pprof);
    write_mappings(&pprof);
    write_samples(&pprof);
    int status;
    gzerror(pprof.gzip, &status);
    if (gzclose(pprof.gzip) != Z_OK || status != Z_OK)
        return error_from_errno("cannot write the profile");
    return NULL;
}
