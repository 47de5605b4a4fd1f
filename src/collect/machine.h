/* Facts about the machine that we run on. */
#pragma once

#include "collect/recorder.h"

typedef VECTOR(uint32_t) cpu_list;

enum { CPU_NUMBER_LIMIT = 8192 };

/* Adds the CPUs of a list such as "0,2-3", keeping `cpus` sorted and without repeats. False if
 * the text is anything else. */
bool cpu_list_parse(const char *text, cpu_list *cpus);

/* Every CPU that a target could come to run on. The caller frees the list. */
cpu_list machine_cpus(void);

/* Writes the properties that describe the machine. */
void machine_describe(struct recorder *recorder);
