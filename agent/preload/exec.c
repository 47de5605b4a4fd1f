/* Carries the library into the programs that the target runs, also through an environment that it
 * has cleared. Where the library is out of reach, as in a new root or a sandbox, it is taken out of
 * the environment instead, since the loader would complain on the program's standard error.
 *
 * These run after vfork, so they allocate on the stack alone. */
#include "next.h"
#include "preload/library.h"
#include "preload/sandbox.h"
#include "system.h"

#include <alloca.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PRELOAD "LD_PRELOAD="

DECLARE_NEXT(execve);
DECLARE_NEXT(execvpe);
DECLARE_NEXT(fexecve);
DECLARE_NEXT(posix_spawn);
DECLARE_NEXT(posix_spawnp);

static char library_path[PATH_MAX];  /* that the loader opened */
static char preload_entry[PATH_MAX]; /* that led it there */
static char setting[256];            /* our variable, with its name */

static bool is_optional;

/* Copies at most what fits, and returns the new end. */
static char *append(char *end, const char *limit, const char *text, size_t length) {
    length = length < (size_t)(limit - end) ? length : (size_t)(limit - end) - 1;
    memcpy(end, text, length);
    end[length] = '\0';
    return end + length;
}

/* Where a list of libraries names ours, and for how many bytes. */
static const char *find_our_entry(const char *list, size_t *length) {
    const char *name = memmem(list, strlen(list), preloaded_library.file_name,
                              strlen(preloaded_library.file_name));
    if (!name)
        return NULL;
    const char *start = name;
    while (start > list && start[-1] != ':' && start[-1] != ' ')
        start--;
    *length = name + strlen(preloaded_library.file_name) - start;
    return start;
}

static bool starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static bool is_mpi_launcher(void) {
    static const char *const prefixes[] = {"mpirun", "mpiexec", "orterun", "prterun", "hydra_"};
    const char *name = program_invocation_short_name;
    for (size_t i = 0; i < sizeof prefixes / sizeof *prefixes; i++)
        if (starts_with(name, prefixes[i]))
            return true;
    return strncmp(name, "srun", sizeof "srun") == 0;
}

void library_stop_insisting(void) { is_optional = !is_mpi_launcher(); }

/* A launcher sends its environment to hosts that lack the library. What it starts on this one gets
 * the entry back, like any program whose environment was cleared. */
static void hide_entry(char *list, size_t start, size_t length) {
    if (list[start + length]) {
        length++;
    } else if (start > 0) {
        start--;
        length++;
    }
    for (char *at = list + start; (*at = at[length]); at++)
        continue;
    if (!*list)
        unsetenv("LD_PRELOAD");
}

__attribute__((constructor)) static void remember_environment(void) {
    (void)NEXT(execve), (void)NEXT(execvpe), (void)NEXT(fexecve);
    const char *value = getenv(preloaded_library.variable);
    char *list = getenv("LD_PRELOAD");
    size_t length;
    const char *entry = list ? find_our_entry(list, &length) : NULL;
    Dl_info library;
    if (!value || !entry || !dladdr(library_path, &library))
        return;
    append(preload_entry, preload_entry + sizeof preload_entry, entry, length);
    append(library_path, library_path + sizeof library_path, library.dli_fname,
           strlen(library.dli_fname));
    const char *limit = setting + sizeof setting, *name = preloaded_library.variable;
    append(append(append(setting, limit, name, strlen(name)), limit, "=", 1), limit, value,
           strlen(value));
    if (is_mpi_launcher())
        hide_entry(list, entry - list, length);
}

struct survey {
    size_t count;
    const char *list; /* of preloaded libraries */
    bool has_setting;
};

static struct survey survey_of(char *const *envp) {
    struct survey survey = {.list = ""};
    for (; envp && envp[survey.count]; survey.count++) {
        if (starts_with(envp[survey.count], PRELOAD))
            survey.list = envp[survey.count] + strlen(PRELOAD);
        survey.has_setting |=
            strncmp(envp[survey.count], setting, strlen(preloaded_library.variable) + 1) == 0;
    }
    return survey;
}

static size_t preload_size(const struct survey *survey) {
    return strlen(PRELOAD) + strlen(survey->list) + strlen(preload_entry) + 2;
}

