/* The unwinder as it is built for aarch64, on any host: over a small program that is written out
 * here, and against the compiler's tables for a real libc. */
#include "base/buffer.h"
#include "base/macros.h"
#include "own_files.h"
#include "unwind/aarch64/decode.h"
#include "unwind/cfi.h"
#include "unwind/cpu.h"

#include <inttypes.h>

/* Where each function is. It is loaded at its link-time addresses. */
enum { START = 0x100, SIGNING = 0x140, LEAF = 0x180, LATE = 0x1c0, BARE = 0x200, PLT = 0x240 };
enum { RESTORER = 0x280, DYING = 0x2c0, STACK = 0x7000, NOT_CODE = 0x6000 };

#define AT(address) [(address) / 4]
#define SIGNED(address) ((address) | UINT64_C(0x2a) << 48)

static uint32_t file[0x300 / 4] = {
    AT(START) = 0xd63f0000,    /* blr x0 */
    0xd4207d00,                /* brk */
    AT(SIGNING) = 0xd503237f,  /* pacibsp */
    0xa9be7bfd,                /* stp x29, x30, [sp, #-32]! */
    0x910003fd,                /* mov x29, sp */
    0xd63f0020,                /* blr x1 */
    0xa8c27bfd,                /* ldp x29, x30, [sp], #32 */
    0xd65f0fff,                /* retab */
    AT(LEAF) = 0xd1000400,     /* sub x0, x0, #1 */
    0xd65f03c0,                /* ret */
    AT(LATE) = 0xd100c3ff,     /* sub sp, sp, #48 */
    0xa9027bfd,                /* stp x29, x30, [sp, #32] */
    0x910083fd,                /* add x29, sp, #32 */
    0xd63f0020,                /* blr x1 */
    0xa9427bfd,                /* ldp x29, x30, [sp, #32] */
    0x9100c3ff,                /* add sp, sp, #48 */
    0x17ffffea,                /* b LEAF */
    AT(BARE) = 0xf81f0ffe,     /* str x30, [sp, #-16]! */
    0xd63f0020,                /* blr x1 */
    0xb5ffffe0,                /* cbnz x0, back to the call */
    0xf84107fe,                /* ldr x30, [sp], #16 */
    0xd65f03c0,                /* ret */
    AT(PLT) = 0xa9bf7bf0,      /* stp x16, x30, [sp, #-16]! */
    0x90000010,                /* adrp x16, ... */
    0xf9400a11,                /* ldr x17, [x16, #16] */
    0x91004210,                /* add x16, x16, #16 */
    0xd61f0220,                /* br x17 */
    0x90000010,                /* the same four, as the stub of one function */
    0xf9400e11,                /* ldr */
    0x91006210,                /* add */
    0xd61f0220,                /* br */
    AT(RESTORER) = 0xd2801168, /* mov x8, #139 */
    0xd4000001,                /* svc #0 */
    AT(DYING) = 0xa9bf7bfd,    /* stp x29, x30, [sp, #-16]! */
    0xd63f0020,                /* blr x1, which never returns */
    0xd65f03c0,                /* ret, of another function */
};

static const struct {
    uint64_t start, size;
    uint8_t program[16];
} described[] = {
    {START, 8, {0x07, 30}}, /* undefined x30 */
    /* negate_ra_state; CFA is sp + 32, with x29 and x30 at its bottom; all is undone */
    {SIGNING, 24, {0x41, 0x2d, 0x41, 0x0e, 32, 0x9d, 4, 0x9e, 3, 0x43, 0xdd, 0xde, 0x0e, 0}},
    {LEAF, 8},
    /* As clang 14 has it: after the whole prologue CFA is x29 + 16, and so it stays. */
    {LATE, 28, {0x43, 0x0c, 29, 16, 0x9e, 1, 0x9d, 2}},
};

static struct unwind_module module;
static uint64_t stack[128];

static void add_word(struct buffer *out, uint64_t word, size_t size) {
    buffer_append(out, &word, size);
}

static int build_module(void **state) {
    static struct buffer table;
    static struct fde_row rows[COUNT_OF(described)];
    Elf64_Ehdr header = {{ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB},
                         .e_machine = EM_AARCH64,
                         .e_phoff = sizeof header,
                         .e_phentsize = sizeof(Elf64_Phdr),
                         .e_phnum = 1};
    Elf64_Phdr segment = {PT_LOAD, PF_R | PF_X, .p_filesz = sizeof file, .p_memsz = sizeof file};
    memcpy(file, &header, sizeof header);
    memcpy((char *)file + sizeof header, &segment, sizeof segment);

    /* It signs with the second key, returns through x30, and begins with its CFA at sp. */
    const uint8_t cie[] = {16, 0, 0, 0, 0, 0, 0, 0, 1, 'z', 'B', 0, 4, 0x78, 30, 0, 0x0c, 31, 0, 0};
    buffer_append(&table, cie, sizeof cie);
    for (size_t i = 0; i < COUNT_OF(described); i++) {
        add_word(&table, 4 + 8 + 8 + 1 + sizeof described[i].program, 4);
        add_word(&table, table.size, 4);
        add_word(&table, described[i].start, 8);
        add_word(&table, described[i].size, 8);
        add_word(&table, 0, 1);
        buffer_append(&table, described[i].program, sizeof described[i].program);
    }
    module = (struct unwind_module){.id = 1, true, .eh_frame.section.bytes = buffer_bytes(&table)};
    fde_table_build_index(&module.eh_frame, rows, COUNT_OF(rows));
    (void)state;
    return !elf_image_init(&module.image, bytes_of(file, sizeof file));
}

