#include "analysis/analysis.h"

const struct analysis analysis_io = {
    .name = "io",
    .code = "io",
    .old_names = (const char *const[]){"disk-io", NULL},
    .summary = "The time and the bytes of each file and socket, and the code behind them",
    .description =
        "Times every call on a file, a pipe or a socket, those of stdio too, with its bytes and "
        "its stack. What passes no hook is counted from the kernel's totals. It also samples as "
        "hotspots does, and follows the throughput and the queues of the machine's disks.",
    .focus = FOCUS_IO,
    .knobs =
        (const struct knob *const[]){
            &knob_sampling_mode,
            &knob_sampling_interval,
            &knob_stack_size,
            &(const struct knob){.name = "kernel-stack"},
            &(const struct knob){.name = "collect-pcie-bandwidth"},
            &(const struct knob){.name = "collect-memory-bandwidth"},
            &(const struct knob){.name = "dram-bandwidth-limits"},
            &(const struct knob){.name = "mmio"},
            &(const struct knob){.name = "iommu"},
            &(const struct knob){.name = "dpdk"},
            &(const struct knob){.name = "spdk"},
            NULL,
        },
    .sections =
        (const enum section[]){
            SECTION_FILTER,
            SECTION_IO_VERDICT,
            SECTION_TOTALS,
            SECTION_IO_TOTALS,
            SECTION_IO_TABLES,
            SECTION_DISKS,
            SECTION_TIMED,
            SECTION_PLATFORM,
            SECTION_NEXT_STEP,
            SECTION_END,
        },
};
