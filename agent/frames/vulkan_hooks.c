/* The layer's versions of the functions of a device that can present. */
#include "base/macros.h"
#include "frames/vulkan_stamps.h"

#include <stdlib.h>

static struct vulkan_queue *find_queue(struct vulkan_device *device, VkQueue handle) {
    for (uint32_t i = 0; i < device->queue_count; i++)
        if (device->queues[i].handle == handle)
            return &device->queues[i];
    return NULL;
}

static void add_queue(struct vulkan_device *device, VkQueue handle, uint32_t family) {
    pthread_mutex_lock(&device->lock);
    if (handle && !find_queue(device, handle) && device->queue_count < VULKAN_MAX_QUEUES &&
        family < VULKAN_MAX_FAMILIES)
        device->queues[device->queue_count++] = (struct vulkan_queue){handle, family};
    pthread_mutex_unlock(&device->lock);
}

static void hook_GetDeviceQueue(VkDevice handle, uint32_t family, uint32_t index, VkQueue *out) {
    struct vulkan_device *device = vulkan_device_of(handle);
    device->GetDeviceQueue(handle, family, index, out);
    add_queue(device, *out, family);
}

static void hook_GetDeviceQueue2(VkDevice handle, const VkDeviceQueueInfo2 *info, VkQueue *out) {
    struct vulkan_device *device = vulkan_device_of(handle);
    device->GetDeviceQueue2(handle, info, out);
    add_queue(device, *out, info->queueFamilyIndex);
}

/* The index of a swapchain, or of a free place for VK_NULL_HANDLE; else VULKAN_MAX_SWAPCHAINS. */
static size_t find_swapchain(const struct vulkan_device *device, VkSwapchainKHR handle) {
    size_t index = 0;
    while (index < VULKAN_MAX_SWAPCHAINS && device->swapchains[index].handle != handle)
        index++;
    return index;
}

static void replace_swapchain(struct vulkan_device *device, VkSwapchainKHR old,
                              VkSwapchainKHR handle, VkSurfaceKHR surface) {
    pthread_mutex_lock(&device->lock);
    size_t index = find_swapchain(device, old);
    if (index < VULKAN_MAX_SWAPCHAINS) {
        device->swapchains[index].handle = handle;
        device->swapchains[index].surface = surface;
    }
    pthread_mutex_unlock(&device->lock);
}

static VkResult hook_CreateSwapchainKHR(VkDevice handle, const VkSwapchainCreateInfoKHR *info,
                                        const VkAllocationCallbacks *allocator,
                                        VkSwapchainKHR *out) {
    struct vulkan_device *device = vulkan_device_of(handle);
    VkResult result = device->CreateSwapchainKHR(handle, info, allocator, out);
    if (result == VK_SUCCESS)
        replace_swapchain(device, VK_NULL_HANDLE, *out, info->surface);
    return result;
}

static void hook_DestroySwapchainKHR(VkDevice handle, VkSwapchainKHR swapchain,
                                     const VkAllocationCallbacks *allocator) {
    struct vulkan_device *device = vulkan_device_of(handle);
    replace_swapchain(device, swapchain, VK_NULL_HANDLE, VK_NULL_HANDLE);
    device->DestroySwapchainKHR(handle, swapchain, allocator);
}

/* Frames go by the surface, which outlasts the swapchains of a window that is resized. */
static VkResult hook_QueuePresentKHR(VkQueue queue, const VkPresentInfoKHR *info) {
    struct vulkan_device *device = vulkan_device_of(queue);
    if (!report_is_wanted())
        return device->QueuePresentKHR(queue, info);
    struct frames_present present = report_presenting(FRAMES_VULKAN);
    VkResult result = device->QueuePresentKHR(queue, info);
    report_presented(&present);
    pthread_mutex_lock(&device->lock);
    stamps_read(device);
    present.device = device->id;
    present.timing = device->timing;
    present.work_count = device->work_count;
    for (uint32_t i = 0; i < info->swapchainCount; i++) {
        size_t index = find_swapchain(device, info->pSwapchains[i]);
        present.surface = index < VULKAN_MAX_SWAPCHAINS
                              ? (uint64_t)device->swapchains[index].surface
                              : (uint64_t)info->pSwapchains[i];
        if (result >= VK_SUCCESS || (info->pResults && info->pResults[i] >= VK_SUCCESS))
            report_frame(&present);
    }
    pthread_mutex_unlock(&device->lock);
    return result;
}

