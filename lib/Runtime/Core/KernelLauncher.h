// Runs a kernel as jobs, whose size it adapts to the measured cost of a row.

#ifndef PIPEC_RUNTIME_CORE_KERNEL_LAUNCHER_H
#define PIPEC_RUNTIME_CORE_KERNEL_LAUNCHER_H

#include "Core/Context.h"
#include "Core/Results.h"

namespace pipec::runtime {

class KernelLauncher {
public:
  /// `schema` is that of the input.
  KernelLauncher(Context &context, const StagePlan &stage, KernelPlan kernel, Schema schema);

  const std::vector<Type> &resultTypes() const { return kernel.results; }

  /// The rows that make a job of the right length and size.
  int64_t grain() const;

  /// Computes the rows of `input` into `results` from `offset` on, as a job of `output`.
  void launch(const ChunkPtr &input, std::shared_ptr<Results> results, int64_t offset,
              int64_t epoch, const ChunkPtr &output);

private:
  Lane chooseLane(const Chunk &input) const;
  void run(const Chunk &input, Results &results, int64_t offset, int64_t epoch);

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

/// Runs the plan's setup kernel, if any, and adds its results to the values. Throws Error.
void runSetup(Context &context);

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_CORE_KERNEL_LAUNCHER_H
