/* Exports what a Python of the version VERSION would, and has none of its structs. */
#include <time.h>

#ifndef VERSION
#define VERSION 0x030c01f0
#endif

const unsigned long version __asm__("Py_Version") = VERSION;
char runtime[4096] __asm__("_PyRuntime"), code_type[512] __asm__("PyCode_Type");
#ifdef FREE_THREADED
char shared_count __asm__("_Py_DecRefShared");
#endif

void evaluate(void) __asm__("_PyEval_EvalFrameDefault");

__attribute__((noinline)) void evaluate(void) {
    while (clock() < CLOCKS_PER_SEC / 10)
        for (volatile int i = 0; i < 100000; i++)
            ;
}

int main(void) {
    evaluate();
    return 0;
}
