// Which input each output of a mix comes from.

#ifndef PIPEC_RUNTIME_STAGES_MIX_CHOICE_H
#define PIPEC_RUNTIME_STAGES_MIX_CHOICE_H

#include "Core/Scope.h"

namespace pipec::runtime {

class MixChoice {
public:
  /// Checks the stage's `weights`, of which there must be one for each input. Throws Error.
  MixChoice(const Scope &scope, const StagePlan &plan, size_t inputs);

  /// Makes `next` choose for this position of a pass.
  void seek(const Pass &pass, int64_t position);
  size_t next();

  bool mayChoose(size_t input) const { return ends[input] > (input > 0 ? ends[input - 1] : 0); }

private:
  const Scope &scope;
  const uint64_t site;
  /// The running sums of the weights, as fractions of the total.
  std::vector<double> ends;
  Draws draws;
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_STAGES_MIX_CHOICE_H
