// Runs a kernel as jobs, whose size it adapts to the measured cost of a row.

#ifndef PIPEC_RUNTIME_CORE_KERNEL_LAUNCHER_H
#define PIPEC_RUNTIME_CORE_KERNEL_LAUNCHER_H

#include "Core/Results.h"
#include "Core/Scope.h"

namespace pipec::runtime {

class KernelLauncher {
public:
  /// `schema` is that of the input.
  KernelLauncher(Scope &scope, const StagePlan &stage, KernelPlan kernel, Schema schema);

  const std::vector<Type> &resultTypes() const { return kernel.results; }

  /// The rows that make a job of the right length and size.
  int64_t grain() const;

  /// Computes the rows of `input` into `results` from `offset` on, as a job of `output`.
  void launch(const ChunkPtr &input, std::shared_ptr<Results> results, int64_t offset,
              const Pass &pass, const ChunkPtr &output);

private:
  Lane chooseLane(const Chunk &input) const;
  void run(const Chunk &input, Results &results, int64_t offset, const Pass &pass);

  Scope &scope;
  Context &context;
  const StagePlan &stage;
  const KernelPlan kernel;
  const Schema schema;
  const int64_t fixedRowBytes;

  // Estimates. Jobs update them without a lock, since a lost update does no harm.
  std::atomic<double> rowNanoseconds;
  std::atomic<int64_t> lastingRowBytes = 0;
  std::atomic<int64_t> scratchBytes = 0;
  std::atomic<int64_t> measuredRows = 0;
};

/// The row that opens a nested scope. It is ready and sound, and the fields that the setup reads
/// have been read.
struct SetupInput {
  const Schema &schema;
  const ChunkPtr &chunk;
  int64_t row = 0;
  Pass pass;
};

/// Runs a setup kernel on the calling thread, and puts its results in the scope's table. The
/// pipeline's own setup has no `element`. Throws Error.
void runSetup(Scope &scope, const SetupPlan &setup, const std::string &location,
              const SetupInput *element = nullptr);

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_CORE_KERNEL_LAUNCHER_H
