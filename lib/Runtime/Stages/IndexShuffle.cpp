// `shuffle()` of an input that can be addressed: it permutes the request, and touches no row.

#include "Stages/Stages.h"

namespace pipec::runtime {
namespace {

class IndexShuffle final : public Stage {
public:
  IndexShuffle(Scope &scope, const StagePlan &plan, StagePtr rows)
      : scope(scope), plan(plan), input(std::move(rows)) {
    outputSchema = input->schema();
    outputTraits = input->traits();
  }

  ChunkPtr pull(const Request &request) override {
    int64_t length = *traits().length;
    if (pass != request.pass) {
      pass = request.pass;
      order = {length, scope.streamKey(request.pass, plan.site)};
    }
    picks.resize(request.rowsWithin(length));
    if (picks.empty())
      return Chunk::end();
    for (size_t row = 0; row < picks.size(); ++row)
      picks[row] = order[request.position(row)];
    ChunkPtr chunk = input->pull({request.pass, 0, std::ssize(picks), picks.data()});
    chunk->isLast = chunk->rows < request.count;
    return chunk;
  }

  int64_t grain() const override { return input->grain(); }

private:
  const Scope &scope;
  const StagePlan &plan;
  const StagePtr input;
  std::optional<Pass> pass;
  Permutation order;
  std::vector<int64_t> picks;
};

} // namespace

StagePtr makeIndexShuffle(Scope &scope, const StagePlan &plan, StagePtr input) {
  return std::make_unique<IndexShuffle>(scope, plan, std::move(input));
}

} // namespace pipec::runtime
