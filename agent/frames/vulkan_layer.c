/* The layer's place in the loader's chains of instances and devices. */
#include "base/macros.h"
#include "frames/vulkan_stamps.h"
#include "system.h"

#include <stdlib.h>

struct instance {
    struct dispatchable link;
    VkInstance handle;
    PFN_vkGetInstanceProcAddr find;
    PFN_vkDestroyInstance DestroyInstance;
    PFN_vkGetPhysicalDeviceProperties GetPhysicalDeviceProperties;
    PFN_vkGetPhysicalDeviceMemoryProperties GetPhysicalDeviceMemoryProperties;
    PFN_vkGetPhysicalDeviceQueueFamilyProperties GetPhysicalDeviceQueueFamilyProperties;
};

static pthread_mutex_t list_lock = PTHREAD_MUTEX_INITIALIZER;
static struct dispatchable *list;

static void add_to_list(struct dispatchable *link, const void *handle) {
    pthread_mutex_lock(&list_lock);
    *link = (struct dispatchable){list, *(void *const *)handle};
    list = link;
    pthread_mutex_unlock(&list_lock);
}

static void *find_in_list(const void *handle, bool removes) {
    pthread_mutex_lock(&list_lock);
    struct dispatchable **place = &list;
    while (*place && (*place)->key != *(void *const *)handle)
        place = &(*place)->next;
    struct dispatchable *link = *place;
    if (link && removes)
        *place = link->next;
    pthread_mutex_unlock(&list_lock);
    return link;
}

struct vulkan_device *vulkan_device_of(const void *handle) {
    return find_in_list(handle, false);
}

/* The loader's structures for instances and for devices begin alike. */
static void *find_loader_info(const void *chain, VkStructureType type, VkLayerFunction function) {
    const VkLayerInstanceCreateInfo *info = chain;
    while (info && (info->sType != type || info->function != function))
        info = info->pNext;
    return (void *)info;
}

static VkResult create_instance(const VkInstanceCreateInfo *info,
                                const VkAllocationCallbacks *allocator, VkInstance *out) {
    VkLayerInstanceCreateInfo *chain = find_loader_info(
        info->pNext, VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO, VK_LAYER_LINK_INFO);
    struct instance *instance = chain ? calloc(1, sizeof *instance) : NULL;
    if (!instance)
        return VK_ERROR_OUT_OF_HOST_MEMORY;
    instance->find = chain->u.pLayerInfo->pfnNextGetInstanceProcAddr;
    chain->u.pLayerInfo = chain->u.pLayerInfo->pNext;
    VkResult result =
        ((PFN_vkCreateInstance)instance->find(NULL, "vkCreateInstance"))(info, allocator, out);
    if (result != VK_SUCCESS) {
        free(instance);
        return result;
    }
    instance->handle = *out;
#define FIND(name) instance->name = (PFN_vk##name)instance->find(*out, "vk" #name)
    FIND(DestroyInstance);
    FIND(GetPhysicalDeviceProperties);
    FIND(GetPhysicalDeviceMemoryProperties);
    FIND(GetPhysicalDeviceQueueFamilyProperties);
#undef FIND
    add_to_list(&instance->link, *out);
    return result;
}

static void destroy_instance(VkInstance handle, const VkAllocationCallbacks *allocator) {
    struct instance *instance = handle ? find_in_list(handle, true) : NULL;
    if (instance)
        instance->DestroyInstance(handle, allocator);
    free(instance);
}

static bool can_present(const VkDeviceCreateInfo *info) {
    for (uint32_t i = 0; i < info->enabledExtensionCount; i++)
        if (vulkan_is_named(info->ppEnabledExtensionNames[i], VK_KHR_SWAPCHAIN_EXTENSION_NAME))
            return true;
    return false;
}

static bool is_group(const VkDeviceCreateInfo *info) {
    for (const VkBaseInStructure *next = info->pNext; next; next = next->pNext)
        if (next->sType == VK_STRUCTURE_TYPE_DEVICE_GROUP_DEVICE_CREATE_INFO)
            return ((const VkDeviceGroupDeviceCreateInfo *)next)->physicalDeviceCount > 1;
    return false;
}

static void describe_device(struct vulkan_device *device, const struct instance *instance,
                            VkPhysicalDevice physical, const VkDeviceCreateInfo *info) {
    VkPhysicalDeviceProperties properties;
    instance->GetPhysicalDeviceProperties(physical, &properties);
    instance->GetPhysicalDeviceMemoryProperties(physical, &device->memory);
    uint32_t count = 0;
    instance->GetPhysicalDeviceQueueFamilyProperties(physical, &count, NULL);
    count = MIN(count, VULKAN_MAX_FAMILIES);
    instance->GetPhysicalDeviceQueueFamilyProperties(physical, &count, device->families);
    bool has_timestamps = false;
    for (uint32_t i = 0; i < count; i++)
        has_timestamps |= device->families[i].timestampValidBits > 0;
    const VkLayerDeviceCreateInfo *callback = find_loader_info(
        info->pNext, VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO, VK_LOADER_DATA_CALLBACK);
    device->set_loader_data = callback ? callback->u.pfnSetDeviceLoaderData : NULL;
    device->tick_ns = properties.limits.timestampPeriod;
    device->timing = is_group(info)               ? FRAME_DEVICE_GROUP
                     : has_timestamps && callback ? FRAME_BUSY
                                                  : FRAME_NO_TIMESTAMPS;
    device->is_on_cpu = properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU;
    device->id = report_device(FRAMES_VULKAN, properties.deviceName, device->is_on_cpu);
}

