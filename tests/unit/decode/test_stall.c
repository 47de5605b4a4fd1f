/* Which access a sample is charged to, in fragments of code whose answer is known. */
#include "base/file.h"
#include "decode/stall/stall.h"
#include "unit.h"
#include "unwind/unwind.h"

#include <link.h>
#include <stdlib.h>

/* A function that is never run, with a sample between its two pieces. */
#define FRAGMENT(name, before, after)                                                              \
    extern const char name##_begin[], name##_sample[], name##_end[];                               \
    __asm__(".pushsection .text\n.intel_syntax noprefix\n" #name "_begin: " before "\n" #name      \
            "_sample: " after "\nret\n" #name "_end:\n.att_syntax\n.popsection")

#define CHARGE(name, ...)                                                                          \
    charge(name##_begin, name##_sample, name##_end, (struct state){__VA_ARGS__})

#define HEAP UINT64_C(0x7f0000100000)
#define OTHER UINT64_C(0x7f0000900000)
#define STACK UINT64_C(0x7ffc00000000)
enum { ZERO = 1 << 6, RESUME = 1 << 16, NO_ACCESS = STALL_UNKNOWN + 1 };

struct state {
    uint64_t rax, rdx, rcx, rbx, rsi, rdi, rbp, flags;
    uint64_t stack[4];
    uint64_t later[4][2]; /* addresses and their words */
    bool is_intel;
};

static struct elf_image image;
uint64_t variable;

static bool read_late(void *context, uint64_t address, void *out, size_t size) {
    const struct state *state = context;
    bool is_mapped = false;
    for (size_t i = 0; i < COUNT_OF(state->later); i++) {
        uint64_t offset = state->later[i][0] - address;
        if (offset < size)
            is_mapped = memcpy((char *)out + offset, &state->later[i][1], MIN(size, 8));
    }
    return is_mapped;
}

static struct stall charge(const char *begin, const char *sample, const char *end,
                           struct state state) {
    uint64_t registers[UNWIND_REGISTER_COUNT] = {
        state.rax, state.rdx, state.rcx,
        state.rbx, state.rsi, state.rdi,
        state.rbp, STACK,     [X86_RIP] = (uintptr_t)sample};
    struct moment moment = {registers,
                            state.flags | 2,
                            STACK,
                            bytes_of(state.stack, sizeof state.stack),
                            read_late,
                            &state,
                            .fuses_branches = state.is_intel};
    uintptr_t bias = _r_debug.r_map->l_addr;
    struct roadmap roadmap;
    uint32_t index;
    struct stall stall;
    roadmap_init(&roadmap, &image, (uintptr_t)begin - bias, (uintptr_t)end - bias);
    assert_true(roadmap_find(&roadmap, (uintptr_t)sample - bias, &index));
    if (!stall_find(&roadmap, index, &moment, &stall))
        stall.kind = (enum stall_address)NO_ACCESS;
    roadmap_deinit(&roadmap);
    return stall;
}

#define assert_stall(call, wanted_kind, wanted_address, without_index)                             \
    do {                                                                                           \
        struct stall stall_ = (call);                                                              \
        assert_int_equal(stall_.kind, wanted_kind);                                                \
        assert_int_equal(stall_.address, wanted_address);                                          \
        assert_int_equal(stall_.lacks_index, without_index);                                       \
    } while (0)
#define assert_exact(call, address) assert_stall(call, STALL_CERTAIN, address, false)
#define assert_in_object(call, address) assert_stall(call, STALL_CERTAIN, address, true)
#define assert_estimate(call, address) assert_stall(call, STALL_ESTIMATED, address, false)
#define assert_no_address(call) assert_int_equal((call).kind, STALL_UNKNOWN)
#define assert_no_access(call) assert_int_equal((call).kind, NO_ACCESS)

FRAGMENT(load, "mov eax, [rdi + rsi * 4 + 8]", "add rdi, rdx");
FRAGMENT(locked, "lock xadd [rdi], rax", "");
FRAGMENT(wide, "vmovups zmm0, [rdi + 128]", "");
FRAGMENT(fixed, "inc qword ptr [rip + variable]", "");
FRAGMENT(own, "mov rax, fs:[-16]", "");
FRAGMENT(gather, "vpgatherdd ymm0, [rdi + ymm4 * 4], ymm2", "");
FRAGMENT(ahead, "prefetcht0 [rdi + 512]", "");
TEST(each_kind_of_operand_has_its_address) {
    struct stall stall = CHARGE(load, .rdi = HEAP, .rsi = 3, .rdx = 4096);
    assert_exact(stall, HEAP + 20);
    assert_true(stall.width == 4 && stall.touch == TOUCH_READS && stall.stride == 4096);
    assert_int_equal(CHARGE(locked, .rdi = HEAP).touch,
                     TOUCH_READS | TOUCH_WRITES | TOUCH_IS_ATOMIC);
    assert_exact(CHARGE(wide, .rdi = HEAP), HEAP + 128);
    assert_exact(CHARGE(fixed), (uintptr_t)&variable);
    assert_stall(CHARGE(own), STALL_THREAD_LOCAL, -16, false);
    assert_in_object(CHARGE(gather, .rdi = HEAP), HEAP);
    assert_estimate(CHARGE(ahead, .rdi = HEAP), HEAP + 512);
}

FRAGMENT(sum, "lea rax, [rdi + 8]", "");
FRAGMENT(padding, "nop dword ptr [rdi]", "");
FRAGMENT(popped, "pop rbx", "");
FRAGMENT(called, "call [rdi]", "");
FRAGMENT(spilled, "mov rax, [rsp + 8]", "");
FRAGMENT(framed, "push rbp; mov rbp, rsp; mov rax, [rbp - 8]", "");
FRAGMENT(frameless, "mov rax, [rbp - 8]", "");
FRAGMENT(reused, "mov rbp, rsp; mov rbp, rdi; mov rax, [rbp - 8]", "");
FRAGMENT(constant, "movsd xmm0, [rip + constant_begin]", "");
FRAGMENT(canary, "mov rax, fs:[0x28]", "");
TEST(what_is_no_data_of_the_program_is_no_access) {
    assert_no_access(CHARGE(sum, .rdi = HEAP, .rax = HEAP + 8));
    assert_no_access(CHARGE(padding, .rdi = HEAP));
    assert_no_access(CHARGE(popped));
    assert_no_access(CHARGE(called, .rdi = HEAP));
    assert_no_access(CHARGE(spilled));
    assert_no_access(CHARGE(framed, .rbp = STACK));
    assert_exact(CHARGE(frameless, .rbp = HEAP), HEAP - 8);
    assert_exact(CHARGE(reused, .rbp = HEAP, .rdi = HEAP), HEAP - 8);
    assert_no_access(CHARGE(constant));
    assert_no_access(CHARGE(canary));
    assert_no_access(CHARGE(load, .rdi = HEAP, .flags = RESUME));
}

FRAGMENT(filling, "mov rax, [rbx]", "rep stosq");
FRAGMENT(filled, "rep stosq", "");
TEST(a_string_instruction_is_charged_while_it_runs) {
    struct stall stall = CHARGE(filling, .rbx = OTHER, .rdi = HEAP, .rcx = 5);
    assert_exact(stall, HEAP);
    assert_true(stall.is_at_sample && stall.touch == TOUCH_WRITES);
    assert_exact(CHARGE(filled, .rdi = HEAP + 64), HEAP + 56);
    assert_exact(CHARGE(filling, .rdi = HEAP + 512, .rcx = 5, .flags = RESUME), HEAP + 512);
    assert_no_access(CHARGE(filling, .rdi = HEAP, .rcx = 5, .flags = RESUME));
}

FRAGMENT(fused, "cmp rax, [rdi]; je 1f", "nop; 1:");
FRAGMENT(fused_loop, "mov rdx, [rbx]", "add rdi, 8; cmp rax, [rdi]; jne fused_loop_sample");
FRAGMENT(unfused, "cmp qword ptr [rdi], 7; je 1f", "nop; 1:");
TEST(a_comparison_and_its_branch_are_one_only_where_they_fuse) {
    assert_no_access(CHARGE(fused, .rdi = HEAP));
    assert_exact(CHARGE(fused, .rdi = HEAP, .is_intel = true), HEAP);
    assert_exact(CHARGE(fused_loop, .rdi = HEAP, .rbx = OTHER, .is_intel = true), HEAP);
    assert_no_access(CHARGE(unfused, .rdi = HEAP, .is_intel = true));
}

FRAGMENT(looping, "mov rdx, [rbx]", "imul rdx, rdx; dec rcx; jne looping_sample");
FRAGMENT(rotated, "jmp rotated_sample; 1: mov rdx, [rbx]", "dec rcx; jne 1b");
FRAGMENT(skipping, "test rcx, rcx; je skipping_sample; mov rdx, [rbx]", "");
FRAGMENT(forked, "cmp rcx, rax; je 1f; mov rdx, [rdi]; jmp forked_sample; 1: mov rdx, [rbx]", "");
FRAGMENT(merged, "jc 1f; inc rax; jmp merged_sample; 1: add rdx, [rbx]", "");
FRAGMENT(refuted, "jc 1f; xor eax, eax; jmp refuted_sample; 1: add rdx, [rbx]", "");
FRAGMENT(switched, "lea rax, [rip + 2f]; jmp rdx; 1: mov rdx, [rbx]",
         "ret; .align 4; 2: .long 1b - 2b, switched_sample - 2b, 1 << 30");
TEST(where_ways_meet_the_one_that_was_taken_must_be_known) {
    assert_no_access(CHARGE(looping, .rbx = HEAP));
    assert_exact(CHARGE(looping, .rbx = HEAP, .flags = ZERO), HEAP);
    assert_exact(CHARGE(rotated, .rbx = HEAP), HEAP);
    assert_exact(CHARGE(skipping, .rbx = HEAP), HEAP);
    assert_no_access(CHARGE(skipping, .rbx = HEAP, .flags = ZERO));
    assert_exact(CHARGE(forked, .rbx = HEAP, .rdi = OTHER, .flags = ZERO), HEAP);
    assert_no_access(CHARGE(forked, .rbx = HEAP, .rdi = OTHER));
    assert_no_access(CHARGE(merged, .rbx = HEAP));
    assert_exact(CHARGE(refuted, .rbx = HEAP, .rax = 1), HEAP);
    assert_no_access(CHARGE(switched, .rbx = HEAP));
}

FRAGMENT(hashed, "mov rax, rdx; shr rax, 33; and eax, 255; mov rax, [rdi + rax * 8]", "");
FRAGMENT(copied, "mov rdx, rax; mov rax, [rax + 16]", "");
FRAGMENT(marked, "call 1f; mov rax, [rax]", "ret; 1: mov rax, rbx; endbr64");
FRAGMENT(reloaded, "mov rax, [rsp + 8]; mov eax, [rax + rcx * 4]", "");
FRAGMENT(indexed, "mov rax, [rdi + rax * 8 - 8]", "");
FRAGMENT(summed, "shl rax, 4; add rax, rdi; mov eax, [rax + 8]", "");
FRAGMENT(absolute, "mov eax, [rax * 4 + 0x601000 - 4]", "");
FRAGMENT(offset, "add rax, rcx; mov eax, [rax]", "");
TEST(a_register_that_was_overwritten_is_worked_out_again) {
    assert_exact(CHARGE(hashed, .rdi = HEAP, .rdx = UINT64_C(0x105) << 33), HEAP + 40);
    assert_exact(CHARGE(copied, .rdx = HEAP, .rax = OTHER), HEAP + 16);
    assert_exact(CHARGE(marked, .rbx = HEAP), HEAP);
    assert_exact(CHARGE(reloaded, .rcx = 2, .stack = {0, HEAP}), HEAP + 8);
    assert_in_object(CHARGE(indexed, .rdi = HEAP, .rax = OTHER), HEAP);
    assert_in_object(CHARGE(summed, .rdi = HEAP), HEAP + 8);
    assert_in_object(CHARGE(absolute), 0x601000);
    assert_in_object(CHARGE(offset, .rcx = HEAP), HEAP);
    assert_no_address(CHARGE(offset, .rcx = 0x601000));
}

FRAGMENT(member, "mov rax, [rdi]; mov rax, [rax + rcx * 8]", "");
FRAGMENT(chased, "mov rax, [rax + 8]", "");
FRAGMENT(leaf, "mov rax, [rsp - 8]; mov eax, [rax]", "");
FRAGMENT(wrapped, "call 1f; mov rax, [rax]",
         "ret; 1: push rbp; mov rbp, rsp; mov [rbp - 8], rdi; mov rax, [rbp - 8]; mov rax, [rax];"
         "add rax, rdx; leave");
TEST(memory_that_is_read_later_must_fit_what_was_loaded) {
    assert_exact(CHARGE(member, .rdi = OTHER, .rcx = 100, .rax = 7,
                        .later = {{OTHER, HEAP}, {HEAP + 800, 7}}),
                 HEAP + 800);
    assert_no_address(CHARGE(member, .rdi = OTHER, .rcx = 100, .rax = OTHER,
                             .later = {{OTHER, HEAP}, {HEAP + 800, 7}}));
    assert_exact(CHARGE(wrapped, .rdi = OTHER, .rdx = 800, .rax = 7,
                        .later = {{OTHER, HEAP}, {HEAP + 800, 7}}),
                 HEAP + 800);
    assert_estimate(CHARGE(chased, .rax = HEAP), HEAP + 8);
    assert_no_address(CHARGE(chased, .rax = 0));
    assert_estimate(
        CHARGE(leaf, .stack = {1, 2}, .later = {{STACK - 8, HEAP}, {STACK, 1}, {STACK + 8, 2}}),
        HEAP);
    assert_no_address(
        CHARGE(leaf, .stack = {1, 2}, .later = {{STACK - 8, HEAP}, {STACK, 1}, {STACK + 8, 3}}));
}

/* Decoding from the wrong byte, or on into the data, gives instructions that no compiler writes. */
TEST(any_bytes_give_an_access_near_the_sample_or_none) {
    uint64_t seed = 1, registers[UNWIND_REGISTER_COUNT], stack[32];
    size_t found_count = 0;
    for (int round = 0; round < 20000; round++) {
        uint64_t begin = elf_image_code(&image).address + random_below(&seed, 1 << 16);
        struct roadmap roadmap;
        roadmap_init(&roadmap, &image, begin, begin + 200);
        for (size_t i = 0; i < COUNT_OF(stack); i++)
            registers[i % COUNT_OF(registers)] = stack[i] = HEAP + random_below(&seed, 64);
        struct moment moment = {registers, random_next(&seed) % RESUME, HEAP,
                                bytes_of(stack, sizeof stack), .fuses_branches = round % 2};
        struct stall stall;
        uint32_t count = roadmap_count(&roadmap);
        if (count > 0 && stall_find(&roadmap, random_below(&seed, count), &moment, &stall)) {
            assert_in_range(stall.instruction, begin, begin + 200);
            found_count++;
        }
        roadmap_deinit(&roadmap);
    }
    assert_true(found_count > 100);
}

int main(void) {
    AUTO(file_view) struct file_view view = {0};
    if (file_view_open("/proc/self/exe", &view) || !elf_image_init(&image, view.bytes))
        return EXIT_FAILURE;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_kind_of_operand_has_its_address),
        cmocka_unit_test(what_is_no_data_of_the_program_is_no_access),
        cmocka_unit_test(a_string_instruction_is_charged_while_it_runs),
        cmocka_unit_test(a_comparison_and_its_branch_are_one_only_where_they_fuse),
        cmocka_unit_test(where_ways_meet_the_one_that_was_taken_must_be_known),
        cmocka_unit_test(a_register_that_was_overwritten_is_worked_out_again),
        cmocka_unit_test(memory_that_is_read_later_must_fit_what_was_loaded),
        cmocka_unit_test(any_bytes_give_an_access_near_the_sample_or_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
