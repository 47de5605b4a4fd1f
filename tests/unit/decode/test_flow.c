#include "decode/flow.h"
#include "unit.h"

enum { BLOCK_LIMIT = 10 };

/* The blocks that `from` reaches without entering `avoided`, as bits. */
static unsigned reach(const struct flow *flow, uint32_t from, uint32_t avoided) {
    unsigned reached = from == avoided ? 0 : 1u << from;
    for (size_t round = 0; round < flow->blocks.count; round++) {
        vector_each (block, &flow->blocks) {
            bool is_reached = reached >> (block - flow->blocks.items) & 1;
            for (uint32_t edge = block->first_edge; is_reached && edge < block->end_edge; edge++)
                if (flow->successors.items[edge] != avoided)
                    reached |= 1u << flow->successors.items[edge];
        }
    }
    return reached;
}

/* By the definition: what reaches a back edge without passing the header that dominates it. */
static unsigned natural_loop(const struct flow *flow, uint32_t header) {
    unsigned dominated = reach(flow, 0, UINT32_MAX) & ~reach(flow, 0, header), latches = 0;
    for (uint32_t from = 0; from < flow->blocks.count; from++) {
        const struct flow_block *block = &flow->blocks.items[from];
        for (uint32_t edge = block->first_edge; edge < block->end_edge; edge++)
            if (flow->successors.items[edge] == header)
                latches |= 1u << from & dominated;
    }
    unsigned members = latches ? 1u << header : 0;
    for (uint32_t block = 0; block < flow->blocks.count; block++)
        if (reach(flow, block, header) & latches)
            members |= 1u << block & dominated;
    return members;
}

static void make_graph(struct flow *flow, uint64_t *seed) {
    size_t count = 1 + random_below(seed, BLOCK_LIMIT);
    vector_resize(&flow->instructions, count);
    for (uint32_t i = 0; i < count; i++) {
        struct flow_block block = {i, i + 1, flow->successors.count};
        for (size_t edges = random_below(seed, 4); edges > 0; edges--)
            vector_push(&flow->successors, random_below(seed, count));
        block.end_edge = flow->successors.count;
        vector_push(&flow->blocks, block);
    }
}

/* Most of these graphs are irreducible, and many have blocks that the entry does not reach. */
TEST(loops_match_their_definition) {
    uint64_t seed = 1;
    size_t nested_count = 0;
    for (int round = 0; round < 2000; round++) {
        AUTO(flow) struct flow flow = {0};
        make_graph(&flow, &seed);
        flow_find_loops(&flow, 0);
        unsigned reached = reach(&flow, 0, UINT32_MAX), found[BLOCK_LIMIT] = {0};
        for (uint32_t loop = 1; loop < flow.loops.count; loop++) {
            nested_count += flow.loops.items[loop].parent != 0;
            for (uint32_t block = 0; block < flow.blocks.count; block++)
                if (flow_loop_holds(&flow, loop, block))
                    found[flow.loops.items[loop].header] |= 1u << block;
        }
        for (uint32_t header = 0; header < flow.blocks.count; header++)
            if (reached >> header & 1)
                assert_int_equal(found[header], natural_loop(&flow, header));
    }
    assert_true(nested_count > 100);
}

#define CODE(text) ((struct code_part){0x1000, bytes_of(text, sizeof(text) - 1)})

static struct work work_of(struct code_part code) {
    struct instruction instruction;
    isa_x86_64.decode(&isa_x86_64, &code, &instruction);
    assert_int_equal(instruction.size, code.bytes.size);
    return isa_x86_64.describe(&isa_x86_64, &instruction);
}

TEST(only_packed_arithmetic_is_vector_work) {
    assert_int_equal(work_of(CODE("\xc5\xf3\x58\xc2")).kind, WORK_SCALAR_FLOAT); /* vaddsd */
    assert_int_equal(work_of(CODE("\x66\x0f\xef\xc0")).kind, WORK_OTHER);        /* pxor */
    assert_int_equal(work_of(CODE("\x66\x0f\x76\xc0")).kind, WORK_OTHER); /* pcmpeqd, all ones */
    assert_int_equal(work_of(CODE("\xc5\xfd\x28\xc1")).kind, WORK_OTHER); /* vmovapd ymm, ymm */
    assert_int_equal(work_of(CODE("\x0f\x29\x04\x24")).kind, WORK_OTHER); /* a spill */
    assert_int_equal(work_of(CODE("\x0f\x11\x07")).kind, WORK_VECTOR_MOVE);
    assert_int_equal(work_of(CODE("\x66\x0f\x38\x3d\xc1")).kind, WORK_VECTOR); /* pmaxsd */
    assert_true(work_of(CODE("\xc4\xe2\x6d\x92\x04\x8f")).is_gather);
    struct work wide = work_of(CODE("\x62\xf1\xf5\x48\x58\xc2")); /* vaddpd zmm */
    assert_int_equal(wide.kind, WORK_VECTOR);
    assert_int_equal(wide.width_bits, 512);
    assert_string_equal(wide.extension, "AVX-512");
}

