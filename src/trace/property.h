/* The keys of RECORD_PROPERTY. Numbers are decimal. Any of them may be absent. */
#pragma once

#define PROPERTY_ANALYSIS "analysis" /* "hotspots" */
#define PROPERTY_VERSION "attune-version"
#define PROPERTY_IMPORTER                                                                          \
    "imported-from"                    /* "perf 6.1": the tool that recorded it, if not Attune     \
                                        */
#define PROPERTY_PROGRAM "program"     /* the target, as the user named it */
#define PROPERTY_ARGUMENTS "arguments" /* the target's, quoted for a shell */
#define PROPERTY_TARGET_OPTIONS "target-options"   /* those that said what to record, and "--" */
#define PROPERTY_KERNEL_TIME "kernel-time-ns"      /* as the kernel counted for the whole target */
#define PROPERTY_CALL_STACK_MODE "call-stack-mode" /* the default for reports */
#define PROPERTY_INLINE_MODE "inline-mode"         /* likewise */
#define PROPERTY_SEARCH_DIR "search-dir"           /* for a finalizing that was put off; repeats */
#define PROPERTY_SOURCE_SEARCH_DIR "source-search-dir" /* likewise */
#define PROPERTY_LOOP_MODE "loop-mode"                 /* likewise */
#define PROPERTY_START_TIME "start-time-ns"            /* since 1970 */
#define PROPERTY_RING_BUFFER "ring-buffer-ns"    /* only so much of the end of the run counts */
#define PROPERTY_DURATION "duration-ns"          /* the length that was set for the recording */
#define PROPERTY_RESUME_AFTER "resume-after-ns"  /* how much of its start was to be left out */
#define PROPERTY_CPU_LIMIT "cpu-limit-millicpus" /* the quota of the target's cgroup */
#define PROPERTY_WAITS                                                                             \
    "waits" /* what saw them, space-separated: "switches hooks glimpses wakes"                     \
             */
#define PROPERTY_HEAP                                                                              \
    "heap"                 /* allocations were recorded: the bytes between stacks, or 0            \
                            */
#define PROPERTY_MPI "mpi" /* calls of MPI were recorded: "Open MPI" or "MPICH", for its ABI */
#define PROPERTY_IO "io"   /* I/O was recorded: "hooks", or this without them: */
#define PROPERTY_IO_UNTIMED "counts"
#define PROPERTY_GPU "gpu" /* an API whose calls and commands were recorded; it repeats */
#define PROPERTY_STORAGE_READ                                                                      \
    "storage-read-bytes" /* as the kernel counted for the whole target                             \
                          */
#define PROPERTY_STORAGE_WRITTEN "storage-written-bytes"
#define PROPERTY_ACCESSES "accesses" /* samples' instructions were decoded for their addresses */
#define PROPERTY_UNNAMED_HEAP "unnamed-heap"     /* why some or all heap blocks have no name */
#define PROPERTY_NO_WATCHPOINTS "no-watchpoints" /* why writers of lines could not be watched */
#define PROPERTY_CORE_MODELS "core-models"       /* "skylake"; space-separated, for a hybrid CPU */
#define PROPERTY_CONSTANTS "constants"     /* of formulas: "NAME=VALUE" for each, space-separated */
#define PROPERTY_METRICS "metrics"         /* the text of the user's file of metrics */
#define PROPERTY_NO_COUNTERS "no-counters" /* why no event of a core could be counted */
#define PROPERTY_RUNS "runs"               /* of the target, if its events took several */
#define PROPERTY_ONLY_TOTALS "only-totals" /* it has counts of events, and no samples at all */
#define PROPERTY_CALL_HIT "call-hit-ns"    /* the CPU time of one breakpoint hit, as tried */
#define PROPERTY_CALL_COST "call-cost-ns"  /* that of all the hits */
#define PROPERTY_BRANCH_RECORDS "branch-records" /* how many the estimates of calls come from */
#define PROPERTY_HOST "host"
#define PROPERTY_SYSTEM "system"             /* "Debian GNU/Linux 12 (bookworm)" */
#define PROPERTY_KERNEL "kernel"             /* its release */
#define PROPERTY_ARCHITECTURE "architecture" /* as uname gives it */
#define PROPERTY_CPU_NAME "cpu-name"
#define PROPERTY_CPU_FLAGS "cpu-flags"                /* as /proc/cpuinfo lists them */
#define PROPERTY_SCALABLE_BITS "scalable-vector-bits" /* the length of SVE's vectors */
#define PROPERTY_CPU_FREQUENCY "cpu-frequency-hz"
#define PROPERTY_CACHE_SIZES "cache-sizes"   /* in bytes, for data, from L1 on; space-separated */
#define PROPERTY_LOGICAL_CPUS "logical-cpus" /* online */
#define PROPERTY_PHYSICAL_CORES "physical-cores"
#define PROPERTY_ALLOWED_CPUS                                                                      \
    "allowed-cpus" /* the most that the target's affinity was seen to give */
