/* Generated code. What a program reports of it is also kept, for a collection that comes later
 * and for the children that it forks. */
#pragma once

#include "process.h"

bool jit_has_history(void);

/* Under the lock. */
void jit_send_history(struct thread *thread);
