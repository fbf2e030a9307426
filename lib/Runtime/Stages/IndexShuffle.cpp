// `shuffle()` of an input that can be addressed.

#include "Stages/IndexView.h"
#include "Stages/Stages.h"

namespace pipec::runtime {
namespace {

class IndexShuffle final : public IndexView {
public:
  IndexShuffle(Scope &scope, const StagePlan &plan, StagePtr rows)
      : IndexView(std::move(rows)), scope(scope), plan(plan) {}

private:
  void choose(const Request &request, std::span<int64_t> positions) override {
    if (pass != request.pass) {
      pass = request.pass;
      order = {traits().limit(), scope.streamKey(request.pass, plan.site)};
    }
    for (size_t row = 0; row < positions.size(); ++row)
      positions[row] = request.position(row);
    order.apply(positions);
  }

  const Scope &scope;
  const StagePlan &plan;
  std::optional<Pass> pass;
  Permutation order;
};

} // namespace

StagePtr makeIndexShuffle(Scope &scope, const StagePlan &plan, StagePtr input) {
  return std::make_unique<IndexShuffle>(scope, plan, std::move(input));
}

} // namespace pipec::runtime
