#include "decode/stall/roadmap.h"

#include "base/map.h"

#include <elf.h>

enum { LARGEST_FUNCTION = 16 << 20 };

enum answer { ANSWER_NONE, ANSWER_YES, ANSWER_NO };

struct roadmap_entry {
    uint32_t offset;
    uint32_t first_jump, next_jump; /* a list of the jumps to here, by their index plus 1 */
    uint8_t transfer;
    bool is_padding : 1, has_unknown_way : 1, is_fallen_into : 1;
    uint8_t closes_loop[2]; /* enum answer, for the way onward and for the jump */
};

struct jump {
    uint32_t from;
    uint64_t target;
};

struct findings {
    VECTOR(struct jump) jumps;
    case_vector cases;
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

bool roadmap_decode(const struct roadmap *roadmap, uint64_t address, struct step *out) {
    return roadmap->machine->decode(
        (struct code_part){address, elf_image_bytes_at(roadmap->image, address)}, out);
}

struct step roadmap_step(const struct roadmap *roadmap, uint32_t index) {
    struct step step;
    if (!roadmap_decode(roadmap, roadmap_address(roadmap, index), &step)) {
        step = step_of_size(0); /* the file has been overwritten */
        step.changed = UINT32_MAX;
    }
    return step;
}

static void sweep(struct roadmap *roadmap, struct code_part code, struct findings *findings) {
    for (struct step step; roadmap->machine->skim(code, &step);) {
        uint32_t offset = code.address - roadmap->address;
        code = code_after(code, step.size);
        if (step.transfer == TRANSFER_BRANCH || step.transfer == TRANSFER_JUMP)
            vector_push(&findings->jumps,
                        (struct jump){roadmap->entries.count, code.address + step.distance});
        findings->has_computed_jump |= step.transfer == TRANSFER_COMPUTED_JUMP;
        roadmap->has_frame_pointer |= step.sets_frame_pointer;
        vector_push(&roadmap->entries,
                    (struct roadmap_entry){offset, .transfer = step.transfer, step.is_padding});
    }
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
    vector_each (address, &findings->cases) {
        uint32_t to;
        if (roadmap_find(roadmap, *address, &to))
            entries[to].has_unknown_way = true;
    }
    for (size_t i = 0; i < roadmap->entries.count; i++) {
        const struct roadmap_entry *before = i > 0 ? &entries[i - 1] : NULL;
        entries[i].has_unknown_way |= !before;
        entries[i].is_fallen_into = before && before->transfer <= TRANSFER_BRANCH &&
                                    (!before->is_padding || before->is_fallen_into ||
                                     before->first_jump || before->has_unknown_way);
    }
}

void roadmap_init(struct roadmap *roadmap, const struct elf_image *image, uint64_t begin,
                  uint64_t end) {
    const struct step_machine *machine = image->machine == EM_X86_64    ? &steps_x86_64
                                         : image->machine == EM_AARCH64 ? &steps_aarch64
                                                                        : NULL;
    *roadmap = (struct roadmap){image, machine, begin};
    struct code_part code = {begin, elf_image_bytes_at(image, begin)};
    code.bytes.size = MIN(code.bytes.size, MIN(end - begin, LARGEST_FUNCTION));
    if (!machine || code.bytes.size == 0)
        return;
    struct findings findings = {0};
    sweep(roadmap, code, &findings);
    if (findings.has_computed_jump)
        machine->find_cases(image, code, &findings.cases);
    link_entries(roadmap, &findings);
    vector_deinit(&findings.jumps);
    vector_deinit(&findings.cases);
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
    bool follows_call = entries[to].is_fallen_into && entries[to - 1].transfer == TRANSFER_CALL;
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
