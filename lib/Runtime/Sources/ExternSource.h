// What the two kinds of `extern source` share.

#ifndef PIPEC_RUNTIME_SOURCES_EXTERN_SOURCE_H
#define PIPEC_RUNTIME_SOURCES_EXTERN_SOURCE_H

#include "Core/ExternCall.h"
#include "Sources/Sources.h"

namespace pipec::runtime {

/// An extern with the arguments of one stage, which last as long as its scope.
class BoundSource {
public:
  /// Throws Error.
  BoundSource(Scope &scope, const StagePlan &plan);

  /// An arena for each field.
  std::vector<Arena> makeArenas() const;
  /// Gives the arenas' memory to the fields of `chunk`, and returns how much they had handed out.
  int64_t adopt(std::vector<Arena> &arenas, Chunk &chunk) const;
  /// A failure to close is a warning, since the data is whole.
  void close(void *instance) const noexcept;
  /// The same as `runApart` would, but a loader that is cancelled does not wait for ever.
  void closeApart(void *instance) const noexcept;
  Source::Describer describer() const;

  Context &context;
  const StagePlan &stage;
  const ExternSite &site;
  std::vector<PipecTensor> arguments;
  /// A column for each result, and no others.
  Schema results;
};

/// For a definition with `next`.
StagePtr openExternStream(Scope &scope, const StagePlan &plan, Marks wanted);
/// For one with `length` and `get`.
StagePtr openExternTable(Scope &scope, const StagePlan &plan, Marks wanted);

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_SOURCES_EXTERN_SOURCE_H
