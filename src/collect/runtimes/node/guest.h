/* What is known of one process that holds V8. All of it is read from the process's memory, a moment
 * after the sample; the process does nothing for it. */
#pragma once

#include "collect/process/code_history.h"
#include "collect/runtimes/access.h"
#include "runtime/v8/code.h"

struct node_code {
    struct code_entry entry;
    struct v8_code code;
    uint8_t *bytes;
    uint64_t round; /* in which it was last seen to be there */
    bool is_defined;
    struct managed_site site;
};

struct node_guest {
    struct guest guest;
    struct session *session;
    const struct process *process;
    struct access access;
    struct module *home, *module;
    struct v8_layout layout;
    struct v8_functions functions;
    struct code_history codes;
    struct map misses;              /* by page: when to look for its code again */
    struct map interpreter_returns; /* where the interpreter was seen to be returned to */
    uint64_t round_ns;
    uint32_t interpreted_stack; /* the one just pushed, if it ends in an interpreted function */
};

/* Begins a new round unless this one began after the sample. */
void node_catch_up(struct node_guest *node, uint64_t clock_ns);

/* NULL unless V8 has compiled code at the address. Valid until the next call. */
struct node_code *node_find_code(struct node_guest *node, uint64_t address);

/* The link-time address within V8's builtins, which may be mapped twice; or 0. */
uint64_t node_builtin_address(const struct node_guest *node, uint64_t address);

/* A word at `offset` below the frame pointer; 0 if it is not at hand. */
uint64_t node_frame_slot(const struct unwind_target *target, const struct unwind_place *place,
                         uint64_t offset);

/* For a place in a builtin: the function that has the frame, if that is laid out as the
 * interpreter's are. */
struct v8_function *node_interpreted_function(struct node_guest *node,
                                              const struct unwind_target *target,
                                              const struct unwind_place *place);

/* Whether the frame pointer of a place in a builtin is still that of a caller. */
bool node_find_frameless_return(struct node_guest *node, const struct unwind_target *target,
                                const struct unwind_place *place, uint64_t *slot);

enum unwind_verdict node_step(struct guest *guest, const struct unwind_target *target,
                              uint64_t clock_ns, struct unwind_place *place);
bool node_push(struct guest *guest, const struct guest_frame *frame, uint32_t *stack);
