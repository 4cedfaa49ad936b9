/* Preloaded, it stands in for a file system on which calls fail, or a system that has no threads to spare.
   The variables SYNC, LOCK and THREAD each give the `errno` of one kind of call. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>

#define REAL(name) ((int (*)(long, long, long, long))dlsym(RTLD_NEXT, name))

static int fails(const char *variable) { return getenv(variable) ? errno = atoi(getenv(variable)) : 0; }

int fsync(int file) { return fails("SYNC") ? -1 : REAL("fsync")(file, 0, 0, 0); }

int fdatasync(int file) { return fails("SYNC") ? -1 : REAL("fdatasync")(file, 0, 0, 0); }

int flock(int file, int operation) { return fails("LOCK") ? -1 : REAL("flock")(file, operation, 0, 0); }

int pthread_create(void *thread, void *attributes, void *start, void *argument) {
    return fails("THREAD") ?: REAL("pthread_create")((long)thread, (long)attributes, (long)start, (long)argument);
}
