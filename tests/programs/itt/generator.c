/* Generates code at one address three times, and reports the first two through Intel's stub. */
#include "truth.h"

#include <jitprofiling.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* push rbp; mov rbp, rsp; again: imul rax, rax; dec rdi; jnz again; pop rbp; ret */
static const unsigned char multiplies[] = {0x55, 0x48, 0x89, 0xe5, 0x48, 0x0f, 0xaf, 0xc0,
                                           0x48, 0xff, 0xcf, 0x75, 0xf7, 0x5d, 0xc3};
/* The same with rol rax, 5. */
static const unsigned char rotates[] = {0x55, 0x48, 0x89, 0xe5, 0x48, 0xc1, 0xc0, 0x05,
                                        0x48, 0xff, 0xcf, 0x75, 0xf7, 0x5d, 0xc3};
static char *code;

VISIBLE static void run(const char *name) {
    double time = 0;
    while (time < 0.15)
        CPU(time, ((void (*)(long))code)(1000000));
    printf("truth %s %f\n", name, time);
    fflush(stdout);
}

int main(int argc, char **argv) {
    enum { SIZE = 20000 }; /* more than one message holds */
    code = mmap(NULL, SIZE, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (argc < 2 || iJIT_IsProfilingActive() != iJIT_SAMPLING_ON)
        return 1;
    memcpy(code, multiplies, sizeof multiplies);
    LineNumberInfo lines[] = {{4, 1}, {13, 2}, {15, 3}};
    iJIT_Method_Load first = {iJIT_GetNewMethodID(),      "first", code, SIZE, 3, lines,
                              .source_file_name = argv[1]};
    if (iJIT_NotifyEvent(iJVM_EVENT_TYPE_METHOD_LOAD_FINISHED, &first) != 1)
        return 1;
    run("first");

    memcpy(code, rotates, sizeof rotates);
    iJIT_Method_Load_V2 second = {
        iJIT_GetNewMethodID(), "second", code, sizeof rotates, 3, lines, NULL, argv[1], "engine"};
    iJIT_Method_Inline_Load middle = {iJIT_GetNewMethodID(), second.method_id, "middle", code + 4,
                                      9};
    iJIT_Method_Inline_Load leaf = {iJIT_GetNewMethodID(),
                                    middle.method_id,
                                    "leaf",
                                    code + 4,
                                    9,
                                    1,
                                    &(LineNumberInfo){9, 4},
                                    NULL,
                                    argv[1]};
    iJIT_NotifyEvent(iJVM_EVENT_TYPE_METHOD_LOAD_FINISHED_V2, &second);
    iJIT_NotifyEvent(iJVM_EVENT_TYPE_METHOD_INLINE_LOAD_FINISHED, &leaf);
    iJIT_NotifyEvent(iJVM_EVENT_TYPE_METHOD_INLINE_LOAD_FINISHED, &middle);
    if (fork() == 0) {
        run("leaf");
        _exit(0);
    }
    wait(NULL);

    iJIT_NotifyEvent(iJVM_EVENT_TYPE_METHOD_UNLOAD_START, &second);
    run("unreported");
    return iJIT_NotifyEvent(iJVM_EVENT_TYPE_SHUTDOWN, NULL) != 1;
}