static bool find_code(void *context, uint64_t address, struct unwind_code *out) {
    (void)context;
    *out = (struct unwind_code){&module, address};
    return address < sizeof file;
}

static bool read_word(void *lowest, uint64_t address, uint64_t *out) {
    bool is_copied = address >= *(uint64_t *)lowest && address - STACK < sizeof stack;
    *out = is_copied ? stack[(address - STACK) / 8] : 0;
    return is_copied;
}

static void put(uint64_t address, uint64_t word) { stack[(address - STACK) / 8] = word; }

/* START has called SIGNING, and that has made its call with this stack pointer. */
enum { CALLER_SP = STACK + sizeof stack - 32, INTO_CALLER = SIGNING + 16, INTO_START = START + 4 };

static int clear_stack(void **state) {
    memset(stack, 0, sizeof stack);
    put(CALLER_SP + 8, SIGNED(INTO_START));
    (void)state;
    return 0;
}

struct moment {
    uint64_t pc, sp, link, fp;
};

/* `callers` ends with a 0. The second walk finds its rules in the cache. */
static void assert_stack(struct moment at, bool is_complete, const uint64_t *callers) {
    static uint64_t cache[1024];
    struct unwind_registers registers = {
        {[CPU_PC] = at.pc, [CPU_SP] = at.sp, [AARCH64_LR] = at.link, [AARCH64_FP] = at.fp},
        UNWIND_ALL_REGISTERS & ~(at.link ? 0 : register_bit(AARCH64_LR))};
    for (int walk = 0; walk < 2; walk++) {
        uint64_t addresses[16] = {0};
        struct unwind_result result =
            unwind_stack(&(struct unwind_target){&at.sp, find_code, read_word}, &registers,
                         (struct unwind_cache){cache, sizeof cache}, addresses, 15);
        assert_int_equal(addresses[0], at.pc);
        for (size_t i = 0; i < result.count; i++)
            assert_int_equal(addresses[i + 1], callers[i]);
        assert_int_equal(result.is_complete, is_complete);
    }
}

#define assert_whole(at, ...) assert_stack(at, true, (uint64_t[]){__VA_ARGS__, INTO_START - 1, 0})
#define assert_cut(at, ...) assert_stack(at, false, (uint64_t[]){__VA_ARGS__})
#define MOMENT(...) ((struct moment){__VA_ARGS__})

TEST(a_leaf_returns_through_the_link_register) {
    assert_whole(MOMENT(LEAF, CALLER_SP, INTO_CALLER), INTO_CALLER - 1);
    assert_cut(MOMENT(LEAF, CALLER_SP), 0);
}

TEST(a_signature_is_stripped_in_the_register_and_on_the_stack) {
    assert_whole(MOMENT(SIGNING + 4, CALLER_SP, SIGNED(INTO_CALLER)), INTO_CALLER - 1);
    put(CALLER_SP - 24, SIGNED(INTO_CALLER));
    assert_whole(MOMENT(SIGNING + 16, CALLER_SP - 32, NOT_CODE), INTO_CALLER - 1);
    assert_whole(MOMENT(SIGNING + 20, CALLER_SP, SIGNED(INTO_CALLER)), INTO_CALLER - 1);
}

TEST(a_caller_has_no_link_register) {
    put(CALLER_SP - 24, DYING + 8);
    assert_cut(MOMENT(SIGNING + 16, CALLER_SP - 32, INTO_CALLER), DYING + 7, 0);
}

TEST(an_address_after_no_call_is_no_caller) { assert_cut(MOMENT(LEAF, CALLER_SP, LATE + 8), 0); }

TEST(tables_that_lag_behind_a_prologue_or_an_epilogue_skip_no_caller) {
    const uint64_t sp = CALLER_SP - 48, fp = CALLER_SP - 16;
    assert_whole(MOMENT(LATE + 4, sp, INTO_CALLER, CALLER_SP), INTO_CALLER - 1);
    put(fp, CALLER_SP);
    put(fp + 8, INTO_CALLER);
    assert_whole(MOMENT(LATE + 8, sp, INTO_CALLER, CALLER_SP), INTO_CALLER - 1);
    assert_whole(MOMENT(LATE + 16, sp, LATE + 16, fp), INTO_CALLER - 1);
    assert_whole(MOMENT(LATE + 20, sp, INTO_CALLER, CALLER_SP), INTO_CALLER - 1);
    assert_whole(MOMENT(LATE + 24, CALLER_SP, INTO_CALLER, CALLER_SP), INTO_CALLER - 1);
}

