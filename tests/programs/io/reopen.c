/* Meets the same inodes under other names. It is given `folder/file`, and `one` linked to `two`. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void use(const char *path, int flags) {
    char byte = 0;
    int fd = open(path, flags, 0644);
    if ((flags ? write(fd, &byte, 1) : read(fd, &byte, 1)) != 1 || close(fd) != 0)
        exit(2);
}

int main(void) {
    use("one", O_RDONLY);
    use("two", O_RDONLY);
    for (int i = 0; i < 100; i++)
        use("folder/file", O_RDONLY);
    if (rename("folder", "renamed") != 0)
        return 2;
    use("renamed/file", O_RDONLY);
    for (char name[] = "a"; *name <= 'z'; ++*name) {
        use(name, O_WRONLY | O_CREAT);
        unlink(name);
    }
    return 0;
}
