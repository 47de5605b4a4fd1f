#include "decode/stall/roadmap.h"

#include "base/cursor.h"
#include "base/map.h"

enum { LARGEST_FUNCTION = 16 << 20, LARGEST_TABLE = 4096 };

enum answer { ANSWER_NONE, ANSWER_YES, ANSWER_NO };

struct roadmap_entry {
    uint32_t offset;
    uint32_t first_jump, next_jump; /* a list of the jumps to here, by their index plus 1 */
    uint8_t passage;
    bool is_padding : 1, has_unknown_way : 1, is_fallen_into : 1;
    uint8_t closes_loop[2]; /* enum answer, for the way onward and for the jump */
};

struct jump {
    uint32_t from;
    uint64_t target;
};

/* What may be a table of the places that a computed jump leads to. */
struct table {
    uint64_t address;
    bool is_absolute;
};

struct findings {
    VECTOR(struct jump) jumps;
    VECTOR(struct table) tables;
    bool has_computed_jump;
};

bool roadmap_find(const struct roadmap *roadmap, uint64_t address, uint32_t *index) {
    uint64_t offset = address - roadmap->address;
    size_t low = 0, high = roadmap->entries.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (roadmap->entries.items[middle].offset < offset)
            low = middle + 1;
        else
            high = middle;
    }
    *index = low;
    return low < roadmap->entries.count && roadmap->entries.items[low].offset == offset;
}

uint64_t roadmap_address(const struct roadmap *roadmap, uint32_t index) {
    return roadmap->address + roadmap->entries.items[index].offset;
}

struct step roadmap_step(const struct roadmap *roadmap, uint32_t index) {
    struct step step;
    if (step_decode(elf_image_bytes_at(roadmap->image, roadmap_address(roadmap, index)), &step))
        return step;
    return (struct step){.changed = UINT16_MAX}; /* the file has been overwritten */
}

static bool sets_frame_pointer(const struct encoding *in) {
    return in->map == MAP_PLAIN &&
           ((in->opcode == 0x89 && in->reg == X86_RSP && in->direct == X86_RBP) ||
            (in->opcode == 0x8b && in->reg == X86_RBP && in->direct == X86_RSP));
}

static void note_table(const struct encoding *in, uint64_t end, struct findings *findings) {
    enum { LEA = 0x8d };
    if (in->is_at_fixed_address && in->map == MAP_PLAIN && in->opcode == LEA) {
        vector_push(&findings->tables, (struct table){end + in->displacement, false});
        vector_push(&findings->tables, (struct table){end + in->displacement, true});
    } else if (in->base == NO_REGISTER && in->scale == sizeof(uint64_t)) {
        vector_push(&findings->tables, (struct table){in->displacement, true});
    }
}

static void sweep(struct roadmap *roadmap, struct bytes code, struct findings *findings) {
    struct encoding encoding;
    for (uint32_t offset = 0;
         x86_read_encoding(bytes_of(code.data + offset, code.size - offset), &encoding);
         offset += encoding.size) {
        struct step step = step_of_passage(&encoding);
        uint64_t end = roadmap->address + offset + step.size;
        if (step.passage == PASSAGE_BRANCH || step.passage == PASSAGE_JUMP)
            vector_push(&findings->jumps,
                        (struct jump){roadmap->entries.count, end + step.distance});
        findings->has_computed_jump |= step.passage == PASSAGE_COMPUTED_JUMP;
        note_table(&encoding, end, findings);
        roadmap->has_frame_pointer |= sets_frame_pointer(&encoding);
        vector_push(&roadmap->entries,
                    (struct roadmap_entry){offset, .passage = step.passage, step.is_padding});
    }
}

/* Reading too far does no harm: it only leaves a few more samples undecided. */
static void follow_table(struct roadmap *roadmap, struct table table) {
    struct cursor cursor = cursor_over(elf_image_bytes_at(roadmap->image, table.address));
    for (size_t count = 0; count < LARGEST_TABLE && cursor_left(&cursor) > 0; count++) {
        uint64_t target =
            table.is_absolute ? cursor_u64(&cursor) : table.address + (int32_t)cursor_u32(&cursor);
        uint32_t index;
        uint64_t offset;
        if (roadmap_find(roadmap, target, &index))
            roadmap->entries.items[index].has_unknown_way = true;
        else if (!elf_image_offset_of(roadmap->image, target, &offset)) /* nor in a cold part */
            return;
    }
}

