/* Times batches: `inner` is what its own queries measure, and `outer` the time from letting each go
 * until it is done. Each is submitted before the semaphore that it waits for is signalled, so
 * whoever waits for the device hangs. */
#include <assert.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>
#include <vulkan/vulkan.h>

#define TYPE(name) VK_STRUCTURE_TYPE_##name
enum { SIZE = 8 << 20 };

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

static VkDevice open_device(VkInstance *instance) {
    VkApplicationInfo program = {TYPE(APPLICATION_INFO), .apiVersion = VK_API_VERSION_1_3};
    VkInstanceCreateInfo about = {TYPE(INSTANCE_CREATE_INFO), .pApplicationInfo = &program,
                                  .enabledExtensionCount = 1,
                                  .ppEnabledExtensionNames = (const char *[]){"VK_KHR_surface"}};
    assert(!vkCreateInstance(&about, NULL, instance));
    VkPhysicalDevice physical;
    vkEnumeratePhysicalDevices(*instance, &(uint32_t){1}, &physical);
    VkPhysicalDeviceVulkan13Features newer = {TYPE(PHYSICAL_DEVICE_VULKAN_1_3_FEATURES),
                                              .synchronization2 = 1};
    VkPhysicalDeviceVulkan12Features features = {TYPE(PHYSICAL_DEVICE_VULKAN_1_2_FEATURES), &newer,
                                                 .timelineSemaphore = 1};
    VkDeviceQueueCreateInfo queue = {TYPE(DEVICE_QUEUE_CREATE_INFO), .queueCount = 1,
                                     .pQueuePriorities = &(float){1}};
    VkDeviceCreateInfo info = {TYPE(DEVICE_CREATE_INFO),
                               &features,
                               0,
                               1,
                               &queue,
                               .enabledExtensionCount = 1,
                               .ppEnabledExtensionNames = (const char *[]){"VK_KHR_swapchain"}};
    VkDevice device;
    assert(!vkCreateDevice(physical, &info, NULL, &device));
    return device;
}

static VkCommandBuffer record(VkDevice device, VkCommandPool pool, VkQueryPool queries,
                              VkBuffer buffer) {
    VkCommandBuffer commands;
    vkAllocateCommandBuffers(
        device, &(VkCommandBufferAllocateInfo){TYPE(COMMAND_BUFFER_ALLOCATE_INFO), 0, pool, 0, 1},
        &commands);
    vkBeginCommandBuffer(commands, &(VkCommandBufferBeginInfo){TYPE(COMMAND_BUFFER_BEGIN_INFO)});
    vkCmdResetQueryPool(commands, queries, 0, 2);
    vkCmdWriteTimestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, queries, 0);
    vkCmdFillBuffer(commands, buffer, 0, SIZE, 1);
    vkCmdWriteTimestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, queries, 1);
    vkEndCommandBuffer(commands);
    return commands;
}

int main(void) {
    VkInstance instance;
    VkDevice device = open_device(&instance);
    VkQueue queue;
    VkBuffer buffer;
    VkDeviceMemory memory;
    VkQueryPool queries;
    VkCommandPool pool;
    VkSemaphore gate;
    vkGetDeviceQueue(device, 0, 0, &queue);
    vkCreateBuffer(device,
                   &(VkBufferCreateInfo){TYPE(BUFFER_CREATE_INFO), .size = SIZE,
                                         .usage = VK_BUFFER_USAGE_TRANSFER_DST_BIT},
                   NULL, &buffer);
    vkAllocateMemory(device, &(VkMemoryAllocateInfo){TYPE(MEMORY_ALLOCATE_INFO), 0, SIZE}, NULL,
                     &memory);
    vkBindBufferMemory(device, buffer, memory, 0);
    vkCreateQueryPool(
        device,
        &(VkQueryPoolCreateInfo){TYPE(QUERY_POOL_CREATE_INFO), 0, 0, VK_QUERY_TYPE_TIMESTAMP, 2},
        NULL, &queries);
    vkCreateCommandPool(device, &(VkCommandPoolCreateInfo){TYPE(COMMAND_POOL_CREATE_INFO)}, NULL,
                        &pool);
    VkSemaphoreTypeCreateInfo timeline = {TYPE(SEMAPHORE_TYPE_CREATE_INFO), 0,
                                          VK_SEMAPHORE_TYPE_TIMELINE};
    vkCreateSemaphore(device, &(VkSemaphoreCreateInfo){TYPE(SEMAPHORE_CREATE_INFO), &timeline},
                      NULL, &gate);
    VkCommandBufferSubmitInfo commands = {TYPE(COMMAND_BUFFER_SUBMIT_INFO), 0,
                                          record(device, pool, queries, buffer)};
    double inner = 0, outer = 0;
    for (uint64_t round = 1; round <= 8; round++) {
        VkSemaphoreSubmitInfo wait = {TYPE(SEMAPHORE_SUBMIT_INFO), 0, gate, round,
                                      VK_PIPELINE_STAGE_2_TRANSFER_BIT};
        VkSubmitInfo2 batches[] = {{TYPE(SUBMIT_INFO_2)},
                                   {TYPE(SUBMIT_INFO_2), 0, 0, 1, &wait, 1, &commands}};
        assert(!vkQueueSubmit2(queue, 2, batches, VK_NULL_HANDLE));
        usleep(10000);
        outer -= now();
        vkSignalSemaphore(device,
                          &(VkSemaphoreSignalInfo){TYPE(SEMAPHORE_SIGNAL_INFO), 0, gate, round});
        vkQueueWaitIdle(queue);
        outer += now();
        uint64_t ticks[2]; /* of a nanosecond, in lavapipe */
        assert(!vkGetQueryPoolResults(device, queries, 0, 2, 16, ticks, 8, VK_QUERY_RESULT_64_BIT));
        inner += (ticks[1] - ticks[0]) / 1e9;
    }
    printf("truth inner %f\ntruth outer %f\n", inner, outer);
    vkDestroySemaphore(device, gate, NULL);
    vkDestroyCommandPool(device, pool, NULL);
    vkDestroyQueryPool(device, queries, NULL);
    vkDestroyBuffer(device, buffer, NULL);
    vkFreeMemory(device, memory, NULL);
    vkDestroyDevice(device, NULL);
    vkDestroyInstance(instance, NULL);
    return 0;
}
