/* The records that finalizing adds. trace/record.h has the rules that they follow. */
#pragma once

#include "base/bytes.h"

/* Ordered from worst to best. */
enum symbol_quality {
    SYMBOLS_NO_FILE = 0,  /* the binary was not found */
    SYMBOLS_EXPORTED = 1, /* stripped: only exported functions have names */
    SYMBOLS_NAMES = 2,    /* every function has a name, but there are no lines or inline frames */
    SYMBOLS_LINES = 3,
};

/* What finalizing found for a module of the trace. The records from here to the next one of this
 * kind belong to that module. */
struct record_module_symbols {
    uint32_t module;
    uint32_t quality;    /* enum symbol_quality */
    uint32_t is_system;  /* the kernel, the vDSO, the loader, or a C or C++ runtime */
    const char *problem; /* why the symbols are not better, if that is known */
    const char *hint;
    uint32_t machine; /* `e_machine` of its ELF header, or 0 */
};

enum source_state {
    SOURCE_MISSING = 0,
    SOURCE_FOUND = 1,   /* nothing says that it differs from what was compiled */
    SOURCE_CHANGED = 2, /* its checksum or its date says so */
};

struct record_source_file {
    uint32_t id;
    const char *path;
    uint32_t state; /* enum source_state */
    struct bytes text;
    /* Of the text that was compiled, if the compiler recorded it: MD5, SHA-1 or SHA-256, by size.
     */
    struct bytes checksum;
};

/* A function as its author sees it, within one module: its inlined copies, clones and cold parts
 * are all the same function. */
struct record_function {
    uint32_t id;
    uint32_t module;
    const char *name;         /* qualified, without parameters; "func@0x1fe10" with no symbol */
    const char *full_name;    /* with parameters; "" if the same */
    const char *linkage_name; /* "" if the same as `name` */
    uint32_t file, line;      /* of its definition */
    uint64_t address;         /* link-time; of an inlined copy if it has no other */
};

/* A function's own code (no parent), or a copy of it inlined into `parent`. */
struct record_scope {
    uint32_t id;
    uint32_t parent;
    uint32_t function;
    uint32_t call_file, call_line; /* in the parent */
};

/* Contiguous machine code that was on a sampled stack. */
struct record_body {
    uint32_t id;
    uint32_t scope; /* outermost */
    uint64_t address;
    uint64_t size;
    struct bytes code;        /* empty if it could not be read */
    struct bytes block_sizes; /* ULEB128, of each basic block; empty if it was not decoded */
};

/* Where a body's code came from, from `address` to its next span or its end. A body without
 * lines has no spans. */
struct record_span {
    uint32_t body;
    uint64_t address;
    uint32_t scope; /* innermost */
    uint32_t file, line;
};

enum place_flag {
    PLACE_PAUSES = 1 << 0,        /* it is a spin-wait hint, or certain to run just after one */
    PLACE_FOLLOWS_PAUSE = 1 << 1, /* it comes after one, but a jump leads to it too */
    PLACE_CALLS_POINTER = 1 << 2, /* it is a call, and not of a known function */
};

/* What a location of the trace resolved to. Every location outside module 0 has one. */
struct record_place {
    uint32_t location;
    uint32_t body;    /* 0 if the bounds of the function are unknown */
    uint64_t address; /* link-time */
    uint32_t scope;   /* innermost */
    uint32_t file, line;
    uint64_t block; /* the address of its basic block, or 0 */
    uint32_t loop;  /* innermost */
    /* If one instruction is certain to have run just before this one: its size, or else 0, and
     * where it came from. */
    uint32_t skid;
    uint32_t cause_scope, cause_file, cause_line;
    uint32_t flags;     /* enum place_flag */
    const char *callee; /* mangled, if it calls a function through the dynamic linker's tables */
};

/* A natural loop around a place. The counts are of instructions outside its inner loops. */
struct record_loop {
    uint32_t id;
    uint32_t parent;
    uint64_t address; /* of its header */
    uint32_t scope;
    uint32_t file, line;
    const char *extension; /* the instruction set of its vector work; "" if it is scalar */
    uint32_t width_bits;   /* 0 likewise */
    uint32_t scalar_floats, divides, gathers, locks, calls;
    uint32_t inner_loops;
    uint32_t is_idle; /* it is short, computes on no floats, and stores only with a lock */
    /* Its code outside its inner loops. For each run: the distance from `address` as SLEB128, and
     * the size as ULEB128. */
    struct bytes runs;
    uint32_t packed_floats; /* arithmetic on several floating-point numbers at once */
};

/* Names an address that a body refers to, as `offset` bytes into a symbol. */
struct record_label {
    uint64_t address, offset;
    const char *name; /* mangled; "name@plt" for a stub, and "name@got" for a slot */
};

/* Names an address of static data that the trace refers to. */
struct record_variable {
    uint64_t address;      /* link-time */
    const char *name;      /* qualified: "pool", "make_queue::lock" */
    const char *path;      /* to its member or element there: ".queues[2].lock"; may be "" */
    uint64_t offset;       /* into what those two name */
    uint32_t is_described; /* its type is known, so the path is as long as is of use */
    uint64_t start, size;  /* of the whole variable */
    /* So much of the path holds all of the widest access here, and enters no union or bit field. */
    uint32_t sure_length;
};

/* How an instruction's address moves from one round of its loop to the next. */
enum touch_course {
    COURSE_UNKNOWN = 0,
    COURSE_SEQUENTIAL = 1,
    COURSE_STRIDED = 2,   /* by a fixed step, which may be unknown */
    COURSE_SCRAMBLED = 3, /* it comes from a hash or a random number */
    COURSE_INDIRECT = 4,  /* it comes from memory */
    COURSE_CHAINED = 5,   /* each load's address comes from an earlier one */
    COURSE_STEPPED = 6,   /* strided by the `step` of its accesses */
};

/* What the code tells of an instruction that samples found touching memory. */
struct record_touch {
    uint64_t address;  /* link-time */
    const char *field; /* "node.next", or a local variable; may be "" */
    uint32_t course;   /* enum touch_course */
    uint64_t stride;   /* in bytes; 0 unless it is strided by a constant */
};

enum receiver_flag {
    RECEIVER_CALLS_ALLOCATOR = 1 << 0, /* so the result is a new block */
    RECEIVER_RETURNS = 1 << 1,         /* the caller hands the result on to its own caller */
    RECEIVER_MAY_BE_HEADER = 1 << 2,   /* the type is no sign that a larger block is an array */
};

/* What becomes of the result of a call that is on the stack of an allocation. */
struct record_receiver {
    uint64_t address;     /* link-time, of the call's location */
    uint32_t flags;       /* enum receiver_flag */
    const char *variable; /* that gets it; may be "" */
    const char *type;     /* the structure that it points to; may be "" */
    uint64_t type_size;
    /* For each of the type's members: its offset, its size and that of one of its elements as
     * ULEB128, and its path as a string. */
    struct bytes members;
};
