#include "decode/stall/address.h"

#include <stdlib.h>

enum { WAY_LIMIT = 32, SMALLEST_PAGE = 4096, LINE_SIZE = 64 };
enum { STRIDE_BEFORE = 2, STRIDE_AFTER = 8, LARGEST_STRIDE = 1 << 30 };
enum { FLAG_DOWNWARD = 1 << 10, FLAG_RESUME = 1 << 16 };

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
            !step_decode(elf_image_bytes_at(search->roadmap->image, address), step))
            return;
        address += step->size;
        call.ends[call.count] = address + search->bias;
        if (step->passage == PASSAGE_CALL) {
            returns[depth++] = address;
            address += step->distance;
        } else if (step->passage == PASSAGE_RETURN && depth > 0) {
            address = returns[--depth];
        } else if (step->passage != PASSAGE_ONWARD) {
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
    for (out->count = 0; way.from != WAY_UNKNOWN && out->count < PATH_LIMIT / 2;) {
        struct step step = roadmap_step(search->roadmap, way.from);
        out->steps[out->count] = step;
        out->ends[out->count++] =
            roadmap_address(search->roadmap, way.from) + step.size + search->bias;
        if (flags && step.passage == PASSAGE_BRANCH && !step_may_branch(&step, flags, way.is_jump))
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

/* What a compiler keeps in memory for lack of registers is as good as always in the first cache. */
static bool is_program_data(const struct search *search, const struct path *path, size_t index) {
    const struct memory_operand *memory = &path->steps[index].memory;
    if (!memory->touch || memory->index != NO_REGISTER || memory->has_vector_index)
        return memory->touch;
    switch (memory->base) {
    case X86_RSP:
        return false;
    case X86_RBP:
        return !search->roadmap->has_frame_pointer;
    case X86_RIP:
        return elf_image_is_data(search->roadmap->image,
                                 path->ends[index] - search->bias + memory->displacement);
    case NO_REGISTER: /* above the thread pointer lie the C library's own words */
        return memory->is_thread_local
                   ? memory->displacement < 0
                   : elf_image_is_data(search->roadmap->image, memory->displacement);
    default:
        return true;
    }
}

static size_t find_access(const struct search *search, const struct path *path) {
    bool is_fused = search->moment->fuses_branches && path->count > 1 &&
                    path->steps[0].passage == PASSAGE_BRANCH && path->steps[1].may_fuse;
    return path->count > 0 && is_program_data(search, path, is_fused) ? is_fused : SIZE_MAX;
}

/* Its registers point at the element that is next. */
static void describe_string(const struct step *step, const struct moment *moment, bool is_finished,
                            struct stall *out) {
    const uint64_t *registers = moment->registers;
    /* A copy waits for both ends. A count's parity would be the same in every sample. */
    bool is_target =
        step->is_copy && __builtin_parityll(registers[X86_RCX] ^ registers[X86_RDI] >> 1);
    out->address = registers[is_target ? X86_RDI : step->memory.base];
    out->touch = is_target ? TOUCH_WRITES : step->memory.touch;
    out->width = step->memory.width;
    out->kind = STALL_CERTAIN;
    if (is_finished)
        out->address += moment->flags & FLAG_DOWNWARD ? out->width : -out->width;
}

/* A walk down a column adds the length of a row, which only a register tells. */
static uint64_t find_stride(const struct search *search, uint64_t address,
                            const struct memory_operand *memory) {
    uint32_t index;
    roadmap_find(search->roadmap, address, &index);
    uint32_t end = MIN(index + STRIDE_AFTER + 1, roadmap_count(search->roadmap));
    for (uint32_t i = index - MIN(index, STRIDE_BEFORE); i < end; i++) {
        struct step step = roadmap_step(search->roadmap, i);
        if (i > index && step.passage != PASSAGE_ONWARD)
            break;
        if ((step.formula != FORMULA_ADD && step.formula != FORMULA_SUBTRACT) ||
            step.right >= X86_RIP || step.right == step.target ||
            (step.target != memory->base && step.target != memory->index))
            continue;
        uint64_t value = search->moment->registers[step.right];
        int64_t amount = step.result_bytes == 8 ? (int64_t)value : (int32_t)value;
        if (amount > -LARGEST_STRIDE && amount < LARGEST_STRIDE)
            return llabs(amount) * (step.target == memory->index ? memory->scale : 1);
    }
    return 0;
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
        describe_string(step, search->moment, true, out);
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
        if ((search->moment->follows_write && ways[i].is_jump) ||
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

/* A CPU timer's signal for time in the kernel comes on the way out. Intel's CPUs also set the flag
 * when they interrupt a string instruction, but seldom just as it enters a page. */
static bool is_back_from_fault(const struct step *step, const struct moment *moment) {
    const uint64_t *registers = moment->registers;
    return moment->flags & FLAG_RESUME &&
           (!step->is_repeated || registers[step->memory.base] % SMALLEST_PAGE < LINE_SIZE ||
            registers[X86_RDI] % SMALLEST_PAGE < LINE_SIZE);
}

bool stall_find(struct roadmap *roadmap, uint32_t index, const struct moment *moment,
                struct stall *out) {
    uint64_t address = roadmap_address(roadmap, index);
    struct step step = roadmap_step(roadmap, index);
    if (is_back_from_fault(&step, moment))
        return false;
    if (step.is_repeated && moment->registers[X86_RCX] != 0) {
        *out = (struct stall){address, .is_at_sample = true};
        describe_string(&step, moment, false, out);
        return true;
    }
    return find_before(&(struct search){roadmap, moment, moment->registers[X86_RIP] - address},
                       index, out);
}
