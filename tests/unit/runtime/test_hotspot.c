/* HotSpot's spellings and encodings, and the way out of each instruction of a compiled method. */
#include "base/cursor.h"
#include "runtime/hotspot/exit.h"
#include "runtime/hotspot/method.h"
#include "unit.h"
#include "unwind/unwind.h"

enum { BEGIN = 0x10000 };

static void assert_named(const char *class, const char *signature, const char *source,
                         const char *full_name, const char *file) {
    struct hotspot_method method = {0};
    hotspot_name_method(class, "f", signature, source, &method);
    assert_string_equal(method.full_name, full_name);
    assert_string_equal(method.file ?: "", file);
    hotspot_method_deinit(&method);
}

TEST(names_are_those_of_the_language_and_hold_no_address) {
    assert_named("a/b/C$D", "(I[[JLjava/lang/String;)V", "C.java",
                 "a.b.C$D.f(int, long[][], java.lang.String)", "a/b/C.java");
    assert_named("C$$Lambda$14+0x0000000800c01234", "()V", "", "C$$Lambda.f()", "");
    assert_named("a/LambdaForm$MH+0x00007f", "(Z)V", "LambdaForm$MH", "a.LambdaForm$MH.f(boolean)",
                 "");
    assert_named("C", "([La", "../../secret.java", "C.f(a[])", "");
}

static uint32_t unpack(uint32_t version, const char *text) {
    struct cursor cursor = cursor_over(bytes_of_string(text));
    uint32_t value = hotspot_unpack(&(struct hotspot_vm){.version = version}, &cursor);
    assert_true(!cursor.failed && cursor_left(&cursor) == 0);
    return value;
}

TEST(numbers_are_unpacked_by_version) {
    assert_int_equal(unpack(17, "\xbf"), 191);
    assert_int_equal(unpack(17, "\xc1\x02"), 193 + 128);
    assert_int_equal(unpack(21, "\xbf"), 190);
    assert_int_equal(unpack(21, "\xc0\x01"), 191);
}

TEST(each_instruction_of_a_method_finds_its_caller) {
    static const struct {
        const char *code;
        int32_t depth; /* of the return address, before the instruction */
        bool has_saved_fp;
    } steps[] = {
        {"\x89\x84\x24\x01\xc0\xfe\xff", 0}, /* mov %eax, -0x13fff(%rsp) */
        {"\x55", 0},                         /* push %rbp */
        {"\x48\x83\xec\x10", 8, true},       /* sub $16, %rsp */
        {"\x50", 24, true},                  /* push %rax */
        {"\x58", 32, true},                  /* pop %rax */
        {"\x48\x83\xc4\x10", 24, true},      /* add $16, %rsp */
        {"\x5d", 8, true},                   /* pop %rbp */
        {"\x77\x01", 0},                     /* ja */
        {"\xc3", 0},                         /* ret */
    };
    struct hotspot_blob blob = {BLOB_COMPILED, .begin = BEGIN, .frame_size = 32,
                                .verified_entry = BEGIN, .frame_complete = BEGIN + 12};
    for (size_t i = 0; i < COUNT_OF(steps); i++)
        buffer_append_string(&blob.code, steps[i].code);
    blob.end = BEGIN + blob.code.size;
    uint64_t pc = BEGIN;
    for (size_t i = 0; i < COUNT_OF(steps); pc += strlen(steps[i++].code)) {
        struct hotspot_exit exit = hotspot_blob_exit(&(struct hotspot_vm){0}, &blob, pc, true);
        assert_int_equal(exit.pcs[0].base, X86_RSP);
        assert_int_equal(exit.pcs[0].offset, steps[i].depth);
        assert_int_equal(exit.sp.offset, steps[i].depth + 8);
        assert_int_equal(exit.fp.kind, steps[i].has_saved_fp ? OPERAND_LOADED : OPERAND_SUM);
        assert_int_equal(exit.fp.offset, steps[i].has_saved_fp ? steps[i].depth - 8 : 0);
    }
    hotspot_blob_deinit(&blob);
}

TEST(an_entry_without_a_frame_does_not_take_that_of_a_caller) {
    struct hotspot_blob blob = {BLOB_INTERPRETER, .begin = BEGIN};
    /* call *%rax; pop %rax; mov %r13, %rsp; jmp *%rax */
    buffer_append_string(&blob.code, "\xff\xd0\x58\x49\x8b\xe5\xff\xe0");
    blob.end = BEGIN + blob.code.size;
    vector_push(&blob.codelets, (struct hotspot_codelet){BEGIN, blob.end, CODELET_ENTRY});
    struct hotspot_activation found = hotspot_interpreter_activation(&blob, BEGIN + 2, false, 256);
    assert_int_equal(found.exit.pcs[0].base, X86_RSP);
    assert_int_equal(found.method.base, X86_RBX);
    hotspot_blob_deinit(&blob);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_are_those_of_the_language_and_hold_no_address),
        cmocka_unit_test(numbers_are_unpacked_by_version),
        cmocka_unit_test(each_instruction_of_a_method_finds_its_caller),
        cmocka_unit_test(an_entry_without_a_frame_does_not_take_that_of_a_caller),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
