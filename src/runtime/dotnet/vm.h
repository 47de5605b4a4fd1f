/* What CoreCLR, the virtual machine of .NET, knows of the code that it has generated. It is read
 * from the process's memory, through the table of globals that the runtime exports for debuggers.
 */
#pragma once

#include "runtime/dotnet/body.h"
#include "runtime/memory.h"

#define DOTNET_GLOBALS_SYMBOL "g_dacTable"

enum { DOTNET_FIRST_VERSION = 8, DOTNET_LAST_VERSION = 10 };

/* The major version, from the file of the runtime; 0 if it states none. */
unsigned dotnet_version_of(struct bytes file);

struct dotnet_vm {
    struct runtime_memory memory;
    unsigned version; /* one of the above */
    uint64_t globals;
};

enum dotnet_code_kind {
    DOTNET_UNLISTED,
    DOTNET_METHOD,
    DOTNET_IMAGE, /* a whole assembly with precompiled code */
    DOTNET_STUB,  /* it has no frame, and ends in a jump */
};

struct dotnet_code {
    enum dotnet_code_kind kind;
    uint64_t address, size;
    bool can_be_freed;
    /* The address of its assembly's name, which lies in the metadata; 0 if it has a `name`. */
    uint64_t assembly_name;
    uint32_t method_row, type_row; /* the second is 0 if it is not known */
    char name[128];                /* of a stub, or of a method that was made at run time */
    struct dotnet_body body;       /* of a method */
};

/* False if the memory could not be read, or made no sense. Otherwise the caller owns the body. */
bool dotnet_find_code(const struct dotnet_vm *vm, uint64_t address, struct dotnet_code *out);
