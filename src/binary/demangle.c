#include "binary/demangle.h"

#include "base/buffer.h"
#include "base/text.h"
#include "binary/fortran_names.h"

#include <ctype.h>
#include <libiberty/demangle.h>
#include <setjmp.h>

enum {
    /* The demangler takes stack in proportion to its input, and its output can be exponential. */
    MANGLED_SIZE_LIMIT = 16 << 10,
    DEMANGLED_SIZE_LIMIT = 64 << 10,
};

static bool ends_with(const struct buffer *text, const char *suffix) {
    size_t length = strlen(suffix);
    return text->size >= length && memcmp(text->data + text->size - length, suffix, length) == 0;
}

bool symbol_is_mangled(const char *symbol) {
    return text_starts_with(symbol, "_Z") || text_starts_with(symbol, "_R");
}

/* The length without any suffixes made of these words, each with an optional number. */
static size_t length_without(const char *symbol, size_t length, const char *const *words) {
    for (;;) {
        size_t end = length;
        while (end > 0 && symbol[end - 1] >= '0' && symbol[end - 1] <= '9')
            end--;
        end = end > 0 && end < length && symbol[end - 1] == '.' ? end - 1 : length;
        const char *const *word = words;
        while (*word &&
               (strlen(*word) >= end || !text_starts_with(symbol + end - strlen(*word), *word)))
            word++;
        if (!*word)
            return length;
        length = end - strlen(*word);
    }
}

size_t symbol_origin_length(const char *symbol) {
    static const char *const clones[] = {".cold", ".part",       ".constprop",   ".isra",
                                         ".llvm", ".localalias", ".specialized", NULL};
    return length_without(symbol, strcspn(symbol, "@"), clones);
}

const char *symbol_outlined_suffix(const char *symbol) {
    /* GCC's, Clang's two, flang's and Intel's. */
    static const char *const marks[] = {"._omp_fn.", ".omp_outlined", ".omp_task_entry",
                                        "..omp_par", ".DIR.OMP."};
    for (const char *dot = symbol; (dot = strchr(dot, '.')); dot++)
        for (size_t i = 0; i < COUNT_OF(marks); i++)
            if (text_starts_with(dot, marks[i]))
                return dot;
    return NULL;
}

struct output {
    struct buffer text;
    jmp_buf on_overflow;
};

static void add_output(const char *text, size_t size, void *context) {
    struct output *output = context;
    buffer_append(&output->text, text, size);
    if (output->text.size > DEMANGLED_SIZE_LIMIT)
        longjmp(output->on_overflow, 1);
}

typedef int demangler(const char *symbol, int options, demangle_callbackref callback,
                      void *context);

static bool run_into(demangler *run, const char *symbol, int options, struct output *output) {
    if (setjmp(output->on_overflow)) {
        buffer_append_string(&output->text, "...");
        return true;
    }
    return run(symbol, options, add_output, output);
}

static const char *run_demangler(demangler *run, const char *symbol, int options,
                                 struct arena *arena) {
    struct output output;
    output.text = (struct buffer){0};
    bool is_read = run_into(run, symbol, options, &output);
    const char *text = is_read ? arena_string(arena, buffer_string(&output.text)) : NULL;
    buffer_deinit(&output.text);
    return text;
}

/* Just past the bracket that closes the one at `text`, or NULL. */
static const char *skip_brackets(const char *text, char closing) {
    char opening = *text;
    for (int depth = 0; *text; text++) {
        depth += (*text == opening) - (*text == closing);
        if (depth == 0)
            return text + 1;
    }
    return NULL;
}

/* Past whatever at `text` a short name leaves out, or NULL. */
static const char *skip_clutter(const char *text, bool follows_name) {
    if (*text == '[' && text_starts_with(text, "[abi:"))
        return skip_brackets(text, ']');
    if (*text == ',' && text_starts_with(text, ", std::allocator<")) {
        const char *end = skip_brackets(strchr(text, '<'), '>');
        return end && text_starts_with(end, " >") ? end + 1 : NULL;
    }
    if (text_starts_with(text, " >"))
        return text + 1;
    if (*text != '(' || !follows_name)
        return NULL;
    const char *end = skip_brackets(text, ')');
    if (end && text_starts_with(end, " const"))
        end += strlen(" const");
    return end && text_starts_with(end, "::") ? end : NULL;
}

