#include "collect/ranks/rank.h"

#include "base/file.h"
#include "base/memory.h"
#include "collect/procfs.h"
#include "trace/record.h"

#include <ctype.h>
#include <xxhash.h>

enum { MOST_NAMES = 6, MOST_ANCESTORS = 32, COMMAND_SIZE_LIMIT = 1 << 20 };

/* Slurm numbers the steps that it makes itself, as for an interactive shell, from here on. */
#define SLURM_FIRST_OWN_STEP 0xfffffff0

/* A launcher within another's allocation leaves that one's variables, so the first family that has
 * a rank counts. Of sizes the first that is set counts, and of `identity` all do. */
static const struct family {
    const char *rank;
    const char *job_size[MOST_NAMES], *local_size[MOST_NAMES], *identity[MOST_NAMES];
} families[] = {
    {"OMPI_COMM_WORLD_RANK",
     {"OMPI_COMM_WORLD_SIZE"},
     {"OMPI_COMM_WORLD_LOCAL_SIZE"},
     {"PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid", "OMPI_MCA_orte_precondition_transports"}},
    {"PMI_RANK",
     {"PMI_SIZE"},
     {"MPI_LOCALNRANKS", "PMI_LOCAL_SIZE"},
     {"PMI_JOBID", "PMI_KVSNAME", "I_MPI_HYDRA_UUID", "PALS_APID", "FLUX_JOB_ID"}},
    {"PMI_ID", {"PMI_SIZE"}, {"MPI_LOCALNRANKS"}, {"I_MPI_HYDRA_UUID"}},
    {"PMIX_RANK", {"SLURM_STEP_NUM_TASKS"}, {"PALS_LOCAL_SIZE"}, {"PMIX_NAMESPACE"}},
    {"SLURM_PROCID", {"SLURM_STEP_NUM_TASKS", "SLURM_NTASKS"}},
};

static const char *find(struct bytes variables, const char *name) {
    size_t length = strlen(name);
    const char *end = (const char *)variables.data + variables.size;
    for (const char *at = (const char *)variables.data, *stop;
         at < end && (stop = memchr(at, '\0', end - at)); at = stop + 1)
        if (strncmp(at, name, length) == 0 && at[length] == '=')
            return at + length + 1;
    return NULL;
}

static bool find_number(struct bytes variables, const char *name, uint64_t limit, uint32_t *out) {
    const char *text = find(variables, name);
    if (!text || !*text || text[strspn(text, "0123456789")] || strtoull(text, NULL, 10) >= limit)
        return false;
    *out = strtoul(text, NULL, 10);
    return true;
}

static uint32_t find_size(struct bytes variables, const char *const *names) {
    uint32_t size = 0;
    while (*names && !find_number(variables, *names, RECORD_RANK_LIMIT + 1, &size))
        names++;
    return size;
}

static uint64_t mix(uint64_t hash, const char *text) {
    return text ? XXH3_64bits_withSeed(text, strlen(text), hash) : hash;
}

/* The entry for this host in a list such as "2(x3),1". */
static uint32_t find_slurm_local_size(struct bytes variables) {
    const char *text = find(variables, "SLURM_STEP_TASKS_PER_NODE");
    uint32_t node;
    if (!find_number(variables, "SLURM_NODEID", RECORD_RANK_LIMIT, &node))
        return 0;
    while (text) {
        char *end;
        unsigned long tasks = strtoul(text, &end, 10);
        unsigned long nodes = strncmp(end, "(x", 2) == 0 ? strtoul(end + 2, NULL, 10) : 1;
        if (node < nodes)
            return MIN(tasks, RECORD_RANK_LIMIT);
        node -= nodes;
        text = strchr(end, ',') ? strchr(end, ',') + 1 : NULL;
    }
    return 0;
}

