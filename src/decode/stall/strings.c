#include "decode/stall/strings.h"

#include "unwind/x86_64/encoding.h"

enum { SMALLEST_PAGE = 4096, LINE_SIZE = 64 };
enum { FLAG_DOWNWARD = 1 << 10, FLAG_RESUME = 1 << 16 };

/* A CPU timer's signal for time in the kernel comes on the way out. Intel's CPUs also set the flag
 * when they interrupt a string instruction, but seldom just as it enters a page. */
bool strings_is_back_from_fault(const struct step *step, const struct moment *moment) {
    const uint64_t *registers = moment->registers;
    return moment->flags & FLAG_RESUME &&
           (!step->is_repeated || registers[step->memory.base] % SMALLEST_PAGE < LINE_SIZE ||
            registers[X86_RDI] % SMALLEST_PAGE < LINE_SIZE);
}

bool strings_is_unfinished(const struct step *step, const struct moment *moment) {
    return step->is_repeated && moment->registers[X86_RCX] != 0;
}

/* Its registers point at the element that is next. */
void strings_describe(const struct step *step, const struct moment *moment, bool is_finished,
                      struct stall *out) {
    const uint64_t *registers = moment->registers;
    /* A copy waits for both ends. A count's parity would be the same in every sample. */
    bool is_target =
        step->is_copy && __builtin_parityll(registers[X86_RCX] ^ registers[X86_RDI] >> 1);
    out->address = registers[is_target ? X86_RDI : step->memory.base];
    out->touch = is_target ? TOUCH_WRITES : step->memory.touch;
    out->width = step->memory.width;
    out->kind = STALL_CERTAIN;
    if (is_finished)
        out->address += moment->flags & FLAG_DOWNWARD ? out->width : -out->width;
}
