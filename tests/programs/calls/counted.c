/* Calls functions a known number of times, in the way that its first argument names. */
#include "truth.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile int sink;

VISIBLE void one(void) { sink += 1; }
VISIBLE void two(void) { sink += 2; }
VISIBLE void three(void) { sink += 3; }
VISIBLE void never(void) { sink += 4; }
static __attribute__((noinline)) void hidden(void) { sink += 5; }
void sometimes_inlined(void) { sink += 6; }

/* Its loop begins at its first instruction. */
void circle(int turns);
__asm__(".text; .globl circle; .type circle, @function\n"
        "circle: dec %edi; jg circle; ret\n"
        ".size circle, . - circle\n");

/* As GCC splits a function, for callers that have its head inlined. */
void halved(int goes_on), halved_part(void);
__asm__(".text; .type halved.part.0, @function; .type halved, @function\n"
        "halved.part.0: nop; ret\n"
        ".size halved.part.0, . - halved.part.0\n"
        "halved: test %edi, %edi; jz 1f; jmp halved.part.0\n"
        "1: ret\n"
        ".size halved, . - halved\n"
        "halved_part: jmp halved.part.0\n");

__attribute__((constructor)) static void before_main(void) { hidden(); }

static void *call_all(void *unused) {
    void (*volatile not_inlined)(void) = sometimes_inlined;
    for (int i = 0; i < 100; i++) {
        one();
        two(), two();
        three(), three(), three();
        hidden();
        circle(7);
        halved(0), halved(1), halved_part();
        sometimes_inlined(), not_inlined();
    }
    return unused;
}

/* In two threads, a fork and an exec. */
static void spread(char *self) {
    pthread_t thread;
    pthread_create(&thread, NULL, call_all, NULL);
    call_all(NULL);
    pthread_join(thread, NULL);
    if (fork() == 0) {
        call_all(NULL);
        execl(self, self, "plain", NULL);
    }
    wait(NULL);
}

/* The second library takes the place of the first. */
static void load(char **paths) {
    for (; *paths; paths++) {
        void *library = dlopen(*paths, RTLD_NOW);
        void (*call)(int) = (void (*)(int))dlsym(library, "call_plugin");
        call(50);
        dlclose(library);
    }
}

/* Calls on each line of input. */
static void obey(void) {
    puts("ready");
    for (char line[8]; fflush(stdout) == 0 && fgets(line, sizeof line, stdin); puts("done"))
        call_all(NULL);
}

int main(int argc, char **argv) {
    const char *mode = argc > 1 ? argv[1] : "plain";
    if (strcmp(mode, "spread") == 0)
        spread(argv[0]);
    else if (strcmp(mode, "load") == 0)
        load(argv + 2);
    else if (strcmp(mode, "obey") == 0)
        obey();
    else if (strcmp(mode, "flood") == 0)
        for (int i = 0; i < 100000; i++)
            one();
    else
        call_all(NULL);
    if (strcmp(mode, "twice") == 0 && usleep(600000) == 0)
        call_all(NULL);
}
