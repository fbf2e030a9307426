/* Preloaded into pipec-probe-loader, this adds up the CPU time for which workers and readers hold
 * any mutex. The other threads count as serial whatever they do. */

#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier)

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#define CALL_REAL(name, ...)                                                                       \
  static __typeof__(name) *_Atomic real;                                                           \
  if (!real)                                                                                       \
    real = (__typeof__(name) *)dlsym(RTLD_NEXT, #name);                                            \
  int result = real(__VA_ARGS__)

static atomic_long lockedNanoseconds;
static _Thread_local long heldSince;
static _Thread_local int heldCount;

double lockedSeconds(void) { return (double)lockedNanoseconds / 1e9; }

static bool isPooled(void) {
  static _Thread_local enum { Unknown, Pooled, Serial } kind;
  if (kind == Unknown) {
    char name[16] = "";
    prctl(PR_GET_NAME, name);
    kind = gettid() == getpid() || strcmp(name, "pipec-pull") == 0 ? Serial : Pooled;
  }
  return kind == Pooled;
}

/* Unlike the wall's clock, it stops while a thread that holds a lock waits for a core. */
static long threadNanoseconds(void) {
  struct timespec time;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec * 1000000000 + time.tv_nsec;
}

static void noteLocked(void) {
  if (!isPooled() || heldCount++ > 0)
    return;
  /* Reading the clock takes longer than most locks are held, so that time is taken off. */
  long first = threadNanoseconds(), second = threadNanoseconds();
  heldSince = second + (second - first);
}

static void noteUnlocking(void) {
  if (heldCount == 0)
    return;
  if (--heldCount == 0)
    lockedNanoseconds += threadNanoseconds() - heldSince;
}

int pthread_mutex_lock(pthread_mutex_t *mutex) {
  CALL_REAL(pthread_mutex_lock, mutex);
  noteLocked();
  return result;
}

int pthread_mutex_unlock(pthread_mutex_t *mutex) {
  noteUnlocking();
  CALL_REAL(pthread_mutex_unlock, mutex);
  return result;
}

int pthread_cond_wait(pthread_cond_t *condition, pthread_mutex_t *mutex) {
  noteUnlocking();
  CALL_REAL(pthread_cond_wait, condition, mutex);
  noteLocked();
  return result;
}

int pthread_cond_clockwait(pthread_cond_t *condition, pthread_mutex_t *mutex, clockid_t clock,
                           const struct timespec *deadline) {
  noteUnlocking();
  CALL_REAL(pthread_cond_clockwait, condition, mutex, clock, deadline);
  noteLocked();
  return result;
}
