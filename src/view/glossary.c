#include "view/glossary.h"

#include "base/bytes.h"
#include "base/cleanup.h"
#include "base/memory.h"

extern const struct bytes embedded_glossary;

json_t *glossary_as_json(void) {
    json_t *glossary = json_object();
    AUTO(free) char *lines = memory_copy(embedded_glossary.data, embedded_glossary.size);
    for (char *rest = lines, *text; (text = strsep(&rest, "\n"));) {
        const char *term = strsep(&text, "\t");
        if (text)
            json_object_set_new(glossary, term, json_string(text));
    }
    return glossary;
}
