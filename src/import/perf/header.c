#include "import/perf/header.h"

#include "base/cursor.h"
#include "import/perf/features.h"

#include <inttypes.h>

#define MAGIC "PERFILE2"
#define BIG_ENDIAN_MAGIC "2ELIFREP"

enum {
    MAGIC_SIZE = sizeof MAGIC - 1,
    PIPE_HEADER_SIZE = 16,
    FILE_HEADER_SIZE = 104,
    EVENT_LIMIT = 4096,
    EVENT_ID_LIMIT = 1 << 22,
    SECTION_SIZE_LIMIT = 64 << 20,
    UPDATE_NAME = 2,
};

struct section {
    uint64_t offset, size;
};

struct file_header {
    uint64_t magic, size, entry_size;
    struct section attrs, data, unused;
    uint64_t features[PERF_FEATURE_COUNT / 64];
};

static bool starts_with(struct bytes start, const char *magic) {
    return bytes_equal(bytes_slice(start, 0, MAGIC_SIZE), bytes_of_string(magic));
}

bool perf_header_has_magic(struct bytes start) {
    return starts_with(start, MAGIC) || starts_with(start, BIG_ENDIAN_MAGIC);
}

static struct error *add_event(struct perf_header *header, struct bytes attr) {
    if (header->events.count == EVENT_LIMIT)
        return error_new(ERROR_FORMAT, "it has more than the limit of %d events", EVENT_LIMIT);
    struct recorded_event event = {0};
    struct cursor cursor = cursor_over(attr);
    cursor_copy(&cursor, &event.attr, MIN(attr.size, sizeof event.attr));
    vector_push(&header->events, event);
    return NULL;
}

/* Of the latest event. */
static struct error *add_ids(struct perf_header *header, struct bytes ids, size_t *total) {
    *total += ids.size / sizeof(uint64_t);
    if (*total > EVENT_ID_LIMIT)
        return error_new(ERROR_FORMAT, "it has more than the limit of %d counters", EVENT_ID_LIMIT);
    for (struct cursor cursor = cursor_over(ids); cursor_left(&cursor) >= sizeof(uint64_t);)
        map_put(&header->event_numbers, cursor_u64(&cursor), header->events.count);
    return NULL;
}

/* Empty unless it is all there. Valid until the input moves. */
static struct bytes read_section(struct input *input, struct section section) {
    if (section.size > SECTION_SIZE_LIMIT || section.offset > input->size ||
        section.size > input->size - section.offset)
        return (struct bytes){0};
    input_seek(input, section.offset);
    return input_peek(input, section.size);
}

static struct error *damaged(void) {
    return error_hint(error_new(ERROR_FORMAT, "its header is cut short or damaged"),
                      "if it is a copy, copy it again");
}

static struct error *read_events(struct perf_header *header, struct input *input,
                                 const struct file_header *file) {
    struct section ids;
    if (file->entry_size < PERF_ATTR_SIZE_VER0 + sizeof ids || file->attrs.size < file->entry_size)
        return damaged();
    size_t id_count = 0;
    for (uint64_t i = 0; i < file->attrs.size / file->entry_size; i++) {
        struct cursor entry = cursor_over(read_section(
            input, (struct section){file->attrs.offset + i * file->entry_size, file->entry_size}));
        struct bytes attr = cursor_bytes(&entry, file->entry_size - sizeof ids);
        cursor_copy(&entry, &ids, sizeof ids);
        if (entry.failed)
            return damaged();
        TRY(add_event(header, attr));
        TRY(add_ids(header, read_section(input, ids), &id_count));
    }
    return NULL;
}

static bool has_feature(const struct file_header *file, size_t feature) {
    return file->features[feature / 64] >> feature % 64 & 1;
}

/* A table of their places follows the records. */
static void read_features(struct perf_header *header, struct input *input,
                          const struct file_header *file) {
    struct section place = {header->data_end, sizeof place}, section;
    for (size_t feature = 0; feature < PERF_FEATURE_COUNT; feature++) {
        if (!has_feature(file, feature))
            continue;
        if (perf_feature_is_used(feature)) {
            struct cursor entry = cursor_over(read_section(input, place));
            cursor_copy(&entry, &section, sizeof section);
            struct bytes bytes = read_section(input, section);
            header->lacks_features |= entry.failed || bytes.size < section.size;
            perf_feature_read(header, feature, bytes);
        }
        place.offset += sizeof section;
    }
}

