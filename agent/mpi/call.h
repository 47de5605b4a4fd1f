/* A call of any function of MPI, with its arguments by the letters of wire/mpi_functions.h. */
#pragma once

#include "mpi/abi.h"
#include "mpi/report.h"

enum { MAX_ARGUMENTS = 13 };

enum shape {
    SHAPE_PLAIN, /* it has only a time */
    SHAPE_INIT,
    SHAPE_CONTROL,
    SHAPE_SEND,
    SHAPE_RECEIVE,
    SHAPE_EXCHANGE,
    SHAPE_PROBE,
    SHAPE_START,
    SHAPE_COMPLETE,
    SHAPE_DISCARD,
    SHAPE_PUT,
    SHAPE_GET,
    SHAPE_FOUND, /* a communicator that its members make among themselves */
    /* From here on it is collective, if it names a communicator, a window or a file. */
    SHAPE_TOGETHER,
    SHAPE_DUPLICATE, /* what it makes has the same ranks */
    SHAPE_DERIVE,
    SHAPE_READ,
    SHAPE_WRITE,
    SHAPE_SCAN,
    SHAPE_NEIGHBOR,
    SHAPE_BARRIER,
    SHAPE_BROADCAST,
    SHAPE_SCATTER,
    SHAPE_REDUCE,
    SHAPE_GATHER,
    SHAPE_REDUCE_SCATTER,
    SHAPE_ALL_TO_ALL,
};

/* Every argument of MPI goes where an integer does, and a function ignores those past its own. */
#define PARAMETERS                                                                                 \
    word a, word b, word c, word d, word e, word f, word g, word h, word i, word j, word k,        \
        word l, word m
typedef int any_function(PARAMETERS);

struct callee {
    any_function *original;
    enum mpi_function function;
    uint8_t shape;
    uint8_t places['z' - 'A' + 1]; /* from 1; 0 if it has no such argument */
};

struct call {
    enum mpi_function function;
    const struct callee *callee;
    word *arguments;
    struct caller *caller;
    struct group *group;  /* NULL if it names none, or one that is not known yet */
    struct mpi_part part; /* its times and its stack, and perhaps more */
    struct awaited *awaited;
    size_t awaited_count; /* 0 if none of its requests is followed */
    _Alignas(word) char own_status[MAX_STATUS_SIZE];
};

/* Makes the call, and reports it. */
int call_pass_on(const struct callee *callee, word *arguments, const struct hook_caller *from);

static inline bool call_has(const struct call *call, char letter) {
    return call->callee->places[letter - 'A'];
}

static inline word *call_place(const struct call *call, char letter) {
    return &call->arguments[call->callee->places[letter - 'A'] - 1];
}

static inline word call_word(const struct call *call, char letter) {
    return *call_place(call, letter);
}

static inline int call_int(const struct call *call, char letter) {
    return (int)call_word(call, letter);
}

static inline bool call_is_large(const struct call *call) { return call->function % 2; }