static char *const *adapt(char *const *envp, const struct survey *survey, char **entries,
                          char *preload) {
    size_t length = 0;
    const char *ours = find_our_entry(survey->list, &length);
    bool is_reachable =
        !sandbox_is_entered() && SYSTEM_CALL(faccessat, AT_FDCWD, library_path, R_OK) == 0;
    bool is_in_place = ours && (ours == survey->list || !preloaded_library.goes_first);
    bool is_enough = is_optional || (is_in_place && survey->has_setting);
    if (!*library_path || (is_reachable ? is_enough : !ours))
        return envp;

    const char *limit = preload + preload_size(survey), *list = survey->list;
    char *start = append(preload, limit, PRELOAD, strlen(PRELOAD));
    char *end = start;
    if (is_reachable && preloaded_library.goes_first)
        end = append(append(end, limit, preload_entry, strlen(preload_entry)), limit, ":", !!*list);
    end = append(end, limit, list, ours ? (size_t)(ours - list) : strlen(list));
    if (ours)
        end = append(end, limit, ours + length, strlen(ours + length));
    if (is_reachable && !preloaded_library.goes_first)
        end = append(append(end, limit, ":", end > start), limit, preload_entry,
                     strlen(preload_entry));

    size_t count = 0;
    for (size_t i = 0; i < survey->count; i++)
        if (!starts_with(envp[i], PRELOAD))
            entries[count++] = envp[i];
    if (end > start)
        entries[count++] = preload;
    if (is_reachable && !survey->has_setting)
        entries[count++] = setting;
    entries[count] = NULL;
    return entries;
}

/* The environment to pass on. It lasts until the calling function returns. */
#define ADAPTED(envp)                                                                              \
    ({                                                                                             \
        struct survey survey_ = survey_of(envp);                                                   \
        char **entries_ = alloca((survey_.count + 3) * sizeof(char *));                            \
        char *preload_ = alloca(preload_size(&survey_));                                           \
        adapt(envp, &survey_, entries_, preload_);                                                 \
    })

static int run_path(const char *path, char *const argv[], char *const envp[]) {
    return NEXT(execve)(path, argv, ADAPTED(envp));
}

static int run_name(const char *file, char *const argv[], char *const envp[]) {
    return NEXT(execvpe)(file, argv, ADAPTED(envp));
}

EXPORTED int execve(const char *path, char *const argv[], char *const envp[]) {
    return run_path(path, argv, envp);
}

EXPORTED int execvpe(const char *file, char *const argv[], char *const envp[]) {
    return run_name(file, argv, envp);
}

EXPORTED int execv(const char *path, char *const argv[]) { return run_path(path, argv, environ); }
EXPORTED int execvp(const char *file, char *const argv[]) { return run_name(file, argv, environ); }

EXPORTED int fexecve(int fd, char *const argv[], char *const envp[]) {
    return NEXT(fexecve)(fd, argv, ADAPTED(envp));
}

EXPORTED int posix_spawn(pid_t *pid, const char *path,
                         const posix_spawn_file_actions_t *file_actions,
                         const posix_spawnattr_t *attrp, char *const argv[], char *const envp[]) {
    return NEXT(posix_spawn)(pid, path, file_actions, attrp, argv, ADAPTED(envp));
}

EXPORTED int posix_spawnp(pid_t *pid, const char *file,
                          const posix_spawn_file_actions_t *file_actions,
                          const posix_spawnattr_t *attrp, char *const argv[], char *const envp[]) {
    return NEXT(posix_spawnp)(pid, file, file_actions, attrp, argv, ADAPTED(envp));
}

/* Runs a program whose arguments are listed one by one, and may be followed by an environment. */
static int run_listed(__typeof__(run_path) *run, const char *program, const char *first,
                      va_list rest, bool has_environment) {
    va_list counting;
    va_copy(counting, rest);
    size_t count = 0;
    for (const char *word = first; word; word = va_arg(counting, const char *))
        count++;
    va_end(counting);
    char **argv = alloca((count + 1) * sizeof *argv);
    argv[0] = (char *)first;
    for (size_t i = 1; i <= count; i++)
        argv[i] = va_arg(rest, char *);
    return run(program, argv, has_environment ? va_arg(rest, char **) : environ);
}

#define RUN_LISTED(run, program, first, has_environment)                                           \
    ({                                                                                             \
        va_list rest_;                                                                             \
        va_start(rest_, first);                                                                    \
        int result_ = run_listed(run, program, first, rest_, has_environment);                     \
        va_end(rest_);                                                                             \
        result_;                                                                                   \
    })

EXPORTED int execl(const char *path, const char *arg, ...) {
    return RUN_LISTED(run_path, path, arg, false);
}

EXPORTED int execle(const char *path, const char *arg, ...) {
    return RUN_LISTED(run_path, path, arg, true);
}

EXPORTED int execlp(const char *file, const char *arg, ...) {
    return RUN_LISTED(run_name, file, arg, false);
}
