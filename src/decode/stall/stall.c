#include "decode/stall/address.h"
#include "decode/stall/strings.h"

#include <stdlib.h>

enum { WAY_LIMIT = 32, LARGEST_FRAME = 1 << 26 };
enum { STRIDE_BEFORE = 2, STRIDE_AFTER = 8, LARGEST_STRIDE = 1 << 30 };

/* A way that the sample may have come. */
struct approach {
    struct path path;
    size_t access; /* the index of the step that it would have waited for, or SIZE_MAX */
};

struct search {
    struct roadmap *roadmap;
    const struct moment *moment;
    uint64_t bias; /* of run-time addresses */
};

/* Without optimization, v[i] is a call. Adds it with all that it ran, if that has no branch. */
static void trace_call(const struct search *search, uint32_t index, struct path *out) {
    uint64_t address = roadmap_address(search->roadmap, index), returns[PATH_LIMIT];
    struct path call;
    size_t depth = 0;
    for (call.count = 0; call.count == 0 || depth > 0; call.count++) {
        struct step *step = &call.steps[call.count];
        if (out->count + call.count == PATH_LIMIT ||
            !roadmap_decode(search->roadmap, address, step))
            return;
        address += step->size;
        call.ends[call.count] = address + search->bias;
        if (step->transfer == TRANSFER_CALL && step->is_direct) {
            returns[depth++] = address;
            address += step->distance;
        } else if (step->transfer == TRANSFER_RETURN && depth > 0) {
            address = returns[--depth];
        } else if (step->transfer != TRANSFER_NONE) {
            return;
        }
    }
    while (call.count-- > 0) {
        out->steps[out->count] = call.steps[call.count];
        out->ends[out->count++] = call.ends[call.count];
    }
}

/* Follows the way back for as long as there is only one. False if a branch went elsewhere. */
static bool trace_back(const struct search *search, struct way way, struct path *out) {
    uint64_t flags = search->moment->flags;
    out->machine = search->roadmap->machine;
    for (out->count = 0; way.from != WAY_UNKNOWN && out->count < PATH_LIMIT / 2;) {
        struct step step = roadmap_step(search->roadmap, way.from);
        out->steps[out->count] = step;
        out->ends[out->count++] =
            roadmap_address(search->roadmap, way.from) + step.size + search->bias;
        if (flags && step.transfer == TRANSFER_BRANCH &&
            !out->machine->may_branch(&step, flags, way.is_jump))
            return false;
        flags = step.keeps_flags ? flags : 0;
        uint32_t index = way.from;
        if (roadmap_ways(search->roadmap, index, &way, 1) > 1)
            break;
        if (way.is_return)
            trace_call(search, index - 1, out);
    }
    return true;
}

/* The link-time address that an earlier step put into the register, as aarch64 does with a page. */
static bool find_fixed_base(const struct search *search, const struct path *path, size_t index,
                            uint64_t *out) {
    uint8_t base = path->steps[index].memory.base;
    while (base != SOURCE_END && ++index < path->count) {
        const struct step *step = &path->steps[index];
        if (!(step->changed & step_bit(base)))
            continue;
        if (step->calculation != CALCULATION_ADDRESS || step->memory.base != SOURCE_END)
            return false;
        base = SOURCE_END;
        *out += step->memory.displacement;
    }
    if (base == SOURCE_END)
        *out += path->ends[index] - search->bias;
    return base == SOURCE_END;
}

/* Without a frame, the register may hold the address of a local array for a while, and then any. */
static bool has_frame(const struct search *search) {
    const struct step_machine *machine = search->roadmap->machine;
    const uint64_t *registers = search->moment->registers;
    return search->roadmap->has_frame_pointer &&
           registers[machine->frame_pointer] - registers[machine->stack_pointer] < LARGEST_FRAME;
}

/* What a compiler keeps in memory for lack of registers is as good as always in the first cache. */
static bool is_program_data(const struct search *search, const struct path *path, size_t index) {
    const struct memory_operand *memory = &path->steps[index].memory;
    const struct elf_image *image = search->roadmap->image;
    if (!memory->touch || memory->index.source != SOURCE_NONE || memory->has_vector_index)
        return memory->touch;
    if (memory->base == path->machine->stack_pointer ||
        (memory->base == path->machine->frame_pointer && has_frame(search)))
        return false;
    uint64_t address = memory->displacement;
    if (memory->base != SOURCE_NONE)
        return !find_fixed_base(search, path, index, &address) || elf_image_is_data(image, address);
    /* Above the thread pointer lie the C library's own words. */
    return memory->is_thread_local ? memory->displacement < 0 : elf_image_is_data(image, address);
}

static size_t find_access(const struct search *search, const struct path *path) {
    bool is_fused = search->moment->fuses_branches && path->count > 1 &&
                    path->steps[0].transfer == TRANSFER_BRANCH && path->steps[1].may_fuse;
    return path->count > 0 && is_program_data(search, path, is_fused) ? is_fused : SIZE_MAX;
}

