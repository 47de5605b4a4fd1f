/* attune-recorder WORK HOME: the program that a remote collection sends to the other machine.
 * Without arguments it only shows that it can run there. */
#include "action/remote/recorder.h"

int main(int argc, char **argv) {
    if (argc == 3)
        recorder_main(argv[1], argv[2]);
    return 0;
}
