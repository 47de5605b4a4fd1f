#include "server/sample.h"

#include "base/memory.h"
#include "server/project.h"

#include <errno.h>

#define SAMPLE_FOLDER ".attune-sample"
#define SAMPLE_PROGRAM "matrix"

extern const struct bytes embedded_matrix_program, embedded_matrix_main, embedded_matrix_scalar,
    embedded_matrix_vectorised, embedded_matrix_header;

/* The program is last: source that is newer than its program counts as changed. */
static const struct sample_file {
    const char *name;
    const struct bytes *bytes;
    mode_t mode;
} files[] = {
    {"main.c", &embedded_matrix_main, 0644},
    {"scalar.c", &embedded_matrix_scalar, 0644},
    {"vectorised.c", &embedded_matrix_vectorised, 0644},
    {"matrix.h", &embedded_matrix_header, 0644},
    {SAMPLE_PROGRAM, &embedded_matrix_program, 0755},
};

static const struct variant {
    const char *name, *summary;
} variants[] = {
    {"naive", "The textbook's order, which walks down columns"},
    {"interchanged", "The inner loops swapped, to run along rows"},
    {"blocked", "In blocks that stay in the cache"},
    {"vectorised", "With vector instructions"},
};

json_t *sample_describe(void) {
    json_t *list = json_array();
    for (size_t i = 0; i < COUNT_OF(variants); i++)
        json_array_append_new(list, json_pack("{s:s, s:s}", "name", variants[i].name, "summary",
                                              variants[i].summary));
    return json_pack("{s:s, s:o}", "program", SAMPLE_FOLDER "/" SAMPLE_PROGRAM, "variants", list);
}

struct error *sample_unpack(const char *project_folder) {
    AUTO(free) char *folder = string_format("%s/" SAMPLE_FOLDER, project_folder);
    struct stat status;
    if ((mkdir(folder, 0755) != 0 && errno != EEXIST) || lstat(folder, &status) != 0)
        return error_hint(error_from_errno("cannot make %s", folder),
                          "run `attune gui` in a folder that you can write to");
    if (!S_ISDIR(status.st_mode) || !project_is_own(&status) ||
        status.st_mode & (S_IWGRP | S_IWOTH))
        return error_hint(error_new(ERROR_FAILED, "%s is not a folder of yours alone", folder),
                          "remove it, and the sample is unpacked anew");
    for (const struct sample_file *file = files; file < files + COUNT_OF(files); file++)
        TRY(project_store(folder, file->name, *file->bytes, file->mode));
    return NULL;
}
