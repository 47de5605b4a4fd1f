#include "trace/merger.h"

#include "base/map.h"
#include "base/memory.h"
#include "base/vector.h"

#include <xxhash.h>

/* What the fields of one kind need. */
struct plan {
    struct reference {
        uint16_t offset, kind;
    } references[LAYOUT_MAX_FIELDS];
    uint16_t times[LAYOUT_MAX_FIELDS];
    uint8_t reference_count, time_count;
    bool is_timed, is_shared;
    uint16_t id_offset; /* 0 unless it defines an id */
};

typedef VECTOR(uint32_t) id_table;

struct id_space {
    id_table of_file; /* by the present file's id */
    /* Likewise, of stacks and locations. That of an id which has none above yet is only a guess. */
    VECTOR(uint64_t) keys;
    uint32_t count;
    struct map by_content;
    VECTOR(uint32_t) claims; /* by id: the last file that defined it */
};

struct merger {
    struct plan plans[RECORD_KIND_COUNT];
    struct id_space spaces[RECORD_KIND_COUNT];
    uint32_t file_number, owner, symbols_module;
    uint64_t shift_ns;
    struct map owned_ids; /* by owner and kind: the id_table of its modules or its locations */
    VECTOR(struct record) code;
    struct arena arena;
};

static const enum record_kind code_kinds[] = {RECORD_MODULE, RECORD_LOCATION};

static bool is_shared(enum record_kind kind) {
    switch (kind) {
    case RECORD_EVENT:
    case RECORD_MODULE:
    case RECORD_LOCATION:
    case RECORD_STACK:
    case RECORD_REGION:
    case RECORD_COUNTED:
    case RECORD_OPEN_FILE:
    case RECORD_CALLEE:
        return true;
    default:
        return record_is_of_symbols(kind) && kind != RECORD_MODULE_SYMBOLS;
    }
}

/* Clears what may differ between two records of the same thing. */
static struct record identity_of(struct record record) {
    if (record.kind == RECORD_MODULE) {
        record.module.uid = record.module.gid = record.module.text_bias = 0;
        if (record.module.build_id.size > 0 && record.module.kind != MODULE_ANONYMOUS)
            record.module.file_size = record.module.modified_ns = 0;
    } else if (record.kind == RECORD_EVENT) {
        record.event.problem = "";
    } else if (record.kind == RECORD_OPEN_FILE) {
        record.open_file.size = 0;
    } else if (record.kind == RECORD_FUNCTION && record.function.file) {
        record.function.address = 0; /* it may be that of any inlined copy */
    } else if (record.kind == RECORD_PLACE) {
        record.place = (struct record_place){record.place.location, .callee = ""};
    }
    return record;
}

enum record_kind merger_target_of(enum record_kind kind, const struct field_layout *field) {
    static const struct {
        const char *name;
        enum record_kind kind; /* 0 for the record's own */
    } aliases[] = {{"id"},
                   {"parent"},
                   {"continues", RECORD_THREAD},
                   {"creator", RECORD_THREAD},
                   {"opener", RECORD_THREAD},
                   {"object", RECORD_MEMORY_OBJECT},
                   {"file", RECORD_SOURCE_FILE}};
    for (const char *name = field->name;; name++) {
        for (enum record_kind other = 0; other < RECORD_KIND_COUNT; other++)
            if (layout_of(other) && strcmp(layout_of(other)->name, name) == 0)
                return other;
        for (size_t i = 0; i < COUNT_OF(aliases); i++)
            if (strcmp(aliases[i].name, name) == 0)
                return aliases[i].kind ?: kind;
        name = strchr(name, '_');
        if (!name)
            return 0;
    }
}

