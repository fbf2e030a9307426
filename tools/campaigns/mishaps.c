/* Preloaded into a process, this makes the system let it down. Each variable turns on one mishap.
 *
 * MISHAP_KILL=N: SIGKILL at the Nth step of writing files, in the middle of it if it can be.
 * MISHAP_ALLOCATION=N: the Nth allocation since a loader was begun fails.
 * MISHAP_FURTHER=N: so do the next N.
 * MISHAP_THREADS=N: no more than N threads may be started and live.
 * MISHAP_READ=hang|fail|shrink|remove|spoil|replace: when a read passes the byte MISHAP_OFFSET of
 *   MISHAP_FILE. To spoil it is to write an X over that byte. What replaces it is MISHAP_NEW_FILE.
 * MISHAP_COUNTS=FILE: gets the numbers of steps and of allocations, at exit.
 */

#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier)

#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))

static long killAt, failAt, failFurther, mostThreads, readOffset;
static const char *readMishap, *readFile, *newFile;
static atomic_long steps, allocations, threads;
static atomic_bool hasArtifact, hasLoader;
static pthread_key_t threadEnd;

static long setting(const char *name, long fallback) {
  const char *text = getenv(name);
  return text ? strtol(text, NULL, 10) : fallback;
}

static void endThread(void *unused) { --threads; }

/* Threads make the Nth allocation another one in each run, so a crash must tell its own place. */
static void showStack(int number) {
  void *frames[32];
  failAt = 0;
  // NOLINTNEXTLINE(bugprone-signal-handler): the process is lost anyway.
  backtrace_symbols_fd(frames, backtrace(frames, 32), STDERR_FILENO);
  signal(number, SIG_DFL);
  raise(number);
}

__attribute__((constructor)) static void readSettings(void) {
  killAt = setting("MISHAP_KILL", 0);
  failAt = setting("MISHAP_ALLOCATION", 0);
  failFurther = setting("MISHAP_FURTHER", 0);
  mostThreads = setting("MISHAP_THREADS", -1);
  readOffset = setting("MISHAP_OFFSET", 0);
  readMishap = getenv("MISHAP_READ");
  readFile = getenv("MISHAP_FILE");
  newFile = getenv("MISHAP_NEW_FILE");
  pthread_key_create(&threadEnd, endThread);
  signal(SIGABRT, showStack);
  signal(SIGSEGV, showStack);
  signal(SIGFPE, showStack);
}

__attribute__((destructor)) static void writeCounts(void) {
  const char *path = getenv("MISHAP_COUNTS");
  long stepCount = steps, allocationCount = allocations;
  killAt = failAt = 0;
  FILE *file = path ? fopen(path, "w") : NULL;
  if (file) {
    fprintf(file, "%ld %ld\n", stepCount, allocationCount);
    fclose(file);
  }
}

/* Kills */

static bool isFatalStep(void) { return ++steps == killAt; }

static void step(void) {
  if (isFatalStep())
    raise(SIGKILL);
}

static bool isStored(int descriptor) {
  struct stat status;
  return descriptor > STDERR_FILENO && fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode);
}

ssize_t write(int descriptor, const void *bytes, size_t count) {
  if (isStored(descriptor) && isFatalStep()) {
    syscall(SYS_write, descriptor, bytes, count / 2);
    raise(SIGKILL);
  }
  return syscall(SYS_write, descriptor, bytes, count);
}

size_t fwrite(const void *items, size_t size, size_t count, FILE *file) {
  if (isStored(fileno(file)) && isFatalStep()) {
    REAL(fwrite)(items, 1, size * count / 2, file);
    fflush(file);
    raise(SIGKILL);
  }
  return REAL(fwrite)(items, size, count, file);
}

int fsync(int descriptor) {
  step();
  return (int)syscall(SYS_fsync, descriptor);
}

int rename(const char *from, const char *to) {
  step();
  int result = (int)syscall(SYS_rename, from, to);
  step();
  return result;
}

/* Allocations */

