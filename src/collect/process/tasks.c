#include "collect/process/tasks.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "collect/procfs.h"

#include <errno.h>
#include <signal.h>

static void write_process(struct tasks *tasks, const struct process *process) {
    if (process->id)
        TRACE_ADD(tasks->recorder->writer, RECORD_PROCESS, process, process->id, process->pid,
                  process->parent_id, process->name);
}

void tasks_set_rank(struct tasks *tasks, struct process *process, uint32_t rank,
                    uint32_t job_size) {
    process->has_rank = true;
    process->rank = rank;
    process->job_size = job_size;
    process->awaits_variables = false;
    if (process->id)
        TRACE_ADD(tasks->recorder->writer, RECORD_RANK, rank, process->id, rank, job_size);
}

/* The kernel reports an exec a moment before the new program has its variables. */
static void find_rank(struct tasks *tasks, struct process *process) {
    enum { VARIABLES_SIZE_LIMIT = 4 << 20 };
    if (!process->id || tasks->is_offline)
        return;
    AUTO(free) char *path = string_format("/proc/%d/environ", process->pid);
    AUTO(buffer) struct buffer variables = {0};
    AUTO(error) struct error *error = file_read(path, VARIABLES_SIZE_LIMIT, &variables);
    process->awaits_variables = !error && variables.size == 0;
    struct rank rank;
    if (rank_parse(buffer_bytes(&variables), &rank))
        tasks_set_rank(tasks, process, rank.number, rank.job_size);
}

static void write_life(struct tasks *tasks, const struct life *life, const char *name) {
    struct record record = {RECORD_THREAD, .thread = life->record};
    record.thread.name = life->given_name ?: name;
    trace_writer_add(tasks->recorder->writer, &record);
}

static void write_thread(struct tasks *tasks, const struct thread *thread, uint64_t end_ns) {
    if (!thread->id)
        return;
    if (thread->id > tasks->lives.count) {
        vector_resize(&tasks->lives, thread->id);
        vector_last(&tasks->lives)->earlier = map_get(&tasks->latest_ids, thread->tid);
        map_put(&tasks->latest_ids, thread->tid, thread->id);
    }
    struct life *life = &tasks->lives.items[thread->id - 1];
    life->pid = thread->process->pid;
    life->parent_pid = thread->process->parent_pid;
    life->record = (struct record_thread){
        thread->id, thread->process->id, thread->tid,    NULL, thread->begin_ns,
        end_ns,     thread->continues,   thread->creator};
    write_life(tasks, life, thread->name);
}

static void replace_name(char **name, const char *new_name) {
    char *copy = string_copy(new_name);
    free(*name);
    *name = copy;
}

/* For a process whose fork we did not see. One that has its parent's name is taken for a fork. */
static struct verdict judge_stranger(const struct tasks *tasks, pid_t pid, const char *program,
                                     bool may_be_fork) {
    enum { MOST_ANCESTORS = 256 };
    if (tasks->strategy.rules.count == 0 || pid == tasks->root_pid)
        return strategy_judge(&tasks->strategy, program, LEGACY_NONE);
    AUTO(vector) VECTOR(struct procfs_stat) line = {0}; /* itself, then its unknown ancestors */
    const struct process *known = NULL;
    for (struct procfs_stat stat;
         !known && line.count < MOST_ANCESTORS && procfs_read_stat(pid, pid, &stat);) {
        vector_push(&line, stat);
        pid = stat.parent_pid;
        known = map_get_pointer(&tasks->processes, pid);
    }
    enum legacy legacy = known ? known->verdict.passed_on : tasks->root_legacy;
    const char *parent = known ? known->name : "";
    for (size_t i = known || !tasks->root_pid ? line.count : 0; i-- > 1;) {
        const char *name = line.items[i].name;
        bool is_fork = strncmp(name, parent, KERNEL_NAME_LENGTH) == 0;
        legacy = strategy_judge(&tasks->strategy, is_fork ? NULL : name, legacy).passed_on;
        parent = name;
    }
    bool is_fork = may_be_fork && strncmp(program, parent, KERNEL_NAME_LENGTH) == 0;
    return strategy_judge(&tasks->strategy, is_fork ? NULL : program, legacy);
}

static struct process *add_process(struct tasks *tasks, pid_t pid, const char *name,
                                   pid_t parent_pid, uint32_t parent_id, struct verdict verdict) {
    struct process *process = NEW(struct process);
    *process = (struct process){
        .id = verdict.is_profiled ? ++tasks->process_count : 0,
        .pid = pid,
        .parent_pid = parent_pid,
        .parent_id = parent_id,
        .verdict = verdict,
        .name = string_copy(name),
    };
    tasks->is_partial |= !verdict.is_profiled;
    if (pid == tasks->root_pid)
        tasks->root_legacy = verdict.passed_on;
    map_put_pointer(&tasks->processes, pid, process);
    write_process(tasks, process);
    if (tasks->has_own_rank)
        tasks_set_rank(tasks, process, tasks->own_rank.number, tasks->own_rank.job_size);
    return process;
}

