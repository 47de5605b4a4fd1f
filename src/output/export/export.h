/* Writers of other tools' formats. Each writes as it goes, and the caller checks the file for
 * write errors.
 *
 * An export is made to be passed on. So a writer takes what it says of the run, and source text,
 * from the functions here, which alone decide what may leave. */
#pragma once

#include "profile/code.h"
#include "query/group/grouping.h"
#include "query/stack/extract.h"

struct export {
    const struct profile *profile;
    const struct query *query; /* its modes count, and its first metric */
    struct code *code;         /* NULL unless source text may leave */
    bool has_arguments;
    struct arena *arena; /* for the texts below */
};

typedef struct error *export_writer(FILE *file, const struct export *export);
export_writer folded_write, pprof_write, perfetto_write, speedscope_write, sqlite_write;

/* As a terminal would be shown it, since that is where many consumers print: valid UTF-8, on one
 * line. These are not const only because protobuf-c's fields are not. */
char *export_text(const struct export *export, const char *text);
char *export_name(const struct export *export, uint32_t string);

/* The target's command line, or as much of it as may leave. */
char *export_command(const struct export *export);

/* In hexadecimal, and as bytes; empty if the module has none. */
char *export_build_id_text(const struct export *export, uint32_t module);
struct bytes export_build_id(const struct export *export, uint32_t module);

/* Empty unless it may leave and is the text that was compiled. */
struct bytes export_source(const struct export *export, uint32_t file);

/* "cpu", "samples", "lost_samples", "wait_time", an event's name, or that and "_samples". */
char *export_metric_name(const struct export *export, struct metric metric);

/* The string that names the row of a file or an access in a report with that grouping. */
uint32_t export_label(const struct export *export, enum grouping_id grouping, uint32_t id);

struct export_fact {
    const char *name, *value;
};
typedef VECTOR(struct export_fact) export_facts;

/* For a format that shows a profile as the GUI does: takes out of it what may not leave. */
void export_censor(struct profile *profile, bool has_arguments);

/* A filter's condition, as it must be once the profile, which is not yet, has been censored. */
const char *export_censor_condition(struct profile *profile, const char *condition);

#define EXPORT_WARNING "warning"

/* Facts about the run, and then an EXPORT_WARNING for each reason to trust it less. */
void export_list_facts(const struct export *export, export_facts *out);