static struct bytes read_nothing(void *context, uint64_t address, uint64_t size) {
    (void)context, (void)address, (void)size;
    return (struct bytes){0};
}

static bool answer(void *context, const struct instruction *call) {
    (void)call;
    return *(bool *)context;
}

static void analyze(struct flow *flow, struct code_part code, bool calls_return) {
    isa_decode_all(&isa_x86_64, code, &flow->instructions);
    flow_analyze(flow, &isa_x86_64,
                 &(struct flow_surroundings){&calls_return, read_nothing, answer});
}

TEST(a_call_that_never_returns_closes_no_loop) {
    for (int returns = 0; returns <= 1; returns++) {
        AUTO(flow) struct flow flow = {0};
        analyze(&flow, CODE("\x74\x01\xc3\xe8\x00\x10\x00\x00\xeb\xf6"), returns);
        assert_int_equal(flow.loops.count - 1, returns);
    }
}

TEST(skid_is_undone_only_where_it_is_certain) {
    AUTO(flow) struct flow flow = {0};
    /* inc; inc; call; inc; rep movsb; target: inc; jnz target; ret */
    analyze(&flow, CODE("\xff\xc0\xff\xc0\xff\xd0\xff\xc0\xf3\xa4\xff\xc0\x75\xfc\xc3"), true);
    const bool expected[] = {false, true, true, false, false, false, true, false};
    assert_int_equal(flow.instructions.count, COUNT_OF(expected));
    for (size_t i = 0; i < COUNT_OF(expected); i++)
        assert_int_equal(flow_follows_directly(&flow, i), expected[i]);
}

TEST(any_bytes_can_be_analyzed) {
    uint64_t seed = 2;
    for (int round = 0; round < 300; round++) {
        uint8_t bytes[200];
        for (size_t i = 0; i < sizeof bytes; i++)
            bytes[i] = random_next(&seed);
        AUTO(flow) struct flow flow = {0};
        analyze(&flow, (struct code_part){0x1000, bytes_of(bytes, sizeof bytes)}, true);
        assert_int_equal(vector_last(&flow.blocks)->end, flow.instructions.count);
        vector_each (instruction, &flow.instructions)
            isa_x86_64.describe(&isa_x86_64, instruction);
    }
}

/* Each has the head of the one before it, or the same bytes in the other mode. */
TEST(a_remembered_head_gives_each_instruction_its_own_target) {
    const struct {
        const struct isa *isa;
        struct code_part code;
        size_t size;
        uint64_t target;
    } cases[] = {
        {&isa_x86_64, CODE("\xe8\x10\x00\x00\x00"), 5, 0x1015}, /* call */
        {&isa_x86_64, CODE("\xe8\xf0\xff\xff\xff"), 5, 0xff5},
        {&isa_x86_64, CODE("\xe8\xf0\xff"), 1, 0},
        {&isa_x86_64, CODE("\x75\x02"), 2, 0x1004}, /* jnz */
        {&isa_x86_64, CODE("\x75\xfe"), 2, 0x1000},
        {&isa_x86_64, CODE("\x83\x3d\x20\x00\x00\x00\x07"), 7, 0x1027}, /* cmp [rip+0x20], 7 */
        {&isa_x86, CODE("\x83\x3d\x20\x00\x00\x00\x07"), 7, 0x20},
        {&isa_x86_64, CODE("\xc7\x40\x08\x00\x20\x40\x00"), 7, 0x402000}, /* mov [rax+8], N */
        {&isa_x86_64, CODE("\xc7\x40\x10\x00\x30\x40\x00"), 7, 0x403000},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct instruction instruction;
        cases[i].isa->decode(cases[i].isa, &cases[i].code, &instruction);
        assert_int_equal(instruction.size, cases[i].size);
        assert_int_equal(instruction.target, cases[i].target);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(loops_match_their_definition),
        cmocka_unit_test(only_packed_arithmetic_is_vector_work),
        cmocka_unit_test(a_call_that_never_returns_closes_no_loop),
        cmocka_unit_test(skid_is_undone_only_where_it_is_certain),
        cmocka_unit_test(any_bytes_can_be_analyzed),
        cmocka_unit_test(a_remembered_head_gives_each_instruction_its_own_target),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
