#include "output/shorten.h"

#include "base/memory.h"
#include "base/text.h"
#include "output/terminal.h"

enum { DEEPEST_KEPT = 4 };

/* The size of a part of a name whose brackets do not nest, or 0 if none starts here. */
static size_t literal_size(const char *text) {
    static const char *const literals[] = {
        "operator<=>", "operator<<", "operator<", "operator>>",
        "operator>",   "operator()", "->",        "(anonymous namespace)",
    };
    for (size_t i = 0; i < COUNT_OF(literals); i++)
        if (*text == *literals[i] && text_starts_with(text, literals[i]))
            return strlen(literals[i]);
    return 0;
}

/* Replaces what lies within more than `kept_depth` of the two `brackets`. Those that hold the
 * type of a method do not count: Rust's <T as Trait>::f, and Go's main.(*T).f. */
static void elide_nested(struct buffer *name, const char *brackets, size_t kept_depth,
                         const char *ellipsis) {
    AUTO(free) char *text = buffer_take_string(name);
    size_t depth = 0;
    for (const char *rest = text; *rest;) {
        size_t literal = literal_size(rest), size = MAX(literal, 1);
        bool opens =
            !literal && *rest == brackets[0] && (depth > 0 || (rest > text && rest[-1] != '.'));
        if (!literal && *rest == brackets[1] && depth > 0)
            depth--;
        if (depth <= kept_depth)
            buffer_append(name, rest, size);
        if (opens && depth++ == kept_depth && rest[1] != brackets[1])
            buffer_append_string(name, ellipsis);
        rest += size;
    }
}

/* What follows the first `::` outside all brackets, or NULL. */
static const char *after_scope(const char *text) {
    for (size_t depth = 0; *text;) {
        size_t literal = literal_size(text);
        if (!literal && depth == 0 && text[0] == ':' && text[1] == ':')
            return text + 2;
        if (!literal && strchr("<({", *text))
            depth++;
        else if (!literal && strchr(">)}", *text) && depth > 0)
            depth--;
        text += MAX(literal, 1);
    }
    return NULL;
}

static void cut_end(const char *text, size_t width, const char *ellipsis, struct buffer *out) {
    bool fits = terminal_width(text) <= width;
    buffer_append(out, text,
                  terminal_head_size(text, fits ? width : width - terminal_width(ellipsis)));
    buffer_append_string(out, fits ? "" : ellipsis);
}

static void shorten_symbol(const char *text, size_t width, const char *ellipsis,
                           struct buffer *out) {
    AUTO(buffer) struct buffer name = {0};
    buffer_append_string(&name, text);
    for (size_t depth = DEEPEST_KEPT + 1; depth-- > 0;)
        if (terminal_width(buffer_string(&name)) > width)
            elide_nested(&name, "<>", depth, ellipsis);
    if (terminal_width(buffer_string(&name)) > width)
        elide_nested(&name, "()", 0, ellipsis);

    const char *whole = buffer_string(&name), *rest = whole;
    size_t mark_width = terminal_width(ellipsis);
    if (terminal_width(whole) > width) {
        size_t room = width - MIN(mark_width + strlen("::"), width);
        const char *first_fitting = whole + name.size - terminal_tail_size(whole, room);
        for (const char *next; rest < first_fitting && (next = after_scope(rest));)
            rest = next;
        if (rest >= first_fitting && *rest)
            buffer_printf(out, "%s::", ellipsis);
    }
    cut_end(rest, width, ellipsis, out);
}

/* The size of the "[Loop at line 9 in " that starts a loop's name, or 0. */
static size_t loop_lead_size(const char *text) {
    const char *in = text_starts_with(text, "[Loop") ? strstr(text, " in ") : NULL;
    return in && text[strlen(text) - 1] == ']' ? in + strlen(" in ") - text : 0;
}

/* Its line tells a loop from its neighbours, so only its function's name gives way. */
static void shorten_loop(const char *text, size_t width, const char *ellipsis, struct buffer *out) {
    size_t lead = loop_lead_size(text);
    AUTO(free) char *function = memory_copy(text + lead, strlen(text) - lead - 1);
    if (width <= lead + 1 + terminal_width(ellipsis)) {
        cut_end(text, width, ellipsis, out);
        return;
    }
    buffer_append(out, text, lead);
    shorten_symbol(function, width - lead - 1, ellipsis, out);
    buffer_append_string(out, "]");
}

/* What tells a name from its neighbours may come last: "worker (TID: 7)", "make at a.c:9 (big)". */
static void shorten_text(const char *text, size_t width, const char *ellipsis, struct buffer *out) {
    const char *tail = text[strlen(text) - 1] == ')' ? strrchr(text, '(') : NULL;
    if (!tail || tail == text || tail[-1] != ' ' ||
        terminal_width(tail) > (width - terminal_width(ellipsis)) / 2) {
        cut_end(text, width, ellipsis, out);
        return;
    }
    AUTO(free) char *head = memory_copy(text, tail - text);
    cut_end(head, width - terminal_width(tail), ellipsis, out);
    buffer_append_string(out, tail);
}

void shorten(const char *text, enum unit unit, size_t width, const char *ellipsis,
             struct buffer *out) {
    size_t mark_width = terminal_width(ellipsis);
    if (terminal_width(text) <= width || width <= mark_width) {
        buffer_append(out, text, terminal_head_size(text, width));
    } else if (unit == UNIT_SYMBOL) {
        (loop_lead_size(text) > 0 ? shorten_loop : shorten_symbol)(text, width, ellipsis, out);
    } else if (unit == UNIT_PATH) {
        buffer_append_string(out, ellipsis);
        buffer_append_string(out,
                             text + strlen(text) - terminal_tail_size(text, width - mark_width));
    } else {
        shorten_text(text, width, ellipsis, out);
    }
}
