#include "import/stat/names.h"

#include "base/memory.h"
#include "base/text.h"
#include "pmu/cores/cores.h"
#include "pmu/model/binding.h"

static const char modifier_letters[] = "ukhpPGHSDIWe";

static const struct {
    const char *name;
    unsigned shift;
} code_fields[] = {{"umask", 8}, {"edge", 18}, {"any", 21}, {"inv", 23}, {"cmask", 24}};

/* As x86 lays it out. False for a term that makes it some other event. */
static bool add_term(const char *name, const char *text, uint64_t *code) {
    uint64_t value = text ? strtoull(text, NULL, 0) : 1;
    for (size_t i = 0; i < COUNT_OF(code_fields); i++) {
        if (strcmp(name, code_fields[i].name) == 0) {
            uint64_t mask = (code_fields[i].shift % 8 ? UINT64_C(1) : 0xff) << code_fields[i].shift;
            *code = (*code & ~mask) | value << code_fields[i].shift;
            return true;
        }
    }
    if (strcmp(name, "event") == 0)
        *code |= (value & 0xff) | value >> 8 << 32;
    else if (strcmp(name, "config") == 0)
        *code |= value;
    else if (*name == 'r' && name[1] && !name[1 + strspn(name + 1, "0123456789abcdefABCDEFx")])
        *code |= strtoull(name + 1, NULL, 16);
    else
        return strcmp(name, "period") == 0 || strcmp(name, "metric-id") == 0;
    return true;
}

/* With a model, a term may be one of its events. */
static bool add_terms(const char *terms, const struct core_model *model, uint64_t *code) {
    AUTO(free) char *copy = memory_copy(terms, strlen(terms));
    for (char *rest = copy, *value; (value = strsep(&rest, ","));) {
        const char *name = strsep(&value, "=");
        const struct model_entry *entry = model && !value ? model_find(model, name) : NULL;
        if (!(entry && entry->terms ? add_terms(entry->terms, NULL, code)
                                    : add_term(name, value, code)))
            return false;
    }
    return true;
}

static const struct model_entry *find_by_code(const struct core_model *model, const char *terms) {
    uint64_t code = 0;
    if (!add_terms(terms, model, &code))
        return NULL;
    vector_each (entry, &model->entries) {
        uint64_t own = 0;
        if (entry->kind == ENTRY_EVENT && entry->terms && add_terms(entry->terms, NULL, &own) &&
            own == code)
            return entry;
    }
    return NULL;
}

/* Cuts `text` at the last of that character, and returns what followed it, or NULL. */
static char *cut_last(char *text, char character) {
    char *at = strrchr(text, character);
    if (at)
        *at++ = '\0';
    return at;
}

/* The forms are NAME:MODIFIERS, UNIT/NAME/MODIFIERS, UNIT/NAME:MODIFIERS/ and "NAME [UNIT]". */
struct stat_name stat_name_of(const char *written, const struct core_model *const *models,
                              struct arena *arena) {
    char *name = arena_string(arena, written), *unit = "cpu", *modifiers = "";
    if (strstr(name, " [")) {
        unit = cut_last(name, '[');
        cut_last(name, ' ');
        cut_last(unit, ']');
    }
    if (strchr(name, '/') != strrchr(name, '/')) {
        modifiers = cut_last(name, '/');
        modifiers += *modifiers == ':';
        unit = strsep(&name, "/");
    }
    const char *colon = strrchr(name, ':');
    if (colon && !colon[1 + strspn(colon + 1, modifier_letters)])
        modifiers = arena_format(arena, "%s%s", cut_last(name, ':'), modifiers);
    struct stat_name out = {arena_string(arena, written),
                            strcmp(unit, "cpu_core") == 0   ? CORE_PERFORMANCE
                            : strcmp(unit, "cpu_atom") == 0 ? CORE_EFFICIENT
                                                            : CORE_ANY};
    if (!out.unit && strcmp(unit, "cpu") != 0 && !text_starts_with(unit, "armv"))
        return out;
    out.is_user_only = strchr(modifiers, 'u') && !strchr(modifiers, 'k');
    out.entry = model_find(models[out.unit], name);
    const char *known = name;
    if (!out.entry && (out.entry = find_by_code(models[out.unit], name)))
        known = out.entry->name;
    if (out.unit)
        out.text = arena_format(arena, "%s/%s/%s", unit, known, modifiers);
    else if (out.entry)
        out.text = arena_format(arena, "%s%s%s", known, *modifiers ? ":" : "", modifiers);
    return out;
}

struct stock {
    VECTOR(const struct model_entry *) events;
    const char *constants;
};

static bool find_constant(void *context, const char *name, double *out) {
    const struct stock *stock = context;
    AUTO(free) char *key = string_format(" %s=", name);
    const char *at = strcasestr(stock->constants, key);
    *out = at ? strtod(at + strlen(key), NULL) : 0;
    return at;
}

static bool find_event(void *context, const char *name, const struct model_entry *event,
                       size_t *out) {
    (void)name;
    const struct stock *stock = context;
    for (*out = 0; event && *out < stock->events.count; ++*out)
        if (stock->events.items[*out] == event)
            return true;
    return false;
}

void stat_list_missing(const struct core_model *model, const struct model_entry *const *present,
                       size_t count, const char *constants, struct buffer *out) {
    static const char *const titles[] = {TITLE_RETIRING, TITLE_FRONT_END_BOUND,
                                         TITLE_BAD_SPECULATION, TITLE_BACK_END_BOUND};
    AUTO(arena) struct arena arena = {0};
    struct stock stock = {.constants = arena_format(&arena, " %s", constants)};
    for (size_t i = 0; i < count; i++)
        vector_push(&stock.events, present[i]);
    const struct supply supply = {model, find_constant, find_event, &stock};
    for (size_t i = 0; i < COUNT_OF(titles); i++) {
        const struct model_entry *metric = model_find(model, titles[i]);
        while (metric && metric->formula) {
            struct binding binding = binding_of(metric->formula, &supply, &arena);
            const struct model_entry *event =
                binding.formula || !binding.missing ? NULL : model_find(model, binding.missing);
            if (!event || event->kind != ENTRY_EVENT)
                break;
            vector_push(&stock.events, event);
            buffer_printf(out, "%s%s", out->size > 0 ? ", " : "", event->name);
        }
    }
    vector_deinit(&stock.events);
}
