/* The precompiled (ReadyToRun) methods of an assembly, from its file alone. */
#pragma once

#include "runtime/dotnet/body.h"
#include "runtime/dotnet/pe.h"

/* It borrows the image. */
struct precompiled {
    const struct pe_image *image;
    struct bytes functions, debug_info;
    uint32_t count;
    uint32_t *methods; /* for each function that begins a method, its row; else 0 */
    bool packs_bounds;
};

/* The row of a method that another assembly defines. */
#define FOREIGN_METHOD UINT32_MAX

/* False, and no methods, if the image has no x86-64 code of a known version, or is damaged. */
bool precompiled_init(struct precompiled *precompiled, const struct pe_image *image);
void precompiled_deinit(struct precompiled *precompiled);
DEFINE_AUTO_DEINIT(precompiled)

struct precompiled_method {
    uint32_t index; /* of its first function */
    uint32_t rva, row;
};

/* False outside methods. */
bool precompiled_find(const struct precompiled *precompiled, uint32_t rva,
                      struct precompiled_method *out);
bool precompiled_read(const struct precompiled *precompiled, struct precompiled_method method,
                      struct dotnet_body *out);
