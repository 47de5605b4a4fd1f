#include "runtime/dotnet/names.h"
#include "runtime/dotnet/pdb.h"
#include "unit.h"

static void assert_readable(const char *name, bool is_async, const char *wanted) {
    AUTO(buffer) struct buffer text = {0};
    dotnet_append_readable(bytes_of_string(name), is_async, &text);
    assert_string_equal(buffer_string(&text), wanted);
}

TEST(made_up_names_are_readable) {
    assert_readable("<Main>$", false, "Main");
    assert_readable("<<Main>$>b__0_12", false, "Main.{lambda#12}");
    assert_readable("<<Run>b__0>d", true, "Run.{lambda#0}.{async}");
    assert_readable("<<Run>g__Walk|3_0>d", false, "Run.Walk.{iterator}");
    assert_readable("<.ctor>b__1_0", false, ".ctor.{lambda#0}");
    const char *others[] = {"Main", "<Module>", "<>c", "<a>g", "<a>g__", "<<", "<", ""};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        assert_readable(others[i], false, others[i]);
}

static bool read_own_address(void *context, uint64_t address, uint64_t *out) {
    (void)context;
    *out = address;
    return true;
}

TEST(every_instruction_finds_its_caller) {
    static const uint8_t code[] = {
        0x55,                   /* push %rbp */
        0x53,                   /* push %rbx */
        0x48, 0x83, 0xec, 0x18, /* sub $24, %rsp */
        0xff, 0xe0,             /* jmp *%rax, of a switch */
        0xeb, 0xfc,             /* jmp back to that */
        0x48, 0x83, 0xc4, 0x18, /* add $24, %rsp */
        0x5b,                   /* pop %rbx */
        0x5d,                   /* pop %rbp */
        0x48, 0xff, 0xe0,       /* rex.w jmp *%rax, a tail call */
    };
    static const uint8_t info[] = {1, 6, 3, 0, 6, 0x22, 2, 0x30, 1, 0x50};
    static const struct {
        uint64_t offset, depth;
    } places[] = {{0, 0}, {1, 8}, {2, 16}, {6, 40}, {8, 40}, {10, 40}, {14, 16}, {15, 8}, {16, 0}};
    enum { ENTRY_SP = 1000, CALLERS_FP = 7 };
    AUTO(dotnet_body) struct dotnet_body body = {0};
    buffer_append(&body.code, code, sizeof code);
    assert_true(dotnet_body_add_part(&body, 0, sizeof code, bytes_of(info, sizeof info)));
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        struct unwind_place place = {0, ENTRY_SP - places[i].depth, CALLERS_FP, true, true};
        assert_true(dotnet_body_step(&body, places[i].offset,
                                     &(struct unwind_target){.read_word = read_own_address},
                                     &place));
        assert_int_equal(place.pc, ENTRY_SP);
        assert_int_equal(place.sp, ENTRY_SP + 8);
        assert_int_equal(place.fp, places[i].depth > 0 ? ENTRY_SP - 8 : CALLERS_FP);
    }
}

TEST(code_without_a_line_has_the_only_one_that_leads_to_it) {
    static const uint8_t code[] = {
        0x74, 0x05, /* line 10: je to the first block below */
        0x74, 0x04, /* line 20: je to the second */
        0x90,       /* no line */
        0xc3,       /* ret */
        0x90,       /* never reached */
        0x90,       /* reached from line 10 */
        0xc3,       /* reached from both */
    };
    AUTO(dotnet_body) struct dotnet_body body = {0};
    AUTO(pdb_method) struct pdb_method method = {.first_line = 10};
    buffer_append(&body.code, code, sizeof code);
    for (uint32_t i = 0; i < 2; i++) {
        vector_push(&method.points, (struct pdb_point){i, 10 + 10 * i});
        vector_push(&body.bounds, (struct dotnet_bound){2 * i, i});
    }
    vector_push(&body.bounds, (struct dotnet_bound){4, IL_NONE});
    AUTO(free) uint32_t *lines = pdb_lines_of_code(&method, &body);
    const uint32_t wanted[] = {10, 10, 20, 20, 20, 20, 0, 10, 0};
    assert_memory_equal(lines, wanted, sizeof wanted);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(made_up_names_are_readable),
        cmocka_unit_test(every_instruction_finds_its_caller),
        cmocka_unit_test(code_without_a_line_has_the_only_one_that_leads_to_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
