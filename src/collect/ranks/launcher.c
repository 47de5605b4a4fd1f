#include "collect/ranks/launcher.h"

#include "base/memory.h"
#include "collect/target.h"

#include <sys/stat.h>

/* Names of options, without their dashes. Most need no entry: see `count_values`. */
struct dialect {
    const char *switches, *with_value, *with_pair;
    const char *of_hosts, *of_directory;
    const char *opaque; /* these name, move or replace the programs */
};

static const struct dialect mpiexec = {
    "allow-run-as-root oversubscribe nooversubscribe use-hwthread-cpus report-bindings bynode "
    "display-map display-allocation tag-output timestamp-output merge-stderr-to-stdout nolocal "
    "pernode q quiet v verbose l prepend-rank print-all-exitcodes print-rank-map genvall genvnone "
    "envall envnone enable-x disable-x disable-auto-cleanup disable-hostname-propagation pmi-port",
    "n np c x H host hosts f hostfile machinefile launcher launcher-exec bootstrap bootstrap-exec "
    "bind-to map-by rank-by iface demux rmk genvlist envlist",
    "mca gmca omca prtemca pmixmca gpmixmca env genv",
    "H host hosts f hostfile machinefile default-hostfile rf rankfile app configfile",
    "wd wdir gwdir",
    "app configfile path s preload-binary gtool debug debugger tv xterm",
};

static const struct dialect srun = {
    "l label u unbuffered v verbose Q quiet K kill-on-bad-exit O overcommit s oversubscribe "
    "exclusive overlap exact contiguous spread-job k no-kill E preserve-env",
    "n ntasks N nodes c J job-name p partition A account q qos w nodelist x exclude C constraint "
    "o output e error i input mpi prolog epilog task-prolog task-epilog reservation",
    "",
    "",
    "D chdir",
    "multi-prog bcast pty test-only container container-image",
};

/* `name` ends at '=', if it has one. */
static bool is_among(const char *name, const char *names) {
    size_t length = strcspn(name, "=");
    for (size_t size; (size = strcspn(names, " ")) > 0; names += size + (names[size] == ' '))
        if (size == length && strncmp(names, name, length) == 0)
            return true;
    return false;
}

bool launcher_is_named(const char *program) {
    AUTO(free) char *name = string_copy(basename(program));
    name[strcspn(name, ".")] = '\0'; /* as in mpirun.openmpi */
    return is_among(name, "mpirun mpiexec orterun prterun oshrun srun");
}

/* Whether a batch system or the user has named hosts, to which any launcher may spread a job. */
static bool has_allocation(void) {
    return strtol(getenv("SLURM_JOB_NUM_NODES") ?: "", NULL, 10) > 1 || getenv("PBS_NODEFILE") ||
           getenv("LSB_MCPU_HOSTS") || getenv("PE_HOSTFILE") || getenv("HYDRA_HOST_FILE") ||
           getenv("I_MPI_HYDRA_HOST_FILE") || getenv("OMPI_MCA_orte_default_hostfile");
}

static bool is_runnable(const char *path) {
    struct stat status;
    return path && stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

static bool is_program(const char *word, const char *directory) {
    AUTO(free) char *path = target_find_program(word, directory);
    return is_runnable(path);
}

/* How many words after the option at `words` belong to it; negative if that cannot be told. */
static int count_values(const struct dialect *dialect, char *const *words, const char *directory) {
    const char *name = words[0] + strspn(words[0], "-");
    bool has_own_number = dialect == &srun && *name && name[1] >= '0' && name[1] <= '9'; /* -n4 */
    if (!*name || strchr(name, '=') || has_own_number || !words[1] ||
        is_among(name, dialect->switches))
        return 0;
    if (is_among(name, dialect->with_pair))
        return words[2] ? 2 : -1;
    if (is_among(name, dialect->with_value))
        return 1;
    if (words[1][0] == '-')
        return 0;
    return is_program(words[1], directory) || is_runnable(words[1]) ? -1 : 1;
}

void launch_read(char *const *argv, const char *directory, struct launch *out) {
    const struct dialect *dialect = strcmp(basename(argv[0]), "srun") == 0 ? &srun : &mpiexec;
    *out = (struct launch){.may_leave_host = dialect == &srun || has_allocation()};
    bool is_certain = true, is_in_program = false;
    for (size_t i = 1; argv[i]; i++) {
        if (is_in_program || strcmp(argv[i], ":") == 0) {
            is_in_program = strcmp(argv[i], ":") != 0;
        } else if (argv[i][0] != '-') {
            is_certain &= is_program(argv[i], directory);
            is_in_program = is_certain; /* else the word may have been an option's */
            vector_push(&out->programs, i);
        } else {
            const char *name = argv[i] + strspn(argv[i], "-");
            int count = count_values(dialect, argv + i, directory);
            out->may_leave_host |= is_among(name, dialect->of_hosts);
            is_certain &= count >= 0 && !is_among(name, dialect->opaque);
            if (is_among(name, dialect->of_directory)) {
                const char *value = strchr(name, '=') ? strchr(name, '=') + 1 : argv[i + 1];
                is_certain &= value && (!directory || *value == '/');
                directory = value;
            }
            i += MAX(count, 0);
        }
    }
    if (!is_certain)
        out->programs.count = 0;
}

void launch_deinit(struct launch *launch) { vector_deinit(&launch->programs); }
