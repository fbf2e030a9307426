// Times the epochs of an artifact as a trainer would see them, linked with the runtime alone.

#include "Bindings.h"
#include "Rounds.h"

#include "pipec/Runtime.h"

#include <algorithm>
#include <cstdio>
#include <sstream>
#include <stdexcept>
#include <string>
#include <utility>

using namespace pipec;
using namespace pipec::bench;

namespace {

template <typename T>
std::pair<double, double> extremesAs(const Tensor &tensor) {
  const auto *values = static_cast<const T *>(tensor.data());
  auto [low, high] = std::minmax_element(values, values + tensor.size());
  return {*low, *high};
}

std::pair<double, double> extremes(const Tensor &tensor) {
  switch (tensor.type()) {
  case ScalarType::I32:
    return extremesAs<int32_t>(tensor);
  case ScalarType::I64:
    return extremesAs<int64_t>(tensor);
  case ScalarType::F16:
    return extremesAs<_Float16>(tensor);
  case ScalarType::F32:
    return extremesAs<float>(tensor);
  default:
    throw std::runtime_error("no workload yields " + std::string(scalarName(tensor.type())));
  }
}

std::string describeFields(const Batch &batch) {
  std::ostringstream json;
  json.precision(9);
  for (size_t field = 0; field < batch.fieldCount(); ++field) {
    Tensor tensor = batch[field];
    json << (field ? ", " : "") << R"({"type": ")" << scalarName(tensor.type())
         << R"(", "shape": [)";
    for (size_t axis = 0; axis < tensor.rank(); ++axis)
      json << (axis ? ", " : "") << tensor.shape()[axis];
    auto [low, high] = extremes(tensor);
    json << R"(], "low": )" << low << R"(, "high": )" << high << "}";
  }
  return json.str();
}

} // namespace

int main(int argc, char **argv) try {
  if (argc < 6) {
    std::fputs("usage: pipec-time-loader ARTIFACT PIPELINE ROUNDS ROUND_SECONDS THREADS "
               "[NAME=VALUE]...\nWith 0 threads, the loader chooses.\n",
               stderr);
    return 2;
  }
  LoaderOptions options{.pipeline = argv[2]};
  Report report{.version = PIPEC_BENCH_VERSION, .setting = "defaults"};
  if (int threads = std::stoi(argv[5])) {
    options.threads = threads;
    report.setting = "threads=" + std::to_string(threads);
  }
  bindParameters(options, {argv + 6, argv + argc});

  Clock::time_point start = Clock::now();
  Loader loader(Artifact::load(argv[1]), options);
  for (const Batch &batch : loader) {
    if (report.epochSamples == 0) {
      report.firstBatchSeconds = secondsSince(start);
      report.fields = describeFields(batch);
    }
    report.epochSamples += batch.samples();
  }

  timeRounds(report, std::stoi(argv[3]), std::stod(argv[4]), [&] {
    int64_t samples = 0;
    for (const Batch &batch : loader)
      samples += batch.samples();
    return samples;
  });
} catch (const std::exception &error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
