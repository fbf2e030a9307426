// A place in a program that uses an extern, bound to its definition.

#ifndef PIPEC_RUNTIME_CORE_EXTERN_SITE_H
#define PIPEC_RUNTIME_CORE_EXTERN_SITE_H

#include "Core/Plan.h"
#include "pipec/Callbacks.h"

#include <deque>
#include <mutex>

namespace pipec {
class Externs;
} // namespace pipec

namespace pipec::runtime {

struct ExternSite {
  /// Throws Error if the definition is missing, or does not fit the declaration.
  ExternSite(const ExternPlan &plan, const Externs &externs);

  const ExternPlan &plan;
  const std::shared_ptr<const PipecExtern> definition;
  std::vector<PipecTensor> resultTypes;
  /// Is held during a call of a function that is not pure.
  std::mutex turn;
};

/// One for each extern of the plan.
std::deque<ExternSite> bindExterns(const PipelinePlan &plan, const Externs &externs);

inline PipecTensor toCallbackTensor(const Tensor &value) {
  return {static_cast<int32_t>(value.type()), static_cast<int32_t>(value.rank()),
          value.shape().data(), value.data()};
}

/// Whether the extents are those of `pattern`, in which `?` stands for any.
bool fitsShape(std::span<const int64_t> extents, std::span<const int64_t> pattern);

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_CORE_EXTERN_SITE_H
