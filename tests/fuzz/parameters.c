/* Asks the GUI's questions, with any parameters, about the results in the folder results/. An input
 * is a byte that picks the result and the choices, and a script for asking.h. */
#include "asking.h"
#include "base/file.h"
#include "fuzz.h"
#include "records.h"

#include <glob.h>

static VECTOR(struct viewer *) viewers;

/* The viewers last, as a server's do, so what they keep is used and pushed out. */
static void open_results(void) {
    glob_t found;
    check(glob("results/*", 0, NULL, &found) == 0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        AUTO(file_view) struct file_view file = {0};
        check_ok(file_view_open(found.gl_pathv[i], &file));
        AUTO(records) struct records records = {0};
        records_read(&records, file.bytes);
        AUTO(free) char *path = records_store(&records, basename(found.gl_pathv[i]));
        struct profile *profile;
        check_ok(profile_open(path, &(struct profile_options){0}, &profile));
        vector_push(&viewers, viewer_new(path, profile));
    }
    globfree(&found);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (viewers.count == 0)
        open_results();
    check(viewers.count > 0);
    if (size > 0)
        asking_run((struct asking){viewers.items[*data % viewers.count], *data},
                   bytes_of(data + 1, size - 1));
    return 0;
}
