#include "Harness.h"

#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

TEST(goesFromEpochToEpoch) {
  PipecLoader *loader = create(optionsFor("numbers"));
  int64_t length = 0;
  OK(pipecLoaderLength(loader, &length, &error));
  CHECK(length == 3);
  for (int64_t epoch = 0; epoch < 2; ++epoch) {
    CHECK(pipecLoaderEpoch(loader) == epoch);
    for (int64_t first = 0; first < 10; first += 4)
      CHECK(nextNumber(loader) == first);
    CHECK(isAtEnd(loader));
  }

  OK(pipecLoaderStartPass(loader, &error));
  CHECK(pipecLoaderEpoch(loader) == 2 && nextNumber(loader) == 0);
  OK(pipecLoaderStartPass(loader, &error));
  CHECK(pipecLoaderEpoch(loader) == 3 && nextNumber(loader) == 0);
  OK(pipecLoaderSetEpoch(loader, 40, &error));
  FAILS(pipecLoaderSetEpoch(loader, -1, &error), PIPEC_ERROR_USAGE, "epoch");
  CHECK(pipecLoaderEpoch(loader) == 40);
  pipecLoaderFree(loader);
}

TEST(resumesFromAState) {
  PipecLoader *first = create(optionsFor("shuffled")), *second = create(optionsFor("shuffled"));
  OK(pipecLoaderSetEpoch(first, 5, &error));
  for (int i = 0; i < 7; ++i)
    nextNumber(first);
  PipecBytes state;
  OK(pipecLoaderSaveState(first, &state, &error));

  FAILS(pipecLoaderLoadState(second, state.data, -1, &error), PIPEC_ERROR_USAGE, "'size'");
  FAILS(pipecLoaderLoadState(second, state.data, state.size - 1, &error), PIPEC_ERROR_DATA,
        "state");
  CHECK(pipecLoaderEpoch(second) == 0);
  OK(pipecLoaderLoadState(second, state.data, state.size, &error));
  CHECK(pipecLoaderEpoch(second) == 5);
  for (int i = 7; i < 20; ++i)
    CHECK(nextNumber(first) == nextNumber(second));
  CHECK(isAtEnd(second));
  pipecLoaderFree(first);
  pipecLoaderFree(second);
}

TEST(listsClasses) {
  PipecOptions *options = optionsFor("photos");
  pipecOptionsSetParamString(options, "root", "photos");
  PipecLoader *loader = create(options);
  CHECK(pipecLoaderClassCount(loader) == 3 && !pipecLoaderClassName(loader, 3));
  CHECK_TEXT(pipecLoaderClassName(loader, 1), "bees");
  pipecLoaderFree(loader);
}

TEST(givesStatisticsByName) {
  PipecLoader *loader = create(optionsFor("numbers"));
  double value = -1;
  nextNumber(loader);
  nextNumber(loader);
  OK(pipecLoaderStat(loader, "samples", &value, &error));
  CHECK(value == 8);

  int hasSeconds = 0;
  for (int64_t i = 0; i < pipecStatCount(); ++i) {
    OK(pipecLoaderStat(loader, pipecStatName(i), &value, &error));
    hasSeconds |= isText(pipecStatName(i), "wait_seconds");
  }
  CHECK(hasSeconds && !pipecStatName(pipecStatCount()));
  FAILS(pipecLoaderStat(loader, "speed", &value, &error), PIPEC_ERROR_USAGE,
        "no statistic 'speed'; there are outputs, samples");
  pipecLoaderFree(loader);
}

static PipecLoader *createStuck(void) {
  PipecOptions *options = optionsFor("gated");
  addClosedGate(options);
  return create(options);
}

TEST(waitsForALimitedTime) {
  PipecLoader *stuck = createStuck(), *quick = create(optionsFor("numbers"));
  int32_t isReady = -1;
  OK(pipecLoaderWaitFor(quick, INFINITY, &isReady, &error));
  CHECK(isReady == 1 && nextNumber(quick) == 0);
  OK(pipecLoaderWaitFor(stuck, 0.01, &isReady, &error));
  CHECK(isReady == 0);
  FAILS(pipecLoaderWaitFor(stuck, NAN, &isReady, &error), PIPEC_ERROR_USAGE, "'seconds'");
  pipecLoaderFree(stuck);
  pipecLoaderFree(quick);
}

/* Gives the first error that is not a refusal. */
static void *waitForAnOutput(void *loader) {
  for (;;) {
    PipecBatch *batch = NULL;
    PipecError *own = NULL;
    pipecLoaderNext(loader, &batch, &own);
    if (pipecErrorKind(own) != PIPEC_ERROR_USAGE)
      return own;
    pipecErrorFree(own);
  }
}

TEST(anotherThreadMayOnlyCancelAndCount) {
  PipecLoader *loader = createStuck();
  pthread_t consumer;
  CHECK(pthread_create(&consumer, NULL, waitForAnOutput, loader) == 0);
  int64_t length = 0;
  while (pipecLoaderLength(loader, &length, &error) == PIPEC_OK)
    sched_yield();
  CHECK(takeError(PIPEC_ERROR_USAGE, "pipecLoaderLength: another call is using the loader"));

  double outputs = -1;
  OK(pipecLoaderStat(loader, "outputs", &outputs, &error));
  CHECK(outputs == 0);
  OK(pipecLoaderCancel(loader, &error));
  void *result = NULL;
  CHECK(pthread_join(consumer, &result) == 0);
  error = result;
  CHECK(takeError(PIPEC_ERROR_CANCELLED, "cancelled"));
  pipecLoaderFree(loader);
}

TEST(theChildOfAForkIsRefused) {
  PipecLoader *loader = create(optionsFor("numbers"));
  CHECK(nextNumber(loader) == 0);
  pid_t child = fork();
  if (child == 0) {
    PipecBatch *batch = NULL;
    FAILS(pipecLoaderNext(loader, &batch, &error), PIPEC_ERROR_USAGE, "fork");
    pipecLoaderFree(loader);
    _exit(0);
  }
  int status = -1;
  CHECK(waitpid(child, &status, 0) == child && status == 0);
  CHECK(nextNumber(loader) == 4);
  pipecLoaderFree(loader);
}
