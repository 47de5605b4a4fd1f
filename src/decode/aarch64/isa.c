#include "decode/aarch64/aarch64.h"

/* The flags do not tell how long SVE's vectors are. */
static unsigned widest_bits(const char *cpu_flags) {
    return strstr(cpu_flags, "asimd") && !strstr(cpu_flags, "sve") ? 128 : 0;
}

static const char *advise_widening(unsigned width_bits) {
    return width_bits < 128 ? "try building with -O3 -mcpu=native"
                            : "try building with -mcpu=native, which allows SVE";
}

const struct isa isa_aarch64 = {
    .decode = a64_read_instruction,
    .link = a64_link,
    .describe = a64_describe,
    .format = a64_format,
    .check_format = a64_check_format,
    .find_table = a64_find_table,
    .widest_bits = widest_bits,
    .advise_widening = advise_widening,
    .scalable_extension = "SVE",
    .assign = a64_assign,
    .address_bits = 64,
    .stack_register = A64_STACK_POINTER + 1,
    .frame_register = A64_FRAME_POINTER + 1,
    .result_register = 1,
    .argument_register = 1,
};
