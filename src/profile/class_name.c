#include "profile/class_name.h"

#include "base/text.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

/* What follows this word may be a lone bracket, or a type with scopes of its own. */
static bool is_operator(const char *text) {
    size_t length = strlen("operator");
    return strncmp(text, "operator", length) == 0 && !isalnum((unsigned char)text[length]) &&
           text[length] != '_' && !text_starts_with(text + length, "::");
}

size_t class_name_length(const char *function_name) {
    size_t length = 0, depth = 0;
    for (const char *rest = function_name; *rest; rest++) {
        if (strchr("<([{", *rest)) {
            depth++;
        } else if (strchr(">)]}", *rest) && depth > 0) {
            depth -= *rest != '>' || rest[-1] != '-';
        } else if (depth == 0 && text_starts_with(rest, "::") && rest[2] != '<') {
            length = rest - function_name;
            if (is_operator(rest + 2))
                break;
        }
    }
    return is_operator(function_name) ? 0 : length;
}
