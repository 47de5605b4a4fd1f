#include "decode/flow.h"

#include "base/cursor.h"
#include "base/map.h"
#include "base/memory.h"

enum { TABLE_ENTRY_LIMIT = 1 << 12, USUAL_BLOCK_LENGTH = 3 };

/* Between instructions. */
struct jump {
    uint32_t from, to;
};

struct builder {
    struct flow *flow;
    const struct isa *isa;
    const struct flow_surroundings *surroundings;
    VECTOR(struct jump) jumps;
    VECTOR(uint32_t) unknown_jumps;
    bool *is_target; /* by instruction */
};

static size_t index_at(const struct flow *flow, uint64_t address) {
    size_t index = instruction_find(&flow->instructions, address);
    return index != SIZE_MAX && flow->instructions.items[index].address == address ? index
                                                                                   : SIZE_MAX;
}

static void add_jump(struct builder *builder, size_t from, size_t to) {
    vector_push(&builder->jumps, (struct jump){from, to});
    builder->is_target[to] = true;
}

/* A table of unknown length ends where it stops naming instructions, or where other data starts. */
static bool follow_table(struct builder *builder, size_t index, struct map *data) {
    const struct flow_surroundings *around = builder->surroundings;
    struct jump_table table;
    if (!builder->isa->find_table(builder->isa, &builder->flow->instructions, index, &table))
        return false;
    if (data->count == 0)
        vector_each (other, &builder->flow->instructions)
            if (other->target && !other->is_direct && !other->is_partial)
                map_put(data, other->target, true);
    AUTO(map) struct map seen = {0};
    for (size_t i = 0; i < (table.entry_count ?: TABLE_ENTRY_LIMIT); i++) {
        uint64_t address = table.address + i * table.entry_size;
        struct cursor entry = cursor_over(around->read(around->context, address, table.entry_size));
        size_t to = index_at(builder->flow, jump_table_read(&table, &entry));
        if (entry.failed || (i > 0 && map_get(data, address)) ||
            (to == SIZE_MAX && !table.entry_count))
            break;
        if (to != SIZE_MAX && !map_get(&seen, to)) {
            map_put(&seen, to, true);
            add_jump(builder, index, to);
        }
    }
    return seen.count > 0;
}

static bool is_tail_call(const struct flow *flow, size_t index) {
    enum { EPILOGUE_REACH = 4 };
    const struct instruction *code = flow->instructions.items;
    for (size_t i = index; i-- > 0 && index - i <= EPILOGUE_REACH && !code[i].transfer;)
        if (code[i].pops_frame)
            return true;
    return false;
}

static void find_jumps(struct builder *builder) {
    const struct flow *flow = builder->flow;
    AUTO(map) struct map data = {0};
    for (size_t i = 0; i < flow->instructions.count; i++) {
        const struct instruction *instruction = &flow->instructions.items[i];
        if (instruction->transfer == TRANSFER_BRANCH || instruction->transfer == TRANSFER_JUMP) {
            /* A jump may skip a prefix, and so enter the middle of an instruction. */
            size_t to = instruction_find(&flow->instructions, instruction->target);
            if (to != SIZE_MAX)
                add_jump(builder, i, to);
        } else if (instruction->transfer == TRANSFER_COMPUTED_JUMP) {
            if (!follow_table(builder, i, &data) && !is_tail_call(flow, i))
                vector_push(&builder->unknown_jumps, i);
        }
    }
}

static bool is_adjacent(const struct flow *flow, size_t index) {
    const struct instruction *code = flow->instructions.items;
    return index + 1 < flow->instructions.count &&
           code[index].address + code[index].size == code[index + 1].address;
}

/* What follows a call that never returns is unrelated code, and an edge to it could close a cycle.
 * Few calls are followed by a jump's target, so few callees have to be looked at. */
static void stop_at_final_calls(struct builder *builder) {
    struct flow *flow = builder->flow;
    struct instruction *code = flow->instructions.items;
    for (size_t i = 0; i + 1 < flow->instructions.count; i++) {
        if (code[i].transfer != TRANSFER_CALL)
            continue;
        size_t next = i + 1;
        while (next + 1 < flow->instructions.count && code[next].is_padding &&
               !builder->is_target[next])
            next++;
        if ((builder->is_target[next] || code[next].transfer == TRANSFER_JUMP) &&
            !builder->surroundings->may_return(builder->surroundings->context, &code[i]))
            code[i].transfer = TRANSFER_STOP;
    }
}

static bool falls_through(const struct flow *flow, size_t index) {
    enum transfer transfer = flow->instructions.items[index].transfer;
    return is_adjacent(flow, index) &&
           (transfer == TRANSFER_NONE || transfer == TRANSFER_CALL || transfer == TRANSFER_BRANCH);
}

