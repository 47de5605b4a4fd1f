#include "binary/kernel_entry.h"

#include "base/macros.h"

#include <fnmatch.h>
#include <stddef.h>

const char *kernel_entry_name(const char *symbol) {
    /* Those of x86-64 since Linux 5.8, and of aarch64 since 5.14. The first match counts. */
    static const struct {
        const char *pattern, *name;
    } entries[] = {
        {"asm_exc_page_fault", KERNEL_ENTRY_PAGE_FAULT},
        {"asm_exc_nmi", "[Interrupt]"},
        {"asm_exc_*", "[CPU Exception]"},
        {"asm_common_interrupt", "[Device Interrupt]"},
        {"asm_sysvec_apic_timer_interrupt", "[Timer Interrupt]"},
        {"asm_sysvec_*", "[Interrupt]"},
        {"el0t_64_sync", "[System Call or Fault]"},
        {"el0t_64_[if]*", "[Interrupt]"},
    };
    for (size_t i = 0; i < COUNT_OF(entries); i++)
        if (fnmatch(entries[i].pattern, symbol, 0) == 0)
            return entries[i].name;
    return NULL;
}
