#include "decode/stall/address.h"

#include "base/cursor.h"

enum {
    LARGEST_RED_ZONE = 128,
    LINK_SIZE = 16, /* a frame pointer and a return address */
    LATE_READ_LIMIT = 12,
    LARGEST_NODE = 256, /* an index that leads further is into an array, and picks no child */
};

struct reader {
    const struct moment *moment;
    const struct step_machine *machine;
    bool may_be_late;
    bool has_tried_frame, has_frame, has_read_locals;
    uint8_t frame[LARGEST_RED_ZONE + LINK_SIZE];
    struct late_read {
        uint64_t address, size, value;
        bool is_valid;
    } late[LATE_READ_LIMIT];
    size_t late_count;
};

static bool read_from(struct bytes memory, uint64_t offset, size_t size, uint64_t *out) {
    struct cursor cursor = cursor_over(memory);
    cursor_seek(&cursor, offset);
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
 * does not reach. They are still its own for as long as its return address is on top. The thread
 * runs on meanwhile, so all is read in one go. */
static bool read_local(struct reader *reader, uint64_t address, size_t size, uint64_t *out) {
    const struct moment *moment = reader->moment;
    uint64_t top = moment->registers[reader->machine->stack_pointer];
    if (!reader->has_tried_frame) {
        struct bytes then = bytes_slice(moment->stack, top - moment->stack_address, LINK_SIZE);
        reader->has_tried_frame = true;
        reader->has_frame = then.size == LINK_SIZE &&
                            moment->read_late(moment->context, top - LARGEST_RED_ZONE,
                                              reader->frame, sizeof reader->frame) &&
                            memcmp(reader->frame + LARGEST_RED_ZONE, then.data, LINK_SIZE) == 0;
    }
    return reader->has_frame && read_from(bytes_of(reader->frame, sizeof reader->frame),
                                          address - (top - LARGEST_RED_ZONE), size, out);
}

static bool read_memory(void *context, uint64_t address, size_t size, uint64_t *out) {
    struct reader *reader = context;
    const struct moment *moment = reader->moment;
    if (read_from(moment->stack, address - moment->stack_address, size, out))
        return true;
    bool is_local = moment->registers[reader->machine->stack_pointer] - 1 - address <
                    reader->machine->red_zone_size;
    if (!reader->may_be_late || !(is_local ? read_local : read_late)(reader, address, size, out))
        return false;
    reader->has_read_locals |= is_local;
    return true;
}

static struct replay_result run(const struct path *path, size_t index, struct reader *reader) {
    return replay_path(&(struct replay){path, reader->moment->registers, read_memory, reader},
                       index);
}

bool path_is_refuted(const struct path *path, const struct moment *moment) {
    return run(path, 0, &(struct reader){moment, path->machine}).is_contradicted;
}

static bool take(struct partial_value address, enum stall_address kind, struct stall *out) {
    if (!(address.doubt == DOUBT_ANY ? is_high_pointer : may_be_pointer)(address.known))
        return false;
    out->address = address.known;
    out->kind = kind;
    out->lacks_index = address.doubt != DOUBT_NONE;
    return true;
}

/* What the index adds now. False if the step has changed it. */
static bool read_index(const struct step *step, const uint64_t *registers, uint64_t *out) {
    struct step_operand index = step->memory.index;
    *out = index.source == SOURCE_NONE ? 0 : step_operand_value(index, registers[index.source]);
    return !(step->changed & step_bit(index.source));
}

/* In p = p->next, the access that follows this one is in the same kind of object. */
static void take_next_node(const struct step *step, const uint64_t *registers, struct stall *out) {
    const struct memory_operand *memory = &step->memory;
    bool loads_base = (step->calculation == CALCULATION_COPY && step->target == memory->base) ||
                      (step->is_pair && step->second_target == memory->base);
    uint64_t scaled;
    if (!loads_base || memory->width >> step->is_pair != sizeof(uint64_t) ||
        !read_index(step, registers, &scaled))
        return;
    uint64_t node = registers[memory->base];
    if (scaled < LARGEST_NODE && may_be_pointer(node) && node % sizeof node == 0)
        take((struct partial_value){node + scaled + memory->displacement}, STALL_ESTIMATED, out);
}

static void find_thread_local(const struct step *step, const uint64_t *registers,
                              struct stall *out) {
    uint8_t base = step->memory.base;
    uint64_t scaled;
    if (base == SOURCE_END || step->changed & step_bit(base) ||
        !read_index(step, registers, &scaled))
        return;
    out->address = (base == SOURCE_NONE ? 0 : registers[base]) + scaled + step->memory.displacement;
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
    struct reader reader = {moment, path->machine};
    struct replay_result then = run(path, index, &reader), now = then;
    reader.may_be_late = moment->read_late && then.address.doubt != DOUBT_NONE;
    if (reader.may_be_late)
        now = run(path, index, &reader);
    /* Local variables change so fast that one of them may give the same value by chance. */
    bool is_proven = now.is_confirmed && !now.is_contradicted && !reader.has_read_locals;
    /* A local pointer that has moved on still leads to its kind of object. It is not followed
     * further, as its function may only just have been called again. */
    bool is_stale = now.is_contradicted && !now.is_confirmed &&
                    !(reader.has_read_locals && reader.late_count <= 1);
    if (is_proven && take(now.address, STALL_CERTAIN, out))
        return;
    if (take(then.address, STALL_CERTAIN, out))
        return;
    if (is_stale || !take(now.address, STALL_ESTIMATED, out))
        take_next_node(step, moment->registers, out);
}
