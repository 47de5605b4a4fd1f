#include "frames/vulkan_stamps.h"

#include "base/macros.h"

#include <stdlib.h>

enum { PAIR_COUNT = 256 }; /* of a queue's batches in flight */

/* As vkCmdCopyQueryPoolResults writes two of them. */
struct result {
    _Atomic uint64_t begin, has_begin, end, has_end;
};

struct stamps {
    VkQueryPool queries;
    VkCommandPool commands;
    VkEvent was_reset; /* until then, the host must not ask for a query */
    VkBuffer buffer;
    VkDeviceMemory memory;
    struct result *results; /* only on the CPU */
    uint32_t pair_count;    /* of those that have been recorded */
    struct stamp_pair pairs[PAIR_COUNT];
    uint64_t last_ticks[PAIR_COUNT][2];
    uint32_t taken_count, read_count;
    uint32_t in_flight[PAIR_COUNT]; /* a ring of indexes, which those two count through */
};

void stamps_free(struct vulkan_device *device, struct stamps *stamps) {
    if (!stamps)
        return;
    device->DestroyCommandPool(device->handle, stamps->commands, NULL);
    device->DestroyQueryPool(device->handle, stamps->queries, NULL);
    device->DestroyEvent(device->handle, stamps->was_reset, NULL);
    device->DestroyBuffer(device->handle, stamps->buffer, NULL);
    device->FreeMemory(device->handle, stamps->memory, NULL);
    free(stamps);
}

static bool map_results(struct vulkan_device *device, struct stamps *stamps) {
    const VkMemoryPropertyFlags needed =
        VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    VkBufferCreateInfo about = {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                .size = PAIR_COUNT * sizeof(struct result),
                                .usage = VK_BUFFER_USAGE_TRANSFER_DST_BIT};
    VkBuffer buffer;
    if (device->CreateBuffer(device->handle, &about, NULL, &buffer))
        return false;
    stamps->buffer = buffer;
    VkMemoryRequirements needs;
    device->GetBufferMemoryRequirements(device->handle, stamps->buffer, &needs);
    for (uint32_t type = 0; type < device->memory.memoryTypeCount; type++) {
        if (!(needs.memoryTypeBits >> type & 1) ||
            (device->memory.memoryTypes[type].propertyFlags & needed) != needed)
            continue;
        VkMemoryAllocateInfo info = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, NULL, needs.size,
                                     type};
        VkDeviceMemory memory;
        if (device->AllocateMemory(device->handle, &info, NULL, &memory))
            return false;
        stamps->memory = memory;
        return !device->BindBufferMemory(device->handle, stamps->buffer, memory, 0) &&
               !device->MapMemory(device->handle, memory, 0, VK_WHOLE_SIZE, 0,
                                  (void **)&stamps->results);
    }
    return false;
}

static struct stamps *stamps_new(struct vulkan_device *device, uint32_t family) {
    VkQueryPoolCreateInfo queries = {VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                     .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                     .queryCount = 2 * PAIR_COUNT};
    VkCommandPoolCreateInfo commands = {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                        .queueFamilyIndex = family};
    VkEventCreateInfo event = {VK_STRUCTURE_TYPE_EVENT_CREATE_INFO};
    struct stamps *stamps = calloc(1, sizeof *stamps);
    if (!stamps)
        return NULL;
    /* A call that fails leaves its output undefined. */
    if (device->CreateQueryPool(device->handle, &queries, NULL, &stamps->queries))
        stamps->queries = VK_NULL_HANDLE;
    else if (device->CreateCommandPool(device->handle, &commands, NULL, &stamps->commands))
        stamps->commands = VK_NULL_HANDLE;
    else if (device->CreateEvent(device->handle, &event, NULL, &stamps->was_reset))
        stamps->was_reset = VK_NULL_HANDLE;
    else if (!device->is_on_cpu || map_results(device, stamps))
        return stamps;
    stamps_free(device, stamps);
    return NULL;
}

/* Without a fence a buffer never counts as done, so it must be fit for use while pending. */
static bool begin_commands(struct vulkan_device *device, struct stamps *stamps,
                           VkCommandBuffer *out) {
    VkCommandBufferAllocateInfo one = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, NULL,
                                       stamps->commands, VK_COMMAND_BUFFER_LEVEL_PRIMARY, 1};
    VkCommandBufferBeginInfo info = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                     .flags = VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT};
    return !device->AllocateCommandBuffers(device->handle, &one, out) &&
           !device->set_loader_data(device->handle, *out) &&
           !device->BeginCommandBuffer(*out, &info);
}

static void record_copy(struct vulkan_device *device, struct stamps *stamps, uint32_t index) {
    VkCommandBuffer commands = stamps->pairs[index].after;
    device->CmdCopyQueryPoolResults(commands, stamps->queries, 2 * index, 2, stamps->buffer,
                                    index * sizeof(struct result), sizeof(struct result) / 2,
                                    VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT |
                                        VK_QUERY_RESULT_WITH_AVAILABILITY_BIT);
    VkBufferMemoryBarrier to_host = {VK_STRUCTURE_TYPE_BUFFER_MEMORY_BARRIER,
                                     .srcAccessMask = VK_ACCESS_TRANSFER_WRITE_BIT,
                                     .dstAccessMask = VK_ACCESS_HOST_READ_BIT,
                                     .srcQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
                                     .dstQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
                                     .buffer = stamps->buffer,
                                     .offset = index * sizeof(struct result),
                                     .size = sizeof(struct result)};
    device->CmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TRANSFER_BIT, VK_PIPELINE_STAGE_HOST_BIT,
                               0, 0, NULL, 1, &to_host, 0, NULL);
}

