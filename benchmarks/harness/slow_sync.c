/* Preloaded into a trial, this makes every sync take DELAY_MS longer, as on a network disk. */
#define _GNU_SOURCE
#include <errno.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static int slowly(long call, int file) {
    struct timespec left = {0, DELAY_MS * 1000000L};
    while (nanosleep(&left, &left) == -1 && errno == EINTR) {
    }
    return (int)syscall(call, file);
}

int fsync(int file) { return slowly(SYS_fsync, file); }

int fdatasync(int file) { return slowly(SYS_fdatasync, file); }