#define PROPERTY_ALLOWED_CPU_LIST "allowed-cpu-list" /* those, as "0,4-7" */
#define PROPERTY_CPU_CORES "cpu-cores" /* "CPU:PACKAGE:CORE" for each, space-separated */

/* Of an MPI job. The first three are in its head and in each of its parts. */
#define PROPERTY_JOB "job"             /* what tells it from other jobs */
#define PROPERTY_JOB_SIZE "job-size"   /* its ranks, recorded or not; absent if that is not known */
#define PROPERTY_JOB_RANKS "job-ranks" /* those that were picked, as "0,4-7"; absent for all */
#define PROPERTY_PART "part"           /* the rank that this trace is the part of */
#define PROPERTY_CLOCK "clock"         /* traces with the same one share their monotonic clock */

/* The names of gauges that Attune both writes and reads. */
#define GAUGE_HEAP "Heap"
#define GAUGE_RESIDENT "Resident Size"
/* The domain of the gauges of disks, and what follows a disk's name in theirs. */
#define GAUGE_DISK_DOMAIN "Disks"
#define GAUGE_DISK_READ " Read"
#define GAUGE_DISK_WRITE " Write"
#define GAUGE_DISK_QUEUE " Queue Depth"

/* Of the whole system. */
#define PROPERTY_SYSTEM_SCOPE "system-scope" /* whose CPU time it has: one of the next three */
#define SCOPE_ALL "all"
#define SCOPE_CHOSEN "chosen"                 /* by a strategy */
#define SCOPE_TARGET "target"                 /* and its descendants */
#define PROPERTY_UNSAMPLED "unsampled-system" /* why other processes' time is from /proc */
#define PROPERTY_HIDDEN "hidden-processes"    /* why some cannot be seen */
#define PROPERTY_MEMORY_SIZE "memory-bytes"   /* of the machine */
#define PROPERTY_INTERRUPTS "interrupts" /* "hard|soft COUNT CPU ITS-COUNT NAME" for each line */
#define PROPERTY_UNTIMED_INTERRUPTS "untimed-interrupts" /* hard ones count for what they hit */
#define PROPERTY_INTERRUPTS_NS "interrupts-ns"           /* the time in which those were counted */

/* Its gauges. Beside their own domains of shares, the CPUs have one together. */
#define GAUGE_ALL_CPUS_DOMAIN "All CPUs"
#define GAUGE_SYSTEM_DOMAIN "System"
#define GAUGE_RUN_QUEUE "Run Queue"
#define GAUGE_CPU_PRESSURE "CPU Pressure"
#define GAUGE_SWITCHES "Context Switches"
#define GAUGE_INTERRUPTS "Interrupts"
#define GAUGE_USED_MEMORY "Used Memory"
#define GAUGE_CACHED_MEMORY "Cached Memory"
#define GAUGE_USED_SWAP "Used Swap"
#define GAUGE_SWAPPING "Swapping"
#define GAUGE_MAJOR_FAULTS "Major Faults"
#define GAUGE_MEMORY_KILLS "Out-of-Memory Kills"
#define GAUGE_MEMORY_PRESSURE "Memory Pressure"
#define GAUGE_IO_PRESSURE "I/O Pressure"
#define GAUGE_NETWORK_DOMAIN "Network"
#define GAUGE_NETWORK_IN " In" /* after the name of an interface */
#define GAUGE_NETWORK_OUT " Out"