struct error *perf_header_read(struct perf_header *header, struct input *input,
                               const char *scratch_folder) {
    struct bytes start = input_peek(input, FILE_HEADER_SIZE);
    if (starts_with(start, BIG_ENDIAN_MAGIC))
        return error_hint(error_new(ERROR_FORMAT, "it comes from a big-endian machine"),
                          "Attune reads little-endian recordings only");
    struct file_header file = {0};
    memcpy(&file, start.data, MIN(start.size, sizeof file));
    header->data_end = UINT64_MAX;
    if (file.size == PIPE_HEADER_SIZE)
        return input_skip(input, PIPE_HEADER_SIZE) ? NULL : damaged();
    if (file.size < FILE_HEADER_SIZE || start.size < FILE_HEADER_SIZE)
        return damaged();
    if (has_feature(&file, PERF_FEATURE_DIRECTORY))
        return error_hint(error_new(ERROR_FORMAT, "its samples are in other files"),
                          "`perf inject -i DIR -o FILE` makes one file of them");
    TRY(input_make_seekable(input, scratch_folder));
    TRY(read_events(header, input, &file));
    /* perf writes the size last of all. */
    header->is_unfinished = file.data.size == 0;
    if (!header->is_unfinished) {
        header->data_end =
            file.data.offset + MIN(file.data.size, UINT64_MAX - 1 - file.data.offset);
        read_features(header, input, &file);
    }
    input_seek(input, file.data.offset);
    return NULL;
}

void perf_header_deinit(struct perf_header *header) {
    vector_deinit(&header->events);
    map_deinit(&header->event_numbers);
    interner_deinit(&header->paths);
    vector_deinit(&header->build_ids);
    arena_deinit(&header->arena);
}

static struct error *add_attr_record(struct perf_header *header, struct cursor *cursor) {
    struct cursor ahead = *cursor;
    cursor_skip(&ahead, offsetof(struct perf_event_attr, size));
    struct bytes attr = cursor_bytes(cursor, cursor_u32(&ahead) ?: PERF_ATTR_SIZE_VER0);
    if (attr.size < PERF_ATTR_SIZE_VER0)
        return damaged();
    TRY(add_event(header, attr));
    size_t id_count = header->event_numbers.count;
    return add_ids(header, cursor_bytes(cursor, cursor_left(cursor)), &id_count);
}

struct error *perf_header_add_record(struct perf_header *header, struct bytes record) {
    struct cursor cursor = cursor_over(record);
    struct perf_event_header head;
    cursor_copy(&cursor, &head, sizeof head);
    if (head.type == TOOL_ATTR)
        return add_attr_record(header, &cursor);
    if (head.type == TOOL_BUILD_ID) {
        perf_feature_read_build_ids(header, record);
    } else if (head.type == TOOL_FEATURE) {
        uint64_t feature = cursor_u64(&cursor);
        perf_feature_read(header, feature, cursor_bytes(&cursor, cursor_left(&cursor)));
    } else if (head.type == TOOL_EVENT_UPDATE && cursor_u64(&cursor) == UPDATE_NAME) {
        struct recorded_event *event = perf_header_event(header, cursor_u64(&cursor));
        const char *name = cursor_string(&cursor);
        if (event && *name)
            event->name = arena_string(&header->arena, name);
    }
    return NULL;
}

struct recorded_event *perf_header_event(const struct perf_header *header, uint64_t id) {
    uint64_t number = map_get(&header->event_numbers, id);
    return number ? &header->events.items[number - 1] : NULL;
}

static const char *plain_name(const struct perf_event_attr *attr, struct arena *arena) {
    static const char *const usual[][10] = {
        [PERF_TYPE_HARDWARE] = {"cycles", "instructions", "cache-references", "cache-misses",
                                "branches", "branch-misses", "bus-cycles",
                                "stalled-cycles-frontend", "stalled-cycles-backend", "ref-cycles"},
        [PERF_TYPE_SOFTWARE] = {"cpu-clock", "task-clock", "page-faults", "context-switches",
                                "cpu-migrations", "minor-faults", "major-faults",
                                "alignment-faults", "emulation-faults", "dummy"},
    };
    uint64_t config = attr->config;
    if (attr->type < COUNT_OF(usual) && config < COUNT_OF(usual[0]))
        return usual[attr->type][config];
    return attr->type == PERF_TYPE_RAW
               ? arena_format(arena, "r%" PRIx64, config)
               : arena_format(arena, "%u/config=0x%" PRIx64 "/", attr->type, config);
}

/* With the letters that perf would show: the modes that count, the precision, host and guest. */
const char *perf_header_event_name(const struct recorded_event *event, struct arena *arena) {
    if (event->name)
        return event->name;
    const struct perf_event_attr *attr = &event->attr;
    bool has_modes = attr->exclude_kernel || attr->exclude_user || attr->exclude_hv;
    bool has_sides = attr->exclude_host || attr->exclude_guest == (has_modes || attr->precise_ip);
    const char *letters = arena_format(
        arena, "%s%s%s%.*s%s%s", has_modes && !attr->exclude_kernel ? "k" : "",
        has_modes && !attr->exclude_user ? "u" : "", has_modes && !attr->exclude_hv ? "h" : "",
        (int)attr->precise_ip, "ppp", has_sides && !attr->exclude_host ? "H" : "",
        has_sides && !attr->exclude_guest ? "G" : "");
    return arena_format(arena, "%s%s%s", plain_name(attr, arena), *letters ? ":" : "", letters);
}

struct bytes perf_header_build_id(const struct perf_header *header, const char *path) {
    uint32_t index = interner_find(&header->paths, bytes_of_string(path));
    return index ? header->build_ids.items[index] : (struct bytes){0};
}
