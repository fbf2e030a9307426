// What the checks on a GPU share. They use the runtime's own declarations, so they need no Toolkit.

#ifndef PIPEC_BENCH_GPU_GPU_H
#define PIPEC_BENCH_GPU_GPU_H

#include "Cuda/Device.h"
#include "pipec/Runtime.h"

namespace pipec::gpu {

using namespace runtime::cuda;

struct Bench {
  /// Holds the artifacts and the photographs.
  std::string folder;
  /// Its stream is the consumer's.
  std::shared_ptr<Device> device;
  /// False on the test driver, whose times mean nothing.
  bool isHardware = true;

  /// Opens a pipeline for one epoch. It gets the photographs if it has the parameter `root`.
  Loader open(const std::string &artifact, const PipelineInfo &pipeline,
              std::map<std::string, Value> params = {}) const;
};

// Each prints a line for each check, and returns whether all hold.
bool compareWithHost(const Bench &bench);
bool measureFigures(const Bench &bench);

} // namespace pipec::gpu

#endif // PIPEC_BENCH_GPU_GPU_H