/* A walk down a column adds the length of a row, which only a register tells. */
static uint64_t stride_of(const struct search *search, const struct step *step,
                          const struct memory_operand *memory) {
    bool is_sum = step->calculation == CALCULATION_ADD || step->calculation == CALCULATION_SUBTRACT;
    uint8_t moved = step->advances ? step->memory.base : step->target;
    struct step_operand by = step->advances ? step->advance : step->right;
    if (!(step->advances || (is_sum && step->left.source == moved)) ||
        by.source >= STEP_REGISTER_LIMIT || by.source == moved ||
        (moved != memory->base && moved != memory->index.source))
        return 0;
    uint64_t value = step_operand_value(by, search->moment->registers[by.source]);
    int64_t amount = step->advances || step->result_bytes == 8 ? (int64_t)value : (int32_t)value;
    if (amount <= -LARGEST_STRIDE || amount >= LARGEST_STRIDE)
        return 0;
    return llabs(amount) << (moved == memory->index.source ? memory->index.shift : 0);
}

static uint64_t find_stride(const struct search *search, uint64_t address,
                            const struct memory_operand *memory) {
    uint32_t index;
    roadmap_find(search->roadmap, address, &index);
    uint32_t end = MIN(index + STRIDE_AFTER + 1, roadmap_count(search->roadmap));
    uint64_t stride = 0;
    for (uint32_t i = index - MIN(index, STRIDE_BEFORE); i < end && !stride; i++) {
        struct step step = roadmap_step(search->roadmap, i);
        if (i > index && step.transfer != TRANSFER_NONE)
            break;
        stride = stride_of(search, &step, memory);
    }
    return stride;
}

static void describe(const struct search *search, const struct approach *approach,
                     struct stall *out) {
    const struct step *step = &approach->path.steps[approach->access];
    *out = (struct stall){
        .instruction = approach->path.ends[approach->access] - search->bias - step->size,
        .width = step->memory.width,
        .touch = step->memory.touch,
    };
    if (step->is_string)
        strings_describe(step, search->moment, true, out);
    else
        address_find(&approach->path, approach->access, search->moment, out);
    if (step->is_prefetch && out->kind == STALL_CERTAIN) /* it may reach past its object */
        out->kind = STALL_ESTIMATED;
    out->stride = find_stride(search, out->instruction, &step->memory);
}

/* Of the ways that are possible, those that close a loop are taken far more often than the rest. */
static bool find_before(const struct search *search, uint32_t index, struct stall *out) {
    struct way ways[WAY_LIMIT];
    size_t way_count = roadmap_ways(search->roadmap, index, ways, WAY_LIMIT);
    struct tally {
        size_t count, access_count;
        struct approach last;
    } tallies[2], *tally;
    tallies[0].count = tallies[0].access_count = tallies[1].count = tallies[1].access_count = 0;
    for (size_t i = 0; i < way_count && way_count <= WAY_LIMIT; i++) {
        struct approach approach;
        if ((search->moment->is_watched && ways[i].is_jump) ||
            !trace_back(search, ways[i], &approach.path) ||
            (way_count > 1 && approach.path.count > 0 &&
             path_is_refuted(&approach.path, search->moment)))
            continue;
        approach.access = find_access(search, &approach.path);
        tally = &tallies[way_count > 1 && roadmap_is_loop(search->roadmap, ways[i], index)];
        tally->count++;
        tally->access_count += approach.access != SIZE_MAX;
        tally->last = approach;
    }
    tally = &tallies[tallies[1].count > 0];
    if (tally->count == 0 || tally->access_count < tally->count)
        return false;
    if (tally->count == 1)
        describe(search, &tally->last, out);
    else
        *out = (struct stall){roadmap_address(search->roadmap, index), .kind = STALL_UNKNOWN};
    return true;
}

/* Of a step that has not run yet, and so has all its registers. */
static bool describe_next(const struct step *step, uint64_t address, const struct moment *moment,
                          struct stall *out) {
    const struct memory_operand *memory = &step->memory;
    if (!memory->touch || memory->is_opaque || memory->has_vector_index ||
        memory->base >= STEP_REGISTER_LIMIT || (step->is_scalable && memory->displacement))
        return false;
    *out = (struct stall){address, moment->registers[memory->base] + memory->displacement,
                          .is_at_sample = true, .width = memory->width, .touch = memory->touch};
    if (memory->index.source != SOURCE_NONE)
        out->address += step_operand_value(memory->index, moment->registers[memory->index.source]);
    return true;
}

bool stall_find(struct roadmap *roadmap, uint32_t index, const struct moment *moment,
                struct stall *out) {
    uint64_t address = roadmap_address(roadmap, index);
    struct step step = roadmap_step(roadmap, index);
    const struct step_machine *machine = roadmap->machine;
    if (moment->is_watched && machine->traps_before_write)
        return describe_next(&step, address, moment, out);
    if (machine == &steps_x86_64 && strings_is_back_from_fault(&step, moment))
        return false;
    if (strings_is_unfinished(&step, moment)) {
        *out = (struct stall){address, .is_at_sample = true};
        strings_describe(&step, moment, false, out);
        return true;
    }
    uint64_t bias = moment->registers[machine->register_count] - address;
    return find_before(&(struct search){roadmap, moment, bias}, index, out);
}