static void split_blocks(const struct builder *builder) {
    struct flow *flow = builder->flow;
    vector_resize(&flow->block_of, flow->instructions.count);
    for (size_t i = 0; i < flow->instructions.count; i++) {
        if (i == 0 || builder->is_target[i] || !falls_through(flow, i - 1) ||
            flow->instructions.items[i - 1].transfer == TRANSFER_BRANCH)
            vector_push(&flow->blocks, (struct flow_block){.first = i});
        vector_last(&flow->blocks)->end = i + 1;
        flow->block_of.items[i] = flow->blocks.count - 1;
    }
}

static bool is_orphan(const struct builder *builder, const struct flow_block *block) {
    const struct flow *flow = builder->flow;
    return block->first > 0 && is_adjacent(flow, block->first - 1) &&
           !builder->is_target[block->first] && !falls_through(flow, block->first - 1) &&
           !flow->instructions.items[block->end - 1].is_padding;
}

static int compare_jumps(const void *first, const void *second) {
    const struct jump *a = first, *b = second;
    return COMPARE(a->from, b->from) ?: COMPARE(a->to, b->to);
}

/* Blocks that nothing else leads to are where a jump without a known table must go. Of several
 * such jumps, there is no telling which goes where. */
static void guess_unknown_targets(struct builder *builder) {
    struct flow *flow = builder->flow;
    if (builder->unknown_jumps.count == 0)
        return;
    vector_each (block, &flow->blocks) {
        if (!is_orphan(builder, block))
            continue;
        flow->has_unknown_targets = true;
        if (builder->unknown_jumps.count == 1)
            add_jump(builder, builder->unknown_jumps.items[0], block->first);
    }
    vector_sort(&builder->jumps, compare_jumps);
}

static void connect_blocks(const struct builder *builder) {
    struct flow *flow = builder->flow;
    size_t next = 0;
    vector_each (block, &flow->blocks) {
        block->first_edge = flow->successors.count;
        if (falls_through(flow, block->end - 1))
            vector_push(&flow->successors, flow->block_of.items[block->end]);
        for (; next < builder->jumps.count && builder->jumps.items[next].from < block->end; next++)
            vector_push(&flow->successors, flow->block_of.items[builder->jumps.items[next].to]);
        block->end_edge = flow->successors.count;
    }
}

/* The start of the largest part that no other part jumps to the start of. */
static uint32_t find_entry(const struct builder *builder) {
    const struct flow *flow = builder->flow;
    size_t best = 0, best_size = 0;
    for (size_t first = 0, last; first < flow->instructions.count; first = last + 1) {
        for (last = first; is_adjacent(flow, last);)
            last++;
        bool is_entered = false;
        vector_each (jump, &builder->jumps)
            is_entered |= jump->to == first && (jump->from < first || jump->from > last);
        if (!is_entered && last + 1 - first > best_size) {
            best = first;
            best_size = last + 1 - first;
        }
    }
    return flow->block_of.items[best];
}

void flow_analyze(struct flow *flow, const struct isa *isa,
                  const struct flow_surroundings *surroundings) {
    AUTO(free) bool *is_target = NEW_ARRAY(bool, flow->instructions.count);
    struct builder builder = {flow, isa, surroundings, .is_target = is_target};
    size_t usual_count = flow->instructions.count / USUAL_BLOCK_LENGTH + 1;
    vector_reserve(&builder.jumps, usual_count);
    vector_reserve(&flow->blocks, usual_count);
    vector_reserve(&flow->successors, 2 * usual_count);
    find_jumps(&builder);
    stop_at_final_calls(&builder);
    split_blocks(&builder);
    guess_unknown_targets(&builder);
    connect_blocks(&builder);
    flow_find_loops(flow, find_entry(&builder));
    vector_deinit(&builder.jumps);
    vector_deinit(&builder.unknown_jumps);
}

void flow_deinit(struct flow *flow) {
    vector_deinit(&flow->instructions);
    vector_deinit(&flow->block_of);
    vector_deinit(&flow->blocks);
    vector_deinit(&flow->successors);
    vector_deinit(&flow->loops);
}

/* After a call, what ran last was the callee's return. */
bool flow_follows_directly(const struct flow *flow, size_t index) {
    const struct instruction *code = flow->instructions.items;
    return !flow->has_unknown_targets && index > 0 && !code[index].is_resumable &&
           flow->block_of.items[index - 1] == flow->block_of.items[index] &&
           code[index - 1].transfer == TRANSFER_NONE;
}
