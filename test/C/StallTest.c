#include "Harness.h"

#include <semaphore.h>

typedef struct Log {
  const char *wanted;
  int count;
} Log;

static void countWanted(void *user, const char *text) {
  Log *log = user;
  log->count += strstr(text, log->wanted) != NULL;
}

TEST(aStallIsAWarningAndThenAnError) {
  Log warnings = {"'gate'", 0};
  PipecOptions *options = optionsFor("gated");
  addClosedGate(options);
  pipecOptionsOnWarning(options, countWanted, &warnings);
  pipecOptionsSetStallWarning(options, 0.01);
  pipecOptionsSetStallTimeout(options, 1);
  FAILS(tryToRead(options), PIPEC_ERROR_DATA, "'gate'");
  CHECK(warnings.count > 0);
}

static sem_t entered, mayReturn;

/* Heeds no cancellation. */
static PipecStatus block(void *user, PipecExternCall *call) {
  sem_post(&entered);
  sem_wait(&mayReturn);
  return call->fail(call, "it is too late");
}

TEST(freeingLeavesAnExternThatDoesNotReturn) {
  Log warnings = {"work left running", 0};
  sem_init(&entered, 0, 0);
  sem_init(&mayReturn, 0, 0);
  PipecOptions *options = optionsFor("gated");
  pipecOptionsAddExtern(options, &(PipecExtern){"gate", .function = block});
  pipecOptionsOnWarning(options, countWanted, &warnings);
  pipecOptionsSetCloseTimeout(options, 0.01);
  PipecLoader *loader = create(options);
  int32_t isReady = 0;
  OK(pipecLoaderWaitFor(loader, 0, &isReady, &error));
  sem_wait(&entered);
  pipecLoaderFree(loader);
  CHECK(warnings.count == 1);
}

static PipecStatus openSlowly(void *user, PipecExternCall *call, void **instance) {
  return block(user, call);
}

static PipecStatus noLength(void *instance, PipecExternCall *call, int64_t *length) {
  return PIPEC_FAILED;
}

static PipecStatus noRow(void *instance, PipecExternCall *call, int64_t index) {
  return PIPEC_FAILED;
}

static void letReturn(void *log, const char *text) {
  countWanted(log, text);
  sem_post(&mayReturn);
}

TEST(aHandlerHearsThatTheCallerIsStuck) {
  Log errors = {"error: ", 0};
  sem_init(&entered, 0, 0);
  sem_init(&mayReturn, 0, 0);
  PipecOptions *options = optionsFor("tabled");
  pipecOptionsAddExtern(
      options, &(PipecExtern){"table", .open = openSlowly, .length = noLength, .get = noRow});
  pipecOptionsOnStuck(options, letReturn, &errors);
  pipecOptionsSetStallTimeout(options, 1);
  CHECK(tryToRead(options) == PIPEC_FAILED && errors.count == 1);
  pipecErrorFree(error);
  error = NULL;
}
