/* Matching what a user typed against a set of known names. */
#pragma once

#include "base/error.h"

#include <stdbool.h>

/* Whether `typed` is `name` with each dash-separated word cut short, or its last words left out:
 * "rep-out" and "report" both abbreviate "report-output". */
bool name_abbreviates(const char *typed, const char *name);

/* The name that `typed` most likely means, or NULL if none is near. */
const char *name_suggest(const char *typed, const char *const *names, size_t count);

/* Finds the name that `typed` equals, or else the only one that it abbreviates, where leaving out
 * words is the last resort. Otherwise a usage error, about a `what` such as "report", whose hint
 * suggests a name or lists them. */
struct error *name_choose(const char *what, const char *typed, const char *const *names,
                          size_t count, size_t *index) MUST_USE;

/* The same, but a hint lists only the first `listed_count` names. */
struct error *name_choose_among(const char *what, const char *typed, const char *const *names,
                                size_t count, size_t listed_count, size_t *index) MUST_USE;

/* How well `typed` stands for `name`, from worst to best. */
enum name_fit { FIT_NONE, FIT_FIRST_WORDS, FIT_EVERY_WORD, FIT_EXACT };
enum name_fit name_fit(const char *typed, const char *name);

/* For lists that end in a NULL. The caller frees the joined text. */
size_t name_count(const char *const *names);
char *name_join(const char *const *names, const char *separator);