TEST(code_without_tables_is_followed_to_its_return) {
    assert_whole(MOMENT(BARE, CALLER_SP, INTO_CALLER), INTO_CALLER - 1);
    put(CALLER_SP - 16, INTO_CALLER);
    assert_whole(MOMENT(BARE + 8, CALLER_SP - 16, BARE + 8), INTO_CALLER - 1);
    assert_whole(MOMENT(LEAF, CALLER_SP - 16, BARE + 8), BARE + 7, INTO_CALLER - 1);
}

TEST(stubs_of_the_plt_keep_their_caller) {
    for (uint64_t pc = PLT; pc < PLT + 36; pc += 4) {
        bool has_pushed = pc > PLT && pc < PLT + 20;
        assert_whole(MOMENT(pc, CALLER_SP - (has_pushed ? 16 : 0), INTO_CALLER), INTO_CALLER - 1);
    }
}

TEST(a_signal_frame_gives_back_the_link_register_of_a_leaf) {
    const uint64_t sp = STACK, saved = sp + 312;
    put(saved + 8ULL * AARCH64_LR, INTO_CALLER);
    put(saved + 8ULL * AARCH64_SP, CALLER_SP);
    put(saved + 8ULL * AARCH64_PC, LEAF + 4);
    assert_whole(MOMENT(LEAF, sp, RESTORER), RESTORER, LEAF + 4, INTO_CALLER - 1);
    assert_whole(MOMENT(RESTORER + 4, sp, RESTORER), LEAF + 4, INTO_CALLER - 1);
}

TEST(random_code_ends_every_search) {
    static uint32_t original[COUNT_OF(file)];
    memcpy(original, file, sizeof file);
    uint64_t seed = 1;
    for (int round = 0; round < 20000; round++) {
        uint32_t *word = &file[START / 4 + random_below(&seed, COUNT_OF(file) - START / 4)];
        *word = round % 2 ? random_next(&seed) : original[word - file] ^ 1U << round / 2 % 32;
        struct rule rule = {RULE_NONE};
        cpu_infer_rule(&module.image, START + random_below(&seed, sizeof file), round % 3, &rule);
        assert_true(rule.kind != RULE_STEP || rule.cfa_offset >= 0);
    }
    memcpy(file, original, sizeof file);
}

struct tally {
    unsigned right, unknown, wrong;
};

static void compare_at(const struct unwind_module *libc, uint64_t pc, struct tally *tally) {
    struct rule truth, inferred = {RULE_NONE};
    if (!cfi_find_rule(&libc->eh_frame, libc->image.file, pc, &truth) || truth.kind != RULE_STEP)
        return;
    cpu_infer_rule(&libc->image, pc, true, &inferred);
    /* A return address that is saved stays in its register too, until the first call. */
    struct save saved = truth.saves[0], found = inferred.saves[0];
    bool is_elsewhere = saved.kind == found.kind && saved.operand != found.operand;
    if (inferred.kind == RULE_NONE || inferred.cfa_register != truth.cfa_register)
        tally->unknown++;
    else if (inferred.cfa_offset == truth.cfa_offset && !is_elsewhere)
        tally->right++;
    else if (tally->wrong++ < 20)
        print_message("they differ at %#" PRIx64 "\n", pc);
}

TEST(inferred_rules_are_the_compilers) {
    const char *path = "/usr/aarch64-linux-gnu/lib/libc.so.6";
    if (access(path, R_OK) != 0) {
        print_message("needs %s, which ./dev arm installs\n", path);
        skip();
    }
    struct unwind_module *libc = module_of(map_file(path));
    struct elf_region code = elf_image_section(&libc->image, ".text");
    struct tally tally = {0};
    for (uint64_t pc = code.address; pc < code.address + code.bytes.size; pc += 3ULL * A64_SIZE)
        if (a64_word_at(&libc->image, pc) != 0xd503201f) /* padding never runs */
            compare_at(libc, pc, &tally);
    print_message("%u right, %u unknown, %u wrong\n", tally.right, tally.unknown, tally.wrong);
    assert_true(tally.right > 10 * tally.unknown);
    assert_true(tally.right > 2000 * tally.wrong);
    free(libc);
}

#define WITH_STACK(test) cmocka_unit_test_setup(test, clear_stack)

int main(void) {
    const struct CMUnitTest tests[] = {
        WITH_STACK(a_leaf_returns_through_the_link_register),
        WITH_STACK(a_signature_is_stripped_in_the_register_and_on_the_stack),
        WITH_STACK(a_caller_has_no_link_register),
        WITH_STACK(an_address_after_no_call_is_no_caller),
        WITH_STACK(tables_that_lag_behind_a_prologue_or_an_epilogue_skip_no_caller),
        WITH_STACK(code_without_tables_is_followed_to_its_return),
        WITH_STACK(stubs_of_the_plt_keep_their_caller),
        WITH_STACK(a_signal_frame_gives_back_the_link_register_of_a_leaf),
        cmocka_unit_test(random_code_ends_every_search),
        cmocka_unit_test(inferred_rules_are_the_compilers),
    };
    return cmocka_run_group_tests(tests, build_module, NULL);
}
