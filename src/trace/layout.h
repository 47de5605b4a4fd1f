/* Each record kind's fields, as data. One encoder and one decoder serve every kind. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/cursor.h"
#include "trace/record.h"

enum field_encoding {
    FIELD_NUMBER, /* ULEB128 */
    FIELD_DELTA,  /* SLEB128, relative to this field of the chunk's previous record of the kind */
    FIELD_STRING, /* NUL-terminated */
    FIELD_BYTES,  /* ULEB128 size, then the bytes */
};

enum { LAYOUT_MAX_FIELDS = 20 };

struct field_layout {
    const char *name;
    enum field_encoding encoding;
    uint16_t offset, size; /* in struct record */
    bool is_id;            /* defines or names an id, so it stays below RECORD_ID_LIMIT */
};

struct record_layout {
    const char *name;
    bool is_timed; /* its first field is its time, and it goes in timed chunks */
    struct field_layout fields[LAYOUT_MAX_FIELDS + 1]; /* up to one without a name */
};

/* NULL for a kind that this version does not know. */
const struct record_layout *layout_of(uint64_t kind);

uint64_t layout_get_number(const struct record *record, const struct field_layout *field);
void layout_set_number(struct record *record, const struct field_layout *field, uint64_t value);

struct layout_extent {
    uint16_t size; /* of the part of a struct record that the kind uses */
    bool has_text; /* strings or bytes */
};
struct layout_extent layout_extent_of(enum record_kind kind);

/* A copy whose strings and bytes lie in the arena. */
struct record layout_copy(const struct record *record, struct arena *arena);

/* The bases of FIELD_DELTA. Zeroed at the start of each chunk. */
struct delta_bases {
    uint64_t values[RECORD_KIND_COUNT][LAYOUT_MAX_FIELDS];
};

void layout_encode(const struct record *record, struct delta_bases *bases, struct buffer *out);

/* Decodes the fields of a known kind; strings and bytes point into `fields`. False if malformed. */
bool layout_decode(enum record_kind kind, struct bytes fields, struct delta_bases *bases,
                   struct record *out);
