#include "pmu/data_source.h"

#include "base/macros.h"

#include <linux/perf_event.h>

enum { LEVEL_NUMBER_L2_MISS_BUFFER = 5 }; /* newer than the kernel headers that we build with */

/* Newer kernels number the level. Older ones have only a set of bits, in which AMD's name several
 * levels where the processor cannot tell them apart. */
static enum memory_level level_by_number(unsigned number) {
    switch (number) {
    case 0:
    case PERF_MEM_LVLNUM_NA:
        return LEVEL_UNKNOWN;
    case PERF_MEM_LVLNUM_L1:
        return LEVEL_L1;
    case PERF_MEM_LVLNUM_LFB:
    case LEVEL_NUMBER_L2_MISS_BUFFER:
        return LEVEL_FILL_BUFFER;
    case PERF_MEM_LVLNUM_L2:
        return LEVEL_L2;
    case PERF_MEM_LVLNUM_L3:
    case PERF_MEM_LVLNUM_L4:
    case PERF_MEM_LVLNUM_ANY_CACHE:
        return LEVEL_L3;
    case PERF_MEM_LVLNUM_RAM:
        return LEVEL_DRAM;
    default:
        return LEVEL_OTHER;
    }
}

static enum memory_level level_by_bits(unsigned bits) {
    static const struct {
        unsigned bits;
        enum memory_level level;
    } nearest_first[] = {
        {PERF_MEM_LVL_L1, LEVEL_L1},
        {PERF_MEM_LVL_LFB, LEVEL_FILL_BUFFER},
        {PERF_MEM_LVL_L2, LEVEL_L2},
        {PERF_MEM_LVL_L3, LEVEL_L3},
        {PERF_MEM_LVL_LOC_RAM, LEVEL_DRAM},
        {PERF_MEM_LVL_REM_CCE1 | PERF_MEM_LVL_REM_CCE2, LEVEL_REMOTE_CACHE},
        {PERF_MEM_LVL_REM_RAM1 | PERF_MEM_LVL_REM_RAM2, LEVEL_REMOTE_DRAM},
        {PERF_MEM_LVL_IO | PERF_MEM_LVL_UNC, LEVEL_OTHER},
    };
    for (size_t i = 0; i < COUNT_OF(nearest_first); i++)
        if (bits & nearest_first[i].bits)
            return nearest_first[i].level;
    return LEVEL_UNKNOWN;
}

static enum memory_level level_of(union perf_mem_data_src source) {
    enum memory_level level = level_by_number(source.mem_lvl_num) ?: level_by_bits(source.mem_lvl);
    /* The level is then the one that it missed, and nothing says what served it. */
    if (source.mem_lvl & PERF_MEM_LVL_MISS && !(source.mem_lvl & PERF_MEM_LVL_HIT))
        return level == LEVEL_L1   ? LEVEL_PAST_L1
               : level == LEVEL_L3 ? LEVEL_PAST_L3
                                   : LEVEL_UNKNOWN;
    bool is_shared_cache = level == LEVEL_L2 || level == LEVEL_L3;
    if (source.mem_remote && level == LEVEL_DRAM)
        return LEVEL_REMOTE_DRAM;
    if (source.mem_remote && is_shared_cache)
        return LEVEL_REMOTE_CACHE;
    return is_shared_cache && source.mem_snoop & PERF_MEM_SNOOP_HITM ? LEVEL_OTHER_CORE : level;
}

bool data_source_decode(uint64_t data_source, uint64_t weight, struct record_access *access) {
    union perf_mem_data_src source = {data_source};
    bool is_load = source.mem_op & PERF_MEM_OP_LOAD;
    if (!is_load && !(source.mem_op & PERF_MEM_OP_STORE))
        return false;
    access->flags = ACCESS_IS_PRECISE | ACCESS_IS_AT_SAMPLE |
                    (is_load ? ACCESS_READS : ACCESS_WRITES) |
                    (source.mem_lock & PERF_MEM_LOCK_LOCKED ? ACCESS_IS_ATOMIC : 0) |
                    (access->address ? 0 : ACCESS_LACKS_ADDRESS);
    access->level = level_of(source);
    /* The upper half has the latency of the whole instruction. Nothing waits for a store's. */
    access->latency_cycles = is_load ? (uint32_t)weight : 0;
    return true;
}