struct ancestry {
    uint32_t continues, creator;
};

static struct thread *add_thread(struct tasks *tasks, struct process *process, pid_t tid,
                                 const char *name, struct ancestry ancestry, uint64_t clock_ns) {
    struct thread *thread = NEW(struct thread);
    *thread = (struct thread){
        .id = process->id ? ++tasks->thread_count : 0,
        .tid = tid,
        .process = process,
        .name = string_copy(name),
        .begin_ns = recorder_time_ns(tasks->recorder, clock_ns),
        .continues = ancestry.continues,
        .creator = ancestry.creator,
    };
    map_put_pointer(&process->threads, tid, thread);
    write_thread(tasks, thread, 0);
    return thread;
}

static void free_thread(struct thread *thread) {
    free(thread->name);
    free(thread);
}

static void free_process(struct process *process) {
    map_each (entry, &process->threads)
        free_thread(entry->pointer);
    map_deinit(&process->threads);
    guests_deinit(&process->guests);
    range_table_deinit(&process->code);
    free(process->name);
    free(process);
}

static void write_thread_end(struct tasks *tasks, const struct thread *thread, uint64_t clock_ns) {
    if (thread->id && tasks->on_thread_end)
        tasks->on_thread_end(tasks->context, thread->id, clock_ns);
    write_thread(tasks, thread, MAX(recorder_time_ns(tasks->recorder, clock_ns), 1));
}

static void end_thread(struct tasks *tasks, struct process *process, pid_t tid, uint64_t clock_ns) {
    struct thread *thread = map_get_pointer(&process->threads, tid);
    if (!thread)
        return;
    write_thread_end(tasks, thread, clock_ns);
    map_remove(&process->threads, tid);
    free_thread(thread);
}

/* Its guests have read what the stacks that are still on their way will need. */
static void keep_departed(struct tasks *tasks, struct process *process, uint64_t clock_ns) {
    enum { MOST_DEPARTED = 8 };
    process->end_ns = clock_ns;
    if (tasks->departed.count == MOST_DEPARTED) {
        free_process(tasks->departed.items[0]);
        memmove(tasks->departed.items, tasks->departed.items + 1,
                --tasks->departed.count * sizeof *tasks->departed.items);
    }
    vector_push(&tasks->departed, process);
}

static void end_process(struct tasks *tasks, pid_t pid, uint64_t clock_ns) {
    struct process *process = map_get_pointer(&tasks->processes, pid);
    if (!process)
        return;
    map_each (entry, &process->threads)
        write_thread_end(tasks, entry->pointer, clock_ns);
    map_remove(&tasks->processes, pid);
    if (process->guests.has_home)
        keep_departed(tasks, process, clock_ns);
    else
        free_process(process);
}

void tasks_deinit(struct tasks *tasks) {
    map_each (entry, &tasks->processes)
        free_process(entry->pointer);
    map_deinit(&tasks->processes);
    vector_each (process, &tasks->departed)
        free_process(*process);
    vector_deinit(&tasks->departed);
    vector_each (life, &tasks->lives)
        free(life->given_name);
    vector_deinit(&tasks->lives);
    map_deinit(&tasks->latest_ids);
    free(tasks->hidden_program);
}

const char *tasks_whole_name(const char *name, const char *program_path) {
    const char *file_name = basename(program_path);
    return strlen(name) == KERNEL_NAME_LENGTH && strncmp(file_name, name, KERNEL_NAME_LENGTH) == 0
               ? file_name
               : name;
}

void tasks_map(struct tasks *tasks, struct process *process, const struct mapping *mapping) {
    if (!process->id)
        return;
    process->awaits_code = false;
    if (process->awaits_variables)
        find_rank(tasks, process);
    const struct module *module =
        modules_find(tasks->modules, mapping, process->pid, process->parent_pid);
    const char *whole_name = tasks_whole_name(process->name, module->record.path);
    if (process->code.ranges.count == 0 && whole_name != process->name) /* it maps itself first */
        tasks_rename_process(tasks, process, whole_name);
    uint64_t offset = module->record.kind == MODULE_FILE   ? mapping->offset
                      : module->record.kind == MODULE_VDSO ? 0
                                                           : mapping->begin;
    struct range range = {mapping->begin, mapping->end, offset, module->index};
    range_table_put(&process->code, range);
    process->revision++;
    process->guests.is_current = false;
    if (tasks->on_map)
        tasks->on_map(tasks->map_context, process, &range);
}

struct refresh {
    struct tasks *tasks;
    struct process *process;
};

