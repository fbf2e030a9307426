#include "Harness.h"

#include <stdio.h>
#include <stdlib.h>

#define IS_NULL(call, name) FAILS(call, PIPEC_ERROR_USAGE, "'" name "' is null")

TEST(aFailureIsLocatedAndRepeats) {
  PipecLoader *loader = create(optionsFor("faulty"));
  PipecBatch *batch = NULL;
  CHECK(nextNumber(loader) == 0);
  CHECK(pipecLoaderNext(loader, &batch, &error) == PIPEC_FAILED && !batch);

  char whole[1000];
  snprintf(whole, sizeof whole, "%s: error: %s", pipecErrorLocation(error),
           pipecErrorMessage(error));
  CHECK_TEXT(pipecErrorText(error), whole);
  CHECK(strstr(pipecErrorLocation(error), "cases.pipe:"));
  CHECK(takeError(PIPEC_ERROR_DATA, "1 is unwelcome"));

  CHECK(pipecLoaderNext(loader, &batch, NULL) == PIPEC_FAILED);
  OK(pipecLoaderSetEpoch(loader, 0, &error));
  CHECK(nextNumber(loader) == 0);
  pipecLoaderFree(loader);
}

TEST(aMissingFileIsNamed) {
  PipecProgram *other = program;
  CHECK(pipecProgramLoad("absent.so", &other, &error) == PIPEC_FAILED && !other);
  CHECK_TEXT(pipecErrorLocation(error), "");
  CHECK(takeError(pipecErrorKind(error), "absent.so"));
}

TEST(aWrongNameIsAUsageError) {
  FAILS(tryToRead(optionsFor("absent")), PIPEC_ERROR_USAGE, "'absent'");
}

TEST(aSmallBudgetIsAMemoryError) {
  PipecOptions *options = optionsFor("numbers");
  pipecOptionsSetMemory(options, 8);
  FAILS(tryToRead(options), PIPEC_ERROR_MEMORY, "8 bytes");
}

TEST(withStorageARefusalIsATransportError) {
  PipecOptions *options = optionsFor("lines");
  OK(pipecOptionsSetParamString(options, "path", getenv("REFUSED_URL")));
  FAILS(tryToRead(options), PIPEC_ERROR_TRANSPORT, "403");
}

TEST(withNoGpuARequiredOneIsADeviceError) {
  PipecOptions *options = optionsFor("on_device");
  pipecOptionsSetRequireDevice(options, 1);
  FAILS(tryToRead(options), PIPEC_ERROR_DEVICE, "a GPU is required");
}

