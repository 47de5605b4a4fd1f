/* A piece of the code cache: a compiled method, a stub, or the interpreter. */
#pragma once

#include "base/buffer.h"
#include "base/vector.h"
#include "runtime/hotspot/vm.h"

enum hotspot_blob_kind {
    BLOB_COMPILED,
    BLOB_NATIVE_WRAPPER, /* calls a method that is written in C */
    BLOB_INTERPRETER,
    BLOB_ADAPTER,   /* moves arguments between the interpreter's places and compiled code's */
    BLOB_FRAMELESS, /* dispatches calls, and is still added to */
    BLOB_STUB,
};

/* What a part of the interpreter does, as far as its frame is concerned. */
enum hotspot_codelet_kind { CODELET_OTHER, CODELET_ENTRY, CODELET_CALL };

struct hotspot_codelet {
    uint64_t begin, end;
    enum hotspot_codelet_kind kind;
};

/* It describes the code before its offset, by a place in the blob's `scopes`. */
struct hotspot_point {
    uint32_t offset, scope;
};

struct hotspot_blob {
    enum hotspot_blob_kind kind;
    char name[64];
    uint64_t address;    /* of its header */
    uint64_t begin, end; /* of its code */
    struct buffer code;  /* empty if it is frameless */
    uint32_t frame_size; /* in bytes, with the return address */

    /* Of a method. */
    uint64_t method;
    uint64_t verified_entry, frame_complete;
    uint64_t deopt_handlers[2]; /* return addresses that stand in for one at `original_pc_slot` */
    int32_t original_pc_slot;
    VECTOR(struct hotspot_point) points; /* in order */
    struct buffer scopes, metadata;

    /* Of the interpreter, in order. */
    VECTOR(struct hotspot_codelet) codelets;
};

/* Reads the one whose code holds the address. False, with nothing to release, if there is none. */
bool hotspot_read_blob(struct hotspot_reader *reader, uint64_t address, struct hotspot_blob *out);
void hotspot_blob_deinit(struct hotspot_blob *blob);

/* Whether the compiler described exactly this address, as it does the end of each Java call. */
bool hotspot_has_point(const struct hotspot_blob *blob, uint64_t address);

/* A method that is active at a point, and the bytecode at which it stands. */
struct hotspot_scope {
    uint32_t caller; /* the place of the scope that it was inlined into, or 0 */
    uint64_t method;
    uint32_t index;
};

bool hotspot_read_scope(const struct hotspot_vm *vm, const struct hotspot_blob *blob,
                        uint32_t place, struct hotspot_scope *out);
