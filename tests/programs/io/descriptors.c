/* Makes each kind of call on files, and changes what descriptors stand for in each way. */
#define _GNU_SOURCE
#include <dirent.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#define STEP __attribute__((noinline)) static void

static char data[8192];
static volatile size_t unknown_size = 100; /* so that _FORTIFY_SOURCE checks it at run time */

static long checked(long result) {
    if (result < 0) {
        perror("descriptors");
        exit(2);
    }
    return result;
}

static int create(const char *path) { return (int)checked(open(path, O_RDWR | O_CREAT, 0644)); }
static void put(int fd, size_t size) { checked(write(fd, data, size)); }

STEP use_each_call(void) {
    int fd = create("each"), copy = create("copy"), ends[2];
    struct iovec parts[] = {{data, 10}, {data, 300}};
    put(fd, 5000);
    checked(pwrite(fd, data, 7, 1) + pwrite64(fd, data, 11, 2) + writev(fd, parts, 2));
    checked(pwritev(fd, parts, 1, 0) + pwritev2(fd, parts, 2, 0, 0));
    checked(syscall(SYS_write, fd, data, 13) + lseek(fd, 0, SEEK_SET));
    checked(read(fd, data, unknown_size) + pread(fd, data, unknown_size, 3));
    checked(readv(fd, parts, 2) + preadv(fd, parts, 1, 0) + preadv2(fd, parts, 2, 0, 0));
    checked(sendfile(copy, fd, NULL, 1000) + copy_file_range(fd, NULL, copy, NULL, 500, 0));
    checked(pipe(ends));
    checked(splice(fd, NULL, ends[1], NULL, 250, 0));
    checked(splice(ends[0], NULL, copy, NULL, 250, 0));
    checked(fsync(fd) + fdatasync(fd) + sync_file_range(fd, 0, 0, 0));
    checked(ftruncate(fd, 100) + posix_fallocate(fd, 0, 200));
    checked(close(fd) + close(copy) + close(ends[0]) + close(ends[1]));
}

/* The lowest number, so each file gets the one that the last had. */
static int create_unseen(const char *path) { return (int)checked(syscall(SYS_creat, path, 0644)); }

STEP renumber(void) {
    int first = create("first"), second = create("second");
    put(first, 1);
    put(second, 2);
    put(dup2(second, first), 4);
    close(first);
    put(create_unseen("after-close"), 8);
    syscall(SYS_close, first);
    put(create_unseen("after-raw-close"), 16);
    fclose(fdopen(first, "w"));
    put(create_unseen("after-fclose"), 32);
    close(first);
    closedir(opendir("."));
    put(create_unseen("after-closedir"), 64);
    put(fcntl(first, F_DUPFD, 100), 128);
    put(dup3(second, 100, 0), 256);
#if __GLIBC_PREREQ(2, 34)
    closefrom(first);
    put(create_unseen("after-closefrom"), 512);
#endif
}

static void *replace(void *fd) {
    dup2(create("by-other-thread"), *(int *)fd);
    return NULL;
}

STEP share_with_thread(void) {
    int fd = create("by-this-thread");
    put(fd, 3);
    pthread_t thread;
    pthread_create(&thread, NULL, replace, &fd);
    pthread_join(thread, NULL);
    put(fd, 5);
}

STEP rename_and_delete(void) {
    int fd = create("old-name");
    put(fd, 10);
    checked(rename("old-name", "new-name"));
    put(fd, 20);
    unlink("new-name");
    put(dup(fd), 40);
}

/* The children make enough calls to fill several of the blocks that their parent writes in. */
STEP start_children(void) {
    int fd = create("parent"), other = create("vfork-child");
    for (int i = 0; i < 3; i++) {
        put(fd, 1);
        // NOLINTBEGIN(clang-analyzer-unix.Vfork, clang-analyzer-security.insecureAPI.vfork)
        if (vfork() == 0) {
            dup2(other, fd);
            for (int call = 0; call < 500; call++)
                put(fd, 1);
            _exit(0);
        }
        // NOLINTEND(clang-analyzer-unix.Vfork, clang-analyzer-security.insecureAPI.vfork)
        put(fd, 100);
        wait(NULL);
    }
    if (fork() == 0) {
        put(fd, 1000);
        dup2(create("inherited"), STDOUT_FILENO);
        execlp("echo", "echo", "over an exec", NULL);
    }
    wait(NULL);
}

int main(void) {
    use_each_call();
    renumber();
    share_with_thread();
    rename_and_delete();
    start_children();
    return 0;
}