static struct plan plan_of(enum record_kind kind, const struct record_layout *layout) {
    struct plan plan = {.is_timed = layout->is_timed, .is_shared = is_shared(kind)};
    for (const struct field_layout *field = layout->fields; field->name; field++) {
        if (strcmp(field->name, "id") == 0)
            plan.id_offset = field->offset;
        else if (field->is_id)
            plan.references[plan.reference_count++] =
                (struct reference){field->offset, merger_target_of(kind, field)};
        else if (strcmp(field->name, "time_ns") == 0 || strcmp(field->name, "begin_ns") == 0 ||
                 strcmp(field->name, "end_ns") == 0)
            plan.times[plan.time_count++] = field->offset;
    }
    return plan;
}

struct merger *merger_new(void) {
    struct merger *merger = NEW(struct merger);
    for (enum record_kind kind = 0; kind < RECORD_KIND_COUNT; kind++)
        if (layout_of(kind))
            merger->plans[kind] = plan_of(kind, layout_of(kind));
    return merger;
}

static void clear(struct id_space *space) {
    vector_deinit(&space->of_file);
    vector_deinit(&space->keys);
    vector_deinit(&space->claims);
    map_deinit(&space->by_content);
    space->count = 0;
}

void merger_free(struct merger *merger) {
    for (size_t kind = 0; kind < RECORD_KIND_COUNT; kind++)
        clear(&merger->spaces[kind]);
    map_deinit(&merger->owned_ids);
    vector_deinit(&merger->code);
    arena_deinit(&merger->arena);
    free(merger);
}

void merger_forget_symbols(struct merger *merger) {
    for (size_t kind = 0; kind < RECORD_KIND_COUNT; kind++)
        if (record_is_of_symbols(kind))
            clear(&merger->spaces[kind]);
}

const struct record *merger_code(const struct merger *merger, size_t *count) {
    *count = merger->code.count;
    return merger->code.items;
}

uint32_t merger_id_of(const struct merger *merger, enum record_kind kind, uint32_t id) {
    const id_table *ids = &merger->spaces[kind].of_file;
    return id < ids->count ? ids->items[id] : 0;
}

void merger_begin(struct merger *merger, uint32_t owner, uint64_t shift_ns) {
    for (size_t i = 0; merger->owner && i < COUNT_OF(code_kinds); i++) {
        const id_table *ids = &merger->spaces[code_kinds[i]].of_file;
        id_table *kept = ARENA_ARRAY(&merger->arena, id_table, 1);
        *kept = (id_table){ARENA_ARRAY(&merger->arena, uint32_t, ids->count), ids->count};
        for (size_t id = 0; id < ids->count; id++)
            kept->items[id] = ids->items[id];
        map_put_pointer(&merger->owned_ids, map_pair(merger->owner, code_kinds[i]), kept);
    }
    for (size_t kind = 0; kind < RECORD_KIND_COUNT; kind++)
        merger->spaces[kind].of_file.count = 0;
    merger->file_number++;
    merger->owner = owner;
    merger->symbols_module = 0;
    merger->shift_ns = shift_ns;
}

bool merger_resume(struct merger *merger, uint32_t owner) {
    merger_begin(merger, 0, 0);
    for (size_t i = 0; i < COUNT_OF(code_kinds); i++) {
        const id_table *kept = map_get_pointer(&merger->owned_ids, map_pair(owner, code_kinds[i]));
        for (size_t id = 0; kept && id < kept->count; id++)
            vector_push(&merger->spaces[code_kinds[i]].of_file, kept->items[id]);
    }
    return map_get(&merger->owned_ids, map_pair(owner, RECORD_MODULE));
}

static inline uint32_t *slot_of(struct id_space *space, uint32_t id) {
    if (id >= space->of_file.count)
        vector_resize(&space->of_file, roundup((size_t)id + 1, 64));
    return &space->of_file.items[id];
}

static inline uint64_t *key_slot_of(struct id_space *space, uint32_t id) {
    if (id >= space->keys.count)
        vector_resize(&space->keys, (size_t)id + 1);
    return &space->keys.items[id];
}

