// What stands behind the opaque handles of pipec.h that several files use.

#ifndef PIPEC_RUNTIME_C_HANDLES_H
#define PIPEC_RUNTIME_C_HANDLES_H

#include "C/Boundary.h"
#include "pipec/Runtime/Loader.h"
#include "pipec/pipec.h"

struct PipecProgram {
  std::shared_ptr<const pipec::runtime::Program> program;
};

struct PipecOptions {
  pipec::LoaderOptions values;
  /// Of the first call that failed.
  std::exception_ptr failure;
};

struct PipecBatch {
  pipec::Batch batch;
};

namespace pipec::runtime::c {

inline const PipecPipeline *toHandle(const PipelineInfo *pipeline) {
  return reinterpret_cast<const PipecPipeline *>(pipeline);
}

/// Throws Error if there is no such field.
Tensor fieldAt(const Batch &batch, int64_t index);

const Loader &loaderOf(const PipecLoader &handle);

/// Throws Error if there is no such statistic.
double findStat(Checks check, const std::vector<LoaderStats::Entry> &entries, const char *name);

} // namespace pipec::runtime::c

#endif // PIPEC_RUNTIME_C_HANDLES_H
