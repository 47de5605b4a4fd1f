#include "collect/space/place.h"

void place_names_init(struct interner *names) {
    interner_add_string(names, "[heap]");
    interner_add_string(names, "[stack]");
    interner_add_string(names, "[guard]");
}

uint32_t place_name(struct interner *names, const char *path) {
    static const char deleted[] = " (deleted)";
    struct bytes name = bytes_of_string(path);
    if (name.size > strlen(deleted) && strcmp(path + name.size - strlen(deleted), deleted) == 0)
        name.size -= strlen(deleted);
    if (name.size == 0 || bytes_equal(name, bytes_of_string("/dev/zero")) ||
        bytes_equal(name, bytes_of_string("/anon_hugepage")))
        return 0;
    if (bytes_equal(name, bytes_of_string("/memfd:attune")))
        name = bytes_of_string("[Attune]");
    return interner_add(names, name, NULL);
}
