#include "collect/hardware/placement.h"

#include "base/cpu_list.h"
#include "base/file.h"
#include "trace/property.h"

#include <errno.h>
#include <sys/syscall.h>

#define NODE_FOLDER "/sys/devices/system/node"

/* Without nodes to move to, move_pages only tells where a page is. Negative if it is nowhere. */
static bool ask_node(pid_t tid, uint64_t address, int *node) {
    void *page = (void *)(uintptr_t)address;
    return syscall(SYS_move_pages, (long)tid, 1L, &page, NULL, node, 0L) == 0;
}

bool placement_describe(struct recorder *recorder) {
    AUTO(free) char *text = file_read_text(NODE_FOLDER "/has_memory");
    AUTO(vector) cpu_list nodes = {0}; /* which are written as CPUs are */
    int own_node;
    if (!text || !cpu_list_parse(text, &nodes)) {
        recorder_add_property(recorder, PROPERTY_NO_PLACEMENT, "the kernel shows no NUMA nodes");
        return false;
    }
    if (nodes.count == 1) {
        recorder_add_property(recorder, PROPERTY_NO_PLACEMENT, "this machine has one memory node");
        return false;
    }
    if (!ask_node(0, (uintptr_t)&own_node, &own_node)) {
        recorder_add_property(recorder, PROPERTY_NO_PLACEMENT,
                              "move_pages, which tells where pages are, is refused (%s)",
                              strerror(errno));
        return false;
    }
    AUTO(buffer) struct buffer places = {0};
    vector_each (node, &nodes) {
        AUTO(free) char *cpus = file_read_text(NODE_FOLDER "/node%u/cpulist", *node);
        buffer_printf(&places, "%s%u:%s", places.size > 0 ? " " : "", *node, cpus ?: "");
    }
    recorder_add_property(recorder, PROPERTY_MEMORY_NODES, "%s", buffer_string(&places));
    return true;
}

uint32_t placement_node(pid_t tid, const struct record_access *access) {
    int node;
    bool is_exact = !(access->flags & (ACCESS_LACKS_ADDRESS | ACCESS_LACKS_INDEX));
    return is_exact && ask_node(tid, access->address, &node) && node >= 0 ? node + 1 : 0;
}
