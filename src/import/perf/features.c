#include "import/perf/features.h"

#include "base/cursor.h"
#include "collect/machine.h"
#include "trace/property.h"

#include <inttypes.h>

enum {
    FEATURE_BUILD_IDS = 2,
    FEATURE_HOST = 3,
    FEATURE_RELEASE = 4,
    FEATURE_VERSION = 5,
    FEATURE_ARCHITECTURE = 6,
    FEATURE_CPU_COUNTS = 7,
    FEATURE_CPU_NAME = 8,
    FEATURE_COMMAND_LINE = 11,
    FEATURE_EVENT_NAMES = 12,
    FEATURE_TOPOLOGY = 13,
    FEATURE_CLOCK = 29,
};

enum { BUILD_ID_ROOM = 20, MISC_BUILD_ID_SIZE = 1 << 15, TEXT_LIMIT = 1 << 16 };

bool perf_feature_is_used(uint64_t feature) {
    return (feature >= FEATURE_BUILD_IDS && feature <= FEATURE_TOPOLOGY) ||
           feature == FEATURE_CLOCK;
}

/* Text has its size before it and NUL bytes after it. */
static struct bytes read_text(struct cursor *cursor) {
    struct bytes text = cursor_bytes(cursor, cursor_u32(cursor));
    if (text.size > 0)
        text.size = strnlen((const char *)text.data, MIN(text.size, TEXT_LIMIT));
    return text;
}

static const char *keep_text(struct perf_header *header, struct cursor *cursor) {
    struct bytes text = read_text(cursor);
    return text.size > 0 ? arena_copy(&header->arena, text.data, text.size) : NULL;
}

static void read_build_id(struct perf_header *header, struct cursor *cursor, uint16_t misc) {
    cursor_skip(cursor, sizeof(uint32_t)); /* pid */
    struct bytes id = cursor_bytes(cursor, BUILD_ID_ROOM);
    uint8_t size = cursor_u32(cursor);
    const char *path = cursor_string(cursor);
    uint16_t mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
    if (cursor->failed || mode == PERF_RECORD_MISC_GUEST_KERNEL ||
        mode == PERF_RECORD_MISC_GUEST_USER)
        return;
    if (misc & MISC_BUILD_ID_SIZE)
        id.size = MIN(size, id.size);
    else /* older files pad a short id with zeros */
        while (id.size > 0 && memcmp(id.data + id.size - 4, "\0\0\0", 4) == 0)
            id.size -= 4;
    bool is_new;
    uint32_t index = interner_add(&header->paths, bytes_of_string(path), &is_new);
    vector_resize(&header->build_ids, interner_count(&header->paths) + 1);
    struct bytes *known = &header->build_ids.items[index];
    /* Two builds at one path leave it open which of them a mapping was. */
    *known =
        is_new || bytes_equal(*known, id) ? arena_bytes(&header->arena, id) : (struct bytes){0};
}

void perf_feature_read_build_ids(struct perf_header *header, struct bytes records) {
    for (struct cursor all = cursor_over(records); cursor_left(&all) > 0;) {
        struct perf_event_header head;
        cursor_copy(&all, &head, sizeof head);
        struct cursor one = cursor_over(cursor_bytes(&all, head.size - sizeof head));
        read_build_id(header, &one, head.misc);
    }
}

static void append_for_shell(struct buffer *line, const char *word) {
    bool is_plain = *word && !strpbrk(word, " \t\n'\"\\$`&|;<>()*?[]{}#~!");
    buffer_printf(line, "%s%s", line->size > 0 ? " " : "", is_plain ? "" : "'");
    for (; *word; word++)
        buffer_printf(line, *word == '\'' ? "'\\'%c" : "%c", *word);
    buffer_append_string(line, is_plain ? "" : "'");
}

/* It is perf's own. The target's can be told from it only after a `--`. */
static void read_command_line(struct perf_header *header, struct cursor *cursor) {
    AUTO(buffer) struct buffer arguments = {0};
    const char *program = NULL;
    bool is_of_target = false;
    for (uint32_t left = cursor_u32(cursor);
         left > 0 && !cursor->failed && arguments.size < TEXT_LIMIT; left--) {
        const char *word = keep_text(header, cursor) ?: "";
        if (!is_of_target && left > 1 && strcmp(word, "--") == 0) {
            is_of_target = true;
            program = NULL;
            arguments.size = 0;
        } else if (program) {
            append_for_shell(&arguments, word);
        } else {
            program = word;
        }
    }
    header->program = program;
    header->arguments = arena_string(&header->arena, buffer_string(&arguments));
}

