// Uses a loader as a trainer would, on the test driver. test_cuda_consumer.py builds the artifacts
// device.so and host.so, which differ by a to_device(), and runs each case in its own process.

#include "pipec/Runtime.h"

#include <cuda.h>
#include <gmock/gmock.h>

#include <bit>
#include <csignal>
#include <deque>
#include <sys/wait.h>
#include <thread>

extern "C" void pipec_test_hold(int isHeld);
extern "C" int64_t pipec_test_count(const char *function);

namespace pipec {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

std::string contents(const Tensor &tensor) {
  std::string text;
  if (tensor.type() != ScalarType::String)
    return {static_cast<const char *>(tensor.data()), tensor.bytes().size()};
  for (int64_t i = 0; i < tensor.size(); ++i)
    text.append(tensor.string(i)).append("|");
  return text;
}

class Consumer : public testing::Test {
protected:
  Consumer() {
    cuInit(0);
    cuDevicePrimaryCtxRetain(&context, 0);
    cuCtxPushCurrent(context);
    cuStreamCreateWithPriority(&stream, CU_STREAM_NON_BLOCKING, 0);
    cuStreamCreateWithPriority(&otherStream, CU_STREAM_NON_BLOCKING, 0);
  }

  ~Consumer() override {
    cuStreamDestroy(stream);
    cuStreamDestroy(otherStream);
    cuCtxPopCurrent(&context);
    cuDevicePrimaryCtxRelease(0);
  }

  /// The budget makes each batch a chunk of its own.
  static Loader open(CUstream stream) {
    return Loader(Artifact::load("device.so"), {.threads = 2, .memory = 3 << 20, .stream = stream});
  }

  /// A training step, which is queued and not waited for. It reads every field.
  void step(const Batch &batch, CUstream on) {
    for (size_t field = 0; field < batch.fieldCount(); ++field) {
      Tensor value = batch[field];
      if (value.type() == ScalarType::String) {
        seen.push_back(contents(value));
        continue;
      }
      EXPECT_EQ(value.device(), 0);
      auto address = std::bit_cast<CUdeviceptr>(value.data());
      EXPECT_TRUE(value.rank() == 0 || address % 256 == 0);
      std::string &copy = seen.emplace_back(value.size() * scalarSize(value.type()), '\0');
      cuMemcpyDtoHAsync(copy.data(), address, copy.size(), on);
    }
  }

  void expectTheOutputOfTheHost(int epochs = 1) {
    cuCtxSynchronize();
    Loader host(Artifact::load("host.so"));
    std::deque<std::string> expected;
    for (int epoch = 0; epoch < epochs; ++epoch)
      for (const Batch &batch : host)
        for (size_t field = 0; field < batch.fieldCount(); ++field)
          expected.push_back(contents(batch[field]));
    ASSERT_FALSE(expected.empty());
    EXPECT_TRUE(seen == expected);
  }

  void train(CUstream on) {
    Loader loader = open(on);
    for (int epoch = 0; epoch < 2; ++epoch)
      for (const Batch &batch : loader)
        step(batch, on);
    expectTheOutputOfTheHost(2);
  }

