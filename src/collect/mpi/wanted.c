/* Other targets are spared a library in each of their processes. */
#include "base/file.h"
#include "base/memory.h"
#include "collect/mpi/source.h"
#include "collect/ranks/launcher.h"
#include "collect/ranks/rank.h"

#include <fnmatch.h>
#include <string.h>

/* A program names the libraries that it needs near its start. */
enum { SEARCHED_SIZE = 1 << 20, SEARCHED_WORD_COUNT = 32 };

/* What these programs run is in a file that their commands do not name. */
static const struct {
    const char *program, *file;
} recipes[] = {{"*make", "GNUmakefile"},
               {"*make", "makefile"},
               {"*make", "Makefile"},
               {"ctest", "CTestTestfile.cmake"}};

static bool mentions_mpi(struct bytes text) {
    static const char *const signs[] = {"libmpi", "mpi4py", "mpirun", "mpiexec", "srun "};
    for (size_t i = 0; text.size > 0 && i < COUNT_OF(signs); i++)
        if (memmem(text.data, MIN(text.size, SEARCHED_SIZE), signs[i], strlen(signs[i])))
            return true;
    return false;
}

static bool file_mentions_mpi(const char *path) {
    AUTO(file_view) struct file_view view = {0};
    AUTO(error) struct error *error = file_view_open(path, &view);
    return !error && mentions_mpi(view.bytes);
}

static bool script_mentions_mpi(const char *name, const char *directory) {
    AUTO(free) char *own = string_format("%s%s", *name == '/' ? "" : "./", name);
    AUTO(free) char *path = target_find_program(own, directory);
    return file_mentions_mpi(path);
}

/* Any word may be what `env`, `taskset` or an interpreter runs. Data is not read, as that would
 * warm the cache for the program. */
static bool leads_to_mpi(const char *word, const char *directory) {
    if (launcher_is_named(word) || mentions_mpi(bytes_of_string(word)))
        return true;
    for (size_t i = 0; i < COUNT_OF(recipes); i++)
        if (fnmatch(recipes[i].program, basename(word), 0) == 0 &&
            script_mentions_mpi(recipes[i].file, directory))
            return true;
    if ((fnmatch("*.sh", word, 0) == 0 || fnmatch("*.py", word, 0) == 0) &&
        script_mentions_mpi(word, directory))
        return true;
    AUTO(free) char *path = target_find_program(word, directory);
    return path && access(path, X_OK) == 0 && file_mentions_mpi(path);
}

bool mpi_may_run(char *const *argv, const char *directory) {
    for (size_t i = 0; i < SEARCHED_WORD_COUNT && argv[i]; i++)
        if (leads_to_mpi(argv[i], directory))
            return true;
    return rank_of_self(&(struct rank){0});
}
