/* Gives the loops of a result their names, and puts what their instructions do into words. */
#include "decode/isa.h"
#include "profile/load/load.h"
#include "trace/property.h"

#include <inttypes.h>

/* Bounds the frames that one location expands to. Deeper loops lose their outer ones. */
enum { LOOP_DEPTH_LIMIT = 256 };

static void add_count(struct buffer *text, uint32_t count, const char *thing) {
    if (count > 0)
        buffer_printf(text, "; %u %s%s", count, thing, count > 1 ? "s" : "");
}

struct widths {
    unsigned used_bits, offered_bits;
    bool is_least; /* the vectors are as long as the CPU's, which is not known */
};

static struct widths find_widths(const struct profile *profile, const struct isa *isa,
                                 const struct record_loop *loop) {
    const char *flags = profile_property(profile, PROPERTY_CPU_FLAGS);
    struct widths widths = {loop->width_bits, isa && flags ? isa->widest_bits(flags) : 0};
    if (!isa || !isa->scalable_extension)
        return widths;
    unsigned scalable_bits = profile_property_number(profile, PROPERTY_SCALABLE_BITS);
    widths.offered_bits = MAX(widths.offered_bits, scalable_bits);
    if (strcmp(loop->extension, isa->scalable_extension) == 0) {
        widths.used_bits = MAX(widths.used_bits, scalable_bits);
        widths.is_least = scalable_bits == 0;
    }
    return widths;
}

static uint32_t word_facts(struct profile *profile, const struct record_loop *loop,
                           struct widths widths) {
    AUTO(buffer) struct buffer text = {0};
    if (widths.used_bits == 0)
        buffer_append_string(&text, "scalar");
    else if (widths.used_bits > widths.offered_bits)
        buffer_printf(&text, "vector, %u bits%s", widths.used_bits,
                      widths.is_least ? " or more" : "");
    else
        buffer_printf(&text, "vector, %u of the CPU's %u bits", widths.used_bits,
                      widths.offered_bits);
    add_count(&text, loop->width_bits > 0 ? loop->scalar_floats : 0, "one-number operation");
    add_count(&text, loop->divides, "divide");
    add_count(&text, loop->gathers, "gather");
    add_count(&text, loop->locks, "locked operation");
    add_count(&text, loop->calls, "call");
    add_count(&text, loop->inner_loops, "inner loop");
    return interner_add_string(&profile->strings, buffer_string(&text));
}

static uint32_t loop_name(struct profile *profile, const struct record_loop *loop, uint32_t host) {
    AUTO(buffer) struct buffer name = {0};
    if (loop->line)
        buffer_printf(&name, "[Loop at line %u", loop->line);
    else
        buffer_printf(&name, "[Loop@0x%" PRIx64, loop->address);
    buffer_printf(&name, " in %s]", profile_string(profile, host));
    return interner_add_string(&profile->strings, buffer_string(&name));
}

static void add_loop(struct profile *profile, const struct record_loop *record) {
    struct profile_function host =
        profile->functions.items[profile->scopes.items[record->scope].function];
    const struct isa *isa = isa_of_machine(profile->modules.items[host.module].machine);
    struct widths widths = find_widths(profile, isa, record);
    bool is_narrow = isa && widths.used_bits > 0 && widths.used_bits < widths.offered_bits;
    struct profile_loop loop = {
        .parent = record->parent,
        .scope = record->scope,
        .function = profile->functions.count,
        .extension = interner_add_string(&profile->strings,
                                         record->width_bits > 0 ? record->extension : "Scalar"),
        .width_bits = widths.used_bits,
        .offered_bits = widths.offered_bits,
        .facts = word_facts(profile, record, widths),
        .widening = is_narrow ? isa->advise_widening(widths.used_bits) : NULL,
        .scalar_floats = record->scalar_floats,
        .packed_floats = record->packed_floats,
        .has_inner_loops = record->inner_loops > 0,
    };
    size_t depth = 0;
    for (uint32_t outer = loop.parent; outer; outer = profile->loops.items[outer].parent)
        depth++;
    if (depth >= LOOP_DEPTH_LIMIT)
        loop.parent = 0;
    vector_push(&profile->loops, loop);
    uint32_t name = loop_name(profile, record, host.name);
    vector_push(&profile->functions,
                (struct profile_function){name, loop_name(profile, record, host.full_name), name,
                                          host.module, record->file, record->address, record->line,
                                          .is_loop = true});
}

void loader_name_loops(struct loader *loader) {
    struct profile *profile = loader->profile;
    uint32_t name = interner_add_string(&profile->strings, "[Outside any loop]");
    vector_push(&profile->loops, (struct profile_loop){.function = profile->functions.count});
    vector_push(&profile->functions, (struct profile_function){name, name, name, .is_loop = true});
    vector_each (record, &loader->loops)
        add_loop(profile, record);
}
