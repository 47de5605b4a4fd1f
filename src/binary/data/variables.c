#include "binary/data/variables.h"

#include "base/memory.h"

/* GCC numbers the static variables of C functions, as in "lock.0". */
static const char *without_number(const char *name, struct arena *arena) {
    const char *dot = strrchr(name, '.');
    bool is_numbered = dot && dot[1] && !dot[1 + strspn(dot + 1, "0123456789")];
    return is_numbered ? arena_copy(arena, name, dot - name) : name;
}

static struct record_variable name_variable(struct data_name described, const struct symbol *symbol,
                                            struct arena *arena) {
    struct record_variable variable = {
        described.address,          described.variable, described.path, described.offset,
        described.variable != NULL, described.start,    described.size, described.sure_length};
    if (!symbol)
        return variable;
    /* A mangled name has the namespaces, classes or module around the variable too. */
    struct function_names names = demangle(without_number(symbol->name, arena), arena);
    if (!described.variable)
        return (struct record_variable){
            described.address,        names.name,          "", described.address - symbol->address,
            .start = symbol->address, .size = symbol->size};
    if (strcmp(names.name, names.linkage_name) != 0)
        variable.name = names.name;
    /* Clang's DWARF may not name a function that was inlined, but the symbol is "function.lock". */
    const char *dot = strchr(names.name, '.');
    if (dot && strcmp(dot + 1, variable.name) == 0)
        variable.name =
            arena_format(arena, "%.*s::%s", (int)(dot - names.name), names.name, dot + 1);
    return variable;
}

void variables_resolve(const struct data_use *uses, size_t count, const struct symbol_table *data,
                       struct debug_info *info, struct resolution *out) {
    AUTO(free) struct data_name *names = NEW_ARRAY(struct data_name, count + 1);
    for (size_t i = 0; i < count; i++)
        names[i] = (struct data_name){uses[i].address, uses[i].width};
    if (info)
        debug_info_name_data(info, names, count);
    for (size_t i = 0; i < count; i++) {
        struct record_variable variable =
            name_variable(names[i], symbol_table_find(data, uses[i].address), &out->arena);
        if (variable.name)
            vector_push(&out->variables, variable);
    }
}