static void refresh_mapping(void *context, const struct mapping *mapping) {
    struct refresh *refresh = context;
    tasks_map(refresh->tasks, refresh->process, mapping);
}

void tasks_refresh_code(struct tasks *tasks, struct process *process) {
    process->code_read_ns = clock_now_ns();
    if (process->id)
        procfs_visit_code(process->pid, refresh_mapping, &(struct refresh){tasks, process});
}

static void refresh_process(struct tasks *tasks, struct process *process) {
    process->is_stale = false;
    if (!process->id)
        return;
    tasks_refresh_code(tasks, process);
    map_each (entry, &process->threads) {
        struct thread *thread = entry->pointer;
        AUTO(free) char *name = procfs_read_name(process->pid, thread->tid);
        if (name)
            tasks_rename(tasks, thread, name);
    }
}

struct thread *tasks_find(struct tasks *tasks, pid_t pid, pid_t tid, uint64_t clock_ns) {
    struct process *process = map_get_pointer(&tasks->processes, pid);
    if (!process) {
        AUTO(free) char *name = tasks->is_offline ? NULL : procfs_read_name(pid, pid);
        const char *program = name ?: "[Unknown]";
        process = add_process(tasks, pid, program, 0, 0, judge_stranger(tasks, pid, program, true));
        process->is_stale = !tasks->is_offline;
        find_rank(tasks, process);
    }
    if (process->is_stale)
        refresh_process(tasks, process);
    struct thread *thread = map_get_pointer(&process->threads, tid);
    if (thread)
        return thread;
    AUTO(free) char *name = tasks->is_offline || !process->id ? NULL : procfs_read_name(pid, tid);
    return add_thread(tasks, process, tid, name ?: process->name, (struct ancestry){0}, clock_ns);
}

struct process *tasks_process_at(const struct tasks *tasks, pid_t pid, uint64_t clock_ns) {
    vector_each (process, &tasks->departed)
        if ((*process)->pid == pid && clock_ns && clock_ns <= (*process)->end_ns)
            return *process;
    return tasks_process(tasks, pid);
}

bool tasks_catch_up(struct tasks *tasks, struct process *process, uint64_t clock_ns) {
    /* The time is the target's word, and may lie in the future. */
    if (process->end_ns || process->code_read_ns > clock_ns || clock_ns >= clock_now_ns())
        return false;
    tasks_refresh_code(tasks, process);
    return true;
}

struct process *tasks_find_code(struct tasks *tasks, pid_t pid, uint64_t address) {
    struct process *process = map_get_pointer(&tasks->processes, pid);
    if (process && !range_table_find(&process->code, address))
        refresh_process(tasks, process);
    return process;
}

void tasks_fork(struct tasks *tasks, const struct thread *parent, pid_t pid, pid_t tid,
                uint64_t clock_ns) {
    struct process *process = parent->process;
    /* An id that is still in use belongs to a task whose end we missed. */
    if (pid != process->pid) {
        end_process(tasks, pid, clock_ns);
        process = add_process(tasks, pid, process->name, process->pid, process->id,
                              strategy_judge(&tasks->strategy, NULL, process->verdict.passed_on));
        process->is_stale = !parent->process->id; /* nobody kept track of the parent's code */
        process->code = range_table_copy(&parent->process->code);
        process->last_watch = parent->process->last_watch;
        if (parent->process->has_rank)
            tasks_set_rank(tasks, process, parent->process->rank, parent->process->job_size);
    } else if (tid != parent->tid) {
        end_thread(tasks, process, tid, clock_ns);
    } else {
        return;
    }
    add_thread(tasks, process, tid, parent->name, (struct ancestry){.creator = parent->id},
               clock_ns);
}

void tasks_exec(struct tasks *tasks, pid_t pid, const char *name, uint64_t clock_ns) {
    const struct process *old = map_get_pointer(&tasks->processes, pid);
    pid_t parent_pid = old ? old->parent_pid : 0;
    uint32_t old_id = old ? old->id : 0;
    /* The other threads have ended by now, and the one that is left takes the pid as its tid. */
    const struct map_entry *left = old ? map_next(&old->threads, NULL) : NULL;
    uint32_t continues = left ? ((const struct thread *)left->pointer)->id : 0;
    struct verdict verdict = old ? strategy_judge(&tasks->strategy, name, old->verdict.received)
                                 : judge_stranger(tasks, pid, name, false);
    bool had_rank = old && old->has_rank;
    uint32_t rank = old ? old->rank : 0, job_size = old ? old->job_size : 0;
    end_process(tasks, pid, clock_ns);
    struct process *process = add_process(tasks, pid, name, parent_pid, old_id, verdict);
    if (had_rank)
        tasks_set_rank(tasks, process, rank, job_size);
    find_rank(tasks, process);
    process->awaits_code = process->id != 0;
    add_thread(tasks, process, pid, name, (struct ancestry){continues}, clock_ns);
}

