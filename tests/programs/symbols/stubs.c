/* Calls through each kind of stub: a plain one, one for a function whose address is taken too, and
 * one for a function that the program itself chooses as it loads. */
#include <stdlib.h>
#include <unistd.h>

static int plain(void) { return 0; }
__attribute__((used)) static int (*choose_variant(void))(void) { return plain; }
int chosen(void) __attribute__((ifunc("choose_variant")));

pid_t (*volatile taken)(void);

int main(void) {
    taken = getppid;
    return (getpid() == getppid()) + (getuid() == 12345) + chosen();
}
