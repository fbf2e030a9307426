/* Callbacks for test_externs.py, test_stalls.py and test_profile.py. */

#include "pipec/Callbacks.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static int64_t integer(const PipecExternCall *call) {
  return *(const int64_t *)call->arguments[0].data;
}

/* Says that one more caller has come, and waits for `count` in all. The limit turns a hang into a
 * failure. */
static PipecStatus meet(PipecExternCall *call, int64_t count) {
  static atomic_int arrived;
  ++arrived;
  for (int tries = 0; arrived < count; ++tries, usleep(1000))
    if (tries == 30000)
      return call->fail(call, "nobody came");
  return PIPEC_OK;
}

typedef struct Counter {
  int64_t next;
} Counter;

static PipecStatus openCounter(void *user, PipecExternCall *call, void **instance) {
  if (integer(call) < 0)
    return call->fail(call, "no such table");
  if (call->argumentCount > 1 && meet(call, *(const int64_t *)call->arguments[1].data) != PIPEC_OK)
    return PIPEC_FAILED;
  fputs("[open]", stderr);
  *instance = calloc(1, sizeof(Counter));
  return PIPEC_OK;
}

static void closeCounter(void *instance) {
  fputs("[close]", stderr);
  free(instance);
}

static PipecStatus get(void *instance, PipecExternCall *call, int64_t index) {
  return pipecAddScalar(call, PIPEC_I64, &index);
}

static PipecStatus next(void *instance, PipecExternCall *call) {
  int64_t index = ((Counter *)instance)->next++;
  return index == integer(call) ? PIPEC_END : get(instance, call, index);
}

/* Has nothing more for now, where `next` would end. */
static PipecStatus nextOrWait(void *instance, PipecExternCall *call) {
  PipecStatus status = next(instance, call);
  while (status == PIPEC_END && !call->isCancelled(call))
    usleep(1000);
  return status;
}

static PipecStatus length(void *instance, PipecExternCall *call, int64_t *count) {
  *count = integer(call);
  return PIPEC_OK;
}

static PipecStatus echo(void *user, PipecExternCall *call) {
  for (int64_t i = 0; i < call->argumentCount; ++i)
    call->addResult(call, &call->arguments[i]);
  return PIPEC_OK;
}

static PipecStatus tick(void *user, PipecExternCall *call) {
  return get(NULL, call, ((Counter *)user)->next++);
}

static PipecStatus even(void *user, PipecExternCall *call) {
  return integer(call) % 2 ? call->fail(call, "it is odd") : echo(user, call);
}

static PipecStatus together(void *user, PipecExternCall *call) {
  return meet(call, 3) == PIPEC_OK ? echo(user, call) : PIPEC_FAILED;
}

static PipecStatus nap(void *user, PipecExternCall *call) {
  usleep(10000);
  return echo(user, call);
}

static PipecStatus napAtTimes(void *user, PipecExternCall *call) {
  return integer(call) % 1000 == 501 ? nap(user, call) : echo(user, call);
}

static PipecStatus nextAfterNap(void *instance, PipecExternCall *call) {
  usleep(10000);
  return next(instance, call);
}

static void hang(void *unused) {
  while (1)
    pause();
}

static PipecStatus stuck(void *user, PipecExternCall *call) {
  if (integer(call) > 2)
    hang(NULL);
  return echo(user, call);
}

static PipecStatus neverOpen(void *user, PipecExternCall *call, void **instance) {
  hang(NULL);
  return PIPEC_FAILED;
}

static Counter ticks;

static const PipecExtern kExterns[] = {
    {"rows", "i64", .open = openCounter, .next = next, .close = closeCounter},
    {"live", "i64", .open = openCounter, .next = nextOrWait, .close = closeCounter},
    {"meeting", "i64, i64", .open = openCounter, .next = next, .close = closeCounter},
    {"table", "i64", .open = openCounter, .length = length, .get = get, .close = closeCounter},
    {"echo", .function = echo},
    {"tick", .user = &ticks, .function = tick},
    {"even", "i64", .function = even},
    {"stuck", "i64", .function = stuck},
    {"unopened", "i64", .open = neverOpen, .length = length, .get = get},
    {"unclosed", "i64", .open = openCounter, .length = length, .get = get, .close = hang},
    {"together", "i64", .function = together},
    {"nap", "i64", .function = nap},
    {"nap_at_times", "i64", .function = napAtTimes},
    {"slow_rows", "i64", .open = openCounter, .next = nextAfterNap, .close = closeCounter},
};

#ifdef FUTURE
#undef PIPEC_CALLBACKS_VERSION
#define PIPEC_CALLBACKS_VERSION 1000
#endif
PIPEC_DEFINE_PLUGIN(kExterns)
