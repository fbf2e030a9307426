// Runs a kernel as jobs, whose size it adapts to the measured cost of a row.

#ifndef PIPEC_RUNTIME_CORE_KERNEL_LAUNCHER_H
#define PIPEC_RUNTIME_CORE_KERNEL_LAUNCHER_H

#include "Core/Results.h"
#include "Core/Scope.h"
#include "Core/Stage.h"

namespace pipec::runtime {

class KernelLauncher {
public:
  /// `schema` is that of the input.
  KernelLauncher(Scope &scope, const StagePlan &stage, KernelPlan kernel, Schema schema);

  const std::vector<Type> &resultTypes() const { return kernel.results; }

  /// The rows that make a job of the right length and size.
  int64_t grain() const;

  /// The traits of a stage whose chunks go through it.
  Traits adjust(Traits traits) const;

  /// Computes the rows of `input` into `results` from `offset` on, as a job of `output`.
  void launch(const ChunkPtr &input, std::shared_ptr<Results> results, int64_t offset,
              const Pass &pass, const ChunkPtr &output);

private:
  struct Estimates;

  Lane chooseLane(const Chunk &input) const;
  int64_t run(const Chunk &input, int64_t begin, int64_t end, Results &results, int64_t offset,
              const Pass &pass);

  Scope &scope;
  Context &context;
  const StagePlan &stage;
  const KernelPlan kernel;
  const Schema schema;
  const int64_t fixedRowBytes;
  /// All instances of a nested stage share these two.
  Estimates &estimates;
  /// Only for a kernel that may block, in a chunked plan.
  Strand *strand = nullptr;
};

/// Runs the pipeline's setup kernel and waits for it, and puts its results in the scope's table.
/// Throws Error.
void runSetup(Scope &scope, const SetupPlan &setup, const std::string &location);

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_CORE_KERNEL_LAUNCHER_H