/* The first timestamp is at the bottom of the pipe too. So it follows the earlier batches, and the
 * semaphores that this one waits for, whichever stage they hold up. Pair 0 resets the whole pool,
 * and so serves only once. */
static bool record_pair(struct vulkan_device *device, struct stamps *stamps, uint32_t index) {
    const VkPipelineStageFlagBits stage = VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT;
    struct stamp_pair *pair = &stamps->pairs[index];
    if (!begin_commands(device, stamps, &pair->before))
        return false;
    device->CmdResetQueryPool(pair->before, stamps->queries, 2 * index, index ? 2 : 2 * PAIR_COUNT);
    device->CmdWriteTimestamp(pair->before, stage, stamps->queries, 2 * index);
    if (device->EndCommandBuffer(pair->before) || !begin_commands(device, stamps, &pair->after))
        return false;
    device->CmdWriteTimestamp(pair->after, stage, stamps->queries, 2 * index + 1);
    if (stamps->results)
        record_copy(device, stamps, index);
    else if (index == 0)
        device->CmdSetEvent(pair->after, stamps->was_reset, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT);
    return !device->EndCommandBuffer(pair->after);
}

struct stamp_pair *stamps_take(struct vulkan_device *device, struct vulkan_queue *queue) {
    if (queue->has_failed || device->families[queue->family].timestampValidBits == 0)
        return NULL;
    struct stamps *stamps = queue->stamps = queue->stamps ?: stamps_new(device, queue->family);
    queue->has_failed = !stamps;
    if (!stamps)
        return NULL;
    uint32_t index = stamps->pair_count > 0;
    while (index < stamps->pair_count && stamps->pairs[index].number)
        index++;
    if (index == PAIR_COUNT)
        return NULL;
    queue->has_failed = index == stamps->pair_count && !record_pair(device, stamps, index);
    if (queue->has_failed)
        return NULL;
    stamps->pair_count = MAX(stamps->pair_count, index + 1);
    struct result *result = stamps->results ? &stamps->results[index] : NULL;
    if (result)
        result->begin = result->has_begin = result->end = result->has_end = 0;
    stamps->in_flight[stamps->taken_count++ % PAIR_COUNT] = index;
    stamps->pairs[index].number = device->work_count;
    stamps->pairs[index].submitted_ns = hook_clock_ns();
    return &stamps->pairs[index];
}

/* False if the batch is not done. */
static bool read_ticks(const struct vulkan_device *device, const struct stamps *stamps,
                       uint32_t index, uint64_t ticks[2]) {
    if (stamps->results) {
        const struct result *result = &stamps->results[index];
        bool is_done = result->has_begin && result->has_end;
        ticks[0] = result->begin, ticks[1] = result->end;
        return is_done && ticks[0] && ticks[1];
    }
    if (index == 0 && device->GetEventStatus(device->handle, stamps->was_reset) != VK_EVENT_SET)
        return false;
    /* Until the device reaches the batch, the queries still hold the results of their last use. */
    return device->GetQueryPoolResults(device->handle, stamps->queries, 2 * index, 2,
                                       2 * sizeof *ticks, ticks, sizeof *ticks,
                                       VK_QUERY_RESULT_64_BIT) == VK_SUCCESS &&
           ticks[0] != stamps->last_ticks[index][0] && ticks[1] != stamps->last_ticks[index][1];
}

/* Oldest first, up to one that is not done. */
static void read_queue(const struct vulkan_device *device, uint32_t number) {
    struct stamps *stamps = device->queues[number].stamps;
    uint32_t bits = device->families[device->queues[number].family].timestampValidBits;
    for (; stamps && stamps->read_count != stamps->taken_count; stamps->read_count++) {
        uint32_t index = stamps->in_flight[stamps->read_count % PAIR_COUNT];
        struct stamp_pair *pair = &stamps->pairs[index];
        uint64_t ticks[2];
        if (!read_ticks(device, stamps, index, ticks))
            return;
        memcpy(stamps->last_ticks[index], ticks, sizeof ticks);
        uint64_t length = (ticks[1] - ticks[0]) & UINT64_MAX >> (64 - MIN(bits, 64));
        report_work((struct frames_work){pair->number,
                                         (uint64_t)((long double)ticks[0] * device->tick_ns),
                                         (uint64_t)((double)length * device->tick_ns),
                                         pair->submitted_ns, hook_clock_ns(), device->id, number});
        pair->number = 0;
    }
}

void stamps_read(struct vulkan_device *device) {
    for (uint32_t i = 0; i < device->queue_count; i++)
        read_queue(device, i);
}
