/* A toy JIT compiler. It writes `first` and then `second` to one address, moves `second`, and grows
 * its code area. It tells of them in the way that its arguments name, and prints what each took.
 *
 * map, dump   the file that it writes
 * ticks       the dump has the CPU's clock
 * late        the file is written at exit
 * apart       each function has its own address
 * damaged     with entries that make no sense, and half of one at the end
 * stale       the map looks older than the process until `second` is appended
 * foreign     the file is given to another user
 * waits       for a line of input, once it has told of `first` */
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* It keeps no frame pointer, so only its unwinding record leads to its caller. */
static const uint8_t code[] = {
    0x55,                         /* push %rbp */
    0x31, 0xed,                   /* xor %ebp, %ebp */
    0xb9, 0x00, 0x00, 0x10, 0x00, /* mov $0x100000, %ecx */
    0xff, 0xc9, 0x75, 0xfc,       /* 1: dec %ecx; jnz 1b */
    0x5d, 0xc3,                   /* pop %rbp; ret */
};
enum { LOOP_OFFSET = 8, LOOP_END = 12, PAGE = 4096 };

static const uint8_t eh_frame[] = {
    20,          0,    0,  0,    0,  0,    0,    0, 1,    'z',  'R',  0,    1,
    0x78,        16,   1,  0x1b,                                            /* the CIE */
    0x0c,        7,    8,  0x90, 1,  0,    0,                               /* as at a call */
    24,          0,    0,  0,    28, 0,    0,    0, 0xd0, 0xff, 0xff, 0xff, /* the FDE, from -48 */
    sizeof code, 0,    0,  0,    0,                                         /* its size */
    0x41,        0x0e, 16, 0x86, 2,  0x4c, 0x0e, 8, 0xc6, 0,    0, /* the push and the pop */
    0,           0,    0,  0,
};

static char **words;
static FILE *out;

static bool has(const char *word) {
    for (char **each = words; *each; each++)
        if (strcmp(*each, word) == 0)
            return true;
    return false;
}

static uint64_t read_ns(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * UINT64_C(1000000000) + now.tv_nsec;
}

static void put(const void *data, size_t size) { fwrite(data, 1, size, out); }

#define PUT_WORDS(...) put((uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__}))

static void begin_record(uint64_t type, uint64_t size) {
    PUT_WORDS(type | (16 + size) << 32,
              has("ticks") ? __builtin_ia32_rdtsc() : read_ns(CLOCK_MONOTONIC));
}

static void dump_load(const char *name, uint64_t address, uint64_t line) {
    static const char file[] = "toy.src";
    begin_record(2, 16 + 3 * 16 + sizeof file + 2 * sizeof "\xff");
    PUT_WORDS(address, 3, address, line);
    put(file, sizeof file);
    PUT_WORDS(address + LOOP_OFFSET, line + 1);
    put("\xff", 2);
    PUT_WORDS(address + LOOP_END, line + 2);
    put("\xff", 2);
    begin_record(4, 24 + sizeof eh_frame);
    PUT_WORDS(sizeof eh_frame, 0, 0);
    put(eh_frame, sizeof eh_frame);
    begin_record(0, 40 + strlen(name) + 1 + sizeof code);
    PUT_WORDS(0, address, address, sizeof code, line);
    put(name, strlen(name) + 1);
    put(code, sizeof code);
}

static void tell(const char *name, const uint8_t *at, const uint8_t *from, int line) {
    uint64_t address = (uintptr_t)at;
    if (has("map")) {
        fprintf(out, "%s%#lx %zx %s\r\n", has("damaged") ? "no entry\n" : "", address, sizeof code,
                name);
    } else if (from) {
        begin_record(1, 48);
        PUT_WORDS(0, address, (uintptr_t)from, address, sizeof code, line);
    } else {
        if (has("damaged"))
            begin_record(0, 0);
        dump_load(name, address, line);
    }
    if (!has("late"))
        fflush(out);
}

__attribute__((noinline)) static double run(uint8_t *at) {
    memcpy(at, code, sizeof code);
    uint64_t begin_ns = read_ns(CLOCK_THREAD_CPUTIME_ID), end_ns;
    while ((end_ns = read_ns(CLOCK_THREAD_CPUTIME_ID)) < begin_ns + 100000000)
        ((void (*)(void))at)();
    return (double)(end_ns - begin_ns) / 1e9;
}

static void open_file(void) {
    static char buffer[1 << 16];
    char path[64];
    snprintf(path, sizeof path, has("map") ? "/tmp/perf-%d.map" : "jit-%d.dump", getpid());
    if (!(out = fopen(path, "w+")))
        exit(1);
    printf("file %s\n", path);
    setvbuf(out, buffer, _IOFBF, sizeof buffer);
    if (has("dump")) {
        PUT_WORDS(0x14a695444, 40 | UINT64_C(62) << 32, (uint64_t)getpid() << 32, 0, has("ticks"));
        if (mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(out), 0) == MAP_FAILED)
            exit(1);
    }
}

static uint8_t *map_code(uint8_t *at, size_t size) {
    return mmap(at, size, PROT_READ | PROT_WRITE | PROT_EXEC,
                MAP_PRIVATE | MAP_ANONYMOUS | (at ? MAP_FIXED : 0), -1, 0);
}

int main(int count, char **arguments) {
    (void)count;
    words = arguments;
    uint8_t *first = map_code(NULL, PAGE), *second = has("apart") ? first + 64 : first;
    uint8_t *moved = first + 128;
    open_file();
    tell("first", first, NULL, 10);
    if (has("foreign") && fchown(fileno(out), 1, 1) != 0)
        return 1;
    if (has("stale"))
        futimens(fileno(out), (struct timespec[]){{time(NULL) - 60}, {time(NULL) - 60}});
    if (has("waits")) {
        fflush(stdout);
        getchar();
    }
    printf("truth first %f\n", run(first));
    tell("second", second, NULL, 20);
    map_code(first, PAGE); /* a later mapping must not hide what was told */
    double seconds = run(second);
    tell("second", moved, second, 20);
    printf("truth second %f\n", seconds + run(moved));
    if (has("damaged"))
        fprintf(out, "%lx 1", (uintptr_t)first);
    return fclose(out) != 0;
}
