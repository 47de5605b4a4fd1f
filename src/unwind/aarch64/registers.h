/* The registers of aarch64, by DWARF's numbers. Any host may use these. */
#pragma once

enum aarch64_register {
    AARCH64_X0, /* and so on, up to x30 */
    AARCH64_X19 = 19,
    AARCH64_FP = 29,
    AARCH64_LR,
    AARCH64_SP,
    AARCH64_PC,
    AARCH64_REGISTER_COUNT,
};
