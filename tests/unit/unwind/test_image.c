/* Foreign and damaged files: nothing crashes, and every walk ends. */
#include "own_files.h"

#include "base/macros.h"

#include <elf.h>

enum { CAPACITY = 64 };

/* Every address is code of one module, and memory holds plausible words at random. */
struct world {
    const struct unwind_module *module;
    uint64_t seed, code_start, code_size;
};

static bool find_code(void *context, uint64_t address, struct unwind_code *out) {
    *out = (struct unwind_code){address % 31 ? ((struct world *)context)->module : NULL, address};
    return true;
}

static uint64_t random_code(struct world *world) {
    return world->code_start + random_below(&world->seed, world->code_size);
}

static bool read_word(void *context, uint64_t address, uint64_t *out) {
    *out = random_code(context);
    return address % 13 != 0;
}

static struct unwind_result walk(struct world *world, uint64_t pc) {
    struct unwind_registers registers = {.known = UINT64_MAX};
    for (size_t i = 0; i < UNWIND_REGISTER_COUNT; i++)
        registers.values[i] = random_next(&world->seed);
    registers.values[CPU_PC] = pc;
    uint64_t addresses[CAPACITY];
    struct unwind_target target = {world, find_code, read_word};
    struct unwind_result result =
        unwind_stack(&target, &registers, (struct unwind_cache){0}, addresses, CAPACITY);
    assert_in_range(result.count, 1, CAPACITY);
    assert_int_equal(addresses[0], pc);
    return result;
}

TEST(a_32_bit_file_has_addresses_and_one_frame) {
    struct {
        Elf32_Ehdr header;
        Elf32_Phdr segments[2];
        uint32_t note[5];
    } file = {
        {{ELFMAG0, 'E', 'L', 'F', ELFCLASS32, ELFDATA2LSB},
         .e_machine = EM_386,
         .e_entry = 0x8010,
         .e_phoff = sizeof file.header,
         .e_phentsize = sizeof(Elf32_Phdr),
         .e_phnum = 2},
        {{PT_LOAD, .p_offset = 0x10, .p_vaddr = 0x8010, .p_filesz = 0x40, .p_flags = PF_X},
         {PT_NOTE, .p_offset = sizeof file - sizeof file.note, .p_filesz = sizeof file.note}},
        {4, 4, NT_GNU_BUILD_ID, 'G' | 'N' << 8 | 'U' << 16, 0x64636261},
    };
    struct unwind_module *module = module_of(bytes_of(&file, sizeof file));
    uint64_t address = 0;
    assert_true(elf_image_address_of(&module->image, 0x20, &address));
    assert_int_equal(address, 0x8020);
    assert_false(elf_image_address_of(&module->image, 0x50, &address));
    assert_int_equal(module->image.text_bias, 0x8000);
    assert_true(bytes_equal(module->image.build_id, bytes_of_string("abcd")));

    struct unwind_result result = walk(&(struct world){module, 1, 0x8010, 0x40}, 0x8010);
    assert_int_equal(result.count, 1);
    assert_false(result.is_complete);
    free(module);
}

/* Returns how many walks went beyond their first frame. */
static unsigned walk_about(struct bytes file, struct world *world) {
    struct unwind_module *module = module_of(file);
    world->module = module;
    unsigned count = 0;
    for (int i = 0; module && i < 40; i++)
        count += walk(world, random_code(world)).count > 1;
    free(module);
    return count;
}

