// The operator `ignore_errors`, which drops the rows that failed for their own data.

#include "Core/Messages.h"
#include "Stages/Elements.h"
#include "Stages/Selection.h"

#include <set>

namespace pipec::runtime {
namespace {

constexpr size_t kMostWarnings = 5;

/// Over all epochs and nested instances, so that none is repeated.
struct Warnings {
  std::mutex mutex;
  std::set<std::string> given;
};

class IgnoreErrors final : public Selection {
public:
  IgnoreErrors(Scope &scope, const StagePlan &plan, StagePtr input, Demand demand)
      : Selection(scope, plan, std::move(input), plan.fields.size(),
                  {.skips = demand.marks.skips}) {}

private:
  std::optional<Stop> choose(const Chunk &chunk, std::vector<int64_t> &kept) override {
    for (int64_t row = 0; row < chunk.rows; ++row) {
      Failure failure = chunk.failure(row);
      if (!failure)
        kept.push_back(row);
      else if (!isSkippable(failure))
        return Stop{row, failure};
    }
    return std::nullopt;
  }

  void noteSkip(const Error &error) override {
    if (context.options.onSkip)
      context.reportSkip(located(error, plan.location));
    auto &warnings = context.shared<Warnings>(plan);
    std::lock_guard lock(warnings.mutex);
    if (warnings.given.size() == kMostWarnings || !warnings.given.insert(error.what()).second)
      return;
    context.warn(located(error, plan.location).location(),
                 "skipped an element: " + error.message());
    if (warnings.given.size() == kMostWarnings)
      context.warn(plan.location, "ignore_errors counts further skips without naming them here; "
                                  "--list-skipped FILE lists all");
  }
};

} // namespace

StagePtr makeIgnoreErrors(Scope &scope, const StagePlan &plan, StagePtr input, Demand demand) {
  return std::make_unique<IgnoreErrors>(scope, plan, std::move(input), demand);
}

} // namespace pipec::runtime
