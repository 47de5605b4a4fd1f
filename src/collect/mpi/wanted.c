/* Other targets are spared a library in each of their processes. */
#include "base/file.h"
#include "collect/mpi/source.h"
#include "collect/ranks/launcher.h"
#include "collect/ranks/rank.h"

#include <string.h>

/* A program names the libraries that it needs near its start. */
enum { SEARCHED_SIZE = 1 << 20 };

/* A program that is its own only rank, or a script that starts a job. */
static bool mentions_mpi(const struct target *target) {
    static const char *const signs[] = {"libmpi", "mpi4py", "mpirun", "mpiexec", "srun "};
    AUTO(free) char *path = target_find_program(target->program, target->directory);
    AUTO(file_view) struct file_view view = {0};
    AUTO(error) struct error *error = path ? file_view_open(path, &view) : NULL;
    for (size_t i = 0; !error && view.bytes.size > 0 && i < COUNT_OF(signs); i++)
        if (memmem(view.bytes.data, MIN(view.bytes.size, SEARCHED_SIZE), signs[i],
                   strlen(signs[i])))
            return true;
    return false;
}

bool mpi_may_run(const struct target *target) {
    return launcher_is_named(target->program) || rank_of_self(&(struct rank){0}) ||
           mentions_mpi(target);
}
