// Binds an `extern source` to its arguments.

#include "Sources/ExternSource.h"

#include "Core/Activity.h"
#include "Core/Messages.h"
#include "Core/Metering/Charge.h"

#include <future>

namespace pipec::runtime {
namespace {

/// In seconds. A longer one could overflow the clock.
constexpr double kLongestPatience = 1e9;

template <typename Closing>
void warnOnFailure(const BoundSource &source, Closing closing) noexcept {
  const ExternPlan &plan = source.site.plan;
  try {
    try {
      closing();
    } catch (...) {
      source.context.warn(plan.location, fmt::format("'{}' failed to close: {}", plan.name,
                                                     currentError().message()));
    }
  } catch (...) {
    source.context.scheduler.stopWithCurrentError();
  }
}

} // namespace

BoundSource::BoundSource(Scope &scope, const StagePlan &plan)
    : context(scope.context), stage(plan), site(context.externs.at(plan.externIndex)) {
  Arguments given(scope.values, plan);
  for (size_t index = 0; index < site.plan.parameters.size(); ++index)
    arguments.push_back(toCallbackTensor(given.tensor(std::to_string(index))));
  std::vector<ColumnSpec> fields;
  fields.reserve(site.plan.results.size());
  for (const Type &type : site.plan.results)
    fields.push_back(ColumnSpec::of(type));
  if (!plan.fields.empty() && plan.fields.size() != fields.size())
    throw dataError("the plan gives '{}' {} fields for {} results", site.plan.name,
                    plan.fields.size(), fields.size());
  results = {std::move(fields), {}, {}};
}

std::vector<Arena> BoundSource::makeArenas() const {
  std::vector<Arena> arenas;
  arenas.reserve(results.fieldCount);
  while (arenas.size() < results.fieldCount)
    arenas.push_back(context.makeArena());
  return arenas;
}

int64_t BoundSource::adopt(std::vector<Arena> &arenas, Chunk &chunk) const {
  int64_t bytes = 0;
  for (size_t field = 0; field < results.fieldCount; ++field) {
    bytes += arenas[field].allocated();
    if (const auto &payloads = chunk.columns[field].payloads)
      payloads->adopt(arenas[field]);
  }
  Charge::noteBytes(bytes);
  return bytes;
}

void BoundSource::close(void *instance) const noexcept {
  Activity activity(context, &stage);
  Activity::InExtern calling(site.plan);
  warnOnFailure(*this, [&] {
    if (site.definition->close)
      site.definition->close(instance);
  });
}

void BoundSource::closeApart(void *instance) const noexcept {
  if (!context.plan.chunked || !site.definition->close)
    return close(instance);
  std::future<void> closed;
  try {
    // The thread may outlast the loader, so it owns all that it uses.
    std::packaged_task<void()> task(
        [definition = site.definition, instance] { definition->close(instance); });
    closed = task.get_future();
    std::thread(std::move(task)).detach();
  } catch (const std::exception &) {
    return close(instance);
  }
  Activity activity(context, &stage);
  Activity::InExtern calling(site.plan);
  warnOnFailure(*this, [&] {
    Seconds patience(std::min(context.options.closeTimeout, kLongestPatience));
    while (patience.count() > 0 && closed.wait_for(patience) != std::future_status::ready)
      if (context.scheduler.cancellation().stop_requested())
        throw dataError("it has not returned after {:g} s, and is left running", patience.count());
    closed.get();
  });
}

Source::Describer BoundSource::describer() const {
  return [&name = site.plan.name](int64_t position) {
    return fmt::format("element {} of '{}'", position, name);
  };
}

} // namespace pipec::runtime