/* Of memory's hardware. The value of each PROPERTY_NO_ is the reason. */
#define PROPERTY_FAULTS "faults" /* page faults were recorded, in one of the next two ways */
#define FAULTS_SAMPLED "sampled"
#define FAULTS_COUNTED "counted"
#define PROPERTY_PRECISE "precise-accesses" /* what sampled them: "PEBS", "IBS" or "perf" */
#define PROPERTY_NO_PRECISE "no-precise-accesses"
#define PROPERTY_NO_BANDWIDTH "no-bandwidth"
#define PROPERTY_SCALED_BANDWIDTH "scaled-bandwidth" /* its counters took turns */
#define PROPERTY_PEAK_BANDWIDTH "peak-bandwidth"     /* in bytes a second */
#define PROPERTY_NO_PEAK_BANDWIDTH "no-peak-bandwidth"
#define PROPERTY_MEMORY_NODES "memory-nodes" /* "NODE:CPUS" for each, space-separated */
#define PROPERTY_NO_PLACEMENT "no-placement"

/* Of hpc-performance. The most that a short test attained in a second: on one CPU, or on average on
 * each of PROPERTY_ROOF_CPUS at once. The operations are of double precision. */
#define PROPERTY_HPC "hpc" /* reports show how loops are vectorized */
#define PROPERTY_NO_AFFINITY "no-affinity"
#define PROPERTY_ROOF_CPUS "roof-cpus"
#define PROPERTY_ROOF_VECTOR "roof-vector-flops"
#define PROPERTY_ROOF_SHARED_VECTOR "roof-shared-vector-flops"
#define PROPERTY_ROOF_SCALAR "roof-scalar-flops"
#define PROPERTY_ROOF_CACHE "roof-cache-bytes"
#define PROPERTY_ROOF_DRAM "roof-dram-bytes"
#define PROPERTY_ROOF_SHARED_DRAM "roof-shared-dram-bytes"
#define PROPERTY_NO_ROOFS "no-roofs"

/* Of power. The value of each PROPERTY_NO_ is the reason, a newline, and the step that lifts it. */
#define PROPERTY_POWER "power"                /* its gauges and wake-ups were recorded */
#define PROPERTY_ENERGY "energy"              /* "powercap" or "perf events" */
#define PROPERTY_FREQUENCY "active-frequency" /* "APERF and MPERF" or "cpufreq" */
#define PROPERTY_NO_ENERGY "no-energy"
#define PROPERTY_NO_FREQUENCY "no-active-frequency"
#define PROPERTY_NO_IDLE_STATES "no-idle-states"

/* The gauges of the machine's power. The first four are followed by the number of a package. */
#define GAUGE_POWER_DOMAIN "Power"
#define GAUGE_PACKAGE "Package"
#define GAUGE_CORES "Cores"
#define GAUGE_GRAPHICS "Graphics"
#define GAUGE_MEMORY "DRAM"
#define GAUGE_PLATFORM "Platform"
#define GAUGE_OWN_WAKE_UPS "Attune's Wake-ups"
/* Those of a CPU, whose number ends the domain. Its idle states go by the kernel's names. */
#define GAUGE_CPU_DOMAIN "CPU "
#define GAUGE_ACTIVE "Active"
#define GAUGE_IDLE "Idle"
#define GAUGE_FREQUENCY "Frequency"

/* The gauges of bandwidth. */
#define GAUGE_DRAM_DOMAIN "Memory"
#define GAUGE_DRAM "DRAM Bandwidth"
#define GAUGE_DRAM_READS "DRAM Reads"
#define GAUGE_DRAM_WRITES "DRAM Writes"

/* Before "drm", "nvml", "cupti" or "level-zero": why it gave less than all, a newline, and a hint.
 */
#define PROPERTY_GPU_LACK "gpu-lack-"
#define GAUGE_GPU_DOMAIN "GPU " /* before the name of a device */
#define GAUGE_GPU_BUSY " Busy"  /* after the name of an engine, or this: */
#define GAUGE_GPU_WHOLE "Whole Device"
#define GAUGE_GPU_MEMORY " Memory" /* after the name of a region */
#define GAUGE_GPU_ACTIVE "Execution Units Active"
#define GAUGE_GPU_STALLED "Execution Units Stalled"
#define GAUGE_GPU_IDLE "Execution Units Idle"
#define GAUGE_GPU_READS "GPU Memory Reads"
#define GAUGE_GPU_WRITES "GPU Memory Writes"
#define GAUGE_GPU_MISSES "GPU Cache Misses"
