#include "profile/finalize/wanted.h"

/* The variable that gets a block is seldom further than this from the allocator. */
enum { ALLOCATING_FRAME_LIMIT = 12 };

struct want_reader {
    struct wanted *wanted;
    struct map stacks;         /* pairs of parent and location, by id */
    struct map static_modules; /* by memory object */
};

static void want_location(struct want_reader *reader, uint32_t location, enum location_use use) {
    struct map *uses = &reader->wanted->location_uses;
    map_put(uses, location, map_get(uses, location) | use);
}

static void want_frames(struct want_reader *reader, uint32_t stack, unsigned count,
                        enum location_use use) {
    for (uint64_t entry; count-- > 0 && (entry = map_get(&reader->stacks, stack));
         stack = entry >> 32)
        want_location(reader, (uint32_t)entry, use);
}

/* For all that the loader will pass to loader_find_datum. */
static void want_datum(struct want_reader *reader, uint32_t object, uint64_t offset, uint32_t width,
                       uint32_t location) {
    uint32_t module = map_get(&reader->static_modules, object);
    if (module)
        vector_push(&reader->wanted->data, (struct wanted_datum){module, {offset, width}});
    want_location(reader, location, USE_TOUCHES);
}

static void read_record(void *context, const struct record *record) {
    struct want_reader *reader = context;
    const struct record_memory_object *object = &record->memory_object;
    switch (record->kind) {
    case RECORD_STACK:
        if (record->stack.location)
            map_put(&reader->stacks, record->stack.id,
                    map_pair(record->stack.parent, record->stack.location));
        break;
    case RECORD_MEMORY_OBJECT:
        if (object->kind == MEMORY_STATIC && object->module)
            map_put(&reader->static_modules, object->id, object->module);
        want_frames(reader, object->stack, ALLOCATING_FRAME_LIMIT, USE_ALLOCATES);
        break;
    case RECORD_ACCESS:
        want_datum(reader, record->access.object, record->access.offset, record->access.width,
                   record->access.location);
        break;
    case RECORD_OPERATION: /* its access may have no location of its own */
        want_frames(reader, record->operation.stack, 1, USE_TOUCHES);
        break;
    default:
        break;
    }
}

struct error *wanted_read(struct wanted *wanted, const struct job *job) {
    AUTO(merger) struct merger *merger = job->has_parts ? merger_new() : NULL;
    struct want_reader reader = {wanted};
    struct error *error =
        job_read(job, (struct job_reading){merger, TRACE_EVERYTHING, read_record, &reader});
    map_deinit(&reader.stacks);
    map_deinit(&reader.static_modules);
    return error;
}

void wanted_deinit(struct wanted *wanted) {
    vector_deinit(&wanted->data);
    map_deinit(&wanted->location_uses);
}