void tasks_exit(struct tasks *tasks, pid_t pid, pid_t tid, uint64_t clock_ns) {
    struct process *process = map_get_pointer(&tasks->processes, pid);
    if (!process)
        return;
    /* The kernel takes its events off a program that gains rights, and reports that as an exit. */
    if (process->awaits_code)
        replace_name(&tasks->hidden_program, process->name);
    end_thread(tasks, process, tid, clock_ns);
    if (process->threads.count == 0)
        end_process(tasks, pid, clock_ns);
}

void tasks_rename(struct tasks *tasks, struct thread *thread, const char *name) {
    if (strcmp(thread->name, name) == 0)
        return;
    replace_name(&thread->name, name);
    write_thread(tasks, thread, 0);
    /* A kernel thread gets its name this way, and never calls exec. */
    struct process *process = thread->process;
    if (strcmp(process->name, "kthreadd") == 0 && process->code.ranges.count == 0)
        tasks_rename_process(tasks, process, name);
}

void tasks_rename_process(struct tasks *tasks, struct process *process, const char *name) {
    replace_name(&process->name, name);
    write_process(tasks, process);
}

uint32_t tasks_thread_at(struct tasks *tasks, pid_t pid, pid_t tid, uint64_t clock_ns) {
    uint64_t time_ns = recorder_time_ns(tasks->recorder, clock_ns);
    uint32_t id = map_get(&tasks->latest_ids, tid);
    if (!id) {
        const struct process *process = map_get_pointer(&tasks->processes, pid);
        AUTO(free) char *name = process && process->id ? procfs_read_name(pid, tid) : NULL;
        return name ? tasks_find(tasks, pid, tid, clock_ns)->id : 0;
    }
    for (uint32_t earlier; (earlier = tasks->lives.items[id - 1].earlier) &&
                           tasks_life(tasks, earlier)->end_ns >= time_ns;)
        id = earlier;
    return id;
}

uint32_t tasks_gone_thread_at(const struct tasks *tasks, pid_t pid, pid_t inner_tid,
                              uint64_t clock_ns, uint64_t gone_ns) {
    enum { MOST_RECENT = 4096 };
    uint64_t time_ns = recorder_time_ns(tasks->recorder, clock_ns);
    uint64_t latest_ns = recorder_time_ns(tasks->recorder, gone_ns);
    uint32_t found = 0, count = 0;
    for (size_t i = 1; i <= MIN(tasks->lives.count, MOST_RECENT); i++) {
        const struct life *life = &tasks->lives.items[tasks->lives.count - i];
        const struct record_thread *thread = &life->record;
        if (life->pid != pid || (pid_t)thread->tid == pid || thread->begin_ns > time_ns ||
            thread->end_ns < time_ns || thread->end_ns > latest_ns)
            continue;
        if ((pid_t)thread->tid == inner_tid)
            return thread->id;
        found = thread->id;
        count++;
    }
    return count == 1 ? found : 0;
}

struct thread *tasks_live_thread(const struct tasks *tasks, uint32_t id) {
    const struct life *life = &tasks->lives.items[id - 1];
    const struct process *process = map_get_pointer(&tasks->processes, life->pid);
    return process && !life->record.end_ns ? map_get_pointer(&process->threads, life->record.tid)
                                           : NULL;
}

struct thread *tasks_live_tid(const struct tasks *tasks, pid_t tid) {
    uint32_t id = map_get(&tasks->latest_ids, tid);
    return id ? tasks_live_thread(tasks, id) : NULL;
}

void tasks_give_name(struct tasks *tasks, uint32_t id, const char *name) {
    struct life *life = &tasks->lives.items[id - 1];
    replace_name(&life->given_name, name);
    write_life(tasks, life, name);
}

void tasks_visit_processes(const struct tasks *tasks,
                           void (*visit)(void *context, const struct process *process),
                           void *context) {
    map_each (entry, &tasks->processes)
        visit(context, entry->pointer);
}

void tasks_mark_stale(struct tasks *tasks) {
    map_each (entry, &tasks->processes) {
        struct process *process = entry->pointer;
        process->is_stale = true;
        process->awaits_code = false;
    }
}

bool tasks_is_profiled(const struct tasks *tasks, pid_t pid) {
    const struct process *process = map_get_pointer(&tasks->processes, pid);
    return process && process->id;
}

size_t tasks_count_running(const struct tasks *tasks) {
    size_t count = 0;
    map_each (entry, &tasks->processes) {
        const struct process *process = entry->pointer;
        bool is_mpi_daemon = !strcmp(process->name, "orted") || !strcmp(process->name, "prte");
        count += process->id && !is_mpi_daemon && (kill(process->pid, 0) == 0 || errno == EPERM);
    }
    return count;
}
