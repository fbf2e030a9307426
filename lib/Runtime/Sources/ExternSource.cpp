// Binds an `extern source` to its arguments.

#include "Sources/ExternSource.h"

#include "Core/Messages.h"

namespace pipec::runtime {

BoundSource::BoundSource(Scope &scope, const StagePlan &plan)
    : context(scope.context), site(context.externs.at(plan.externIndex)) {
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
  return bytes;
}

void BoundSource::close(void *instance) const noexcept {
  try {
    if (site.definition->close)
      site.definition->close(instance);
  } catch (...) {
    context.warn(site.plan.location,
                 fmt::format("'{}' failed to close: {}", site.plan.name, currentError().message()));
  }
}

Source::Describer BoundSource::describer() const {
  return [&name = site.plan.name](int64_t position) {
    return fmt::format("element {} of '{}'", position, name);
  };
}

} // namespace pipec::runtime
