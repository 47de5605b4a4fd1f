/* Facts about the machine that we run on. */
#pragma once

#include "base/cpu_list.h"
#include "collect/recorder.h"

/* Every CPU that a target could come to run on. The caller frees the list. */
cpu_list machine_cpus(void);

/* Those that we, and so a program that we launch, may run on. */
void machine_add_allowed_cpus(cpu_list *cpus);

/* Writes the properties that describe the machine. */
void machine_describe(struct recorder *recorder);

void machine_record_allowed_cpus(struct recorder *recorder, const cpu_list *cpus);
