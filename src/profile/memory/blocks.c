/* The names of heap blocks and of the program's own mappings. A block goes by the user's code that
 * allocated it. Small ones from one line are one object, as the nodes of a tree are. Large ones are
 * things of their own, so they are told apart by their variables, or else by their callers. */
#include "base/memory.h"
#include "profile/load/load.h"
#include "profile/places.h"

#include <fnmatch.h>

enum {
    LARGE_SIZE = 1024,
    CALL_LIMIT = 8,    /* of the user's own that are kept of a stack */
    CALLER_LIMIT = 16, /* what has more is a service to the whole program, and stays one object */
    SPLIT_LIMIT = 2,   /* callers in one label */
};

struct call {
    uint32_t function, place; /* a name, and the text of where it stands */
    uint32_t file, line;
};

struct block {
    struct loaded_object *object;
    struct call calls[CALL_LIMIT];
    size_t call_count, split_count;
    uint32_t variable;
    uint32_t callers; /* " from main at matrix.c:50", as far as that is needed */
    uint32_t family;  /* the same for those that nothing has told apart so far */
};

typedef VECTOR(struct block) block_vector;

/* A wrapper that serves any kind of data says nothing of it. */
static bool is_allocator(const struct profile *profile, uint32_t function) {
    static const char *const patterns[] = {"*[mMcC]alloc",   "*[mMcC]alloc[0_]*",
                                           "*[rR]ealloc",    "*[rR]ealloc[_a]*",
                                           "*xalloc",        "*zalloc",
                                           "*memalign",      "*aligned_*alloc",
                                           "*alloc_aligned", "[aA]lloc",
                                           "[aA]llocate",    "*::[aA]llocate",
                                           "operator new*",  "*::operator new*",
                                           "*strdup",        "alloc::*",
                                           "__r*_alloc*",    "mmap",
                                           "mmap64"};
    const char *name = profile_function_name(profile, function);
    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        if (fnmatch(patterns[i], name, 0) == 0)
            return true;
    return false;
}

static bool is_telling(const struct profile *profile, uint32_t function) {
    return profile_is_user_function(profile, function) && !is_allocator(profile, function);
}

static void list_calls(struct profile *profile, struct block *block, bool takes_any) {
    struct place_walk walk = {profile, block->object->record.stack};
    for (struct code_place place; block->call_count < CALL_LIMIT && place_walk_next(&walk, &place);)
        if (takes_any || is_telling(profile, place.function))
            block->calls[block->call_count++] =
                (struct call){profile->functions.items[place.function].name,
                              code_place_name(profile, place), place.file, place.line};
}

/* From the call of the allocator outwards, for as long as each function returns the block. */
static void follow_result(struct loader *loader, struct block *block) {
    struct profile *profile = loader->profile;
    bool has_begun = false;
    for (uint32_t stack = block->object->record.stack; stack;
         stack = profile->stacks.items[stack].parent) {
        uint32_t location = profile->stacks.items[stack].location,
                 host = profile_host_function(profile, location);
        const struct record_receiver *receiver = loader_find_receiver(loader, location);
        bool is_system =
            profile->modules.items[profile->locations.items[location].module].role != ROLE_USER;
        if (!has_begun && (is_system || (!receiver && is_allocator(profile, host))))
            continue;
        if (!receiver || (!has_begun && !(receiver->flags & RECEIVER_CALLS_ALLOCATOR)))
            return;
        has_begun = true;
        if (*receiver->variable && is_telling(profile, host))
            block->variable = interner_add_string(&profile->strings, receiver->variable);
        if (!block->object->typed && *receiver->type && receiver->type_size > 0)
            block->object->typed = receiver;
        if (!(receiver->flags & RECEIVER_RETURNS))
            return;
    }
}

static bool is_large(const struct block *block) { return block->object->size >= LARGE_SIZE; }

/* Small blocks from one line keep their variable only if it is the same for all. */
static void agree_on_variables(block_vector *blocks) {
    enum { DISPUTED = UINT32_MAX };
    AUTO(map) struct map variables = {0}; /* plus 1, by place */
    vector_each (block, blocks) {
        uint64_t known = map_get(&variables, block->calls->place), own = block->variable + 1;
        if (!is_large(block))
            map_put(&variables, block->calls->place, known && known != own ? DISPUTED : own);
    }
    vector_each (block, blocks)
        if (!is_large(block) && map_get(&variables, block->calls->place) == DISPUTED)
            block->variable = 0;
}