/* A batch script and an interactive shell have a SLURM_PROCID too. False for those. */
static bool read_slurm_step(struct bytes variables, struct rank *rank) {
    uint32_t step;
    if (find(variables, "SLURM_PTY_PORT") ||
        !(find_number(variables, "SLURM_STEP_ID", SLURM_FIRST_OWN_STEP, &step) ||
          find_number(variables, "SLURM_STEPID", SLURM_FIRST_OWN_STEP, &step)))
        return false;
    rank->job = mix(mix(step, find(variables, "SLURM_JOB_ID") ?: ""),
                    find(variables, "SLURM_RESTART_COUNT"));
    rank->local_size = find_slurm_local_size(variables);
    return true;
}

static bool has_own_launcher(struct bytes variables) {
    return find(variables, "OMPI_COMM_WORLD_RANK") || find(variables, "MPI_LOCALNRANKS");
}

bool rank_parse(struct bytes variables, struct rank *out) {
    struct rank rank = {0};
    const struct family *family = families;
    while (!find_number(variables, family->rank, RECORD_RANK_LIMIT, &rank.number))
        if (++family == families + COUNT_OF(families))
            return false;
    if (find(variables, "SLURM_PROCID") && !has_own_launcher(variables) &&
        !read_slurm_step(variables, &rank) &&
        (!family->identity[0] || find(variables, "SLURM_PTY_PORT")))
        return false;
    rank.job_size = find_size(variables, family->job_size);
    rank.local_size = find_size(variables, family->local_size) ?: rank.local_size;
    for (const char *const *name = family->identity; *name; name++)
        rank.job = mix(rank.job, find(variables, *name));
    if (rank.job_size && rank.number >= rank.job_size)
        return false;
    *out = rank;
    return true;
}

/* MPICH sets no variable that names the job, and to ask over PMI_FD would make it expect an MPI
 * program. But each host's proxy was told the address at which this one mpiexec listens. */
static uint64_t find_hydra_job(void) {
    static const char option[] = "\0--control-port";
    pid_t pid = getppid();
    struct procfs_stat stat;
    for (int depth = 0; depth < MOST_ANCESTORS && procfs_read_stat(pid, pid, &stat); depth++) {
        AUTO(free) char *path = string_format("/proc/%d/cmdline", pid);
        AUTO(buffer) struct buffer words = {0};
        error_free(file_read(path, COMMAND_SIZE_LIMIT, &words));
        const char *text = buffer_string(&words);
        const char *found = memmem(text, words.size, option, sizeof option);
        if (found && strncmp(stat.name, "hydra_", strlen("hydra_")) == 0)
            return mix(0, found + sizeof option);
        pid = stat.parent_pid;
    }
    return 0;
}

bool rank_of_self(struct rank *out) {
    AUTO(buffer) struct buffer variables = {0};
    for (char **variable = environ; *variable; variable++)
        buffer_append(&variables, *variable, strlen(*variable) + 1);
    if (!rank_parse(buffer_bytes(&variables), out))
        return false;
    if (getenv("MPI_LOCALNRANKS"))
        out->job = find_hydra_job() ?: out->job;
    return true;
}

/* Returns what follows "N" or "N-M", or NULL if `text` starts with neither. */
static const char *read_range(const char *text, unsigned long *low, unsigned long *high) {
    char *end;
    if (!isdigit((unsigned char)*text))
        return NULL;
    *low = *high = strtoul(text, &end, 10);
    if (*end == '-' && isdigit((unsigned char)end[1]))
        *high = strtoul(end + 1, &end, 10);
    return *low <= *high && *high < RECORD_RANK_LIMIT ? end : NULL;
}

bool rank_list_is_valid(const char *text) {
    for (unsigned long low, high; (text = read_range(text, &low, &high)) && *text == ',';)
        text++;
    return text && !*text;
}

uint32_t rank_list_next(const char *text, uint32_t first) {
    uint32_t next = text ? RECORD_RANK_LIMIT : first;
    for (unsigned long low, high; text && (text = read_range(text, &low, &high));
         text += *text == ',')
        if (high >= first)
            next = MIN(next, MAX(low, first));
    return next;
}