static VkResult create_device(VkPhysicalDevice physical, const VkDeviceCreateInfo *info,
                              const VkAllocationCallbacks *allocator, VkDevice *out) {
    const struct instance *instance = find_in_list(physical, false);
    VkLayerDeviceCreateInfo *chain = find_loader_info(
        info->pNext, VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO, VK_LAYER_LINK_INFO);
    struct vulkan_device *device = instance && chain ? calloc(1, sizeof *device) : NULL;
    if (!device)
        return VK_ERROR_OUT_OF_HOST_MEMORY;
    VkLayerDeviceLink next = *chain->u.pLayerInfo;
    chain->u.pLayerInfo = next.pNext;
    VkResult result = ((PFN_vkCreateDevice)next.pfnNextGetInstanceProcAddr(
        instance->handle, "vkCreateDevice"))(physical, info, allocator, out);
    if (result != VK_SUCCESS) {
        free(device);
        return result;
    }
    device->handle = *out;
#define FIND(name) device->name = (PFN_vk##name)next.pfnNextGetDeviceProcAddr(*out, "vk" #name);
    EACH_DEVICE_FUNCTION(FIND)
#undef FIND
    device->GetDeviceProcAddr = next.pfnNextGetDeviceProcAddr;
    pthread_mutex_init(&device->lock, NULL);
    if (can_present(info) && report_is_wanted())
        describe_device(device, instance, physical, info);
    add_to_list(&device->link, *out);
    return result;
}

static void destroy_device(VkDevice handle, const VkAllocationCallbacks *allocator) {
    struct vulkan_device *device = handle ? find_in_list(handle, true) : NULL;
    if (!device)
        return;
    stamps_read(device);
    for (uint32_t i = 0; i < device->queue_count; i++)
        stamps_free(device, device->queues[i].stamps);
    device->DestroyDevice(handle, allocator);
    pthread_mutex_destroy(&device->lock);
    free(device);
}

static PFN_vkVoidFunction find_device_function(VkDevice handle, const char *name) {
    if (vulkan_is_named(name, "vkGetDeviceProcAddr"))
        return (PFN_vkVoidFunction)find_device_function;
    if (vulkan_is_named(name, "vkDestroyDevice"))
        return (PFN_vkVoidFunction)destroy_device;
    const struct vulkan_device *device = handle ? vulkan_device_of(handle) : NULL;
    PFN_vkVoidFunction next = device ? device->GetDeviceProcAddr(handle, name) : NULL;
    return next && device->id ? vulkan_find_hook(name) ?: next : next;
}

static PFN_vkVoidFunction find_instance_function(VkInstance handle, const char *name) {
    static const struct {
        const char *name;
        PFN_vkVoidFunction function;
    } own[] = {
        {"vkGetInstanceProcAddr", (PFN_vkVoidFunction)find_instance_function},
        {"vkGetDeviceProcAddr", (PFN_vkVoidFunction)find_device_function},
        {"vkCreateInstance", (PFN_vkVoidFunction)create_instance},
        {"vkDestroyInstance", (PFN_vkVoidFunction)destroy_instance},
        {"vkCreateDevice", (PFN_vkVoidFunction)create_device},
    };
    for (size_t i = 0; i < COUNT_OF(own); i++)
        if (vulkan_is_named(name, own[i].name))
            return own[i].function;
    const struct instance *instance = handle ? find_in_list(handle, false) : NULL;
    return instance ? instance->find(handle, name) : NULL;
}

/* The manifest gives this name. The usual one, in a preloaded library, would stand in for that of
 * other layers. */
EXPORTED VkResult attune_negotiate_layer(VkNegotiateLayerInterface *interface);
VkResult attune_negotiate_layer(VkNegotiateLayerInterface *interface) {
    if (interface->loaderLayerInterfaceVersion < 2)
        return VK_ERROR_INITIALIZATION_FAILED;
    interface->loaderLayerInterfaceVersion = 2;
    interface->pfnGetInstanceProcAddr = find_instance_function;
    interface->pfnGetDeviceProcAddr = find_device_function;
    interface->pfnGetPhysicalDeviceProcAddr = NULL;
    return VK_SUCCESS;
}