  CUcontext context = nullptr;
  CUstream stream = nullptr, otherStream = nullptr;
  std::deque<std::string> seen;
};

TEST_F(Consumer, QueuesStepsFarAheadOfTheDevice) { train(stream); }
TEST_F(Consumer, UsesTheLegacyStream) { train(nullptr); }

TEST_F(Consumer, UsesItsThreadsStreamAndDropsBatchesOnAnother) {
  Loader loader = open(CU_STREAM_PER_THREAD);
  while (std::optional<Batch> batch = loader.next()) {
    step(*batch, CU_STREAM_PER_THREAD);
    std::thread([&] { batch.reset(); }).join();
  }
  expectTheOutputOfTheHost();
}

TEST_F(Consumer, GetsABatchWhileTheDeviceIsBusy) {
  Loader loader = open(stream);
  pipec_test_hold(true);
  std::optional<Batch> batch = loader.next();
  EXPECT_EQ(cuEventQuery(static_cast<CUevent>(batch->event())), CUDA_ERROR_NOT_READY);
  step(*batch, stream);
  pipec_test_hold(false);
  while ((batch = loader.next()))
    step(*batch, stream);
  expectTheOutputOfTheHost();
}

TEST_F(Consumer, UsesASecondStream) {
  Loader loader = open(stream);
  for (const Batch &batch : loader) {
    batch.useOn(otherStream);
    step(batch, otherStream);
  }
  expectTheOutputOfTheHost();
}

TEST_F(Consumer, KeepsEveryBatchBeyondTheLoader) {
  std::vector<Batch> kept;
  for (Loader loader = open(stream); const Batch &batch : loader)
    kept.push_back(batch);
  for (const Batch &batch : kept)
    step(batch, stream);
  kept.clear();
  expectTheOutputOfTheHost();
}

TEST_F(Consumer, CausesFewAllocationsHoweverFarAheadItIs) {
  Loader loader = open(stream);
  constexpr int kEpochs = 12;
  for (int epoch = 0; epoch < kEpochs; ++epoch)
    for (const Batch &batch : loader)
      step(batch, stream);
  EXPECT_GT(loader.stats().outputs, 400);
  EXPECT_LT(loader.stats().deviceAllocations, 80);
  EXPECT_LT(pipec_test_count("cuEventCreate"), 40);
  EXPECT_EQ(pipec_test_count("cuMemFree") + pipec_test_count("cuMemHostUnregister"), 0);
  expectTheOutputOfTheHost(kEpochs);
}

TEST_F(Consumer, LeavesAnEpochEarly) {
  Loader loader = open(stream);
  for (int round = 0; round < 10; ++round) {
    step(*loader.next(), stream);
    loader.setEpoch(round % 2 == 0 ? 5 : 0);
  }
  cuCtxSynchronize();
  seen.clear();
  for (const Batch &batch : loader)
    step(batch, stream);
  expectTheOutputOfTheHost();
}

TEST_F(Consumer, KeepsItsOwnContextCurrent) {
  CUcontext own = nullptr, found = nullptr;
  cuDevicePrimaryCtxRetain(&own, 1);
  cuCtxPushCurrent(own);
  for (Loader loader = open(stream); const Batch &batch : loader)
    batch.toHost();
  cuCtxGetCurrent(&found);
  EXPECT_EQ(found, own);
  EXPECT_THAT(
      [&] { Loader(Artifact::load("device.so"), {.device = 1, .stream = stream}); },
      ThrowsMessage<Error>(HasSubstr("does not belong to the primary context of CUDA device 1")));
  cuCtxPopCurrent(&own);
  cuDevicePrimaryCtxRelease(1);
}

TEST_F(Consumer, CannotReadDeviceMemoryFromTheHost) {
  Batch batch = *open(stream).next();
  EXPECT_THAT([&] { batch[0].bytes(); }, ThrowsMessage<Error>(HasSubstr("on CUDA device 0")));
  EXPECT_THAT([&] { batch[1].values<int64_t>(); }, ThrowsMessage<Error>(HasSubstr("toHost()")));
  auto readFromHost = [&] {
    std::signal(SIGSEGV, SIG_DFL); // A sanitizer's handler would report it, and exit.
    std::exit(*static_cast<const char *>(batch[0].data()));
  };
  EXPECT_EXIT(readFromHost(), testing::KilledBySignal(SIGSEGV), "");
  Batch copy = batch.toHost();
  EXPECT_EQ(copy.device(), std::nullopt);
  EXPECT_EQ(copy[1].values<int64_t>().size(), batch[1].size());
}

TEST_F(Consumer, Forks) {
  std::optional<Loader> loader = open(stream);
  std::optional<Batch> batch = loader->next();
  if (fork() == 0) {
    EXPECT_THAT([&] { batch->toHost(); }, ThrowsMessage<Error>(HasSubstr("child of a fork")));
    batch.reset();
    loader.reset();
    std::exit(HasFailure());
  }
  int status = -1;
  wait(&status);
  EXPECT_EQ(status, 0);
  for (; batch; batch = loader->next())
    step(*batch, stream);
  expectTheOutputOfTheHost();
}

// These are destroyed after the driver has shut down.
std::optional<Loader> globalLoader;
std::optional<Batch> globalBatch;

TEST(Exit, WithALoaderAtWork) {
  globalLoader.emplace(Artifact::load("device.so"));
  globalBatch = globalLoader->next();
  EXPECT_EQ(globalBatch->device(), 0);
}

} // namespace
} // namespace pipec
