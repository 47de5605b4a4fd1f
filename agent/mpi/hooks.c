#include "mpi/hooks.h"

const struct preloaded_library preloaded_library = {MPI_LIBRARY, MPI_VARIABLE, hook_retire};

static struct callee callees[MPI_FUNCTION_COUNT];

/* They bear MPI's names, for the stacks that pass through them, and read only their own arguments.
 */
#define OWN(letters, place, name) sizeof(letters) > (place) ? (name) : 0
#define HOOK(name, letters)                                                                        \
    static int MPI_##name(PARAMETERS) {                                                            \
        return call_pass_on(&callees[FUNCTION_##name],                                             \
                            (word[MAX_ARGUMENTS]){a, b, c, d, e, f, OWN(letters, 7, g),            \
                                                  OWN(letters, 8, h), OWN(letters, 9, i),          \
                                                  OWN(letters, 10, j), OWN(letters, 11, k),        \
                                                  OWN(letters, 12, l), OWN(letters, 13, m)},       \
                            &HOOK_CALLER);                                                         \
    }
#define HOOKS(name, class, shape, letters) HOOK(name, letters) HOOK(name##_c, letters)
MPI_FUNCTIONS(HOOKS)

#define ROW(name, class, shape, letters)                                                           \
    {{#name, #name "_c"}, {MPI_##name, MPI_##name##_c}, SHAPE_##shape, letters},
static const struct row {
    const char *names[2];
    any_function *hooks[2];
    enum shape shape;
    const char *letters;
} rows[] = {MPI_FUNCTIONS(ROW)};

const char *hooks_name(enum mpi_function function) {
    return rows[function / 2].names[function % 2];
}

uintptr_t hooks_address(enum mpi_function function) {
    return (uintptr_t)rows[function / 2].hooks[function % 2];
}

uintptr_t hooks_lead_to(enum mpi_function function, uintptr_t original) {
    const struct row *row = &rows[function / 2];
    struct callee *callee = &callees[function];
    *callee = (struct callee){(any_function *)original, function, row->shape};
    for (size_t i = 0; row->letters[i]; i++)
        if (row->letters[i] != '-')
            callee->places[row->letters[i] - 'A'] = i + 1;
    return hooks_address(function);
}