// NOLINTBEGIN(bugprone-reserved-identifier)
void *__libc_malloc(size_t);
void *__libc_calloc(size_t, size_t);
void *__libc_realloc(void *, size_t);
void *__libc_memalign(size_t, size_t);
// NOLINTEND(bugprone-reserved-identifier)

void *dlopen(const char *path, int flags) {
  void *library = REAL(dlopen)(path, flags);
  if (library && dlsym(library, "pipec_artifact"))
    hasArtifact = true;
  return library;
}

/* Stands in for std::set_terminate. The command's last resort would hide what aborts a trainer. */
void *keepAborting(void *handler) __asm__("_ZSt13set_terminatePFvvE");
void *keepAborting(void *handler) { return (void *)abort; }

/* glibc itself ends a process that has no memory for a thread's variables, or for the list of their
 * destructors. */
static bool isVital(const void *caller, bool isZeroed) {
  Dl_info place;
  return dladdr(caller, &place) && (strstr(place.dli_fname, "/ld-linux") ||
                                    (isZeroed && strstr(place.dli_fname, "/libc.so")));
}

static bool fails(const void *caller, bool isZeroed) {
  long number = hasLoader ? ++allocations : -1;
  if (failAt == 0 || number < failAt || number - failAt > failFurther || isVital(caller, isZeroed))
    return false;
  errno = ENOMEM;
  return true;
}

#define FAILS(isZeroed) fails(__builtin_return_address(0), isZeroed)

void *malloc(size_t size) { return FAILS(false) ? NULL : __libc_malloc(size); }
void *calloc(size_t count, size_t size) { return FAILS(true) ? NULL : __libc_calloc(count, size); }
void *realloc(void *old, size_t size) { return FAILS(false) ? NULL : __libc_realloc(old, size); }

void *aligned_alloc(size_t alignment, size_t size) {
  return FAILS(false) ? NULL : __libc_memalign(alignment, size);
}

void *mmap(void *place, size_t size, int protection, int flags, int descriptor, off_t offset) {
  if (flags & MAP_ANONYMOUS && FAILS(false))
    return MAP_FAILED;
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return (void *)syscall(SYS_mmap, place, size, protection, flags, descriptor, offset);
}

/* Threads */

typedef struct Start {
  void *(*routine)(void *);
  void *argument;
} Start;

static void *runThread(void *given) {
  Start start = *(Start *)given;
  free(given);
  pthread_setspecific(threadEnd, &threads);
  return start.routine(start.argument);
}

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*routine)(void *),
                   void *argument) {
  hasLoader = hasArtifact;
  if (mostThreads < 0)
    return REAL(pthread_create)(thread, attributes, routine, argument);
  if (++threads > mostThreads) {
    --threads;
    return EAGAIN;
  }
  Start *start = malloc(sizeof *start);
  *start = (Start){routine, argument};
  return REAL(pthread_create)(thread, attributes, runThread, start);
}

/* Reads */

static bool isTheFile(int descriptor) {
  struct stat opened, named;
  return fstat(descriptor, &opened) == 0 && stat(readFile, &named) == 0 &&
         opened.st_dev == named.st_dev && opened.st_ino == named.st_ino;
}

static int damage(void) {
  if (strcmp(readMishap, "replace") == 0)
    return (int)syscall(SYS_rename, newFile, readFile);
  if (strcmp(readMishap, "spoil") != 0)
    return strcmp(readMishap, "shrink") == 0 ? truncate(readFile, readOffset) : unlink(readFile);
  int file = open(readFile, O_WRONLY);
  return file < 0 || syscall(SYS_pwrite64, file, "X", 1, readOffset) != 1 || close(file) != 0;
}

ssize_t pread(int descriptor, void *target, size_t count, off_t offset) {
  if (readMishap && offset + (off_t)count > readOffset && isTheFile(descriptor)) {
    while (strcmp(readMishap, "hang") == 0)
      pause();
    if (strcmp(readMishap, "fail") == 0) {
      errno = EIO;
      return -1;
    }
    if (damage() != 0)
      perror(readFile);
  }
  return syscall(SYS_pread64, descriptor, target, count, offset);
}
