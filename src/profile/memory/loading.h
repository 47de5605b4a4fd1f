/* What the loader keeps of memory until the objects have their names. */
#pragma once

#include "profile/profile.h"

struct loader;

/* An object as it was recorded. Several may get one name, and static data gets many. */
struct loaded_object {
    struct record_memory_object record;  /* with indexes for ids */
    uint64_t size;                       /* of its largest block that was touched */
    uint32_t named;                      /* its index in the profile's objects */
    const struct record_receiver *typed; /* that tells the type of its blocks, or NULL */
};

/* What the symbols file says of code, by module and address. */
struct code_facts {
    struct interner keys;
    VECTOR(struct record) records;
};

struct loaded_memory {
    VECTOR(struct loaded_object) objects; /* by the index of their mention */
    struct code_facts touches, receivers;
    struct map objects_by_label, objects_by_variable;
    struct arena arena;
};

void loaded_memory_forget_symbols(struct loaded_memory *memory);
void loaded_memory_deinit(struct loaded_memory *memory);

/* Each is NULL if the symbols file has none for the location. */
const struct record_touch *loader_find_touch(const struct loader *loader, uint32_t location);
const struct record_receiver *loader_find_receiver(const struct loader *loader, uint32_t location);

/* The index of the profile's object of that label, which is added if there is none. */
uint32_t loader_pool_object(struct loader *loader, struct profile_memory_object object);

/* Names all but variables, which are added as they are found. */
void loader_name_objects(struct loader *loader);
/* Names those that have a stack. */
void loader_name_blocks(struct loader *loader);

/* The access has indexes for ids, and its object is a loaded one. */
struct profile_datum loader_find_datum(struct loader *loader, const struct record_access *access);

/* Gives a site to each access that a sample has. */
void loader_find_sites(struct loader *loader);
