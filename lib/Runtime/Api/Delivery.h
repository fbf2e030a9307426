// What the batches of one delivered chunk share.

#ifndef PIPEC_RUNTIME_API_DELIVERY_H
#define PIPEC_RUNTIME_API_DELIVERY_H

#include "Api/Program.h"
#include "Core/Chunk.h"

namespace pipec::runtime {

/// What a batch needs of its loader, and keeps when that is gone.
struct OutputFormat {
  std::shared_ptr<const Program> program;
  const PipelineInfo *info = nullptr;
  std::vector<Type> types;
  /// Caches and listings that the fields may point into.
  std::shared_ptr<const void> lasting;
};

struct Delivery {
  Delivery(std::shared_ptr<const OutputFormat> format, ChunkPtr chunk)
      : format(std::move(format)), chunk(std::move(chunk)) {}
  Delivery(const Delivery &) = delete;
  /// Ends the chunk's lease, while the consumer's streams are sure to exist.
  ~Delivery();

  std::shared_ptr<const OutputFormat> format;
  ChunkPtr chunk;
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_API_DELIVERY_H
