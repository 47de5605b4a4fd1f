/* Uses stdio in each way that decides what reaches the kernel. Every file is named after its way.
 */
#define _GNU_SOURCE
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
#include <wchar.h>

#define STEP __attribute__((noinline)) static void

static FILE *open_or_exit(const char *path, const char *mode) {
    FILE *file = fopen(path, mode);
    if (!file)
        exit(2);
    return file;
}

static void fill(FILE *file, int line_count) {
    for (int i = 0; i < line_count; i++)
        fprintf(file, "line %d of %d\n", i, line_count);
}

static FILE *open_filled(const char *path, const char *mode) {
    FILE *file = open_or_exit(path, "w");
    fill(file, 3000);
    fclose(file);
    return open_or_exit(path, mode);
}

STEP inline_characters(void) {
    FILE *file = open_or_exit("inlined", "w+");
    for (int i = 0; i < 30001; i++)
        putc_unlocked('a' + i % 26, file);
    rewind(file);
    while (getc_unlocked(file) != EOF)
        continue;
    fclose(file);
    __asm__ volatile(""); /* no tail call */
}

STEP read_ahead_and_seek(void) {
    char line[64];
    FILE *file = open_filled("read-ahead", "r");
    if (!fgets(line, sizeof line, file))
        exit(3);
    fclose(file);
    file = open_filled("seeks", "r+");
    for (long offset = 40000; offset > 0; offset -= 3001) {
        fseek(file, offset, SEEK_SET);
        ungetc(fgetc(file), file);
        fseek(file, 0, SEEK_CUR);
        fputs("patch", file);
    }
    fclose(file);
}

STEP pass_the_buffer(void) {
    static char block[100003];
    FILE *file = open_or_exit("large", "w+");
    fwrite(block, 1, sizeof block, file);
    rewind(file);
    if (fread(block, 1, sizeof block, file) != sizeof block)
        exit(4);
    fclose(file);
}

STEP go_wide(void) {
    FILE *file = open_or_exit("wide", "w+");
    for (int i = 0; i < 2000; i++)
        fwprintf(file, L"\u00e9\u4e16 %d\n", i);
    rewind(file);
    while (fgetwc(file) != WEOF)
        continue;
    fclose(file);
}

STEP write_unbuffered(void) {
    FILE *file = open_or_exit("unbuffered", "w");
    setvbuf(file, NULL, _IONBF, 0);
    fill(file, 100);
    fclose(file);
    file = open_or_exit("by-line", "w");
    setvbuf(file, NULL, _IOLBF, 0);
    fill(file, 100);
    fclose(file);
}

STEP use_other_kinds(void) {
    char text[64];
    FILE *file = open_filled("mapped", "rm");
    fgetc(file);
    fclose(file);
    file = popen("cat > piped", "w"); // NOLINT(cert-env33-c)
    fill(file, 1000);
    pclose(file);
    file = fmemopen(text, sizeof text, "w");
    fputs("this meets no kernel", file);
    fclose(file);
}

STEP reopen(void) {
    FILE *file = open_or_exit("before-freopen", "w");
    fill(file, 10);
    file = freopen("after-freopen", "w", file);
    fill(file, 20);
    fclose(file);
}

int main(void) {
    setlocale(LC_ALL, "C.UTF-8");
    inline_characters();
    read_ahead_and_seek();
    pass_the_buffer();
    go_wide();
    write_unbuffered();
    use_other_kinds();
    reopen();
    fputs("both sides of a fork have this in their buffers", open_or_exit("flushed-twice", "w"));
    if (fork() == 0)
        exit(0);
    wait(NULL);
    fill(open_or_exit("at-exit", "w"), 7);
    return 0;
}
