// The copies and launches of one chunk, and the host memory that they read until they have run.

#ifndef PIPEC_RUNTIME_CUDA_SHIPMENT_H
#define PIPEC_RUNTIME_CUDA_SHIPMENT_H

#include "Cuda/Lease.h"
#include "Cuda/Module.h"
#include "Cuda/PinnedRing.h"

namespace pipec::runtime::cuda {

/// For one thread at a time. Its functions queue work on the device's stream, and throw Error.
class Shipment {
public:
  /// `module` is null if nothing is launched.
  Shipment(Context &context, PinnedRing &ring, Module *module, std::shared_ptr<Lease> lease,
           ChunkPtr input);
  /// Waits for what is queued, even if that broke off.
  ~Shipment();

  const Chunk &input() const { return *source; }
  Lease &lease() const { return *memory; }

  /// The pinned memory that it has taken, beside that of its input.
  int64_t stagingBytes() const { return staging.allocated(); }

  /// The input with its tensors of numbers on the device.
  ChunkPtr upload(const Schema &schema);
  /// Gives each row a fault flag.
  void clearFlags();

  // The services of Abi.h, for one of the rows.
  void write(void *target, const void *data, int64_t bytes);
  /// False if the row's flag is set.
  bool read(int64_t row, void *target, const void *data, int64_t bytes);
  void launch(int64_t row, const char *entry, int64_t blocks, int64_t threadsPerBlock,
              std::span<const int64_t> arguments);

  /// Puts the scalars of the output beside its tensors, and records the event.
  void seal(const Schema &schema, Chunk &output, bool fetchesFlags);
  /// Waits for the event.
  void arrive();
  /// Only once it has arrived, and if the flags were fetched.
  bool hasFaulted(int64_t row) const { return hostFlags[row] != 0; }

private:
  std::byte *stage(int64_t bytes);
  void copy(void *target, const void *pinned, int64_t bytes);
  void uploadField(const Schema &schema, size_t field, Column &column);

  Context &context;
  PinnedRing &ring;
  Module *const module;
  const std::shared_ptr<Lease> memory;
  const ChunkPtr source;
  Arena staging;
  Payloads flagOwner;
  int32_t *flags = nullptr;
  const int32_t *hostFlags = nullptr;
  bool isInFlight = false;
};

} // namespace pipec::runtime::cuda

#endif // PIPEC_RUNTIME_CUDA_SHIPMENT_H
