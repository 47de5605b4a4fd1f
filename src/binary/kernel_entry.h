/* Names for the stubs through which faults and interrupts enter the kernel. No program calls one,
 * yet it is the one kernel frame that reports show by default, so it is named after its event. */
#pragma once

#define KERNEL_ENTRY_PAGE_FAULT "[Page Fault]"

/* NULL for any other of the kernel's functions. */
const char *kernel_entry_name(const char *symbol);
