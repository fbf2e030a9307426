// Runs each pipeline of agreement.pipe on the device and on the host, and expects the same bits and
// the same failure. Batches are read on the consumer's stream, so only their events order that.

#include "Gpu.h"

#include <fmt/format.h>

namespace pipec::gpu {
namespace {

/// Each field of each output as text, and then the failure if there is one.
std::vector<std::string> readAll(const Bench &bench, Loader loader) {
  std::vector<std::string> fields;
  try {
    for (const Batch &batch : loader) {
      for (size_t index = 0; index < batch.fieldCount(); ++index) {
        Tensor value = batch[index];
        std::string bytes;
        if (value.type() == ScalarType::String) {
          for (int64_t i = 0; i < value.size(); ++i)
            bytes.append(value.string(i)).push_back('\0');
        } else if (!value.device()) {
          bytes.assign(static_cast<const char *>(value.data()), value.bytes().size());
        } else if (value.size() > 0) {
          bytes.resize(value.size() * scalarSize(value.type()));
          driver().memcpyDtoHAsync(bytes.data(), value.data(), bytes.size(),
                                   bench.device->stream());
          driver().streamSynchronize(bench.device->stream());
        }
        fields.push_back(fmt::format("field {}, {}[{}], hash {:x}", index, scalarName(value.type()),
                                     fmt::join(value.shape(), ", "),
                                     std::hash<std::string>()(bytes)));
      }
    }
  } catch (const Error &error) {
    fields.emplace_back(error.what());
  }
  return fields;
}

std::string compare(const Bench &bench, const std::string &artifact, const PipelineInfo &pipeline,
                    const std::vector<std::string> &expected) {
  Loader loader = bench.open(artifact, pipeline);
  if (!loader.device())
    return "it does not deliver to the device";
  std::vector<std::string> actual = readAll(bench, std::move(loader));
  auto [got, wanted] = std::ranges::mismatch(actual, expected);
  if (got == actual.end() && wanted == expected.end())
    return "";
  return fmt::format(
      "output {} has {}, but the host's has {}", (got - actual.begin()) / pipeline.fields.size(),
      got == actual.end() ? "nothing" : *got, wanted == expected.end() ? "nothing" : *wanted);
}

} // namespace

bool compareWithHost(const Bench &bench) {
  bool agrees = true;
  Artifact host = Artifact::load(bench.folder + "/agreement-host.so");
  for (const PipelineInfo &pipeline : host.pipelines()) {
    std::vector<std::string> expected = readAll(bench, bench.open("agreement-host.so", pipeline));
    for (std::string level : {"-O0", "-O2"}) {
      std::string difference = compare(bench, "agreement" + level + ".so", pipeline, expected);
      fmt::print("{:<12} {}  {}\n", pipeline.name, level,
                 difference.empty() ? "equals the host" : "DIFFERS: " + difference);
      agrees &= difference.empty();
    }
  }
  return agrees;
}

} // namespace pipec::gpu