/* Any other extension may count the command buffers, or forbid queries among them. */
static bool is_plain(const void *chain) {
    for (const VkBaseInStructure *next = chain; next; next = next->pNext)
        if (next->sType != VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO &&
            (next->sType != VK_STRUCTURE_TYPE_PROTECTED_SUBMIT_INFO ||
             ((const VkProtectedSubmitInfo *)next)->protectedSubmit))
            return false;
    return true;
}

/* Counts a batch as work, and gives the pair to put around it, or NULL. What queues for transfers
 * or video do is no part of a frame's time. */
static const struct stamp_pair *add_work(struct vulkan_device *device, VkQueue handle,
                                         bool can_be_timed) {
    const struct stamp_pair *pair = NULL;
    pthread_mutex_lock(&device->lock);
    struct vulkan_queue *queue = find_queue(device, handle);
    if (!queue || (device->families[queue->family].queueFlags &
                   (VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT))) {
        device->work_count++;
        stamps_read(device);
        pair = queue && can_be_timed ? stamps_take(device, queue) : NULL;
    }
    pthread_mutex_unlock(&device->lock);
    return pair;
}

static bool is_timed(const struct vulkan_device *device, uint32_t batch_count) {
    return batch_count > 0 && device->timing == FRAME_BUSY && report_is_wanted();
}

static VkResult hook_QueueSubmit(VkQueue queue, uint32_t count, const VkSubmitInfo *batches,
                                 VkFence fence) {
    struct vulkan_device *device = vulkan_device_of(queue);
    size_t size = count * sizeof *batches;
    for (uint32_t i = 0; i < count; i++)
        size += (batches[i].commandBufferCount + 2) * sizeof(VkCommandBuffer);
    VkSubmitInfo *copies = is_timed(device, count) ? malloc(size) : NULL;
    if (!copies)
        return device->QueueSubmit(queue, count, batches, fence);
    VkCommandBuffer *list = (VkCommandBuffer *)(copies + count);
    for (uint32_t i = 0; i < count; i++) {
        copies[i] = batches[i];
        uint32_t length = batches[i].commandBufferCount;
        const struct stamp_pair *pair =
            length > 0 ? add_work(device, queue, is_plain(batches[i].pNext)) : NULL;
        if (!pair)
            continue;
        list[0] = pair->before;
        memcpy(list + 1, batches[i].pCommandBuffers, length * sizeof(VkCommandBuffer));
        list[length + 1] = pair->after;
        copies[i].pCommandBuffers = list;
        list += copies[i].commandBufferCount = length + 2;
    }
    VkResult result = device->QueueSubmit(queue, count, copies, fence);
    free(copies);
    return result;
}

