/* CPython's global interpreter lock is a flag, two mutexes and two conditions. A thread that wants
 * it wakes every few milliseconds to ask for it. Here those calls become one wait for one lock. */
#pragma once

#include "hook/hook.h"

#include <pthread.h>

/* Whether the address is in the code of an interpreter that was loaded with the program. */
bool interpreter_has_code(const void *address);

/* After a condition was made by the call that returns to `ip`, and with NULL as it is destroyed. */
void gil_note_condition(const pthread_cond_t *condition, const void *ip);

/* Before a wait for the condition, or a signal. False if it is no part of such a lock. */
bool gil_await(const pthread_cond_t *condition, struct hook_caller caller);
bool gil_signal(const pthread_cond_t *condition, struct hook_caller caller);

/* After a wait that `gil_await` took. */
void gil_wake(const pthread_cond_t *condition);
