// Trains a linear classifier on the batches of photos.pipe, which arrive in GPU memory. The host
// only queues kernels, and waits for the GPU once in each epoch.

#include "pipec/Runtime.h"

#include <cuda_runtime.h>

#include <cstdio>

namespace {

constexpr int kEpochs = 5;
constexpr int kBatchSize = 32;
constexpr int kChannels = 3;
/// The features are the means of each channel over a grid of this many cells a side.
constexpr int kGrid = 4;
constexpr int kFeatures = kChannels * kGrid * kGrid;
constexpr int kWarp = 32;
constexpr float kLearningRate = 0.05f;

void check(cudaError_t result) {
  if (result != cudaSuccess)
    throw std::runtime_error(std::string("error: CUDA: ") + cudaGetErrorString(result));
}

using DeviceFloats = std::unique_ptr<float, cudaError_t (*)(void *)>;

DeviceFloats zeros(size_t count, cudaStream_t stream) {
  float *data = nullptr;
  check(cudaMalloc(&data, count * sizeof(float)));
  check(cudaMemsetAsync(data, 0, count * sizeof(float), stream));
  return {data, cudaFree};
}

/// A warp for each feature of each image.
__global__ void pool(const float *images, int side, float *features) {
  int cell = side / kGrid;
  int plane = blockIdx.x / (kGrid * kGrid);
  int top = blockIdx.x / kGrid % kGrid * cell, left = blockIdx.x % kGrid * cell;
  const float *corner = images + (static_cast<size_t>(plane) * side + top) * side + left;
  float sum = 0;
  for (int i = threadIdx.x; i < cell * cell; i += kWarp)
    sum += corner[i / cell * side + i % cell];
  for (int distance = kWarp / 2; distance > 0; distance /= 2)
    sum += __shfl_down_sync(~0u, sum, distance);
  if (threadIdx.x == 0)
    features[blockIdx.x] = sum / (cell * cell);
}

/// A thread for each image. It adds up the softmax loss, and leaves its gradient by the logits.
__global__ void score(const float *features, const int64_t *labels, const float *weights,
                      int classes, float *gradients, float *loss) {
  const float *x = features + threadIdx.x * kFeatures;
  float *logits = gradients + threadIdx.x * classes;
  float highest = -INFINITY, total = 0;
  for (int c = 0; c < classes; ++c) {
    logits[c] = 0;
    for (int f = 0; f < kFeatures; ++f)
      logits[c] += weights[c * kFeatures + f] * x[f];
    highest = fmaxf(highest, logits[c]);
  }
  for (int c = 0; c < classes; ++c)
    total += expf(logits[c] - highest);
  int64_t label = labels[threadIdx.x];
  atomicAdd(loss, logf(total) + highest - logits[label]);
  for (int c = 0; c < classes; ++c)
    logits[c] = expf(logits[c] - highest) / total - (c == label);
}

/// A block for each class, and a thread for each feature.
__global__ void descend(const float *features, const float *gradients, int images, float *weights) {
  float sum = 0;
  for (int i = 0; i < images; ++i)
    sum += gradients[i * gridDim.x + blockIdx.x] * features[i * kFeatures + threadIdx.x];
  weights[blockIdx.x * kFeatures + threadIdx.x] -= kLearningRate * sum / images;
}

void train(const pipec::Artifact &artifact, const std::string &root, int device,
           cudaStream_t stream) {
  pipec::Loader loader(artifact, {.params = {{"root", root}, {"batch_size", kBatchSize}},
                                  .epochs = kEpochs,
                                  .device = device,
                                  .stream = stream,
                                  .requireDevice = true});
  int classes = static_cast<int>(loader.classes().size());
  DeviceFloats weights = zeros(classes * kFeatures, stream);
  DeviceFloats features = zeros(kBatchSize * kFeatures, stream);
  DeviceFloats gradients = zeros(kBatchSize * classes, stream);

  for (int epoch = 1; epoch <= kEpochs; ++epoch) {
    DeviceFloats loss = zeros(1, stream);
    int64_t seen = 0;
    // The loader has made the stream wait for each batch, and reuses a batch's memory only after
    // the kernels that were queued while it lived.
    for (const pipec::Batch &batch : loader) {
      pipec::Tensor images = batch["image"]; // f32[count, 3, side, side]
      int count = static_cast<int>(batch.samples());
      pool<<<count * kFeatures, kWarp, 0, stream>>>(static_cast<const float *>(images.data()),
                                                    static_cast<int>(images.shape()[2]),
                                                    features.get());
      score<<<1, count, 0, stream>>>(features.get(),
                                     static_cast<const int64_t *>(batch["label"].data()),
                                     weights.get(), classes, gradients.get(), loss.get());
      descend<<<classes, kFeatures, 0, stream>>>(features.get(), gradients.get(), count,
                                                 weights.get());
      check(cudaGetLastError());
      seen += count;
    }
    float total = 0;
    check(cudaMemcpyAsync(&total, loss.get(), sizeof total, cudaMemcpyDeviceToHost, stream));
    check(cudaStreamSynchronize(stream));
    std::printf("epoch %d: loss %.4f on %ld photos\n", epoch, total / seen, seen);
  }
}

} // namespace

int main(int argc, char **argv) {
  if (argc != 3) {
    std::fprintf(stderr, "usage: %s ARTIFACT FOLDER\nARTIFACT is cuda/photos.pipe, built.\n",
                 argv[0]);
    return 2;
  }
  try {
    const char *localRank = std::getenv("LOCAL_RANK");
    int device = localRank ? std::stoi(localRank) : 0;
    cudaStream_t stream = nullptr;
    check(cudaSetDevice(device));
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    train(pipec::Artifact::load(argv[1]), argv[2], device, stream);
    check(cudaStreamDestroy(stream));
  } catch (const std::exception &error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
  return 0;
}
