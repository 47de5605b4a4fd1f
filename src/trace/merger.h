/* Makes one stream of the records of many files, which each have ids and a clock of their own.
 *
 * It goes by the layouts alone. An id field is named after the kind that it refers to, and a point
 * in time is named `time_ns`, `begin_ns` or `end_ns`. Code and its symbols, stacks, events and the
 * like are *shared*: equal ones get one id and are passed on once. All else stays apart. */
#pragma once

#include "base/cleanup.h"
#include "trace/layout.h"

struct merger;

struct merger *merger_new(void);
void merger_free(struct merger *merger);
DEFINE_AUTO_FREE(merger)

/* The ids that follow are those of another file. `owner`, unless it is 0, keeps its generated code
 * apart from that of others, whose addresses may be the same. */
void merger_begin(struct merger *merger, uint32_t owner, uint64_t shift_ns);

/* Begins a file of symbols, which goes by the modules and locations of that owner's trace.
 * False if that was not read. */
bool merger_resume(struct merger *merger, uint32_t owner);

/* Symbols that were passed on are passed on again. */
void merger_forget_symbols(struct merger *merger);

/* The modules and locations that were passed on, in order. */
const struct record *merger_code(const struct merger *merger, size_t *count);

/* What an id of the present file became, or 0. */
uint32_t merger_id_of(const struct merger *merger, enum record_kind kind, uint32_t id);

/* Makes it faster to take these records next, and changes nothing else. */
enum { MERGER_LOOK_AHEAD = 64 };
void merger_expect(struct merger *merger, struct record *const *records, size_t count);

/* Rewrites the record. False if it is to be dropped, as it repeats an earlier one. */
bool merger_take(struct merger *merger, struct record *record);

/* The kind whose ids a field holds, or 0 if its name does not tell. */
enum record_kind merger_target_of(enum record_kind kind, const struct field_layout *field);