TEST(mutated_files_are_survived) {
    struct bytes original = map_file("/proc/self/exe");
    struct elf_image image;
    assert_true(elf_image_init(&image, original));
    struct elf_region text = elf_image_section(&image, ".text");
    const uint8_t *section_headers = original.data + ((const Elf64_Ehdr *)original.data)->e_shoff;
    struct bytes parts[] = {
        bytes_slice(original, 0, sizeof(Elf64_Ehdr) + image.program_headers.size),
        bytes_of(section_headers, original.data + original.size - section_headers),
        elf_image_section(&image, ".eh_frame_hdr").bytes,
        elf_image_section(&image, ".eh_frame").bytes,
        text.bytes,
    };
    struct world world = {.seed = 1, .code_start = text.address, .code_size = text.bytes.size};
    uint8_t *copy = malloc(original.size); /* on the heap, where a sanitizer sees its bounds */
    unsigned deeper_walks = 0;
    for (int round = 0; round < 150; round++) {
        memcpy(copy, original.data, original.size);
        for (size_t i = 0; i < COUNT_OF(parts); i++)
            for (uint64_t n = random_below(&world.seed, parts[i].size / 64 + 1); n > 0; n--)
                copy[parts[i].data - original.data + random_below(&world.seed, parts[i].size)] =
                    random_next(&world.seed);
        size_t size = round % 8 ? original.size : random_below(&world.seed, original.size);
        deeper_walks += walk_about(bytes_of(copy, size), &world);
    }
    assert_true(deeper_walks > 30);
    free(copy);
}

/* One function of 16 bytes, whose frame grows to 24 bytes after 4, in line 7 of a.go. */
static const uint8_t go_names[] = "main.f", go_files[] = "a.go";
static const uint8_t go_values[] = {0, 2, 4, 48, 12, 0, 2, 16, 0, 16, 16, 0};
static const uint32_t go_units[] = {0};
static const uint32_t go_functions[] = {0, 12, 16, 0, 0, 0, 0, 1, 6, 9, 0, 0, 99, 2 << 8};

static struct go_table go_table_over(const void *functions, const void *values) {
    return (struct go_table){.function_count = 1,
                             .instruction_unit = 1,
                             .has_start_lines = true,
                             .text_address = 0x1000,
                             .names = {go_names, sizeof go_names},
                             .units = bytes_of(go_units, sizeof go_units),
                             .files = {go_files, sizeof go_files},
                             .values = {values, sizeof go_values},
                             .functions = {functions, sizeof go_functions}};
}

TEST(the_layout_of_go_1_20_is_read) {
    struct go_table table = go_table_over(go_functions, go_values);
    struct go_function function;
    const char *file = NULL;
    uint32_t size = 0, line = 0;
    assert_false(go_table_find(&table, 0x1010, &function));
    assert_true(go_table_find(&table, 0x1004, &function));
    assert_string_equal(function.name, "main.f");
    assert_true(function.writes_sp && !function.is_outermost);
    assert_true(go_table_frame_size(&table, &function, 0x1003, &size) && size == 0);
    assert_true(go_table_frame_size(&table, &function, 0x1004, &size) && size == 24);
    assert_true(go_table_line(&table, &function, 0x100f, &file, &line) && line == 7);
    assert_string_equal(file, "a.go");
}

TEST(mutated_go_tables_are_survived) {
    uint64_t seed = 1;
    for (int round = 0; round < 20000; round++) {
        uint8_t functions[sizeof go_functions], values[sizeof go_values];
        memcpy(functions, go_functions, sizeof functions);
        memcpy(values, go_values, sizeof values);
        functions[random_below(&seed, sizeof functions)] = random_next(&seed);
        values[random_below(&seed, sizeof values)] = random_next(&seed);
        struct go_table table = go_table_over(functions, values);
        struct go_function function;
        const char *file;
        uint32_t number;
        if (!go_table_find(&table, 0x1008, &function))
            continue;
        assert_in_range(0x1008, function.start, function.end - 1);
        go_table_frame_size(&table, &function, 0x1008, &number);
        if (go_table_line(&table, &function, 0x1008, &file, &number))
            assert_in_range((const uint8_t *)file - go_files, 0, sizeof go_files - 1);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_32_bit_file_has_addresses_and_one_frame),
        cmocka_unit_test(mutated_files_are_survived),
        cmocka_unit_test(the_layout_of_go_1_20_is_read),
        cmocka_unit_test(mutated_go_tables_are_survived),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
