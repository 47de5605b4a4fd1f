/* From the name that a linker sees to the one that its author wrote. */
#pragma once

#include "base/arena.h"

#include <stdbool.h>

struct function_names {
    const char *name;         /* qualified, without parameters or a return type */
    const char *full_name;    /* with parameters */
    const char *linkage_name; /* without a version, or the suffix of a clone */
};

/* Reads C++, Rust and Fortran's module procedures; any other name stays as it is. */
struct function_names demangle(const char *symbol, struct arena *arena);

/* Whether it has the prefix of C++ or Rust. */
bool symbol_is_mangled(const char *symbol);

/* The length of the name of the function that the compiler made this symbol from: 3 for
 * "foo.part.0.cold" and for "foo@@V2". */
size_t symbol_origin_length(const char *symbol);

/* Where the part starts that says that it is the body of an OpenMP construct; or NULL. */
const char *symbol_outlined_suffix(const char *symbol);

/* A C++ name without the parameters of enclosing functions, ABI tags or default allocators. */
const char *cxx_name_tidy(const char *name, struct arena *arena);

/* Whether a C++ symbol is of a static function, or of one in an anonymous namespace. */
bool symbol_has_no_linkage(const char *symbol);
