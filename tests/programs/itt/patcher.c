/* Reports one method in two parts, and patches both: patcher SOURCE [idle|busy]
 * With a second argument it runs until its parent ends, and if busy goes on making calls. */
#include "truth.h"

#include <jitprofiling.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* push rbp; mov rbp, rsp; again: imul rax, rax; dec rdi; jnz again; pop rbp; ret */
static const unsigned char loop[] = {0x55, 0x48, 0x89, 0xe5, 0x48, 0x0f, 0xaf, 0xc0,
                                     0x48, 0xff, 0xcf, 0x75, 0xf7, 0x5d, 0xc3};
static const unsigned char rol[] = {0x48, 0xc1, 0xc0, 0x05}, sar[] = {0x48, 0xc1, 0xf8, 0x05};

VISIBLE static void run(const char *code) {
    for (double time = 0; time < 0.05;)
        CPU(time, ((void (*)(long))code)(1000000));
}

int main(int argc, char **argv) {
    char *hot =
        mmap(NULL, 8192, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char *cold = hot + 5000;
    if (argc < 2 || iJIT_IsProfilingActive() != iJIT_SAMPLING_ON)
        return 1;
    memcpy(hot, loop, sizeof loop);
    memcpy(cold, loop, sizeof loop);
    unsigned id = iJIT_GetNewMethodID();
    iJIT_Method_Load parts[] = {
        {id, "split", hot, sizeof loop, 1, &(LineNumberInfo){sizeof loop, 1},
         .source_file_name = argv[1]},
        {id, "another name", cold, sizeof loop, 1, &(LineNumberInfo){sizeof loop, 2}}};
    for (int i = 0; i < 2; i++)
        iJIT_NotifyEvent(iJVM_EVENT_TYPE_METHOD_LOAD_FINISHED, &parts[i]);
    run(hot);

    memcpy(hot + 4, rol, sizeof rol);
    iJIT_NotifyEvent(iJVM_EVENT_TYPE_METHOD_UPDATE,
                     &(iJIT_Method_Load){id, NULL, hot + 4, sizeof rol});
    memcpy(cold + 4, sar, sizeof sar);
    iJIT_NotifyEvent(iJVM_EVENT_TYPE_METHOD_UPDATE_V2,
                     &(iJIT_Method_Update){cold + 4, sizeof sar, iJIT_CT_CODE});
    run(hot);
    run(cold);

    puts("ready");
    fflush(stdout);
    for (pid_t parent = getppid(); argc > 2 && getppid() == parent; run(hot))
        if (strcmp(argv[2], "busy") == 0)
            iJIT_NotifyEvent(iJVM_EVENT_TYPE_METHOD_UNLOAD_START, &(iJIT_Method_Load){id + 1});
}
