// Trains a small classifier on the batches of fashion_mnist.pipe. It links with the runtime alone.

#include "Perceptron.h"
#include "pipec/Runtime.h"

#include <chrono>
#include <cstdio>

namespace {

using Clock = std::chrono::steady_clock;

constexpr int kEpochs = 4;

double testAccuracy(const Perceptron &model, pipec::Loader &loader) {
  int64_t correct = 0, samples = 0;
  for (const pipec::Batch &batch : loader) {
    correct += model.countCorrect(batch["image"].values<float>(), batch["label"].values<int64_t>());
    samples += batch.samples();
  }
  return static_cast<double>(correct) / samples;
}

void train(const pipec::Artifact &artifact) {
  pipec::Loader training(artifact, {.pipeline = "train", .seed = 1, .epochs = kEpochs});
  pipec::Loader testing(artifact, {.pipeline = "test", .epochs = kEpochs});
  Perceptron model(28 * 28, 96, 10);

  float rate = 0.1F;
  for (int epoch = 1; epoch <= kEpochs; ++epoch, rate /= 2) {
    double loss = 0;
    int64_t samples = 0;
    std::chrono::duration<double> computing{0};

    Clock::time_point start = Clock::now();
    for (const pipec::Batch &batch : training) {
      Clock::time_point delivery = Clock::now();
      loss += model.train(batch["image"].values<float>(), batch["label"].values<int64_t>(), rate);
      samples += batch.samples();
      computing += Clock::now() - delivery;
    }
    std::chrono::duration<double> elapsed = Clock::now() - start;

    std::printf("epoch %d: loss %.3f, test accuracy %.1f%%, %.1f s, %.1f%% waiting for data\n",
                epoch, loss / samples, 100 * testAccuracy(model, testing), elapsed.count(),
                100 * (1 - computing / elapsed));
    std::fflush(stdout);
  }
}

} // namespace

int main(int argc, char **argv) {
  if (argc != 2) {
    std::fprintf(stderr, "usage: %s ARTIFACT\nARTIFACT is fashion_mnist.pipe, built.\n", argv[0]);
    return 2;
  }
  try {
    train(pipec::Artifact::load(argv[1]));
  } catch (const std::exception &error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
  return 0;
}
