// Draws one input for each position.

#include "Stages/MixChoice.h"

#include "Core/Messages.h"

#include <algorithm>
#include <cmath>

namespace pipec::runtime {

MixChoice::MixChoice(const Scope &scope, const StagePlan &plan, size_t inputs)
    : scope(scope), site(plan.site) {
  Arguments arguments(scope.values, plan);
  ends = arguments.reals("weights");
  if (ends.size() != inputs)
    throw arguments.invalid(
        "weights", fmt::format("must have one weight for each of the {} inputs, but has {}", inputs,
                               ends.size()));
  double total = 0;
  for (double &weight : ends) {
    if (!(weight >= 0) || !std::isfinite(total + weight))
      throw arguments.invalid("weights",
                              fmt::format("must be finite and not negative, but has {}", weight));
    weight = total += weight;
  }
  if (total == 0)
    throw arguments.invalid("weights", "must have a weight above 0");
  for (double &end : ends)
    end /= total;
}

void MixChoice::seek(const Pass &pass, int64_t position) {
  draws = Draws(scope.streamKey(pass, site));
  draws.seek(position);
}

size_t MixChoice::next() {
  return std::ranges::upper_bound(ends, draws.uniform(0, 1)) - ends.begin();
}

} // namespace pipec::runtime
