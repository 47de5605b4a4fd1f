/* What hooks of MPI may trip over: awkward SCENE */
#include "truth.h"
#include <mpi.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD

static int rank;
static jmp_buf escape;

static void *talk_to_self(void *tag) {
    for (int i = 0, in[4], out[4] = {0}; i < 2000; i++) {
        MPI_Request requests[2];
        MPI_Irecv(in, 4, MPI_INT, rank, (int)(long)tag, WORLD, &requests[0]);
        MPI_Isend(out, 3, MPI_INT, rank, (int)(long)tag, WORLD, &requests[1]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    }
    return NULL;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): MPI gives its type */
static void jump_out(MPI_Comm *communicator, int *error, ...) {
    (void)communicator, (void)error;
    longjmp(escape, 1);
}

VISIBLE void after_jump(void) { MPI_Barrier(WORLD); }

static void survive(void) {
    pthread_t threads[3];
    for (long i = 0; i < 3; i++)
        pthread_create(&threads[i], NULL, talk_to_self, (void *)i);
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
    if (fork() == 0)
        _exit(0);
    wait(NULL);
    for (int i = 0; i < 50000; i++)
        MPI_Bcast(&i, 1, MPI_INT, 0, WORLD);
}

static void jump(void) {
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(jump_out, &handler);
    MPI_Comm_set_errhandler(WORLD, handler);
    if (!setjmp(escape))
        MPI_Send(&rank, 1, MPI_INT, 1000, 0, WORLD);
    usleep(200000);
    after_jump();
}

VISIBLE void hang(void) { MPI_Barrier(WORLD); }

/* Rank 1 waits for a message, and then for good. */
static void die(void) {
    MPI_Barrier(WORLD);
    if (rank == 1) {
        MPI_Recv(&rank, 1, MPI_INT, 0, 7, WORLD, MPI_STATUS_IGNORE);
        hang();
    }
    usleep(200000);
    MPI_Send(&rank, 1, MPI_INT, 1, 7, WORLD);
    usleep(300000);
    MPI_Abort(WORLD, 3);
}

static void burn(void) {
    for (double end_s = seconds(CLOCK_THREAD_CPUTIME_ID) + 0.05;
         seconds(CLOCK_THREAD_CPUTIME_ID) < end_s;)
        BURN(100000);
}

VISIBLE void wanted(void) { burn(); }
VISIBLE void unwanted(void) { burn(); }

/* Each rank has its turn, while the other is paused. */
static void take_turns(void) {
    MPI_Pcontrol(0);
    for (int turn = 0, sum; turn < 3; turn++) {
        MPI_Barrier(WORLD);
        MPI_Pcontrol(turn == rank);
        (turn == rank ? wanted : unwanted)();
        MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, WORLD);
        MPI_Pcontrol(0);
    }
}

int main(int argc, char **argv) {
    int level, has_threads = strcmp(argv[1], "survive") == 0;
    MPI_Init_thread(&argc, &argv, has_threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &level);
    MPI_Comm_rank(WORLD, &rank);
    if (has_threads)
        survive();
    else if (strcmp(argv[1], "jump") == 0)
        jump();
    else if (strcmp(argv[1], "die") == 0)
        die();
    else
        take_turns();
    return MPI_Finalize();
}
