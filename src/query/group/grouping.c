#include "query/group/grouping.h"

#define ENTRY(table, id) (&subject->profile->table.items[id])
#define FUNCTION ENTRY(functions, subject->frame->function)
#define LOOP ENTRY(loops, subject->frame->loop)
#define THREAD ENTRY(threads, subject->ids[DIMENSION_THREAD])
#define CPU ENTRY(cpus, subject->ids[DIMENSION_CPU])
#define INTERVAL(dimension) ENTRY(timed.intervals, subject->ids[DIMENSION_##dimension])
#define TOPIC(dimension) ENTRY(timed.topics, INTERVAL(dimension)->topic)
#define CONSTRUCT ENTRY(timed.regions, ENTRY(timed.parts, INTERVAL(REGION)->part)->region)
#define CALLEE ENTRY(callees, subject->ids[DIMENSION_CALLEE])
#define QUEUE ENTRY(gpu_queues, subject->ids[DIMENSION_GPU_QUEUE])
#define ACCESSED ENTRY(memory.accesses, subject->ids[DIMENSION_ACCESS])
#define OBJECT ENTRY(memory.objects, ACCESSED->datum.object)
#define SITE ENTRY(memory.sites, ACCESSED->site)
#define IN_TASK(name) (subject->ids[DIMENSION_TASK] ? (name) : subject->profile->timed.outside_task)
#define IF_BLAMED(dimension, name)                                                                 \
    (subject->ids[DIMENSION_##dimension] ? (name) : subject->profile->no_blocker)

/* What names the frame's loop. Of a marker's time it is not known whether it is in one. */
static const struct profile_function *loop_row(const struct subject *subject) {
    bool is_marker = ENTRY(modules, FUNCTION->module)->role == ROLE_MARKER;
    return is_marker ? FUNCTION : ENTRY(functions, LOOP->function);
}

/* The function that the frame's code was compiled into. One block may hold several inlined ones. */
static const struct profile_function *host_of(const struct subject *subject) {
    return ENTRY(functions, profile_host_function(subject->profile, subject->frame->location));
}

static const struct frame *blocker_frame(const struct subject *subject) {
    static const struct frame none;
    uint32_t stack = subject->ids[DIMENSION_BLOCKER];
    return stack ? paths_blamed_frame(subject->paths, subject->profile, stack) : &none;
}

#define ATTRIBUTE(name, title, unit, dimension, expression, ...)                                   \
    static uint64_t read_##name(const struct subject *subject) { return expression; }              \
    static const struct attribute name = {title, UNIT_##unit, DIMENSION_##dimension, read_##name,  \
                                          __VA_ARGS__}
#define OF_FUNCTION(name, title, unit, expression)                                                 \
    ATTRIBUTE(name, title, unit, STACK, expression, .is_of_function = true)

OF_FUNCTION(function, "Function", SYMBOL, FUNCTION->name);
OF_FUNCTION(source_function, "Source Function", SYMBOL, FUNCTION->name);
OF_FUNCTION(linkage_name, "Function", TEXT, FUNCTION->linkage_name);
OF_FUNCTION(full_name, "Function (Full)", SYMBOL, FUNCTION->full_name);
OF_FUNCTION(function_file, "Source File", TEXT, ENTRY(files, FUNCTION->file)->name);
OF_FUNCTION(start_address, "Start Address", ADDRESS, FUNCTION->address);
OF_FUNCTION(class_name, "Class", SYMBOL, FUNCTION->class_name);
OF_FUNCTION(module, "Module", TEXT, ENTRY(modules, FUNCTION->module)->name);
OF_FUNCTION(module_path, "Module Path", PATH, ENTRY(modules, FUNCTION->module)->path);
ATTRIBUTE(file, "Source File", TEXT, STACK, ENTRY(files, subject->frame->file)->name);
ATTRIBUTE(file_path, "Source File Path", PATH, STACK, ENTRY(files, subject->frame->file)->path);
ATTRIBUTE(line, "Source Line", NUMBER, STACK, subject->frame->line ?: PROFILE_UNKNOWN_NUMBER);
ATTRIBUTE(address, "Code Location", ADDRESS, STACK,
          ENTRY(locations, subject->frame->location)->address);
ATTRIBUTE(block, "Basic Block", ADDRESS, STACK,
          ENTRY(locations, subject->frame->location)->block ?: read_address(subject));
ATTRIBUTE(block_function, "Function", SYMBOL, STACK, host_of(subject)->name);
ATTRIBUTE(loop, "Loop", SYMBOL, STACK, loop_row(subject)->name);
ATTRIBUTE(extension, "Vector Instruction Set", TEXT, STACK, LOOP->extension, "Vectors");
ATTRIBUTE(width, "Vector Width", NUMBER, STACK, LOOP->width_bits, "Width");
ATTRIBUTE(loop_facts, "Loop Facts", TEXT, STACK, LOOP->facts);
ATTRIBUTE(loop_module, "Module", TEXT, STACK, ENTRY(modules, loop_row(subject)->module)->name);
ATTRIBUTE(loop_file, "Source File", TEXT, STACK, ENTRY(files, loop_row(subject)->file)->name);
ATTRIBUTE(loop_address, "Start Address", ADDRESS, STACK, loop_row(subject)->address);
ATTRIBUTE(process, "Process", TEXT, THREAD, ENTRY(processes, THREAD->process)->name);
ATTRIBUTE(pid, "PID", NUMBER, THREAD, ENTRY(processes, THREAD->process)->pid);
ATTRIBUTE(thread, "Thread", TEXT, THREAD, THREAD->label);
ATTRIBUTE(tid, "TID", NUMBER, THREAD, THREAD->tid);
ATTRIBUTE(rank, "Rank", NUMBER, THREAD, ENTRY(processes, THREAD->process)->rank);
ATTRIBUTE(host, "Host", TEXT, THREAD, ENTRY(processes, THREAD->process)->host);
ATTRIBUTE(id_host, "Host", TEXT, THREAD, read_host(subject), .needs_hosts = true);
ATTRIBUTE(cpu_host, "Host", TEXT, CPU, CPU->host, .needs_hosts = true);
ATTRIBUTE(cpu, "Logical Core", NUMBER, CPU, CPU->number);
ATTRIBUTE(core, "Physical Core", NUMBER, CPU, CPU->core);
ATTRIBUTE(package, "Package", NUMBER, CPU, CPU->package);
ATTRIBUTE(task, "Task Type", TEXT, TASK, IN_TASK(TOPIC(TASK)->name));
ATTRIBUTE(task_domain, "Task Domain", TEXT, TASK, IN_TASK(TOPIC(TASK)->domain));
ATTRIBUTE(frame, "Frame", TEXT, FRAME, INTERVAL(FRAME)->label);
ATTRIBUTE(frame_domain, "Frame Domain", TEXT, FRAME, TOPIC(FRAME)->domain);
ATTRIBUTE(frame_duration, "Frame Duration", TEXT, FRAME,
          subject->profile->timed
              .pace_names[frame_pace(&subject->profile->timed, subject->ids[DIMENSION_FRAME])]);
ATTRIBUTE(frame_start, "Frame Start", NANOSECONDS, FRAME, INTERVAL(FRAME)->begin_ns);
ATTRIBUTE(region, "OpenMP Region", SYMBOL, REGION,
          subject->ids[DIMENSION_REGION] ? TOPIC(REGION)->name : subject->profile->timed.serial);
ATTRIBUTE(team_size, "Team Size", NUMBER, REGION, CONSTRUCT->team_size ?: 1);
ATTRIBUTE(schedule, "Schedule", TEXT, REGION, CONSTRUCT->schedule);
ATTRIBUTE(sync_object, "Sync Object", TEXT, SYNC_OBJECT,
          ENTRY(sync_objects, subject->ids[DIMENSION_SYNC_OBJECT])->label);
ATTRIBUTE(blocker, "Blocker", SYMBOL, BLOCKER,
          IF_BLAMED(BLOCKER, ENTRY(functions, blocker_frame(subject)->function)->name));
ATTRIBUTE(blocker_file, "Blocker Source File", TEXT, BLOCKER,
          ENTRY(files, blocker_frame(subject)->file)->name);
ATTRIBUTE(blocker_line, "Blocker Source Line", NUMBER, BLOCKER,
          blocker_frame(subject)->line ?: PROFILE_UNKNOWN_NUMBER);
ATTRIBUTE(blocker_thread, "Blocker Thread", TEXT, BLOCKER_THREAD,
          IF_BLAMED(BLOCKER_THREAD, ENTRY(threads, subject->ids[DIMENSION_BLOCKER_THREAD])->label));
ATTRIBUTE(open_file, "File", PATH, OPEN_FILE,
          ENTRY(open_files, subject->ids[DIMENSION_OPEN_FILE])->name);
ATTRIBUTE(io_call, "I/O Call", TEXT, IO_CALL,
          subject->profile->io_call_names[subject->ids[DIMENSION_IO_CALL]]);
ATTRIBUTE(mpi_function, "MPI Function", TEXT, CALLEE, CALLEE->name);
ATTRIBUTE(computing_task, "Computing Task", SYMBOL, CALLEE, CALLEE->name);
ATTRIBUTE(gpu_call, "GPU Call", TEXT, CALLEE, CALLEE->name);
ATTRIBUTE(api, "API", TEXT, CALLEE, CALLEE->api);
ATTRIBUTE(gpu, "GPU", TEXT, GPU_QUEUE, QUEUE->device);
ATTRIBUTE(gpu_queue, "GPU Queue", TEXT, GPU_QUEUE, QUEUE->name);
ATTRIBUTE(memory_object, "Memory Object", TEXT, ACCESS, OBJECT->label);
ATTRIBUTE(object_kind, "Object Kind", TEXT, ACCESS, OBJECT->kind_name, "Kind");
ATTRIBUTE(object_size, "Object Size", BYTES, ACCESS, OBJECT->size, "Size");
ATTRIBUTE(object_origin, "Origin", TEXT, ACCESS, OBJECT->origin);
ATTRIBUTE(cache_line, "Cache Line", TEXT, ACCESS, ACCESSED->cache_line);
ATTRIBUTE(sharing, "Sharing", TEXT, ACCESS,
          subject->profile->memory.sharing
              .kind_names[ENTRY(memory.sharing.found, ACCESSED->shared)->kind]);
ATTRIBUTE(field, "Field", TEXT, ACCESS, ACCESSED->datum.field ?: subject->profile->memory.no_field);
ATTRIBUTE(site, "Access", TEXT, ACCESS, SITE->label);
ATTRIBUTE(pattern, "Pattern", TEXT, ACCESS, SITE->pattern_name, .is_essential = true);
ATTRIBUTE(stride, "Stride", BYTES, ACCESS, SITE->stride);
ATTRIBUTE(working_set, "Working Set", BYTES, ACCESS, SITE->working_set);
ATTRIBUTE(site_address, "Code Location", ADDRESS, ACCESS,
          ENTRY(locations, SITE->location)->address);
ATTRIBUTE(memory_level, "Memory Level", TEXT, ACCESS,
          subject->profile->memory.hardware.level_names[ACCESSED->record.level]);
ATTRIBUTE(memory_node, "Memory Node", NUMBER, ACCESS, (uint32_t)(ACCESSED->record.node - 1));
ATTRIBUTE(state, "State", TEXT, ACTIVITY,
          subject->profile->activity_names[subject->ids[DIMENSION_ACTIVITY]]);

/* clang-format off */
const struct grouping groupings[GROUPING_COUNT] = {
    [GROUPING_FUNCTION] = {"function",
        {&function}, {&module, &full_name, &function_file, &start_address}, .is_function = true},
    [GROUPING_FUNCTION_MANGLED] = {"function-mangled",
        {&linkage_name}, {&module, &full_name, &function_file, &start_address},
        .is_function = true},
    [GROUPING_FUNCTION_ONLY] = {"function-only",
        {&function}, {&full_name}, .is_function = true},
    [GROUPING_SOURCE_FUNCTION] = {"source-function",
        {&source_function}, {&full_name, &function_file}, .is_function = true},
    [GROUPING_START_ADDRESS] = {"function-start-address",
        {&start_address}, {&function, &module}, .is_function = true},
    [GROUPING_CALLSTACK] = {"callstack",
        {&function}, {&module, &full_name, &function_file, &start_address},
        .is_function = true, .stack = STACK_ALONE},
    [GROUPING_FUNCTION_CALLSTACK] = {"function-callstack",
        {&function}, {&module, &full_name, &function_file, &start_address},
        .is_function = true, .stack = STACK_WITH_FRAME},
    [GROUPING_SOURCE_FUNCTION_STACK] = {"source-function-stack",
        {&source_function}, {&full_name, &function_file},
        .is_function = true, .stack = STACK_ALONE},
    [GROUPING_CLASS] = {"class", {&class_name}},
    [GROUPING_MODULE] = {"module", {&module}, {&module_path}},
    [GROUPING_MODULE_PATH] = {"module-path", {&module_path}},
    [GROUPING_SOURCE_FILE] = {"source-file", {&file}, {&file_path}, .place = PLACE_FILE},
    [GROUPING_SOURCE_FILE_PATH] = {"source-file-path", {&file_path}, .place = PLACE_FILE},
    [GROUPING_SOURCE_LINE] = {"source-line", {&file, &line}, {&file_path}, .place = PLACE_LINE},
    [GROUPING_ADDRESS] = {"address", {&address}, {&function, &module, &file, &line},
        .place = PLACE_LINE},
    [GROUPING_BASIC_BLOCK] = {"basic-block", {&block}, {&block_function, &module},
        .place = PLACE_LINE},
    [GROUPING_LOOP] = {"loop", {&loop},
        {&extension, &width, &loop_facts, &loop_module, &loop_file, &loop_address},
        .is_function = true, .place = PLACE_LOOP},
    [GROUPING_PROCESS] = {"process", {&process}, {&pid, &id_host}},
    [GROUPING_PROCESS_ID] = {"process-id", {&pid}, {&id_host}},
    [GROUPING_THREAD] = {"thread", {&thread}, {&process, &pid, &tid, &id_host}},
    [GROUPING_THREAD_ID] = {"thread-id", {&tid}, {&id_host}},
    [GROUPING_RANK] = {"rank", {&rank}, {&host}, .is_in_key_order = true},
    [GROUPING_HOST] = {"host", {&host}, .is_in_key_order = true},
    [GROUPING_CPU] = {"cpuid", {&cpu}, {&cpu_host}},
    [GROUPING_CORE] = {"core", {&core}, {&cpu_host}},
    [GROUPING_PACKAGE] = {"package", {&package}, {&cpu_host}},
    [GROUPING_TASK] = {"task", {&task}, {&task_domain}},
    [GROUPING_TASK_DOMAIN] = {"task-domain", {&task_domain}},
    [GROUPING_FRAME] = {"frame", {&frame}, {&frame_domain, &frame_start}},
    [GROUPING_FRAME_DOMAIN] = {"frame-domain", {&frame_domain}},
    [GROUPING_FRAME_DURATION] = {"frame-duration", {&frame_duration}},
    [GROUPING_REGION] = {"region", {&region}, {&team_size, &schedule}, .place = PLACE_REGION},
    [GROUPING_SYNC_OBJECT] = {"sync-object", {&sync_object}, .place = PLACE_SYNC_OBJECT},
    [GROUPING_BLOCKER] = {"blocker", {&blocker}, .place = PLACE_BLOCKER},
    [GROUPING_BLOCKER_LINE] = {"blocker-line", {&blocker_file, &blocker_line}, {&blocker},
        .place = PLACE_BLOCKER_LINE},
    [GROUPING_BLOCKER_THREAD] = {"blocker-thread", {&blocker_thread}},
    [GROUPING_STATE] = {"state", {&state}},
    [GROUPING_OPEN_FILE] = {"file", {&open_file}},
    [GROUPING_IO_CALL] = {"io-call", {&io_call}},
    [GROUPING_MPI_FUNCTION] = {"mpi-function", {&mpi_function}, .activities = ACTIVITIES_OF_MPI},
    [GROUPING_COMPUTING_TASK] = {"computing-task",
        {&computing_task}, {&api}, .activities = ACTIVITIES_ON_GPU},
    [GROUPING_GPU_CALL] = {"gpu-call",
        {&gpu_call}, {&api}, .activities = ACTIVITY_BIT(ACTIVITY_GPU_CALL)},
    [GROUPING_GPU] = {"gpu", {&gpu}},
    [GROUPING_GPU_QUEUE] = {"gpu-queue", {&gpu_queue}, {&gpu}},
    [GROUPING_MEMORY_OBJECT] = {"memory-object",
        {&memory_object}, {&object_kind, &object_size, &object_origin},
        .place = PLACE_MEMORY_OBJECT},
    [GROUPING_MEMORY_FIELD] = {"memory-field", {&memory_object, &field},
        .place = PLACE_MEMORY_OBJECT},
    [GROUPING_MEMORY_ACCESS] = {"memory-access",
        {&memory_object, &site}, {&pattern, &stride, &working_set, &site_address},
        .place = PLACE_ACCESS},
    [GROUPING_CACHE_LINE] = {"cacheline", {&cache_line}, {&sharing}, .place = PLACE_MEMORY_OBJECT},
    [GROUPING_MEMORY_LEVEL] = {"memory-level", {&memory_level}},
    [GROUPING_MEMORY_NODE] = {"memory-node", {&memory_node}},
};
/* clang-format on */

const struct grouping grouping_by_name = {"name", {&function}, .is_function = true};
