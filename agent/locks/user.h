/* How the ITT library passes on what a program says of its own locks and barriers, and how a layer
 * keeps the hooks out of a GPU's driver. */
#pragma once

#include "hook/hook.h"

struct user_sync_calls {
    /* `type` and `name` are never NULL. */
    void (*prepare)(const void *address, const char *type, const char *name,
                    struct hook_caller caller);
    void (*cancel)(const void *address);
    void (*acquired)(const void *address, struct hook_caller caller);
    void (*releasing)(const void *address, struct hook_caller caller);
    /* The thread's locks go unreported until `resume`, or a jump out of `frame`. False if they did
     * already. */
    bool (*suspend)(uintptr_t frame);
    void (*resume)(void);
};

/* Its address is NULL unless the library that hooks locks is loaded. */
extern const struct user_sync_calls attune_user_sync __attribute__((weak, visibility("default")));
