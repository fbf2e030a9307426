// The checks that tools/pack-gpu-checks.sh packs. docs/cuda.md describes them.

#include "Gpu.h"

#include <fmt/core.h>

#include <algorithm>
#include <dlfcn.h>

namespace pipec::gpu {
namespace {

enum Status { kPassed, kFailed, kWrongCall, kNoGpu };

Status run(const std::string &folder) {
  if (std::string absence = startDriver(); !absence.empty()) {
    fmt::print("Nothing was checked: {}.\n", absence);
    return kNoGpu;
  }
  void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
  Bench bench{folder, std::make_shared<Device>(std::nullopt), !dlsym(library, "pipec_test_hold")};
  Current current(*bench.device);
  fmt::print("{}, with a driver for CUDA {}\n\n", bench.device->name(), driverVersion());

  bool agrees = compareWithHost(bench);
  bool isFast = measureFigures(bench);
  if (agrees && !bench.isHardware) {
    fmt::print("\nThis is the test driver and not a GPU, so there are no figures.\n");
    return kNoGpu;
  }
  fmt::print("\n{}\n", agrees && isFast ? "All checks hold." : "Some checks FAILED.");
  return agrees && isFast ? kPassed : kFailed;
}

} // namespace

Loader Bench::open(const std::string &artifact, const PipelineInfo &pipeline,
                   std::map<std::string, Value> params) const {
  if (std::ranges::count(pipeline.parameters, "root", &ParameterInfo::name) > 0)
    params["root"] = folder + "/photos";
  return Loader(Artifact::load(folder + "/" + artifact), {.pipeline = pipeline.name,
                                                          .params = std::move(params),
                                                          .epochs = 1,
                                                          .device = device->ordinal(),
                                                          .stream = device->stream()});
}

} // namespace pipec::gpu

int main(int argc, char **argv) {
  using namespace pipec::gpu;
  if (argc != 2) {
    std::fprintf(stderr, "usage: %s FOLDER\nFOLDER is what tools/pack-gpu-checks.sh made.\n",
                 argv[0]);
    return kWrongCall;
  }
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  try {
    return run(argv[1]);
  } catch (const std::exception &error) {
    std::fprintf(stderr, "%s\n", error.what());
    return kFailed;
  }
}
