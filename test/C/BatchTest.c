/* test/Python/test_c_dlpack.py hands DLPack tensors to real consumers. */

#include "Harness.h"

#include <dlfcn.h>

static PipecLoader *createNested(void) {
  PipecOptions *options = optionsFor("nested");
  pipecOptionsSetParamString(options, "name", "ant");
  return create(options);
}

TEST(viewsFieldsAfterAllElseIsFreed) {
  PipecLoader *loader = createNested();
  PipecBatch *first = next(loader), *batch = NULL;
  OK(pipecBatchShare(first, &batch, &error));
  pipecBatchFree(first);
  pipecLoaderFree(loader);
  pipecProgramFree(program);
  program = NULL;

  CHECK(pipecBatchSamples(batch) == 2);
  CHECK_TEXT(pipecPipelineFieldName(pipecBatchPipeline(batch), 0), "id");
  PipecTensor view;
  OK(pipecBatchFieldNamed(batch, "pair.1", &view, &error));
  CHECK(view.type == PIPEC_F32 && view.rank == 2 && view.shape[0] == 2 && view.shape[1] == 3);
  CHECK(((const float *)view.data)[3] == 1 && ((const float *)view.data)[5] == 2);

  view = field(batch, 1);
  const PipecBytes *names = view.data;
  CHECK(view.type == PIPEC_STRING && names[1].size == 3 && memcmp(names[1].data, "ant", 3) == 0);
  pipecBatchFree(batch);
}

TEST(refusesFieldsThatItLacks) {
  PipecLoader *loader = createNested();
  PipecBatch *batch = next(loader);
  PipecTensor view;
  struct DLManagedTensorVersioned *tensor = NULL;
  FAILS(pipecBatchField(batch, -1, &view, &error), PIPEC_ERROR_USAGE, "no field -1");
  FAILS(pipecBatchField(batch, 3, &view, &error), PIPEC_ERROR_USAGE, "no field 3");
  FAILS(pipecBatchFieldNamed(batch, "image", &view, &error), PIPEC_ERROR_USAGE, "it has 'id'");
  FAILS(pipecBatchToDlpack(batch, 1, &tensor, &error), PIPEC_ERROR_USAGE, "holds strings");
  pipecBatchFree(batch);
  pipecLoaderFree(loader);
}

TEST(aBatchOnTheHostNeedsNoStream) {
  PipecLoader *loader = create(optionsFor("numbers"));
  PipecBatch *batch = next(loader), *onHost = NULL;
  CHECK(pipecBatchDevice(batch) == -1 && !pipecBatchEvent(batch));
  OK(pipecBatchUseOn(batch, NULL, &error));
  OK(pipecBatchToHost(batch, &onHost, &error));
  CHECK(field(onHost, 0).data == field(batch, 0).data);
  pipecBatchFree(onHost);
  pipecBatchFree(batch);
  pipecLoaderFree(loader);
}

/* What this test reads of a legacy DLPack tensor. */
struct DLManagedTensor {
  void *data;
  int32_t deviceType, deviceOrdinal;
  char rest[40];
  void (*deleter)(struct DLManagedTensor *self);
};

static int64_t driverCalls(const char *function) {
  int64_t (*calls)(const char *function) = NULL;
  *(void **)&calls = dlsym(dlopen("libcuda.so.1", RTLD_NOW), "pipec_test_count");
  return calls(function);
}

TEST(withAGpuABatchIsOnTheDevice) {
  void *const perThreadStream = (void *)2; /* NOLINT(performance-no-int-to-ptr): CUDA's value. */
  PipecOptions *options = optionsFor("on_device");
  pipecOptionsSetDevice(options, 1);
  pipecOptionsSetEpochs(options, 1);
  PipecLoader *loader = create(options);
  pipecBatchFree(next(loader));
  PipecBatch *batch = next(loader), *onHost = NULL;
  CHECK(pipecLoaderDevice(loader) == 1 && pipecBatchDevice(batch) == 1 && pipecBatchEvent(batch));

  int64_t waits = driverCalls("cuStreamWaitEvent");
  OK(pipecBatchUseOn(batch, perThreadStream, &error));
  CHECK(driverCalls("cuStreamWaitEvent") > waits);

  struct DLManagedTensor *tensor = NULL;
  OK(pipecBatchToLegacyDlpack(batch, 0, &tensor, &error));
  CHECK(tensor->data == field(batch, 0).data);
  CHECK(tensor->deviceType == 2 && tensor->deviceOrdinal == 1);

  OK(pipecBatchToHost(batch, &onHost, &error));
  CHECK(pipecBatchDevice(onHost) == -1);
  CHECK(memcmp(field(onHost, 0).data, (int64_t[]){4, 5, 6, 7}, 32) == 0);
  pipecBatchFree(onHost);
  pipecBatchFree(batch);
  pipecLoaderFree(loader);
  tensor->deleter(tensor); /* The test driver reports what has leaked. */
}
