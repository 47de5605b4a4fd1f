/* read_assembly FILE ROUNDS: reads all that Attune reads of an assembly, and prints what it found.
 * Then it does the same for so many damaged copies, and prints how many could still be read. */
#include "base/file.h"
#include "base/memory.h"
#include "runtime/dotnet/names.h"
#include "runtime/dotnet/pdb.h"
#include "runtime/dotnet/precompiled.h"
#include "unit.h"

struct tally {
    size_t methods, with_lines;
    size_t functions, bodies, parts, foreign, with_bounds, bounds_outside, stuck;
};

static bool read_any_word(void *context, uint64_t address, uint64_t *out) {
    (void)context;
    *out = address;
    return true;
}

static void read_body(const struct precompiled *precompiled, struct precompiled_method method,
                      struct tally *tally) {
    AUTO(dotnet_body) struct dotnet_body body = {0};
    if (!precompiled_read(precompiled, method, &body))
        return;
    tally->bodies++;
    tally->parts += body.parts.count;
    tally->foreign += method.row == FOREIGN_METHOD;
    tally->with_bounds += body.bounds.count > 0;
    vector_each (bound, &body.bounds)
        tally->bounds_outside += bound->offset > body.code.size;
    free(pdb_lines_of_code(&(struct pdb_method){.first_line = 1}, &body));
    vector_each (part, &body.parts) {
        struct unwind_place place = {.has_fp = true, .is_interrupted = true};
        tally->stuck +=
            !dotnet_body_step(&body, (part->begin + part->end) / 2,
                              &(struct unwind_target){.read_word = read_any_word}, &place);
    }
}

static void read_precompiled(const struct pe_image *image, struct tally *tally) {
    AUTO(precompiled) struct precompiled precompiled;
    precompiled_init(&precompiled, image);
    tally->functions = precompiled.count;
    struct cursor cursor = cursor_over(precompiled.functions);
    for (uint32_t i = 0; i < precompiled.count; i++) {
        struct dotnet_function function;
        struct precompiled_method method;
        cursor_copy(&cursor, &function, sizeof function);
        if (precompiled_find(&precompiled, function.begin, &method) && method.index == i)
            read_body(&precompiled, method, tally);
    }
}

/* Not without a `seed`. */
static void damage(uint8_t *data, size_t size, uint64_t *seed) {
    for (uint64_t left = seed && size ? 1 + random_below(seed, 40) : 0; left > 0; left--)
        data[random_below(seed, size)] = random_below(seed, 2) ? random_next(seed) : 0xff;
}

static struct tally read_assembly(struct bytes file, uint64_t *seed) {
    struct tally tally = {0};
    struct pe_image image;
    struct metadata metadata, pdb = {0};
    struct pe_pdb_link link;
    if (!pe_image_init(&image, file) || !metadata_init(&metadata, image.metadata))
        return tally;
    AUTO(buffer) struct buffer pdb_file = {0};
    if (pe_image_pdb_link(&image, &link) && pe_image_embedded_pdb(&image, &pdb_file)) {
        damage(pdb_file.data, pdb_file.size, seed);
        pdb_init(&pdb, buffer_bytes(&pdb_file), &link);
    }
    for (uint32_t row = 1; row <= metadata.tables[TABLE_METHOD].count; row++) {
        AUTO(buffer) struct buffer name = {0};
        AUTO(pdb_method) struct pdb_method source = {0};
        dotnet_append_name(&metadata, row, &name);
        dotnet_append_full_name(&metadata, row, &name);
        pdb_read_method(&pdb, row, &source);
        tally.methods += name.size > 0;
        tally.with_lines += pdb_line_at(&source, UINT32_MAX) > 0;
    }
    read_precompiled(&image, &tally);
    return tally;
}

int main(int argc, char **argv) {
    AUTO(file_view) struct file_view file = {0};
    AUTO(error) struct error *error = argc == 3 ? file_view_open(argv[1], &file) : NULL;
    if (argc != 3 || error)
        return 2;
    struct tally whole = read_assembly(file.bytes, NULL);
    size_t readable = 0;
    for (uint64_t round = strtoul(argv[2], NULL, 10), seed = 1; round > 0; round--) {
        size_t size = round % 8 ? file.bytes.size : random_below(&seed, file.bytes.size);
        AUTO(free) uint8_t *copy = memory_copy(file.bytes.data, size);
        damage(copy, round % 4 == 1 ? MIN(size, 2048) : size, round % 4 == 2 ? NULL : &seed);
        readable += read_assembly(bytes_of(copy, size), &seed).methods > 0;
    }
    printf("methods %zu\nwith_lines %zu\nfunctions %zu\nbodies %zu\nparts %zu\nforeign %zu\n"
           "with_bounds %zu\nbounds_outside %zu\nstuck %zu\nreadable %zu\n",
           whole.methods, whole.with_lines, whole.functions, whole.bodies, whole.parts,
           whole.foreign, whole.with_bounds, whole.bounds_outside, whole.stuck, readable);
    return 0;
}
