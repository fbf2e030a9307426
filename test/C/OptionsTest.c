#include "Harness.h"

#include <stdlib.h>

/* Reads with one option changed. */
#define REFUSES(pipeline, setter, value, kind, part)                                               \
  do {                                                                                             \
    PipecOptions *changed = pipeline;                                                              \
    OK(setter(changed, value));                                                                    \
    FAILS(tryToRead(changed), kind, part);                                                         \
  } while (0)

static PipecOptions *reading(const char *pipeline, const char *name, const char *path) {
  PipecOptions *options = optionsFor(pipeline);
  OK(pipecOptionsSetParamString(options, name, path));
  return options;
}

TEST(eachOptionReachesItsCheck) {
  const PipecErrorKind usage = PIPEC_ERROR_USAGE;
  REFUSES(optionsFor("numbers"), pipecOptionsSetThreads, 0, usage, "threads");
  REFUSES(optionsFor("numbers"), pipecOptionsSetMemory, -1, usage, "memory budget");
  REFUSES(optionsFor("numbers"), pipecOptionsSetCacheMemory, -1, usage, "cache budget");
  REFUSES(optionsFor("numbers"), pipecOptionsSetMaxPixels, 0, usage, "pixels");
  REFUSES(optionsFor("numbers"), pipecOptionsSetMaxRecordBytes, 0, usage, "records");
  REFUSES(optionsFor("numbers"), pipecOptionsSetMaxLineBytes, 0, usage, "lines");
  REFUSES(optionsFor("numbers"), pipecOptionsSetMaxNesting, 0, usage, "nesting");
  REFUSES(optionsFor("numbers"), pipecOptionsSetRemoteTimeout, 0, usage, "remote timeout");
  REFUSES(optionsFor("numbers"), pipecOptionsSetEpochs, -1, usage, "epochs");
  REFUSES(optionsFor("on_device"), pipecOptionsSetDevice, -1, usage, "device");
}

TEST(theSeedDecidesTheOrder) {
  int64_t orders[3][20];
  for (int run = 0; run < 3; ++run) {
    PipecOptions *options = optionsFor("shuffled");
    pipecOptionsSetSeed(options, run < 2 ? 7 : UINT64_C(7) + (UINT64_C(1) << 63));
    PipecLoader *loader = create(options);
    for (int i = 0; i < 20; ++i)
      orders[run][i] = nextNumber(loader);
    pipecLoaderFree(loader);
  }
  CHECK(memcmp(orders[0], orders[1], sizeof orders[0]) == 0);
  CHECK(memcmp(orders[0], orders[2], sizeof orders[0]) != 0);
}

TEST(aLoaderTellsItsPlace) {
  PipecOptions *options = optionsFor("shuffled");
  pipecOptionsSetThreads(options, 3);
  pipecOptionsSetRank(options, 1);
  pipecOptionsSetWorld(options, 4);
  PipecLoader *loader = create(options);
  CHECK(pipecLoaderThreads(loader) == 3 && pipecLoaderDevice(loader) == -1);
  CHECK(pipecLoaderRank(loader) == 1 && pipecLoaderWorld(loader) == 4);
  CHECK(pipecLoaderKnownLength(loader) == 5);
  CHECK_TEXT(pipecPipelineName(pipecLoaderPipeline(loader)), "shuffled");
  pipecLoaderFree(loader);
}

TEST(aPartYieldsItsShare) {
  PipecOptions *options = optionsFor("numbers");
  pipecOptionsSetPart(options, 1, 2);
  PipecLoader *loader = create(options);
  CHECK(nextNumber(loader) == 4 && isAtEnd(loader));
  pipecLoaderFree(loader);
}

TEST(optionsKeepTheirFirstFailure) {
  PipecOptions *options = optionsFor("numbers");
  CHECK(pipecOptionsSetParamString(options, "count", NULL) == PIPEC_FAILED);
  CHECK(pipecOptionsLoadPlugin(options, "absent.so") == PIPEC_FAILED);
  OK(pipecOptionsSetParamInteger(options, "count", 1));
  FAILS(tryToRead(options), PIPEC_ERROR_USAGE, "pipecOptionsSetParamString: 'value' is null");

  CHECK(pipecOptionsSetSeed(NULL, 1) == PIPEC_FAILED);
  CHECK(pipecOptionsSetPipeline(NULL, "numbers") == PIPEC_FAILED);
}

TEST(takesScalars) {
  PipecOptions *options = optionsFor("scalars");
  pipecOptionsSetParamBool(options, "flag", 256);
  pipecOptionsSetParamInteger(options, "small", 1);
  pipecOptionsSetParamText(options, "small", "200");
  pipecOptionsSetParamFloat(options, "real", 0.25);
  pipecOptionsSetParamList(options, "text",
                           &(PipecTensor){PIPEC_STRING, 0, NULL, &(PipecBytes){"a\0b", 3}});
  PipecLoader *loader = create(options);
  PipecBatch *batch = next(loader);
  CHECK(*(const uint8_t *)field(batch, 0).data == 1);
  CHECK(*(const uint8_t *)field(batch, 1).data == 200);
  CHECK(*(const float *)field(batch, 2).data == 0.25F);
  const PipecBytes *text = field(batch, 3).data;
  CHECK(text->size == 3 && memcmp(text->data, "a\0b", 3) == 0);
  pipecBatchFree(batch);
  pipecLoaderFree(loader);
}

TEST(refusesAParameterOfAnotherType) {
  FAILS(tryToRead(reading("numbers", "count", "3")), PIPEC_ERROR_USAGE, "'count' has type i64");
}

