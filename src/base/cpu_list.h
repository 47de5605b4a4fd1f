/* Sets of CPUs, sorted and without repeats, and the kernel's way of writing them. */
#pragma once

#include "base/number_list.h"

#include <stdbool.h>
#include <stdint.h>

typedef number_list cpu_list;

enum { CPU_NUMBER_LIMIT = 8192 };

void cpu_list_add(cpu_list *cpus, uint32_t cpu);
bool cpu_list_has(const cpu_list *cpus, uint32_t number);

/* Adds the CPUs of a list such as "0,2-3". False if the text is anything else. */
bool cpu_list_parse(const char *text, cpu_list *cpus);
