/* The states that the kernel divides a CPU's time into. Each is a gauge of a result. */
#pragma once

enum cpu_state {
    CPU_USER,
    CPU_KERNEL,
    CPU_INTERRUPT,
    CPU_SOFT_INTERRUPT,
    CPU_STOLEN, /* those before it are work */
    CPU_IO_WAIT,
    CPU_IDLE,
    CPU_STATE_COUNT,
};

static inline const char *cpu_state_name(enum cpu_state state) {
    static const char *const names[CPU_STATE_COUNT] = {
        "User", "Kernel", "Interrupt", "Soft Interrupt", "Stolen", "I/O Wait", "Idle"};
    return names[state];
}