/* The place of its caller at a depth, or 0 if that is not to tell it from others. */
static uint32_t caller_at(const struct block *block, size_t depth) {
    if (!is_large(block) || depth >= block->call_count || block->split_count == SPLIT_LIMIT)
        return 0;
    for (size_t outer = 1; outer <= depth; outer++)
        for (size_t inner = 0; inner < outer; inner++)
            if (block->calls[inner].function == block->calls[outer].function)
                return 0; /* recursion */
    return block->calls[depth].place;
}

static uint32_t number_pair(struct map *numbers, uint32_t high, uint32_t low) {
    if (!map_get(numbers, map_pair(high, low)))
        map_put(numbers, map_pair(high, low), numbers->count + 1);
    return map_get(numbers, map_pair(high, low));
}

static void split_by_callers(struct profile *profile, block_vector *blocks, size_t depth) {
    AUTO(map) struct map families = {0};
    AUTO(map) struct map caller_counts = {0};
    vector_each (block, blocks) {
        size_t count = families.count;
        uint32_t caller = caller_at(block, depth);
        if (number_pair(&families, block->family, caller) > count && caller)
            map_put(&caller_counts, block->family, map_get(&caller_counts, block->family) + 1);
    }
    vector_each (block, blocks) {
        uint64_t count = map_get(&caller_counts, block->family);
        uint32_t caller = caller_at(block, depth);
        block->family = number_pair(&families, block->family, caller);
        if (count > CALLER_LIMIT)
            block->split_count = SPLIT_LIMIT;
        if (!caller || count < 2 || count > CALLER_LIMIT)
            continue;
        AUTO(free) char *text = string_format("%s from %s", profile_string(profile, block->callers),
                                              profile_string(profile, caller));
        block->callers = interner_add_string(&profile->strings, text);
        block->split_count++;
    }
}

/* The origin of an object is as much of the stack as all of its blocks share. */
static void name_block(struct loader *loader, const struct block *block, struct map *firsts) {
    struct profile *profile = loader->profile;
    AUTO(buffer) struct buffer text = {0};
    buffer_printf(&text, "%s%s", profile_string(profile, block->calls->place),
                  profile_string(profile, block->callers));
    uint32_t place = interner_add_string(&profile->strings, buffer_string(&text));
    if (block->variable)
        buffer_printf(&text, " (%s)", profile_string(profile, block->variable));
    uint32_t index = block->object->named = loader_pool_object(
        loader, (struct profile_memory_object){
                    interner_add_string(&profile->strings, buffer_string(&text)),
                    block->object->record.kind, .variable = block->variable,
                    .function = block->calls->function, .place = place, .size = block->object->size,
                    .file = block->calls->file, .line = block->calls->line});
    if (!map_get(firsts, index))
        map_put_pointer(firsts, index, (void *)block);
    struct block *first = map_get_pointer(firsts, index);
    text.size = 0;
    size_t count = 0;
    for (; count < MIN(first->call_count, block->call_count) &&
           first->calls[count].place == block->calls[count].place;
         count++)
        buffer_printf(&text, "%s%s", count > 0 ? " <- " : "",
                      profile_string(profile, block->calls[count].place));
    first->call_count = count;
    profile->memory.objects.items[index].origin =
        interner_add_string(&profile->strings, buffer_string(&text));
}

void loader_name_blocks(struct loader *loader) {
    AUTO(vector) block_vector blocks = {0};
    vector_each (object, &loader->memory.objects) {
        enum memory_kind kind = object->record.kind;
        if (kind != MEMORY_HEAP && (kind != MEMORY_MAPPING || *object->record.name))
            continue;
        struct block block = {object};
        list_calls(loader->profile, &block, false);
        if (block.call_count == 0)
            list_calls(loader->profile, &block, true);
        follow_result(loader, &block);
        if (block.call_count > 0)
            vector_push(&blocks, block);
    }
    agree_on_variables(&blocks);
    AUTO(map) struct map families = {0};
    vector_each (block, &blocks)
        block->family = number_pair(&families, block->calls->place, block->variable);
    for (size_t depth = 1; depth < CALL_LIMIT; depth++)
        split_by_callers(loader->profile, &blocks, depth);
    AUTO(map) struct map firsts = {0};
    vector_each (block, &blocks)
        name_block(loader, block, &firsts);
}
