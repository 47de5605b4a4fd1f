/* Where a loop is in the source, and what its instructions do. */
#include "binary/study.h"

typedef VECTOR(struct record_span) span_vector;

/* The span as it looks from `scope`: at the call, if it lies in a copy that is inlined there. Its
 * scope is 0 if it lies outside. */
static struct record_span seen_from(const struct resolution *resolution, struct record_span span,
                                    uint32_t scope) {
    while (span.scope && span.scope != scope) {
        const struct record_scope *inner = resolution_scope(resolution, span.scope);
        span = (struct record_span){
            .scope = inner->parent, .file = inner->call_file, .line = inner->call_line};
    }
    return span;
}

static size_t count_within(const struct resolution *resolution, const span_vector *spans,
                           uint32_t scope) {
    size_t count = 0;
    vector_each (span, spans)
        count += seen_from(resolution, *span, scope).scope != 0;
    return count;
}

/* Whether the block's last instruction decides if the loop goes on. */
static bool controls(const struct flow *flow, uint32_t loop, const struct flow_block *block) {
    if (block->loop != loop || flow->instructions.items[block->end - 1].transfer != TRANSFER_BRANCH)
        return false;
    for (uint32_t edge = block->first_edge; edge < block->end_edge; edge++) {
        uint32_t next = flow->successors.items[edge];
        if (next == flow->loops.items[loop].header || !flow_loop_holds(flow, loop, next))
            return true;
    }
    return false;
}

/* The loop belongs to the innermost function that holds all its tests and most of its code. The
 * scheduler mixes in instructions of others. Its line is that of its first test, as a `for` comes
 * before any `break`. */
static void locate(const struct studied_body *studied, const struct resolution *resolution,
                   uint32_t loop, struct record_loop *out) {
    const struct flow *flow = &studied->flow;
    out->scope = studied->body->scope;
    if (studied->span_count == 0)
        return;
    AUTO(vector) span_vector all = {0};
    AUTO(vector) span_vector tests = {0};
    vector_each (block, &flow->blocks) {
        if (!flow_loop_holds(flow, loop, block - flow->blocks.items))
            continue;
        for (uint32_t i = block->first; i < block->end; i++) {
            struct record_span span = study_span_at(studied, flow->instructions.items[i].address);
            if (span.line)
                vector_push(&all, span);
            if (span.line && i + 1 == block->end && controls(flow, loop, block))
                vector_push(&tests, span);
        }
    }
    const span_vector *telling = tests.count > 0 ? &tests : &all;
    out->scope = telling->count > 0 ? telling->items[0].scope : out->scope;
    while (resolution_scope(resolution, out->scope)->parent &&
           (count_within(resolution, telling, out->scope) < telling->count ||
            2 * count_within(resolution, &all, out->scope) <= all.count))
        out->scope = resolution_scope(resolution, out->scope)->parent;
    vector_each (span, telling) {
        struct record_span seen = seen_from(resolution, *span, out->scope);
        if (seen.line && (!out->line || seen.line < out->line)) {
            out->file = seen.file;
            out->line = seen.line;
        }
    }
}

struct tally {
    uint32_t counts[WORK_VECTOR + 1];
    struct work widest[WORK_VECTOR + 1];
};

static void add_work(struct tally *tally, struct work work, struct record_loop *out) {
    struct work *widest = &tally->widest[work.kind];
    tally->counts[work.kind]++;
    if ((COMPARE(work.width_bits, widest->width_bits)
             ?: COMPARE(work.extension_rank, widest->extension_rank)) > 0)
        *widest = work;
    out->divides += work.is_divide;
    out->packed_floats += work.is_packed_float;
    out->gathers += work.is_gather;
    out->locks += work.is_locked;
}

/* Of the loop's own instructions, either the ordinary ones or the rest. */
static void tally_work(const struct flow *flow, const struct isa *isa, uint32_t loop,
                       bool are_ordinary, struct tally *tally, struct record_loop *out) {
    vector_each (block, &flow->blocks) {
        for (uint32_t i = block->first; block->loop == loop && i < block->end; i++)
            if (flow->instructions.items[i].is_ordinary == are_ordinary)
                add_work(tally, isa->describe(isa, &flow->instructions.items[i]), out);
    }
}

/* A loop without vector arithmetic is vector code only if moving vectors is its job, as in a copy.
 * Describing an instruction is slow, and only that question needs the ordinary ones. */
static const struct work *vector_work(const struct flow *flow, const struct isa *isa, uint32_t loop,
                                      struct tally *tally, struct record_loop *out) {
    const uint32_t *counts = tally->counts;
    tally_work(flow, isa, loop, false, tally, out);
    if (counts[WORK_VECTOR] > 0)
        return &tally->widest[WORK_VECTOR];
    if (counts[WORK_VECTOR_MOVE] == 0 || counts[WORK_SCALAR_FLOAT] > 0 || out->calls > 0)
        return NULL;
    tally_work(flow, isa, loop, true, tally, out);
    return counts[WORK_VECTOR_MOVE] > counts[WORK_MEMORY] ? &tally->widest[WORK_VECTOR_MOVE] : NULL;
}

/* Whether it is short, and does no more than to watch memory, count, and try to take a lock. */
static bool is_idle(const struct flow *flow, const struct isa *isa, uint32_t loop) {
    enum { SIZE_LIMIT = 24 };
    size_t size = 0;
    vector_each (block, &flow->blocks) {
        for (uint32_t i = block->first; block->loop == loop && i < block->end; i++) {
            if (++size > SIZE_LIMIT)
                return false;
            struct work work = isa->describe(isa, &flow->instructions.items[i]);
            if (work.kind > WORK_MEMORY || work.is_divide || (work.stores && !work.is_locked))
                return false;
        }
    }
    return true;
}

struct record_loop study_loop(const struct studied_body *studied, const struct isa *isa,
                              const struct resolution *resolution, uint32_t loop) {
    const struct flow *flow = &studied->flow;
    const struct flow_block *header = &flow->blocks.items[flow->loops.items[loop].header];
    struct record_loop out = {.address = flow->instructions.items[header->first].address};
    locate(studied, resolution, loop, &out);
    vector_each (block, &flow->blocks)
        for (uint32_t i = block->first; block->loop == loop && i < block->end; i++)
            out.calls += flow->instructions.items[i].transfer == TRANSFER_CALL;
    vector_each (other, &flow->loops)
        out.inner_loops += other->parent == loop;
    struct tally tally = {0};
    const struct work *vector = vector_work(flow, isa, loop, &tally, &out);
    out.extension = vector ? vector->extension : "";
    out.width_bits = vector ? vector->width_bits : 0;
    out.scalar_floats = tally.counts[WORK_SCALAR_FLOAT];
    out.is_idle = is_idle(flow, isa, loop);
    return out;
}