static void read_event_names(struct perf_header *header, struct cursor *cursor) {
    uint32_t count = cursor_u32(cursor), attr_size = cursor_u32(cursor);
    for (uint32_t i = 0; i < MIN(count, header->events.count) && !cursor->failed; i++) {
        cursor_skip(cursor, attr_size);
        uint32_t id_count = cursor_u32(cursor);
        const char *name = keep_text(header, cursor);
        struct cursor ids = cursor_over(cursor_bytes(cursor, id_count * sizeof(uint64_t)));
        struct recorded_event *event = perf_header_event(header, cursor_u64(&ids));
        (event ?: &header->events.items[i])->name = name;
    }
}

/* The CPUs of each package, those of each core, and in newer files each CPU's core and package. */
static void read_topology(struct perf_header *header, struct cursor *cursor) {
    uint32_t count = 0;
    for (int list = 0; list < 2; list++) {
        count = cursor_u32(cursor);
        for (uint32_t i = 0; i < count && !cursor->failed; i++)
            read_text(cursor);
    }
    header->physical_cores = cursor->failed ? 0 : count;
    AUTO(buffer) struct buffer cores = {0};
    for (uint32_t cpu = 0; cpu < MIN(header->cpu_slots, CPU_NUMBER_LIMIT); cpu++) {
        int32_t core = cursor_u32(cursor), package = cursor_u32(cursor);
        if (!cursor->failed && core >= 0)
            buffer_printf(&cores, "%s%u:%d:%d", cores.size > 0 ? " " : "", cpu, MAX(package, 0),
                          core);
    }
    header->cpu_cores = arena_string(&header->arena, buffer_string(&cores));
}

static void read_clock(struct perf_header *header, struct cursor *cursor) {
    cursor_skip(cursor, 2 * sizeof(uint32_t)); /* a version, and which clock it is */
    uint64_t wall_ns = cursor_u64(cursor), clock_ns = cursor_u64(cursor);
    header->wall_offset_ns = cursor->failed ? 0 : wall_ns - clock_ns;
}

void perf_feature_read(struct perf_header *header, uint64_t feature, struct bytes bytes) {
    struct cursor cursor = cursor_over(bytes);
    const char **texts[] = {
        [FEATURE_HOST] = &header->host,         [FEATURE_RELEASE] = &header->release,
        [FEATURE_VERSION] = &header->version,   [FEATURE_ARCHITECTURE] = &header->architecture,
        [FEATURE_CPU_NAME] = &header->cpu_name,
    };
    switch (feature) {
    case FEATURE_BUILD_IDS:
        perf_feature_read_build_ids(header, bytes);
        break;
    case FEATURE_CPU_COUNTS:
        header->cpu_slots = cursor_u32(&cursor);
        header->online_cpus = cursor_u32(&cursor);
        break;
    case FEATURE_COMMAND_LINE:
        read_command_line(header, &cursor);
        break;
    case FEATURE_EVENT_NAMES:
        read_event_names(header, &cursor);
        break;
    case FEATURE_TOPOLOGY:
        read_topology(header, &cursor);
        break;
    case FEATURE_CLOCK:
        read_clock(header, &cursor);
        break;
    default:
        if (feature < COUNT_OF(texts) && texts[feature])
            *texts[feature] = keep_text(header, &cursor);
    }
}

void perf_features_describe(const struct perf_header *header, struct recorder *recorder) {
    const char *const texts[][2] = {
        {PROPERTY_PROGRAM, header->program},
        {PROPERTY_ARGUMENTS, header->arguments},
        {PROPERTY_HOST, header->host},
        {PROPERTY_KERNEL, header->release},
        {PROPERTY_ARCHITECTURE, header->architecture},
        {PROPERTY_CPU_NAME, header->cpu_name},
        {PROPERTY_CPU_CORES, header->cpu_cores},
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (texts[i][1])
            recorder_add_property(recorder, texts[i][0], "%s", texts[i][1]);
    recorder_add_property(recorder, PROPERTY_IMPORTER, "perf%s%s", header->version ? " " : "",
                          header->version ?: "");
    if (header->online_cpus > 0)
        recorder_add_property(recorder, PROPERTY_LOGICAL_CPUS, "%u", header->online_cpus);
    if (header->physical_cores > 0)
        recorder_add_property(recorder, PROPERTY_PHYSICAL_CORES, "%u", header->physical_cores);
    if (header->wall_offset_ns)
        recorder_add_property(recorder, PROPERTY_START_TIME, "%" PRIu64,
                              header->wall_offset_ns + recorder->origin_ns);
}
