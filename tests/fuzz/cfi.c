/* Takes an input as an ELF file, and walks stacks from all over its code. Memory reads as addresses
 * in that code or on the stack, so that walks go on. */
#include "base/memory.h"
#include "fuzz.h"
#include "unwind/cpu.h"

enum { WALK_COUNT = 48, FRAME_LIMIT = 8, STACK_ADDRESS = 0x7000000, CACHE_SIZE = 16 << 10 };

struct program {
    const struct unwind_module *module;
    struct elf_region code;
};

static bool find_code(void *context, uint64_t address, struct unwind_code *out) {
    const struct program *program = context;
    bool is_inside = address - program->code.address < program->code.bytes.size;
    *out = (struct unwind_code){is_inside ? program->module : NULL, address};
    return address != 0;
}

static bool read_word(void *context, uint64_t address, uint64_t *out) {
    const struct program *program = context;
    uint64_t number = draw(&(uint64_t){address});
    *out = number & 3 ? program->code.address + (number >> 2) % (program->code.bytes.size + 1)
                      : address + 32;
    return address - STACK_ADDRESS < 1 << 16;
}

static void walk(struct program *program, struct unwind_cache cache, uint64_t pc, uint64_t seed) {
    struct unwind_registers registers = {.known = (UINT64_C(1) << UNWIND_REGISTER_COUNT) - 1};
    for (size_t i = 0; i < UNWIND_REGISTER_COUNT; i++)
        registers.values[i] = STACK_ADDRESS + 8 * draw_below(&seed, 64);
    registers.values[CPU_PC] = pc;
    registers.known &= ~(draw_below(&seed, 2) << CPU_FRAME_POINTER);
    uint64_t addresses[FRAME_LIMIT], begin, end;
    struct unwind_place places[FRAME_LIMIT];
    struct unwind_target target = {program, find_code, read_word, .places = places};
    check(unwind_stack(&target, &registers, cache, addresses, FRAME_LIMIT).count <= FRAME_LIMIT);
    if (unwind_find_function(program->module, pc, &begin, &end))
        check(begin <= pc && pc < end);
    unwind_find_callee(program->module, pc, &begin);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct elf_image image;
    if (!elf_image_init(&image, bytes_of(data, size)))
        return 0;
    elf_image_export(&image, "leaf");
    elf_image_thread_local_size(&image);
    AUTO(free) void *tables = memory_alloc(1, unwind_module_size(&image));
    AUTO(free) void *cache = memory_alloc(1, CACHE_SIZE);
    struct program program = {unwind_module_init(tables, &image, 1), elf_image_code(&image)};
    uint64_t seed = size;
    for (size_t i = 0; i < WALK_COUNT; i++)
        walk(&program, (struct unwind_cache){cache, CACHE_SIZE},
             program.code.address + draw_below(&seed, program.code.bytes.size + 1), i);
    return 0;
}