static bool is_call(const struct roadmap_entry *entry) {
    return entry->passage == PASSAGE_CALL || entry->passage == PASSAGE_COMPUTED_CALL;
}

static void link_entries(struct roadmap *roadmap, const struct findings *findings) {
    struct roadmap_entry *entries = roadmap->entries.items;
    vector_each (jump, &findings->jumps) {
        uint32_t to;
        if (!roadmap_find(roadmap, jump->target, &to))
            continue;
        entries[jump->from].next_jump = entries[to].first_jump;
        entries[to].first_jump = jump->from + 1;
    }
    for (size_t i = 0; findings->has_computed_jump && i < findings->tables.count; i++)
        follow_table(roadmap, findings->tables.items[i]);
    for (size_t i = 0; i < roadmap->entries.count; i++) {
        const struct roadmap_entry *before = i > 0 ? &entries[i - 1] : NULL;
        entries[i].has_unknown_way |= !before;
        entries[i].is_fallen_into = before &&
                                    (before->passage <= PASSAGE_BRANCH || is_call(before)) &&
                                    (!before->is_padding || before->is_fallen_into ||
                                     before->first_jump || before->has_unknown_way);
    }
}

void roadmap_init(struct roadmap *roadmap, const struct elf_image *image, uint64_t begin,
                  uint64_t end) {
    *roadmap = (struct roadmap){image, begin};
    struct bytes code = elf_image_bytes_at(image, begin);
    code.size = MIN(code.size, MIN(end - begin, LARGEST_FUNCTION));
    struct findings findings = {0};
    if (code.size > 0)
        sweep(roadmap, code, &findings);
    link_entries(roadmap, &findings);
    vector_deinit(&findings.jumps);
    vector_deinit(&findings.tables);
}

void roadmap_deinit(struct roadmap *roadmap) { vector_deinit(&roadmap->entries); }

static size_t add_way(struct way way, struct way *out, size_t count, size_t capacity) {
    if (count < capacity)
        out[count] = way;
    return count + 1;
}

size_t roadmap_ways(const struct roadmap *roadmap, uint32_t to, struct way *out, size_t capacity) {
    const struct roadmap_entry *entries = roadmap->entries.items;
    size_t count = 0;
    bool follows_call = entries[to].is_fallen_into && is_call(&entries[to - 1]);
    if (entries[to].is_fallen_into && !follows_call)
        count = add_way((struct way){to - 1, false}, out, count, capacity);
    for (uint32_t jump = entries[to].first_jump; jump; jump = entries[jump - 1].next_jump)
        count = add_way((struct way){jump - 1, true}, out, count, capacity);
    if (entries[to].has_unknown_way || follows_call || count == 0)
        count = add_way(
            (struct way){WAY_UNKNOWN, .is_return = follows_call && !entries[to].has_unknown_way},
            out, count, capacity);
    return count;
}

/* Whether a path from outside the function reaches an instruction without passing another. */
static bool is_reached_without(const struct roadmap *roadmap, uint32_t goal, uint32_t avoided) {
    const struct roadmap_entry *entries = roadmap->entries.items;
    AUTO(map) struct map seen = {0};
    AUTO(vector) VECTOR(uint32_t) pending = {0};
    vector_push(&pending, goal);
    while (pending.count > 0) {
        uint32_t index = pending.items[--pending.count];
        const struct roadmap_entry *entry = &entries[index];
        if (index == avoided || map_get(&seen, index))
            continue;
        map_put(&seen, index, true);
        if (entry->has_unknown_way || (!entry->is_fallen_into && !entry->first_jump))
            return true;
        for (uint32_t jump = entry->first_jump; jump; jump = entries[jump - 1].next_jump)
            vector_push(&pending, jump - 1);
        if (entry->is_fallen_into)
            vector_push(&pending, index - 1);
    }
    return false;
}

bool roadmap_is_loop(struct roadmap *roadmap, struct way way, uint32_t to) {
    if (way.from == WAY_UNKNOWN)
        return false;
    uint8_t *answer = &roadmap->entries.items[way.from].closes_loop[way.is_jump];
    if (*answer == ANSWER_NONE)
        *answer = is_reached_without(roadmap, way.from, to) ? ANSWER_NO : ANSWER_YES;
    return *answer == ANSWER_YES;
}
