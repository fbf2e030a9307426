#include "Harness.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

PipecError *error;
PipecProgram *program;

static struct {
  const char *name;
  void (*body)(void);
} tests[128];
static size_t testCount;

void registerTest(const char *name, void (*body)(void)) {
  CHECK(testCount < sizeof tests / sizeof tests[0]);
  tests[testCount].name = name;
  tests[testCount++].body = body;
}

void check(int holds, const char *text, const char *file, int line) {
  if (holds)
    return;
  fprintf(stderr, "%s:%d: failed: %s\nthe last error, of kind %d: %s\n", file, line, text,
          (int)pipecErrorKind(error), pipecErrorText(error));
  _Exit(1);
}

int isText(const char *actual, const char *expected) {
  return actual && strcmp(actual, expected) == 0;
}

int takeError(PipecErrorKind kind, const char *part) {
  if (pipecErrorKind(error) != kind || !strstr(pipecErrorText(error), part))
    return 0;
  pipecErrorFree(error);
  error = NULL;
  return 1;
}

PipecOptions *optionsFor(const char *pipeline) {
  PipecOptions *options = pipecOptionsCreate();
  OK(pipecOptionsSetPipeline(options, pipeline));
  return options;
}

PipecLoader *create(PipecOptions *options) {
  PipecLoader *loader = NULL;
  OK(pipecLoaderCreate(program, options, &loader, &error));
  pipecOptionsFree(options);
  return loader;
}

PipecStatus tryToRead(PipecOptions *options) {
  PipecLoader *loader = NULL;
  PipecBatch *batch = NULL;
  PipecStatus status = pipecLoaderCreate(program, options, &loader, &error);
  if (status == PIPEC_OK)
    status = pipecLoaderNext(loader, &batch, &error);
  pipecBatchFree(batch);
  pipecLoaderFree(loader);
  pipecOptionsFree(options);
  return status;
}

PipecBatch *next(PipecLoader *loader) {
  PipecBatch *batch = NULL;
  OK(pipecLoaderNext(loader, &batch, &error));
  return batch;
}

PipecTensor field(const PipecBatch *batch, int64_t index) {
  PipecTensor view;
  OK(pipecBatchField(batch, index, &view, &error));
  return view;
}

int64_t nextNumber(PipecLoader *loader) {
  PipecBatch *batch = next(loader);
  PipecTensor view = field(batch, 0);
  CHECK(view.type == PIPEC_I64);
  int64_t number = *(const int64_t *)view.data;
  pipecBatchFree(batch);
  return number;
}

int isAtEnd(PipecLoader *loader) {
  PipecBatch *batch = (PipecBatch *)loader; /* Anything but null. */
  return pipecLoaderNext(loader, &batch, &error) == PIPEC_END && !batch && !error;
}

static PipecStatus waitUntilCancelled(void *user, PipecExternCall *call) {
  const struct timespec pause = {0, 1000000};
  while (!call->isCancelled(call))
    nanosleep(&pause, NULL);
  return call->addResult(call, &call->arguments[0]);
}

void addClosedGate(PipecOptions *options) {
  OK(pipecOptionsAddExtern(options, &(PipecExtern){"gate", .function = waitUntilCancelled}));
}

void count(void *counter) { ++*(int *)counter; }

int main(int argc, char **argv) {
  for (size_t i = 0; i < testCount && argc == 2; ++i) {
    if (!isText(argv[1], tests[i].name))
      continue;
    OK(pipecProgramLoad("cases.so", &program, &error));
    tests[i].body();
    CHECK(!error);
    pipecProgramFree(program);
    return 0;
  }
  fprintf(stderr, "usage: %s TEST\n", argv[0]);
  return 2;
}
