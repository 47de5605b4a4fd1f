#include "base/file.h"
#include "binary/resolve.h"
#include "binary/source.h"
#include "binary/symbol_table.h"
#include "unit.h"
#include "unwind/elf_image.h"

static void assert_resolves_to(const struct record_module *module, uint64_t offset,
                               const char *name) {
    AUTO(file_search) struct file_search *search = NULL;
    assert_ok(file_search_new(NULL, 0, false, &search));
    AUTO(resolution) struct resolution out = {0};
    struct record_location location = {1, 1, offset};
    resolve_module(&(struct resolve_request){module, &location, 1}, search, &out);
    uint32_t function = resolution_scope(&out, out.places.items[0].scope)->function;
    assert_string_equal(resolution_function(&out, function)->name, name);
}

#ifdef __x86_64__
/* As some kernels' vDSO has it: a function with no symbol, and an export that jumps to it. */
__asm__(".pushsection .text.stub, \"ax\"\n"
        ".Lunnamed: .cfi_startproc; nop; nop; ret; .cfi_endproc\n"
        ".globl exported_stub; .type exported_stub, @function\n"
        "exported_stub: jmp .Lunnamed; .size exported_stub, . - exported_stub\n"
        ".popsection");
extern const char exported_stub[], __executable_start[];

TEST(a_stub_in_the_vdso_lends_its_name) {
    AUTO(file_view) struct file_view self = {0};
    assert_ok(file_view_open("/proc/self/exe", &self));
    struct record_module module = {1, MODULE_VDSO, "[vdso]", .image = self.bytes};
    struct elf_image image;
    uint64_t address = (uintptr_t)exported_stub - (uintptr_t)__executable_start - 2, offset = 0;
    assert_true(elf_image_init(&image, self.bytes) &&
                elf_image_offset_of(&image, address, &offset));
    module.text_bias = address - offset;
    assert_resolves_to(&module, offset, "exported_stub");
}
#endif

TEST(another_boot_has_no_kernel_names) {
    AUTO(stream) FILE *list = fopen("/proc/kallsyms", "re");
    char line[256] = "";
    while (list && fgets(line, sizeof line, list) && !strstr(line, " vfs_read\n"))
        line[0] = '\0';
    uint64_t address = strtoull(line, NULL, 16);
    if (address == 0)
        skip();
    AUTO(free) char *boot = file_read_text("/proc/sys/kernel/random/boot_id");
    struct record_module module = {1, MODULE_KERNEL, "[vmlinux]", bytes_of_string(boot)};
    assert_resolves_to(&module, address + 1, "vfs_read");
    boot[0] ^= 1;
    assert_resolves_to(&module, address + 1, UNKNOWN_FUNCTION);
}

TEST(runtimes_are_system_modules) {
    static const char *const system[] = {"/lib/libc.so.6",
                                         "/lib/libm-2.28.so",
                                         "libc++.so.1.0",
                                         "/lib/ld-linux-x86-64.so.2",
                                         "/lib/libstdc++.so.6.0.30",
                                         "/lib/ld-musl-x86_64.so.1"};
    static const char *const user[] = {"/lib/libcrypto.so.3", "/lib/libc-client.so.2007",
                                       "/lib/libgomp.so.1", "/usr/bin/ld", "/libc.so.6/app"};
    for (size_t i = 0; i < COUNT_OF(system); i++)
        assert_true(module_is_system(&(struct record_module){.path = system[i]}));
    for (size_t i = 0; i < COUNT_OF(user); i++)
        assert_false(module_is_system(&(struct record_module){.path = user[i]}));
}

TEST(source_paths_are_joined_and_plain) {
    static const char *const cases[][4] = {
        {"/absent/build", "../src", "a.c", "/absent/src/a.c"},
        {"/absent", "/other//./x", "a.c", "/other/x/a.c"},
        {"/absent", "x", "/a.c", "/a.c"},
        {"./io", "../../sys", "a.c", "../sys/a.c"},
        {"/", "../absent", "a.c", "/absent/a.c"},
        {"", "", "a.c", "a.c"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO(free) char *path = source_path_join(cases[i][0], cases[i][1], cases[i][2]);
        assert_string_equal(path, cases[i][3]);
    }
}

TEST(symbols_are_found_in_any_order) {
    uint64_t seed = 1;
    AUTO(symbol_table) struct symbol_table table = {0};
    uint64_t starts[500];
    for (size_t i = 0; i < COUNT_OF(starts); i++) {
        starts[i] = random_next(&seed) >> random_below(&seed, 32) & ~UINT64_C(0xf);
        vector_push(&table.symbols, (struct symbol){starts[i], 8, "__inner"});
        vector_push(&table.symbols, (struct symbol){starts[i], 8, "public"});
    }
    symbol_table_sort(&table);
    for (size_t i = 0; i < COUNT_OF(starts); i++) {
        const struct symbol *symbol = symbol_table_find(&table, starts[i] + 7);
        assert_int_equal(symbol->address, starts[i]);
        assert_string_equal(symbol->name, "public");
        assert_null(symbol_table_find(&table, starts[i] + 8));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
#ifdef __x86_64__
        cmocka_unit_test(a_stub_in_the_vdso_lends_its_name),
#endif
        cmocka_unit_test(another_boot_has_no_kernel_names),
        cmocka_unit_test(runtimes_are_system_modules),
        cmocka_unit_test(source_paths_are_joined_and_plain),
        cmocka_unit_test(symbols_are_found_in_any_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
