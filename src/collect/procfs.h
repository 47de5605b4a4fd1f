/* What /proc says of a live process. Any of it can fail, since the process may end meanwhile. */
#pragma once

#include "base/vector.h"
#include "collect/process/held_file.h"

#include <limits.h>
#include <sys/stat.h>

enum { KERNEL_NAME_LENGTH = 15 }; /* where it cuts the names of programs and threads */

/* The text after "KEY:" or "KEY=" at the start of a line, without the blanks and quotes around
 * it, for the caller to free. NULL if there is no such line, or no `text`. */
char *procfs_field(const char *text, const char *key);

/* A field that is a decimal number; 0 if there is none. */
uint64_t procfs_number(const char *text, const char *key);

/* The ids that the process opens files with. */
bool procfs_read_owner(pid_t pid, uint32_t *uid, uint32_t *gid);

/* For the caller to free; NULL if the thread is gone. */
char *procfs_read_name(pid_t pid, pid_t tid);

/* The id that we know a thread by, given the one that it has in its own pid namespace; or 0. */
pid_t procfs_outer_tid(pid_t pid, pid_t inner_tid);

/* The id that a process has in its own pid namespace. */
pid_t procfs_inner_pid(pid_t pid);

/* Calls `visit` for each mapping, in order of address. `protection` is as mmap takes it. */
void procfs_visit_mappings(pid_t pid,
                           void (*visit)(void *context, const struct mapping *mapping,
                                         int protection),
                           void *context);

/* Likewise for each executable one. */
void procfs_visit_code(pid_t pid, void (*visit)(void *context, const struct mapping *mapping),
                       void *context);

struct procfs_stat {
    char name[64];
    char state; /* 'R' if it runs or waits for a CPU */
    pid_t parent_pid;
    uint32_t thread_count, cpu;
    bool is_of_kernel;
    uint64_t start_tick; /* with the id, it tells one task from every other */
    uint64_t user_ns, kernel_ns;
    uint64_t reaped_ns;             /* the CPU time of the children that it has waited for */
    uint64_t fault_count;           /* with those of these children */
    uint64_t code_end, stack_start; /* hidden without the right to trace it */
};

/* `text` may be NULL. */
bool procfs_parse_stat(const char *text, struct procfs_stat *out);

/* With `tid` 0, of the whole process. */
bool procfs_read_stat(pid_t pid, pid_t tid, struct procfs_stat *out);

/* A short file of a thread that is read again and again. `*fd` is -1 at first, and stays open for
 * the next time while descriptors are plentiful. False, with errno set, if it cannot be read. */
bool procfs_read_again(pid_t pid, pid_t tid, const char *name, int *fd, char *text, size_t size);

struct procfs_schedule {
    uint64_t ran_ns;
    uint64_t arrivals; /* on a CPU */
};

/* `fd` is as above. */
bool procfs_read_schedule(pid_t pid, pid_t tid, int *fd, struct procfs_schedule *out);

struct procfs_descriptor {
    char path[PATH_MAX]; /* or such as "pipe:[1234]" */
    mode_t mode;         /* only the type */
    unsigned device_major;
};

bool procfs_read_descriptor(pid_t tid, int fd, struct procfs_descriptor *out);

/* Copies up to the first page that cannot be read, and returns how much that was. */
size_t procfs_read_memory(pid_t tid, uint64_t address, void *out, size_t size);

/* False for a zombie too, unless only its first thread is one. */
bool procfs_is_alive(pid_t pid);

bool procfs_descends_from(pid_t pid, pid_t ancestor);

typedef VECTOR(pid_t) pid_list;

/* Each of these adds to `out`. */
void procfs_list_numbers(const char *folder_path, pid_list *out);
void procfs_list_processes(pid_list *out);
void procfs_list_own_descriptors(pid_list *out);
void procfs_list_threads(pid_t pid, pid_list *out);
void procfs_list_children(pid_t pid, pid_t tid, pid_list *out);
