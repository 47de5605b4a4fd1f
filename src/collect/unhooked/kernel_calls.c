#include "collect/unhooked/kernel_calls.h"

#include "base/cursor.h"

static const struct call *call_of_function(const char *name) {
    /* A call's entry may jump to the function that does the work, and so leave no frame. */
    static const char *const prefixes[] = {"__x64_sys_", "__arm64_sys_", "__se_sys_", "__do_sys_",
                                           "__sys_",     "ksys_",        "do_"};
    if (strcmp(name, "asm_exc_page_fault") == 0 || strcmp(name, "do_mem_abort") == 0)
        return &call_page_fault;
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (strncmp(name, prefixes[i], strlen(prefixes[i])) == 0)
            return call_by_name(name + strlen(prefixes[i]));
    return NULL;
}

void kernel_calls_init(struct kernel_calls *calls) {
    *calls = (struct kernel_calls){0};
    AUTO(stream) FILE *list = fopen("/proc/kallsyms", "re");
    AUTO(free) char *line = NULL;
    struct range open = {0};
    /* The kernel's own image comes first and in order. A tab marks a module's symbol. */
    for (size_t capacity = 0; list && getline(&line, &capacity, list) > 0 && !strchr(line, '\t');) {
        char *rest;
        open.end = strtoull(line, &rest, 16);
        if (open.value && open.end == open.begin)
            continue;
        if (open.value)
            range_table_put(&calls->functions, open);
        rest[strcspn(rest, "\n")] = '\0';
        const char *name = strrchr(rest, ' ');
        open.begin = open.end;
        open.value = name ? (uintptr_t)call_of_function(name + 1) : 0;
    }
}

void kernel_calls_deinit(struct kernel_calls *calls) { range_table_deinit(&calls->functions); }

const struct call *kernel_calls_find(const struct kernel_calls *calls, struct bytes chain) {
    const struct call *outermost = NULL;
    for (struct cursor cursor = cursor_over(chain); cursor_left(&cursor) > 0;) {
        const struct range *range = range_table_find(&calls->functions, cursor_u64(&cursor) - 1);
        outermost = range ? (const struct call *)range->value : outermost;
    }
    return outermost;
}