TEST(nullArgumentsAreNamed) {
  PipecOptions *options = optionsFor("numbers");
  PipecLoader *loader = create(optionsFor("numbers")), *otherLoader = loader;
  PipecBatch *batch = next(loader), *other = batch;
  PipecProgram *otherProgram = NULL;
  struct DLManagedTensorVersioned *tensor = NULL;
  struct DLManagedTensor *legacy = NULL;
  PipecTensor view;
  PipecBytes bytes;
  int32_t flag = 0;
  int64_t number = 0;
  double real = 0;

  FAILS(pipecProgramLoad(NULL, &otherProgram, &error), PIPEC_ERROR_USAGE,
        "error: pipecProgramLoad: 'path' is null");
  IS_NULL(pipecProgramLoad("cases.so", NULL, &error), "program");
  IS_NULL(pipecProgramLinked(NULL, "", &otherProgram, &error), "artifact");
  IS_NULL(pipecLoaderCreate(NULL, options, &otherLoader, &error), "program");
  IS_NULL(pipecLoaderCreate(program, NULL, &otherLoader, &error), "options");
  IS_NULL(pipecLoaderCreate(program, options, NULL, &error), "loader");
  IS_NULL(pipecLoaderNext(NULL, &other, &error), "loader");
  IS_NULL(pipecLoaderNext(loader, NULL, &error), "batch");
  CHECK(!otherLoader && !other);
  IS_NULL(pipecLoaderWaitFor(NULL, 0, &flag, &error), "loader");
  IS_NULL(pipecLoaderWaitFor(loader, 0, NULL, &error), "isReady");
  IS_NULL(pipecLoaderCancel(NULL, &error), "loader");
  IS_NULL(pipecLoaderSetEpoch(NULL, 0, &error), "loader");
  IS_NULL(pipecLoaderStartPass(NULL, &error), "loader");
  IS_NULL(pipecLoaderSaveState(NULL, &bytes, &error), "loader");
  IS_NULL(pipecLoaderSaveState(loader, NULL, &error), "state");
  IS_NULL(pipecLoaderLoadState(NULL, "", 0, &error), "loader");
  IS_NULL(pipecLoaderLoadState(loader, NULL, 1, &error), "data");
  IS_NULL(pipecLoaderLength(NULL, &number, &error), "loader");
  IS_NULL(pipecLoaderLength(loader, NULL, &error), "length");
  IS_NULL(pipecLoaderStat(NULL, "outputs", &real, &error), "loader");
  IS_NULL(pipecLoaderStat(loader, NULL, &real, &error), "name");
  IS_NULL(pipecLoaderStat(loader, "outputs", NULL, &error), "value");
  IS_NULL(pipecBatchShare(NULL, &other, &error), "batch");
  IS_NULL(pipecBatchShare(batch, NULL, &error), "shared");
  IS_NULL(pipecBatchField(NULL, 0, &view, &error), "batch");
  IS_NULL(pipecBatchField(batch, 0, NULL, &error), "view");
  IS_NULL(pipecBatchFieldNamed(NULL, "", &view, &error), "batch");
  IS_NULL(pipecBatchFieldNamed(batch, NULL, &view, &error), "name");
  IS_NULL(pipecBatchToDlpack(NULL, 0, &tensor, &error), "batch");
  IS_NULL(pipecBatchToDlpack(batch, 0, NULL, &error), "tensor");
  IS_NULL(pipecBatchToLegacyDlpack(NULL, 0, &legacy, &error), "batch");
  IS_NULL(pipecBatchToLegacyDlpack(batch, 0, NULL, &error), "tensor");
  IS_NULL(pipecBatchUseOn(NULL, NULL, &error), "batch");
  IS_NULL(pipecBatchToHost(NULL, &other, &error), "batch");
  IS_NULL(pipecBatchToHost(batch, NULL, &error), "onHost");

  CHECK(nextNumber(loader) == 4); /* No refused call took an output. */
  pipecBatchFree(batch);
  pipecLoaderFree(loader);
  pipecOptionsFree(options);
}

TEST(lookingUpInNullGivesNothing) {
  const int64_t numbers[] = {pipecProgramPipelineCount(NULL),
                             pipecPipelineIsBatched(NULL),
                             pipecPipelineParamCount(NULL),
                             pipecPipelineFieldCount(NULL),
                             pipecPipelineFindField(NULL, ""),
                             pipecPipelineFindField(pipecProgramPipeline(program, 0), NULL),
                             pipecStructureKind(NULL),
                             pipecStructureField(NULL),
                             pipecStructureMemberCount(NULL),
                             pipecLoaderEpoch(NULL),
                             pipecLoaderKnownLength(NULL),
                             pipecLoaderClassCount(NULL),
                             pipecLoaderThreads(NULL),
                             pipecLoaderRank(NULL),
                             pipecLoaderWorld(NULL),
                             pipecLoaderDevice(NULL),
                             pipecBatchSamples(NULL),
                             pipecBatchDevice(NULL)};
  for (size_t i = 0; i < sizeof numbers / sizeof numbers[0]; ++i)
    CHECK(numbers[i] == -1);

  const void *pointers[] = {pipecProgramPipeline(NULL, 0),      pipecPipelineName(NULL),
                            pipecPipelineParamName(NULL, 0),    pipecPipelineParamType(NULL, 0),
                            pipecPipelineParamDefault(NULL, 0), pipecPipelineFieldName(NULL, 0),
                            pipecPipelineFieldType(NULL, 0),    pipecPipelineStructure(NULL),
                            pipecStructureMember(NULL, 0),      pipecStructureMemberName(NULL, 0),
                            pipecLoaderClassName(NULL, 0),      pipecLoaderPipeline(NULL),
                            pipecBatchPipeline(NULL),           pipecBatchEvent(NULL)};
  for (size_t i = 0; i < sizeof pointers / sizeof pointers[0]; ++i)
    CHECK(!pointers[i]);

  CHECK(pipecErrorKind(NULL) == PIPEC_ERROR_NONE);
  CHECK(!*pipecErrorText(NULL) && !*pipecErrorMessage(NULL) && !*pipecErrorLocation(NULL));
  pipecErrorFree(NULL);
  pipecProgramFree(NULL);
  pipecOptionsFree(NULL);
  pipecLoaderFree(NULL);
  pipecBatchFree(NULL);
}
