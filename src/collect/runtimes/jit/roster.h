/* The code that one perf map or jitdump has told of, by address and time. */
#pragma once

#include "collect/process/code_history.h"
#include "collect/process/managed.h"
#include "collect/runtimes/jit/growing_file.h"

struct jit_code {
    struct code_entry entry;
    char *name;
    struct buffer bytes, lines, eh_frame; /* each may be empty */
    uint64_t lines_address;               /* where the code lay when its lines were told */
    uint64_t reading;                     /* the number of the one that brought it */
    bool is_contested;   /* a map's reading told of other code here too, and not of when */
    uint64_t sampled_ns; /* the latest time that it named a sample of */
    bool is_defined;
    struct managed_site site;
};

/* Is set up by `roster_init`, and must not move. It reads nothing until `file` has a name. */
struct roster {
    struct growing_file file;
    bool is_dump;
    bool is_broken;
    bool is_behind; /* the last reading left some for the next */
    size_t damaged_count;
    size_t misnamed_count; /* of pieces of code whose successor was told of too late */

    /* Private. */
    struct code_history history;
    struct record_clocks first_clocks, clocks;
    uint64_t reading, read_ns;
    size_t held_size;
    bool has_header, counts_ticks;
    struct buffer next_lines, next_eh_frame;
    uint64_t next_lines_address;
};

/* `first_clocks` were read a while before any reading, which gives the rate of the CPU's ticks. */
void roster_init(struct roster *roster, bool is_dump, struct record_clocks first_clocks);
void roster_deinit(struct roster *roster);

/* Takes in what the file has gained, up to 8 MiB. False if that was nothing. */
bool roster_read(struct roster *roster);

/* Valid until the next reading. */
struct jit_code *roster_find(const struct roster *roster, uint64_t address, uint64_t clock_ns);

/* Writes the code to the trace: in `*site` if that is a reserved one, and else sets it. Where the
 * file has no bytes they come from the memory of `pid`, unless that is 0. */
void jit_code_define(const struct jit_code *code, struct managed *managed, struct module *module,
                     pid_t pid, struct managed_site *site);
