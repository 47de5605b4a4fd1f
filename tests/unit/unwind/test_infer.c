/* The compiler's call frame information for libc is the truth that decoding and inference meet. */
#include "own_files.h"
#include "unwind/cfi.h"
#include "unwind/cpu.h"
#include "unwind/x86_64/decode.h"

TEST(instructions_fill_each_function_exactly) {
    struct unwind_module *libc = module_of(map_libc());
    size_t exact = 0, count = 0;
    for (size_t i = 0; i < fde_count(libc); i++) {
        struct fde fde;
        if (!fde_table_find(&libc->eh_frame, fde_start(libc, i), &fde) || fde.is_signal_frame)
            continue;
        uint64_t address = fde.start;
        for (unsigned size = 1; size > 0 && address < fde.end; address += size)
            size = x86_decode_at(&libc->image, address).size;
        exact += address == fde.end;
        count++;
    }
    assert_true(count > 1000);
    assert_int_equal(exact, count);
    free(libc);
}

struct tally {
    unsigned right, unknown, wrong;
};

static void compare_at(const struct unwind_module *module, uint64_t pc, bool is_interrupted,
                       struct tally *tally) {
    struct rule truth, inferred = {RULE_NONE};
    if (!cfi_find_rule(&module->eh_frame, module->image.file, pc - !is_interrupted, &truth) ||
        truth.kind != RULE_STEP || truth.cfa_register != X86_RSP)
        return;
    cpu_infer_rule(&module->image, pc, is_interrupted, &inferred);
    if (inferred.kind == RULE_NONE)
        tally->unknown++;
    else if (inferred.cfa_register == X86_RSP && inferred.cfa_offset == truth.cfa_offset)
        tally->right++;
    else
        tally->wrong++;
}

TEST(inferred_frame_sizes_are_the_compilers) {
    struct unwind_module *libc = module_of(map_libc());
    struct tally tally = {0};
    uint64_t seed = 1;
    for (size_t i = 0; i < fde_count(libc); i++) {
        struct fde fde;
        if (!fde_table_find(&libc->eh_frame, fde_start(libc, i), &fde))
            continue;
        for (uint64_t pc = fde.start; pc < fde.end;) {
            struct instruction instruction = x86_decode_at(&libc->image, pc);
            bool is_chosen = random_below(&seed, 32) == 0;
            if (is_chosen && instruction.operation != OPERATION_NOP) /* padding never runs */
                compare_at(libc, pc, true, &tally);
            pc += instruction.size ? instruction.size : 1;
            if (is_chosen && instruction.operation == OPERATION_CALL)
                compare_at(libc, pc, false, &tally);
        }
    }
    print_message("%u right, %u unknown, %u wrong\n", tally.right, tally.unknown, tally.wrong);
    /* Some of libc's assembly has wrong tables, so a few differences remain. */
    assert_true(tally.right > 20 * tally.unknown);
    assert_true(tally.right > 200 * tally.wrong);
    free(libc);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(instructions_fill_each_function_exactly),
        cmocka_unit_test(inferred_frame_sizes_are_the_compilers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
