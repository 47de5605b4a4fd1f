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
    VkBuffer buffer;
    VkDeviceMemory memory;
    struct result *results;
    uint32_t pair_count; /* of those that have been recorded */
    struct stamp_pair pairs[PAIR_COUNT];
};

void stamps_free(struct vulkan_device *device, struct stamps *stamps) {
    if (!stamps)
        return;
    device->DestroyCommandPool(device->handle, stamps->commands, NULL);
    device->DestroyQueryPool(device->handle, stamps->queries, NULL);
    device->DestroyBuffer(device->handle, stamps->buffer, NULL);
    device->FreeMemory(device->handle, stamps->memory, NULL);
    free(stamps);
}

static bool map_results(struct vulkan_device *device, struct stamps *stamps) {
    const VkMemoryPropertyFlags needed =
        VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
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
    VkBufferCreateInfo buffer = {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                 .size = PAIR_COUNT * sizeof(struct result),
                                 .usage = VK_BUFFER_USAGE_TRANSFER_DST_BIT};
    struct stamps *stamps = calloc(1, sizeof *stamps);
    if (!stamps)
        return NULL;
    /* A call that fails leaves its output undefined. */
    if (device->CreateQueryPool(device->handle, &queries, NULL, &stamps->queries))
        stamps->queries = VK_NULL_HANDLE;
    else if (device->CreateCommandPool(device->handle, &commands, NULL, &stamps->commands))
        stamps->commands = VK_NULL_HANDLE;
    else if (device->CreateBuffer(device->handle, &buffer, NULL, &stamps->buffer))
        stamps->buffer = VK_NULL_HANDLE;
    else if (map_results(device, stamps))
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

/* The first timestamp is at the bottom of the pipe too. So it follows the earlier batches, and the
 * semaphores that this one waits for, whichever stage they hold up. */
static bool record_pair(struct vulkan_device *device, struct stamps *stamps, uint32_t index) {
    const VkPipelineStageFlagBits stage = VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT;
    struct stamp_pair *pair = &stamps->pairs[index];
    if (!begin_commands(device, stamps, &pair->before))
        return false;
    device->CmdResetQueryPool(pair->before, stamps->queries, 2 * index, 2);
    device->CmdWriteTimestamp(pair->before, stage, stamps->queries, 2 * index);
    if (device->EndCommandBuffer(pair->before) || !begin_commands(device, stamps, &pair->after))
        return false;
    device->CmdWriteTimestamp(pair->after, stage, stamps->queries, 2 * index + 1);
    device->CmdCopyQueryPoolResults(pair->after, stamps->queries, 2 * index, 2, stamps->buffer,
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
    device->CmdPipelineBarrier(pair->after, VK_PIPELINE_STAGE_TRANSFER_BIT,
                               VK_PIPELINE_STAGE_HOST_BIT, 0, 0, NULL, 1, &to_host, 0, NULL);
    return !device->EndCommandBuffer(pair->after);
}

struct stamp_pair *stamps_take(struct vulkan_device *device, struct vulkan_queue *queue) {
    if (queue->has_failed || device->families[queue->family].timestampValidBits == 0)
        return NULL;
    struct stamps *stamps = queue->stamps = queue->stamps ?: stamps_new(device, queue->family);
    queue->has_failed = !stamps;
    if (!stamps)
        return NULL;
    uint32_t index = 0;
    while (index < stamps->pair_count && stamps->pairs[index].number)
        index++;
    if (index == PAIR_COUNT)
        return NULL;
    queue->has_failed = index == stamps->pair_count && !record_pair(device, stamps, index);
    if (queue->has_failed)
        return NULL;
    stamps->pair_count = MAX(stamps->pair_count, index + 1);
    struct result *result = &stamps->results[index];
    result->begin = result->has_begin = result->end = result->has_end = 0;
    stamps->pairs[index].number = device->work_count;
    stamps->pairs[index].submitted_ns = hook_clock_ns();
    return &stamps->pairs[index];
}

static void read_queue(const struct vulkan_device *device, uint32_t number) {
    struct stamps *stamps = device->queues[number].stamps;
    uint32_t bits = device->families[device->queues[number].family].timestampValidBits;
    for (uint32_t i = 0; stamps && i < stamps->pair_count; i++) {
        struct stamp_pair *pair = &stamps->pairs[i];
        const struct result *result = &stamps->results[i];
        if (!pair->number || !result->has_begin || !result->has_end || !result->begin ||
            !result->end)
            continue;
        uint64_t ticks = (result->end - result->begin) & UINT64_MAX >> (64 - MIN(bits, 64));
        report_work((struct frames_work){pair->number,
                                         (uint64_t)((long double)result->begin * device->tick_ns),
                                         (uint64_t)((double)ticks * device->tick_ns),
                                         pair->submitted_ns, hook_clock_ns(), device->id, number});
        pair->number = 0;
    }
}

void stamps_read(struct vulkan_device *device) {
    for (uint32_t i = 0; i < device->queue_count; i++)
        read_queue(device, i);
}
