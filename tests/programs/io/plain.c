/* plain BYTES...: writes so many bytes to /dev/null. If there are several numbers, it prints a line
 * after each, and waits for one. */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv) {
    static char data[1000];
    int fd = open("/dev/null", O_WRONLY);
    for (int i = 1; i < argc; i++) {
        for (long left = strtol(argv[i], NULL, 10); left > 0;)
            left -= write(fd, data, sizeof data);
        if (argc > 2 && (write(STDOUT_FILENO, "\n", 1) != 1 || read(STDIN_FILENO, data, 1) != 1))
            break;
    }
    return 0;
}
