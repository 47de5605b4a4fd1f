#include "binary/fortran_names.h"

#include "base/buffer.h"
#include "base/text.h"

/* The compilers write names in lower case, and keep capitals for their own marks. */
#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define NAME_LETTERS LOWER "0123456789_$"

static const char *of_gfortran(const char *symbol, struct arena *arena) {
    const char *mark = text_starts_with(symbol, "__") ? strstr(symbol + 2, "_MOD_") : NULL;
    return mark ? arena_format(arena, "%.*s::%s", (int)(mark - symbol - 2), symbol + 2,
                               mark + strlen("_MOD_"))
                : NULL;
}

/* After _Q, each scope has a letter: M a module, S a submodule, F a host, and P the procedure. */
static const char *of_flang(const char *symbol, struct arena *arena) {
    if (strcmp(symbol, "_QQmain") == 0)
        return "MAIN__";
    if (!text_starts_with(symbol, "_Q"))
        return NULL;
    AUTO(buffer) struct buffer name = {0};
    for (const char *part = symbol + 2; *part && strchr("MSFP", *part);) {
        int length = (int)strspn(part + 1, NAME_LETTERS);
        if (length > 0) /* the main program is a host without a name */
            buffer_printf(&name, "%s%.*s",
                          name.size == 0 ? ""
                          : *part == 'S' ? "."
                                         : "::",
                          length, part + 1);
        if (*part == 'P')
            return length > 0 && !part[1 + length] ? arena_string(arena, buffer_string(&name))
                                                   : NULL;
        part += 1 + length;
    }
    return NULL;
}

static const char *of_intel(const char *symbol, struct arena *arena) {
    static const char mark[] = "_mp_";
    const char *at = strstr(symbol, mark), *procedure = at ? at + strlen(mark) : "";
    size_t length = strspn(symbol, NAME_LETTERS);
    if (!strspn(symbol, LOWER) || !strspn(procedure, LOWER) || symbol[length] ||
        symbol[length - 1] != '_')
        return NULL;
    return arena_format(arena, "%.*s::%.*s", (int)(at - symbol), symbol, (int)strlen(procedure) - 1,
                        procedure);
}

const char *fortran_name_of(const char *symbol, struct arena *arena) {
    return of_gfortran(symbol, arena) ?: of_flang(symbol, arena) ?: of_intel(symbol, arena);
}
