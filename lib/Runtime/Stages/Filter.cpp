// The operators `filter` and `take_while`.

#include "Stages/Elements.h"
#include "Stages/Selection.h"

namespace pipec::runtime {
namespace {

enum class OnFalse { Drop, End };

class Filter final : public Selection {
public:
  Filter(Scope &scope, const StagePlan &plan, StagePtr input, Demand demand, OnFalse onFalse)
      : Selection(scope, plan, std::move(input), plan.fields.size(), {}),
        keepsFailures(demand.ignoresErrors), onFalse(onFalse) {}

private:
  std::optional<Stop> choose(const Chunk &chunk, std::vector<int64_t> &kept) override {
    const auto *verdicts = chunk.columns[schema().fieldCount].cells<uint8_t>();
    if (onFalse == OnFalse::Drop && !chunk.hasFailures()) {
      // Without a branch, which would be mispredicted as often as the verdicts are random.
      kept.resize(chunk.rows);
      int64_t count = 0;
      for (int64_t row = 0, rows = chunk.rows; row < rows; ++row) {
        kept[count] = row;
        count += verdicts[row] != 0;
      }
      kept.resize(count);
      return std::nullopt;
    }
    for (int64_t row = 0; row < chunk.rows; ++row) {
      Failure failure = chunk.failure(row);
      if (failure && !(keepsFailures && isSkippable(failure)))
        return Stop{row, failure};
      if (failure || verdicts[row])
        kept.push_back(row);
      else if (onFalse == OnFalse::End)
        return Stop{row, nullptr};
    }
    return std::nullopt;
  }

  const bool keepsFailures;
  const OnFalse onFalse;
};

} // namespace

StagePtr makeFilter(Scope &scope, const StagePlan &plan, StagePtr input, Demand demand) {
  return std::make_unique<Filter>(scope, plan, std::move(input), demand, OnFalse::Drop);
}

StagePtr makeTakeWhile(Scope &scope, const StagePlan &plan, StagePtr input, Demand demand) {
  return std::make_unique<Filter>(scope, plan, std::move(input), demand, OnFalse::End);
}

} // namespace pipec::runtime