static VkResult hook_QueueSubmit2(VkQueue queue, uint32_t count, const VkSubmitInfo2 *batches,
                                  VkFence fence) {
    const VkStructureType type = VK_STRUCTURE_TYPE_COMMAND_BUFFER_SUBMIT_INFO;
    struct vulkan_device *device = vulkan_device_of(queue);
    PFN_vkQueueSubmit2 submit = device->QueueSubmit2KHR ?: device->QueueSubmit2;
    size_t size = count * sizeof *batches;
    for (uint32_t i = 0; i < count; i++)
        size += (batches[i].commandBufferInfoCount + 2) * sizeof(VkCommandBufferSubmitInfo);
    VkSubmitInfo2 *copies = is_timed(device, count) ? malloc(size) : NULL;
    if (!copies)
        return submit(queue, count, batches, fence);
    VkCommandBufferSubmitInfo *list = (VkCommandBufferSubmitInfo *)(copies + count);
    for (uint32_t i = 0; i < count; i++) {
        copies[i] = batches[i];
        uint32_t length = batches[i].commandBufferInfoCount;
        const struct stamp_pair *pair =
            length > 0 ? add_work(device, queue, !batches[i].flags && !batches[i].pNext) : NULL;
        if (!pair)
            continue;
        list[0] = (VkCommandBufferSubmitInfo){type, NULL, pair->before};
        memcpy(list + 1, batches[i].pCommandBufferInfos, length * sizeof *list);
        list[length + 1] = (VkCommandBufferSubmitInfo){type, NULL, pair->after};
        copies[i].pCommandBufferInfos = list;
        list += copies[i].commandBufferInfoCount = length + 2;
    }
    VkResult result = submit(queue, count, copies, fence);
    free(copies);
    return result;
}

#define HOOK_WAIT(name, report, parameters, ...)                                                   \
    static VkResult hook_##name parameters {                                                       \
        uint64_t since_ns = report_is_wanted() ? hook_clock_ns() : 0;                              \
        VkResult result = vulkan_device_of(handle)->name(handle, ##__VA_ARGS__);                   \
        if (since_ns)                                                                              \
            report(since_ns);                                                                      \
        return result;                                                                             \
    }

HOOK_WAIT(AcquireNextImageKHR, report_image_wait,
          (VkDevice handle, VkSwapchainKHR a, uint64_t b, VkSemaphore c, VkFence d, uint32_t *e), a,
          b, c, d, e)
HOOK_WAIT(AcquireNextImage2KHR, report_image_wait,
          (VkDevice handle, const VkAcquireNextImageInfoKHR *a, uint32_t *b), a, b)
HOOK_WAIT(WaitForPresentKHR, report_image_wait,
          (VkDevice handle, VkSwapchainKHR a, uint64_t b, uint64_t c), a, b, c)
HOOK_WAIT(WaitForFences, report_gpu_wait,
          (VkDevice handle, uint32_t a, const VkFence *b, VkBool32 c, uint64_t d), a, b, c, d)
HOOK_WAIT(WaitSemaphores, report_gpu_wait,
          (VkDevice handle, const VkSemaphoreWaitInfo *a, uint64_t b), a, b)
HOOK_WAIT(WaitSemaphoresKHR, report_gpu_wait,
          (VkDevice handle, const VkSemaphoreWaitInfo *a, uint64_t b), a, b)
HOOK_WAIT(QueueWaitIdle, report_gpu_wait, (VkQueue handle))
HOOK_WAIT(DeviceWaitIdle, report_gpu_wait, (VkDevice handle))

PFN_vkVoidFunction vulkan_find_hook(const char *name) {
#define ROW(name)                                                                                  \
    { "vk" #name, (PFN_vkVoidFunction)hook_##name }
    static const struct {
        const char *name;
        PFN_vkVoidFunction function;
    } hooks[] = {
        ROW(GetDeviceQueue),      ROW(GetDeviceQueue2),
        ROW(CreateSwapchainKHR),  ROW(DestroySwapchainKHR),
        ROW(QueuePresentKHR),     ROW(QueueSubmit),
        ROW(QueueSubmit2),        {"vkQueueSubmit2KHR", (PFN_vkVoidFunction)hook_QueueSubmit2},
        ROW(AcquireNextImageKHR), ROW(AcquireNextImage2KHR),
        ROW(WaitForPresentKHR),   ROW(WaitForFences),
        ROW(WaitSemaphores),      ROW(WaitSemaphoresKHR),
        ROW(QueueWaitIdle),       ROW(DeviceWaitIdle),
    };
    for (size_t i = 0; i < COUNT_OF(hooks); i++)
        if (vulkan_is_named(name, hooks[i].name))
            return hooks[i].function;
    return NULL;
}
