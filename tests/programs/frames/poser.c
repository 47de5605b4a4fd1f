/* A Vulkan driver that passes all on to the one in POSER_DRIVER, but says that it is a GPU. It ends
 * the program at a copy of queries, which on a GPU makes the queue finish what came before. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <vulkan/vk_icd.h>

static PFN_vkGetPhysicalDeviceProperties get_properties;
static PFN_vkGetDeviceProcAddr find_in_device;

static void *find(const char *name) {
    return dlsym(dlopen(getenv("POSER_DRIVER"), RTLD_NOW), name);
}

static void pose(VkPhysicalDevice device, VkPhysicalDeviceProperties *out) {
    get_properties(device, out);
    out->deviceType = VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
}

static PFN_vkVoidFunction find_for_device(VkDevice device, const char *name) {
    return strcmp(name, "vkCmdCopyQueryPoolResults") == 0 ? abort : find_in_device(device, name);
}

VkResult vk_icdNegotiateLoaderICDInterfaceVersion(uint32_t *version) {
    return ((PFN_vk_icdNegotiateLoaderICDInterfaceVersion)find(__func__))(version);
}

PFN_vkVoidFunction vk_icdGetInstanceProcAddr(VkInstance instance, const char *name) {
    PFN_vkVoidFunction next = ((PFN_vkGetInstanceProcAddr)find(__func__))(instance, name);
    if (next && strcmp(name, "vkGetPhysicalDeviceProperties") == 0) {
        get_properties = (PFN_vkGetPhysicalDeviceProperties)next;
        return (PFN_vkVoidFunction)pose;
    }
    if (next && strcmp(name, "vkGetDeviceProcAddr") == 0) {
        find_in_device = (PFN_vkGetDeviceProcAddr)next;
        return (PFN_vkVoidFunction)find_for_device;
    }
    return next;
}