/* A hash of one number. No two have the same. */
static uint64_t scramble(uint64_t number) {
    number = (number + 1) * 0x9e3779b97f4a7c15;
    number = (number ^ number >> 32) * 0xd6e8feb86659fd93;
    return number ^ number >> 32;
}

/* Those that come by the million. */
static bool is_frame(enum record_kind kind) {
    return kind == RECORD_STACK || kind == RECORD_LOCATION;
}

/* 0 once they have run out. */
static uint32_t new_id(struct id_space *space) {
    return space->count + 1 < RECORD_ID_LIMIT ? ++space->count : 0;
}

/* What was never defined gets an id too. But a timed record makes no shared one, so that those are
 * the same for a reader that skips timed records. */
static inline uint32_t mention(struct merger *merger, enum record_kind kind, uint32_t id,
                               bool is_timed) {
    struct id_space *space = &merger->spaces[kind];
    if (id == 0)
        return 0;
    uint32_t *slot = slot_of(space, id);
    if (*slot || (is_timed && merger->plans[kind].is_shared))
        return *slot;
    *slot = new_id(space);
    if (is_frame(kind))
        *key_slot_of(space, id) = scramble(map_pair(kind, *slot));
    return *slot;
}

static uint64_t hash_of(const struct record *record, uint64_t hash) {
    uint64_t numbers[LAYOUT_MAX_FIELDS];
    size_t count = 0;
    for (const struct field_layout *field = layout_of(record->kind)->fields; field->name; field++) {
        const void *member = (const char *)record + field->offset;
        const struct bytes *bytes = member;
        const char *const *text = member;
        if (field->encoding == FIELD_STRING)
            hash = XXH3_64bits_withSeed(*text, strlen(*text), hash);
        else if (field->encoding == FIELD_BYTES)
            hash = XXH3_64bits_withSeed(bytes->data, bytes->size, hash);
        else
            numbers[count++] = layout_get_number(record, field);
    }
    return XXH3_64bits_withSeed(numbers, count * sizeof *numbers, hash);
}

static uint64_t key_of(const struct merger *merger, const struct record *record) {
    const struct plan *plan = &merger->plans[record->kind];
    bool is_of_module = !plan->id_offset && plan->reference_count == 0; /* as a label is */
    struct record identity = identity_of(*record);
    return hash_of(&identity, is_of_module ? merger->symbols_module : 0);
}

/* Goes by the file's own ids. A stack's key is made of the keys of its frames, not of their new
 * ids, so that it does not have to wait for the lookup of its parent. */
static uint64_t frame_key(struct merger *merger, const struct record *record) {
    if (record->kind == RECORD_LOCATION)
        return record->location.offset +
               merger_id_of(merger, RECORD_MODULE, record->location.module) * 0x9e3779b97f4a7c15;
    uint64_t parent = *key_slot_of(&merger->spaces[RECORD_STACK], record->stack.parent);
    uint64_t location = *key_slot_of(&merger->spaces[RECORD_LOCATION], record->stack.location);
    return scramble(parent ^ scramble(location));
}

/* Each lookup of a location or a stack would miss the cache, and here those misses overlap. */
void merger_expect(struct merger *merger, struct record *const *records, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const struct record *record = records[i];
        if (!is_frame(record->kind))
            continue;
        struct id_space *space = &merger->spaces[record->kind];
        uint32_t id = record->kind == RECORD_STACK ? record->stack.id : record->location.id;
        if (id == 0 || *slot_of(space, id))
            continue;
        uint64_t key = frame_key(merger, record);
        *key_slot_of(space, id) = key;
        map_prefetch(&space->by_content, key);
    }
}

static uint32_t find_or_add(struct id_space *space, uint64_t key, bool *is_new) {
    uint32_t id = map_get(&space->by_content, key);
    *is_new = !id;
    if (*is_new && (id = new_id(space)))
        map_put(&space->by_content, key, id);
    return id;
}

/* Equal definitions in one file are of different things, as one event in two groups is. The n-th
 * of them is the n-th of another file. */
