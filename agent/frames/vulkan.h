/* What the parts of the Vulkan layer know of a device. */
#pragma once

#include "frames/report.h"

#define VK_NO_PROTOTYPES
#include <pthread.h>
#include <vulkan/vk_layer.h>

/* clang-format off */
#define EACH_DEVICE_FUNCTION(F)                                                                    \
    F(GetDeviceProcAddr) F(DestroyDevice) F(GetDeviceQueue) F(GetDeviceQueue2)                     \
    F(CreateSwapchainKHR) F(DestroySwapchainKHR) F(QueuePresentKHR)                                \
    F(AcquireNextImageKHR) F(AcquireNextImage2KHR) F(WaitForPresentKHR)                            \
    F(QueueSubmit) F(QueueSubmit2) F(QueueSubmit2KHR)                                              \
    F(WaitForFences) F(WaitSemaphores) F(WaitSemaphoresKHR) F(QueueWaitIdle) F(DeviceWaitIdle)     \
    F(CreateQueryPool) F(DestroyQueryPool) F(CreateCommandPool) F(DestroyCommandPool)              \
    F(CreateBuffer) F(DestroyBuffer) F(GetBufferMemoryRequirements) F(BindBufferMemory)            \
    F(AllocateMemory) F(FreeMemory) F(MapMemory)                                                   \
    F(CreateEvent) F(DestroyEvent) F(CmdSetEvent) F(GetEventStatus) F(GetQueryPoolResults)         \
    F(AllocateCommandBuffers) F(BeginCommandBuffer) F(EndCommandBuffer)                            \
    F(CmdResetQueryPool) F(CmdWriteTimestamp) F(CmdCopyQueryPoolResults) F(CmdPipelineBarrier)
/* clang-format on */

enum { VULKAN_MAX_FAMILIES = 16, VULKAN_MAX_QUEUES = 64, VULKAN_MAX_SWAPCHAINS = 64 };

struct vulkan_queue {
    VkQueue handle;
    uint32_t family;
    struct stamps *stamps; /* NULL until it is first timed */
    bool has_failed;
};

/* The start of what the layer keeps for an instance or a device. */
struct dispatchable {
    struct dispatchable *next;
    void *key; /* the loader's table, which the object's children point to as well */
};

struct vulkan_device {
    struct dispatchable link;
    VkDevice handle;
#define DECLARE(name) PFN_vk##name name;
    EACH_DEVICE_FUNCTION(DECLARE) /* of the next layer */
#undef DECLARE
    PFN_vkSetDeviceLoaderData set_loader_data;
    uint32_t id; /* 0 unless it can present */
    enum frame_timing timing;
    bool is_on_cpu;
    double tick_ns;
    VkPhysicalDeviceMemoryProperties memory;
    VkQueueFamilyProperties families[VULKAN_MAX_FAMILIES];

    pthread_mutex_t lock; /* of the rest; never held across a call that may wait */
    uint64_t work_count;
    uint32_t queue_count;
    struct vulkan_queue queues[VULKAN_MAX_QUEUES];
    struct {
        VkSwapchainKHR handle;
        VkSurfaceKHR surface;
    } swapchains[VULKAN_MAX_SWAPCHAINS];
};

/* Of a VkDevice or a VkQueue. */
struct vulkan_device *vulkan_device_of(const void *handle);

/* The layer's version of a function of devices, or NULL. */
PFN_vkVoidFunction vulkan_find_hook(const char *name);

static inline bool vulkan_is_named(const char *name, const char *wanted) {
    return strlen(name) == strlen(wanted) && memcmp(name, wanted, strlen(name)) == 0;
}
