#include "decode/stall/address.h"

#include "base/cursor.h"

enum {
    RED_ZONE_SIZE = 128,
    LATE_READ_LIMIT = 12,
    LARGEST_NODE = 256, /* an index that leads further is into an array, and picks no child */
};

struct reader {
    const struct moment *moment;
    bool may_be_late;
    bool has_read_locals, has_read_elsewhere; /* late */
    struct late_read {
        uint64_t address, size, value;
        bool is_valid;
    } late[LATE_READ_LIMIT];
    size_t late_count;
};

static bool read_copy(const struct moment *moment, uint64_t address, size_t size, uint64_t *out) {
    struct cursor cursor = cursor_over(moment->stack);
    cursor_seek(&cursor, address - moment->stack_address);
    *out = 0;
    cursor_copy(&cursor, out, size);
    return !cursor.failed;
}

static bool read_late(struct reader *reader, uint64_t address, size_t size, uint64_t *out) {
    struct late_read *read = reader->late, *end = reader->late + reader->late_count;
    while (read < end && (read->address != address || read->size != size))
        read++;
    if (read == reader->late + LATE_READ_LIMIT)
        return false;
    if (read == end) {
        *read = (struct late_read){address, size};
        read->is_valid =
            reader->moment->read_late(reader->moment->context, address, &read->value, size);
        reader->late_count++;
    }
    *out = read->value;
    return read->is_valid;
}

/* A function that calls none keeps its variables below the stack pointer, where the kernel's copy
 * does not reach. They are still its own for as long as its return address is on top. */
static bool is_frame_unchanged(struct reader *reader) {
    uint64_t top = reader->moment->registers[X86_RSP], then, now;
    for (uint64_t address = top; address < top + 2 * sizeof now; address += sizeof now)
        if (!read_copy(reader->moment, address, sizeof then, &then) ||
            !read_late(reader, address, sizeof now, &now) || now != then)
            return false;
    return true;
}

static bool read_memory(void *context, uint64_t address, size_t size, uint64_t *out) {
    struct reader *reader = context;
    if (read_copy(reader->moment, address, size, out))
        return true;
    if (!reader->may_be_late)
        return false;
    bool is_local = reader->moment->registers[X86_RSP] - 1 - address < RED_ZONE_SIZE;
    if ((is_local && !is_frame_unchanged(reader)) || !read_late(reader, address, size, out))
        return false;
    *(is_local ? &reader->has_read_locals : &reader->has_read_elsewhere) = true;
    return true;
}

static struct replay_result run(const struct path *path, size_t index, struct reader *reader) {
    return replay_path(&(struct replay){path, reader->moment->registers, read_memory, reader},
                       index);
}

bool path_is_refuted(const struct path *path, const struct moment *moment) {
    return run(path, 0, &(struct reader){moment}).is_contradicted;
}

static bool take(struct partial_value address, enum stall_address kind, struct stall *out) {
    if (!(address.doubt == DOUBT_ANY ? is_high_pointer : may_be_pointer)(address.known))
        return false;
    out->address = address.known;
    out->kind = kind;
    out->lacks_index = address.doubt != DOUBT_NONE;
    return true;
}

/* In p = p->next, the access that follows this one is in the same kind of object. */
static bool take_next_node(const struct step *step, const uint64_t *registers, struct stall *out) {
    const struct memory_operand *memory = &step->memory;
    bool has_index = memory->index != NO_REGISTER;
    uint64_t offset =
        memory->displacement + (has_index ? registers[memory->index] * memory->scale : 0);
    return step->formula == FORMULA_COPY && memory->width == 8 && step->target == memory->base &&
           (!has_index || offset < LARGEST_NODE) && may_be_pointer(registers[step->target]) &&
           take((struct partial_value){registers[step->target] + offset}, STALL_ESTIMATED, out);
}

static void find_thread_local(const struct step *step, const uint64_t *registers,
                              struct stall *out) {
    const struct memory_operand *memory = &step->memory;
    const uint8_t numbers[] = {memory->base, memory->index}, scales[] = {1, memory->scale};
    uint64_t offset = memory->displacement;
    for (size_t i = 0; i < sizeof numbers; i++) {
        if (numbers[i] == NO_REGISTER)
            continue;
        if (numbers[i] == X86_RIP || step->changed >> numbers[i] & 1)
            return;
        offset += registers[numbers[i]] * scales[i];
    }
    out->address = offset;
    out->kind = STALL_THREAD_LOCAL;
}

void address_find(const struct path *path, size_t index, const struct moment *moment,
                  struct stall *out) {
    const struct step *step = &path->steps[index];
    out->kind = STALL_UNKNOWN;
    if (step->memory.is_thread_local)
        find_thread_local(step, moment->registers, out);
    if (step->memory.is_opaque)
        return;
    struct reader reader = {moment};
    struct replay_result then = run(path, index, &reader), now = then;
    reader.may_be_late = moment->read_late && then.address.doubt != DOUBT_NONE;
    if (reader.may_be_late)
        now = run(path, index, &reader);
    /* Local variables change so fast that one of them may give the same value by chance. */
    bool is_proven = now.is_confirmed && !reader.has_read_locals;
    bool is_stale = now.is_contradicted && !reader.has_read_locals;
    (void)((is_proven && take(now.address, STALL_CERTAIN, out)) ||
           take(then.address, STALL_CERTAIN, out) ||
           (!is_stale && take(now.address, STALL_ESTIMATED, out)) ||
           take_next_node(step, moment->registers, out));
}
