// Saves where a loader stands, and decides whether and where a state lets it go on.

#ifndef PIPEC_RUNTIME_API_RESUMER_H
#define PIPEC_RUNTIME_API_RESUMER_H

#include "Core/SavedState.h"
#include "Core/Scope.h"
#include "Core/Stage.h"

namespace pipec::runtime {

class Resumer {
public:
  /// `root` is the last stage of the scope's pipeline.
  Resumer(const Scope &scope, const Stage &root);

  /// False if some files could not be read, and are known only by their sizes and times.
  bool knowsContent() const;

  std::string save(const Progress &progress) const;
  /// Gives the stages the state's hints. Throws Error, and then has changed nothing.
  Progress load(std::string_view bytes) const;

private:
  void requireSameStream(const RunDescription &saved) const;
  /// Returns whether the rest must be dealt anew.
  bool compareDealing(const RunDescription &saved) const;
  bool isOnlyBatchSize(const std::string &parameter) const;

  const Scope &scope;
  const Stage &root;
  RunDescription run;
  /// Whether any stage depends on the rank.
  bool distributes = false;
  /// The last stages, as far up as they let rows be dealt anew.
  std::vector<const StagePlan *> tail;
  /// The stage above those, if it is the only `distribute`.
  const StagePlan *distribute = nullptr;
  /// Why it is not.
  std::string obstacle;
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_API_RESUMER_H
