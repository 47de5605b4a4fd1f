#include "collect/machine.h"

#include "base/file.h"
#include "base/memory.h"
#include "collect/procfs.h"
#include "trace/property.h"

#include <sched.h>
#include <sys/utsname.h>

#define CPU_FOLDER "/sys/devices/system/cpu"

void machine_add_allowed_cpus(cpu_list *cpus) {
    cpu_set_t allowed[CPU_NUMBER_LIMIT / CPU_SETSIZE];
    if (sched_getaffinity(0, sizeof allowed, allowed) != 0)
        return;
    for (uint32_t cpu = 0; cpu < CPU_NUMBER_LIMIT; cpu++)
        if (CPU_ISSET_S(cpu, sizeof allowed, allowed))
            cpu_list_add(cpus, cpu);
}

cpu_list machine_cpus(void) {
    cpu_list cpus = {0};
    AUTO(free) char *online = file_read_text(CPU_FOLDER "/online");
    if (online)
        cpu_list_parse(online, &cpus);
    machine_add_allowed_cpus(&cpus); /* some containers show a made-up list, or no /sys at all */
    return cpus;
}

static long read_topology(uint32_t cpu, const char *name, long otherwise) {
    AUTO(free) char *path = string_format(CPU_FOLDER "/cpu%u/topology/%s", cpu, name);
    return file_read_number(path, otherwise);
}

void machine_record_allowed_cpus(struct recorder *recorder, const cpu_list *cpus) {
    AUTO(buffer) struct buffer list = {0};
    number_list_write(cpus, SIZE_MAX, &list);
    recorder_add_property(recorder, PROPERTY_ALLOWED_CPUS, "%zu", cpus->count);
    recorder_add_property(recorder, PROPERTY_ALLOWED_CPU_LIST, "%s", buffer_string(&list));
}

static void describe_topology(struct recorder *recorder) {
    AUTO(vector) cpu_list cpus = machine_cpus();
    AUTO(vector) cpu_list allowed = {0};
    machine_add_allowed_cpus(&allowed);
    AUTO(map) struct map cores = {0};
    AUTO(buffer) struct buffer places = {0};
    vector_each (cpu, &cpus) {
        long package = MAX(read_topology(*cpu, "physical_package_id", 0), 0);
        /* `core_id` can repeat within a package, so a core goes by its first CPU. */
        long core = read_topology(*cpu, "thread_siblings_list", *cpu);
        map_put(&cores, core, 1);
        buffer_printf(&places, "%s%u:%ld:%ld", places.size > 0 ? " " : "", *cpu, package, core);
    }
    recorder_add_property(recorder, PROPERTY_LOGICAL_CPUS, "%zu", cpus.count);
    recorder_add_property(recorder, PROPERTY_PHYSICAL_CORES, "%zu", cores.count);
    machine_record_allowed_cpus(recorder, &allowed);
    recorder_add_property(recorder, PROPERTY_CPU_CORES, "%s", buffer_string(&places));
}

/* Of the first CPU. The kernel lists caches by level, and gives their sizes as "48K". */
static void describe_caches(struct recorder *recorder) {
    AUTO(buffer) struct buffer sizes = {0};
    for (unsigned index = 0;; index++) {
        AUTO(free) char *size_path = string_format(CPU_FOLDER "/cpu0/cache/index%u/size", index);
        AUTO(free) char *type = file_read_text(CPU_FOLDER "/cpu0/cache/index%u/type", index);
        long kilobytes = file_read_number(size_path, 0);
        if (!type || kilobytes <= 0)
            break;
        if (strcmp(type, "Instruction") != 0)
            buffer_printf(&sizes, "%s%ld", sizes.size > 0 ? " " : "", kilobytes * 1024);
    }
    recorder_add_property(recorder, PROPERTY_CACHE_SIZES, "%s", buffer_string(&sizes));
}

static void copy_field(struct recorder *recorder, const char *property, const char *text,
                       const char *key) {
    AUTO(free) char *value = procfs_field(text, key);
    if (value)
        recorder_add_property(recorder, property, "%s", value);
}

/* Arm's have numbers in place of a name. A program starts with the default length of vectors. */
static void describe_arm_cpu(struct recorder *recorder, const char *info) {
    AUTO(free) char *maker = procfs_field(info, "CPU implementer");
    AUTO(free) char *part = procfs_field(info, "CPU part");
    if (maker && part)
        recorder_add_property(recorder, PROPERTY_CPU_NAME, "Arm, implementer %s, part %s", maker,
                              part);
    copy_field(recorder, PROPERTY_CPU_FLAGS, info, "Features");
    long bytes = file_read_number("/proc/sys/abi/sve_default_vector_length", 0);
    if (bytes > 0)
        recorder_add_property(recorder, PROPERTY_SCALABLE_BITS, "%ld", 8 * bytes);
}

static void describe_cpu(struct recorder *recorder) {
    AUTO(free) char *info = file_read_text("/proc/cpuinfo");
    copy_field(recorder, PROPERTY_CPU_NAME, info, "model name");
    copy_field(recorder, PROPERTY_CPU_FLAGS, info, "flags");
    describe_arm_cpu(recorder, info);
    AUTO(free) char *megahertz = procfs_field(info, "cpu MHz");
    long kilohertz = file_read_number(CPU_FOLDER "/cpu0/cpufreq/base_frequency",
                                      megahertz ? (long)(strtod(megahertz, NULL) * 1000) : 0);
    if (kilohertz > 0)
        recorder_add_property(recorder, PROPERTY_CPU_FREQUENCY, "%ld", kilohertz * 1000);
}

void machine_describe(struct recorder *recorder) {
    struct utsname names;
    uname(&names);
    recorder_add_property(recorder, PROPERTY_HOST, "%s", names.nodename);
    recorder_add_property(recorder, PROPERTY_KERNEL, "%s", names.release);
    recorder_add_property(recorder, PROPERTY_ARCHITECTURE, "%s", names.machine);
    AUTO(free) char *release = file_read_text("/etc/os-release");
    copy_field(recorder, PROPERTY_SYSTEM, release, "PRETTY_NAME");
    describe_cpu(recorder);
    describe_topology(recorder);
    describe_caches(recorder);
}