static uint32_t find_equal(struct merger *merger, const struct record *record, bool *is_new) {
    struct id_space *space = &merger->spaces[record->kind];
    uint64_t key = key_of(merger, record);
    uint32_t id = find_or_add(space, key, is_new);
    while (id && id < space->claims.count && space->claims.items[id] == merger->file_number)
        id = find_or_add(space, ++key, is_new);
    if (id >= space->claims.count)
        vector_resize(&space->claims, (size_t)id + 1);
    space->claims.items[id] = merger->file_number;
    return id;
}

/* False if it repeats an earlier one, which one that replaces another does not. */
static bool define_frame(struct merger *merger, const struct record *record, uint32_t *id) {
    struct id_space *space = &merger->spaces[record->kind];
    uint32_t *slot = slot_of(space, *id);
    bool is_news = true;
    if (!*slot) {
        uint64_t key = frame_key(merger, record);
        *key_slot_of(space, *id) = key;
        *slot = find_or_add(space, key, &is_news);
    }
    *id = *slot;
    return is_news;
}

static bool take_stack(struct merger *merger, struct record *record) {
    struct record_stack *stack = &record->stack;
    uint32_t parent = mention(merger, RECORD_STACK, stack->parent, false);
    uint32_t location = mention(merger, RECORD_LOCATION, stack->location, false);
    bool is_news = stack->id && define_frame(merger, record, &stack->id);
    stack->parent = parent;
    stack->location = location;
    return is_news;
}

static bool take_location(struct merger *merger, struct record *record) {
    uint32_t module = mention(merger, RECORD_MODULE, record->location.module, false);
    bool is_news = record->location.id && define_frame(merger, record, &record->location.id);
    record->location.module = module;
    if (is_news)
        vector_push(&merger->code, *record);
    return is_news;
}

static bool define(struct merger *merger, struct record *record) {
    const struct plan *plan = &merger->plans[record->kind];
    uint32_t *id = (uint32_t *)((char *)record + plan->id_offset);
    if (*id == 0)
        return false;
    uint32_t *slot = slot_of(&merger->spaces[record->kind], *id);
    bool is_news = true; /* as one that replaces another is */
    *id = 0;
    if (!*slot)
        *slot = plan->is_shared ? find_equal(merger, record, &is_news)
                                : new_id(&merger->spaces[record->kind]);
    *id = *slot;
    if (is_news && record->kind == RECORD_MODULE)
        vector_push(&merger->code, layout_copy(record, &merger->arena));
    return is_news || (record->kind == RECORD_EVENT && *record->event.problem);
}

bool merger_take(struct merger *merger, struct record *record) {
    if (is_frame(record->kind))
        return record->kind == RECORD_STACK ? take_stack(merger, record)
                                            : take_location(merger, record);
    const struct plan *plan = &merger->plans[record->kind];
    for (size_t i = 0; i < plan->reference_count; i++) {
        uint32_t *id = (uint32_t *)((char *)record + plan->references[i].offset);
        *id = mention(merger, plan->references[i].kind, *id, plan->is_timed);
    }
    bool is_alive = record->kind == RECORD_THREAD && record->thread.end_ns == 0;
    for (size_t i = 0; i < plan->time_count; i++)
        *(uint64_t *)((char *)record + plan->times[i]) += merger->shift_ns;
    if (plan->is_timed)
        return true;
    if (is_alive)
        record->thread.end_ns = 0;
    if (record->kind == RECORD_MODULE && record->module.kind == MODULE_ANONYMOUS && merger->owner)
        record->module.modified_ns = merger->owner;
    if (record->kind == RECORD_MODULE_SYMBOLS)
        merger->symbols_module = record->module_symbols.module;
    if (plan->id_offset)
        return define(merger, record);
    bool is_new = true;
    if (plan->is_shared)
        find_or_add(&merger->spaces[record->kind], key_of(merger, record), &is_new);
    return is_new;
}