const char *cxx_name_tidy(const char *name, struct arena *arena) {
    static const char string[] =
        "std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >";
    AUTO(buffer) struct buffer tidy = {0};
    while (*name) {
        bool starts_word = tidy.size == 0 || strchr(" :<(", tidy.data[tidy.size - 1]);
        const char *after = skip_clutter(name, !starts_word && !ends_with(&tidy, "operator"));
        if (after) {
            name = after;
        } else if (starts_word && text_starts_with(name, string)) {
            buffer_append_string(&tidy, "std::string");
            name += strlen(string);
        } else if (starts_word && text_starts_with(name, "$_") && isdigit((unsigned char)name[2])) {
            char *end; /* Clang numbers the lambdas of a file from 0 */
            buffer_printf(&tidy, "{lambda#%lu}", strtoul(name + 2, &end, 10) + 1);
            name = end;
        } else {
            size_t length = 1 + strcspn(name + 1, "[,( s$");
            buffer_append(&tidy, name, length);
            name += length;
        }
    }
    return arena_string(arena, buffer_string(&tidy));
}

/* Sets nothing unless `symbol` is mangled. */
static void demangle_plain(const char *symbol, struct arena *arena, struct function_names *out) {
    const char *procedure = fortran_name_of(symbol, arena);
    if (procedure) {
        out->name = out->full_name = procedure;
        return;
    }
    if (!symbol_is_mangled(symbol) || strlen(symbol) > MANGLED_SIZE_LIMIT)
        return;
    /* Rust's older scheme is valid C++ too, but for a hash at its end, so it is tried first. */
    const char *rust = run_demangler(rust_demangle_callback, symbol, 0, arena);
    if (rust) {
        out->name = out->full_name = rust;
        return;
    }
    int options = DMGL_ANSI | DMGL_NO_RECURSE_LIMIT;
    const char *name = run_demangler(cplus_demangle_v3_callback, symbol, options, arena);
    if (!name)
        return;
    options |= DMGL_PARAMS;
    out->name = cxx_name_tidy(name, arena);
    out->full_name = run_demangler(cplus_demangle_v3_callback, symbol, options, arena) ?: name;
}

struct function_names demangle(const char *symbol, struct arena *arena) {
    /* These keep static functions of one name apart in a link, and are no part of the name. */
    static const char *const distinctions[] = {".lto_priv", ".__uniq", NULL};
    size_t origin_length = symbol_origin_length(symbol);
    size_t length = length_without(symbol, origin_length, distinctions);
    const char *version = symbol + strcspn(symbol, "@");
    const char *stub = strcmp(version, "@plt") == 0 ? version : "";

    /* What the compiler outlined keeps its suffix: "solve._omp_fn.0" is a function of its own. */
    const char *outlined = symbol_outlined_suffix(symbol);
    outlined = outlined && outlined < symbol + length ? outlined : NULL;
    size_t plain_length = outlined ? (size_t)(outlined - symbol) : length;
    const char *plain = arena_copy(arena, symbol, plain_length);
    struct function_names names = {plain, plain, plain};
    demangle_plain(plain, arena, &names);
    if (origin_length > plain_length || *stub) {
        int suffix_length = length - plain_length;
        const char *suffix = arena_format(arena, "%.*s%s", suffix_length, outlined ?: "", stub);
        names.name = arena_format(arena, "%s%s", names.name, suffix);
        names.full_name = arena_format(arena, "%s%s", names.full_name, suffix);
        names.linkage_name = arena_format(arena, "%.*s%s", (int)origin_length, symbol, stub);
    }
    return names;
}

bool symbol_has_no_linkage(const char *symbol) {
    /* An "L" marks the name after it, past the namespaces, each of which starts with its length. */
    const char *rest = symbol + strlen("_Z");
    rest += *rest == 'N';
    while (*rest >= '1' && *rest <= '9') {
        char *name;
        size_t length = strtoul(rest, &name, 10);
        rest = name + strnlen(name, length);
    }
    return *rest == 'L' || strstr(symbol, "_GLOBAL__N");
}
