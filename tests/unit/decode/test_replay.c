/* Takes a sample after every instruction of the C library's sorting, searching and formatting, with
 * the processor's trap flag. The registers of the sample before tell the true address. */
#include "base/file.h"
#include "decode/stall/stall.h"
#include "unit.h"
#include "unwind/unwind.h"

#include <dlfcn.h>
#include <link.h>
#include <search.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

enum { STEP_LIMIT = 12000, RED_ZONE_SIZE = 128, TRAP_FLAG = 1 << 8, WORD_COUNT = 12 };
enum { LONGEST_INSTRUCTION = 15 };

static struct sample {
    uint64_t registers[UNWIND_REGISTER_COUNT], flags;
    uint8_t stack[512];
} samples[STEP_LIMIT];
static volatile size_t sample_count;
static volatile bool is_stepping;

static void on_trap(int number, siginfo_t *info, void *context) {
    static const uint8_t places[] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                                     REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                     REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    (void)number, (void)info;
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    registers[REG_EFL] &= ~TRAP_FLAG;
    if (!is_stepping || sample_count == STEP_LIMIT)
        return;
    registers[REG_EFL] |= TRAP_FLAG;
    struct sample *sample = &samples[sample_count++];
    for (size_t i = 0; i < sizeof places; i++)
        sample->registers[i] = registers[places[i]];
    sample->flags = registers[REG_EFL];
    __asm__ volatile("rep movsb" /* which no sanitizer checks */
                     : "+D"(*(void *[]){sample->stack}),
                       "+S"(*(greg_t[]){registers[REG_RSP] - RED_ZONE_SIZE}),
                       "+c"(*(size_t[]){sizeof sample->stack})
                     :
                     : "memory");
}

static int compare(const void *a, const void *b) { return strcmp(a, b); }

static void work(void) {
    static char words[WORD_COUNT][32];
    void *tree = NULL;
    uint64_t seed = 1;
    for (size_t i = 0; i < WORD_COUNT; i++) {
        snprintf(words[i], sizeof words[i], "%u.%zu", (unsigned)random_below(&seed, 1000), i);
        assert_true(strtod(words[i], NULL) > 0);
        assert_non_null(tsearch(strdup(words[i]), &tree, compare));
    }
    qsort(words, WORD_COUNT, sizeof words[0], compare);
    tdestroy(tree, free);
}

static uint64_t true_address(const struct sample *before) {
    const uint64_t *registers = before->registers;
    struct step step;
    struct bytes code = bytes_of((void *)registers[X86_RIP], LONGEST_INSTRUCTION);
    assert_true(steps_x86_64.decode((struct code_part){0, code}, &step));
    struct memory_operand memory = step.memory;
    uint8_t index = memory.index.source;
    return memory.displacement +
           (index == SOURCE_NONE ? 0 : registers[index] << memory.index.shift) +
           (memory.base == SOURCE_END    ? registers[X86_RIP] + step.size
            : memory.base == SOURCE_NONE ? 0
                                         : registers[memory.base]);
}

static bool find_stall(const struct unwind_module *tables, const struct elf_image *image,
                       uint64_t address, const struct sample *sample, struct stall *out) {
    uint64_t begin, end;
    if (!unwind_find_function(tables, address, &begin, &end))
        return false;
    struct roadmap roadmap;
    uint32_t index;
    roadmap_init(&roadmap, image, begin, end);
    struct moment moment = {sample->registers, sample->flags,
                            sample->registers[X86_RSP] - RED_ZONE_SIZE,
                            bytes_of(sample->stack, sizeof sample->stack)};
    bool is_found =
        roadmap_find(&roadmap, address, &index) && stall_find(&roadmap, index, &moment, out);
    roadmap_deinit(&roadmap);
    return is_found;
}

TEST(every_certain_address_is_the_true_one) {
    work(); /* so that the loader has bound all calls */
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO}, NULL);
    is_stepping = true;
    __asm__ volatile("int3" ::: "memory");
    work();
    is_stepping = false;

    Dl_info info;
    struct link_map *libc;
    AUTO(file_view) struct file_view view = {0};
    struct elf_image image;
    assert_true(dladdr1((void *)tdestroy, &info, (void **)&libc, RTLD_DL_LINKMAP));
    assert_ok(file_view_open(libc->l_name, &view));
    assert_true(elf_image_init(&image, view.bytes));
    AUTO(free) void *memory = malloc(unwind_module_size(&image));
    const struct unwind_module *tables = unwind_module_init(memory, &image, 1);
    size_t exact_count = 0, misplaced_count = 0;
    for (size_t i = 1; i < sample_count; i++) {
        struct stall stall;
        if (!find_stall(tables, &image, samples[i].registers[X86_RIP] - libc->l_addr, &samples[i],
                        &stall) ||
            stall.kind != STALL_CERTAIN || stall.lacks_index || stall.is_at_sample)
            continue;
        if (stall.instruction + libc->l_addr != samples[i - 1].registers[X86_RIP]) {
            misplaced_count++; /* the first step into a loop is taken for one of the many others */
            continue;
        }
        assert_int_equal(stall.address, true_address(&samples[i - 1]));
        exact_count++;
    }
    assert_true(exact_count > 200 && misplaced_count < exact_count / 50);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_certain_address_is_the_true_one)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
