#include "names.h"

#include "base/macros.h"

#include <string.h>

enum { BUCKET_COUNT = 1 << 16 };

static struct name *_Atomic buckets[BUCKET_COUNT];
static uint32_t name_count;
static const struct itt_stub *early_stub;

static struct name *find(struct name *name, const char *text, size_t length) {
    while (name && (name->length != length || memcmp(name->text, text, length) != 0))
        name = name->next;
    return name;
}

static struct name *add(struct name *_Atomic *bucket, const char *text, size_t length) {
    struct name *name =
        name_count + 1 < ITT_MAX_NAMES ? process_allocate(sizeof *name + length + 1) : NULL;
    if (!name)
        return NULL;
    memcpy(name->text, text, length);
    name->next = *bucket;
    name->id = ++name_count;
    name->length = length;
    name->domain = (struct itt_domain){.flags = 1, .text = name->text, .ours = name};
    name->string = (struct itt_string){.text = name->text, .ours = name};
    *bucket = name;
    return name;
}

struct name *name_of_part(const char *text, size_t limit) {
    if (!text)
        return NULL;
    size_t length = 0;
    uint32_t hash = 0;
    for (limit = MIN(limit, ITT_MAX_TEXT); length < limit && text[length]; length++)
        hash = hash * 31 + (uint8_t)text[length];
    struct name *_Atomic *bucket = &buckets[hash * 0x9e3779b1 >> 16];
    struct name *name = find(*bucket, text, length);
    if (name)
        return name;
    process_lock();
    name = find(*bucket, text, length) ?: add(bucket, text, length);
    process_unlock();
    return name;
}

void names_adopt(const struct itt_stub *stub) {
    early_stub = stub;
    for (struct itt_domain *domain = stub->domains; domain; domain = domain->next)
        if (name_of_domain(domain))
            domain->ours->early_domain = domain;
    for (struct itt_string *string = stub->strings; string; string = string->next)
        if (name_of_string(string))
            string->ours->early_string = string;
}

/* A program can have its stub free the early handles, which empties the stub's lists. */
struct itt_domain *itt_domain_create(const char *text) {
    static struct itt_domain disabled; /* programs write to a domain without looking */
    struct name *name = name_of(text);
    if (!name)
        return &disabled;
    return name->early_domain && early_stub->domains ? name->early_domain : &name->domain;
}

struct itt_string *itt_string_handle_create(const char *text) {
    struct name *name = name_of(text);
    if (!name)
        return NULL;
    return name->early_string && early_stub->strings ? name->early_string : &name->string;
}