TEST(copiesAndConvertsAList) {
  int8_t values[] = {1, -2, 3, -4};
  PipecOptions *options = optionsFor("rows");
  pipecOptionsSetParamList(options, "table",
                           &(PipecTensor){PIPEC_I8, 2, (int64_t[]){2, 2}, values});
  memset(values, 0, sizeof values);
  PipecLoader *loader = create(options);
  pipecBatchFree(next(loader));
  PipecBatch *batch = next(loader);
  CHECK(memcmp(field(batch, 0).data, (int32_t[]){3, -4}, 8) == 0);
  CHECK(isAtEnd(loader));
  pipecBatchFree(batch);
  pipecLoaderFree(loader);
}

TEST(takesAListOfStrings) {
  const PipecBytes words[] = {{NULL, 0}, {"bee", 3}};
  PipecOptions *options = optionsFor("words");
  pipecOptionsSetParamList(options, "list", &(PipecTensor){PIPEC_STRING, 1, (int64_t[]){2}, words});
  PipecLoader *loader = create(options);
  for (int i = 0; i < 2; ++i) {
    PipecBatch *batch = next(loader);
    const PipecBytes *word = field(batch, 0).data;
    CHECK(word->size == words[i].size && (i == 0 || memcmp(word->data, "bee", 3) == 0));
    pipecBatchFree(batch);
  }
  pipecLoaderFree(loader);
}

TEST(keepsBorrowedNumbersAsLongAsABatch) {
  const int32_t values[] = {1, 2, 3, 4};
  int releases = 0;
  PipecOptions *options = optionsFor("rows");
  OK(pipecOptionsSetParamBorrowed(
      options, "table", &(PipecTensor){PIPEC_I32, 2, (int64_t[]){2, 2}, values}, count, &releases));
  PipecLoader *loader = create(options);
  PipecBatch *batch = next(loader);
  pipecLoaderFree(loader);
  CHECK(field(batch, 0).data == values && releases == 0);
  pipecBatchFree(batch);
  CHECK(releases == 1);
}

TEST(refusesMalformedTensors) {
  const int64_t one[] = {1, 1}, vast[] = {INT64_MAX, 2};
  const struct {
    PipecTensor tensor;
    const char *fault;
    int isOnlyOfAList;
  } cases[] = {
      {{13, 0, NULL, one}, "the unknown type 13"},
      {{PIPEC_I32, -1, one, one}, "the rank -1"},
      {{PIPEC_I32, 1, NULL, one}, "no shape"},
      {{PIPEC_I32, 1, (int64_t[]){-3}, one}, "the negative extent -3"},
      {{PIPEC_I32, 2, vast, one}, "no memory could hold"},
      {{PIPEC_I32, 1, one, NULL}, "no data"},
      {{PIPEC_STRING, 0, NULL, &(PipecBytes){"", -1}}, "negative size", 1},
      {{PIPEC_F16, 1, one, one}, "is of f16", 1},
  };
  for (size_t i = 0; i < sizeof cases / sizeof cases[0]; ++i) {
    PipecOptions *options = optionsFor("rows");
    CHECK(pipecOptionsSetParamList(options, "table", &cases[i].tensor) == PIPEC_FAILED);
    FAILS(tryToRead(options), PIPEC_ERROR_USAGE, cases[i].fault);
    if (cases[i].isOnlyOfAList)
      continue;

    int releases = 0;
    options = optionsFor("rows");
    pipecOptionsSetParamBorrowed(options, "table", &cases[i].tensor, count, &releases);
    CHECK(releases == 1);
    FAILS(tryToRead(options), PIPEC_ERROR_USAGE, cases[i].fault);
  }
}

TEST(releasesWhatItRefuses) {
  int releases = 0;
  const PipecExtern incomplete = {"gate", .user = &releases, .release = count};
  CHECK(pipecOptionsSetParamBorrowed(NULL, "table", NULL, count, &releases) == PIPEC_FAILED);
  CHECK(pipecOptionsAddExtern(NULL, &incomplete) == PIPEC_FAILED && releases == 2);

  PipecOptions *options = optionsFor("gated");
  CHECK(pipecOptionsAddExtern(options, &incomplete) == PIPEC_FAILED && releases == 3);
  FAILS(tryToRead(options), PIPEC_ERROR_USAGE, "the definition of 'gate'");
  CHECK(releases == 3);
}

static PipecStatus negate(void *user, PipecExternCall *call) {
  const int64_t result = -*(const int64_t *)call->arguments[0].data;
  return pipecAddScalar(call, PIPEC_I64, &result);
}

TEST(callsAnExtern) {
  int releases = 0;
  PipecOptions *options = optionsFor("gated");
  OK(pipecOptionsAddExtern(options, &(PipecExtern){"gate", "i64", .user = &releases,
                                                   .release = count, .function = negate}));
  PipecLoader *loader = create(options);
  for (int64_t n = 0; n < 3; ++n)
    CHECK(nextNumber(loader) == -n);
  CHECK(releases == 0);
  pipecLoaderFree(loader);
  CHECK(releases == 1);
}

static void countOdd(void *counter, const char *text) {
  *(int *)counter += strstr(text, "it is odd") != NULL;
}

TEST(reportsWhatAPluginFailsOn) {
  int warnings = 0, skips = 0;
  PipecOptions *options = optionsFor("evens");
  OK(pipecOptionsLoadPlugin(options, getenv("PLUGIN")));
  pipecOptionsSetEpochs(options, 1);
  pipecOptionsOnWarning(options, countOdd, &warnings);
  pipecOptionsOnSkip(options, countOdd, &skips);
  PipecLoader *loader = create(options);
  for (int64_t n = 0; n < 6; n += 2)
    CHECK(nextNumber(loader) == n);
  CHECK(isAtEnd(loader));
  pipecLoaderFree(loader);
  CHECK(warnings == 3 && skips == 3);
}
