/* A whole result as one list of records, and as one input: a file that has them all, as `cat` of a
 * result's files makes it. In a job each part follows the head, and starts with PROPERTY_JOB. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/vector.h"
#include "trace/record.h"

/* Its value is a number that settles what is asked about the result. */
#define PROPERTY_REQUESTS "requests"

struct records {
    VECTOR(struct record) list;
    struct arena arena;
};

/* Leaves out the records of a kind past some hundreds, which would only take time. */
void records_read(struct records *records, struct bytes file);
void records_deinit(struct records *records);
DEFINE_AUTO_DEINIT(records)

bool record_is_property(const struct record *record, const char *key);

/* Writes the result into the scratch folder, and returns its path for the caller to free. The
 * modules are moved to where there is no file. */
char *records_store(const struct records *records, const char *name);

/* libFuzzer calls these in place of its own, so that inputs keep their checksums. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);
size_t LLVMFuzzerCustomCrossOver(const uint8_t *first, size_t first_size, const uint8_t *second,
                                 size_t second_size, uint8_t *out, size_t room, unsigned seed);
