// One output of a pipeline.

#ifndef PIPEC_RUNTIME_BATCH_H
#define PIPEC_RUNTIME_BATCH_H

#include "pipec/Runtime/Artifact.h"
#include "pipec/Runtime/Tensor.h"

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>
#include <utility>

namespace pipec {

namespace runtime {
struct Delivery;
}

/// Refers to the memory that the pipeline wrote. Copies share it, nothing overwrites it while one
/// lives, and they may outlive the Loader and move between threads.
class Batch {
public:
  Batch(std::shared_ptr<const runtime::Delivery> delivery, int64_t row)
      : delivery(std::move(delivery)), row(row) {}

  size_t fieldCount() const;

  /// Each throws Error if there is no such field. Names are those of `pipeline().fields`.
  Tensor operator[](size_t index) const;
  Tensor operator[](std::string_view name) const;

  /// The first extent where the pipeline is batched, else 1.
  int64_t samples() const;

  /// The ordinal of the CUDA device that holds its numbers, or nothing. Strings are on the host.
  std::optional<int> device() const;
  /// Lets another stream than the loader's use the batch: orders `stream` after the batch is
  /// complete, and the reuse of its memory after all that `stream` holds when the last copy is
  /// dropped. The stream must exist until then. Does nothing on the host. Throws Error.
  void useOn(void *stream) const;
  /// The `cudaEvent_t` that passes when it is complete, or null on the host. The batch owns it.
  void *event() const;
  /// Waits for the batch and copies it to the host, unless it is there. Throws Error.
  Batch toHost() const;

  const Structure &structure() const { return pipeline().structure; }
  const PipelineInfo &pipeline() const;

private:
  std::shared_ptr<const runtime::Delivery> delivery;
  int64_t row;
};

} // namespace pipec

#endif // PIPEC_RUNTIME_BATCH_H
