/* The source and the map of tf.data's performance guide, which do nothing but sleep. */

#include "pipec/Callbacks.h"

#include <stdlib.h>
#include <time.h>

enum { kOpenMilliseconds = 30, kReadMilliseconds = 15, kMapMilliseconds = 30 };

static void sleepFor(long milliseconds) {
  nanosleep(&(struct timespec){.tv_nsec = milliseconds * 1000000}, NULL);
}

static PipecStatus openSamples(void *user, PipecExternCall *call, void **instance) {
  sleepFor(kOpenMilliseconds);
  *instance = calloc(1, sizeof(int64_t));
  return *instance ? PIPEC_OK : call->fail(call, "out of memory");
}

static PipecStatus nextSample(void *instance, PipecExternCall *call) {
  int64_t index = (*(int64_t *)instance)++;
  if (index == *(const int64_t *)call->arguments[0].data)
    return PIPEC_END;
  sleepFor(kReadMilliseconds);
  return pipecAddScalar(call, PIPEC_I64, &index);
}

static PipecStatus slow(void *user, PipecExternCall *call) {
  sleepFor(kMapMilliseconds);
  return call->addResult(call, &call->arguments[0]);
}

static const PipecExtern kExterns[] = {
    {"samples", "i64", .open = openSamples, .next = nextSample, .close = free},
    {"slow", "i64", .function = slow},
};
PIPEC_DEFINE_PLUGIN(kExterns)
