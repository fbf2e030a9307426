// The operator `map`: each field is a result of a kernel, or an input column that is shared.

#include "Core/KernelLauncher.h"
#include "Stages/Stages.h"

namespace pipec::runtime {
namespace {

class Map final : public Transform {
public:
  Map(Scope &scope, const StagePlan &plan, const Schema &input)
      : context(scope.context), plan(plan), inputFields(input.fieldCount) {
    outputSchema = mapSchema(plan, input);
    if (plan.kernel)
      launcher.emplace(scope, plan, *plan.kernel, input);
  }

  ChunkPtr apply(const ChunkPtr &input, const Pass &pass) override {
    ChunkPtr output = Chunk::like(*input);
    std::shared_ptr<Results> results;
    if (launcher) {
      const std::vector<Type> &types = launcher->resultTypes();
      context.scheduler.makeRoom(Results::rowBytes(types) * input->rows);
      results = std::make_shared<ChunkResults>(*context.pool, types, *output);
    }
    attachMapColumns(plan, inputFields, *input, results.get(), *output);
    if (launcher)
      launcher->launch(input, std::move(results), 0, pass, output);
    else
      context.scheduler.submit(Lane::Immediate, {&input, 1}, output, [input, &chunk = *output] {
        chunk.inheritFailures(*input, 0, 0, input->rows);
      });
    return output;
  }

  int64_t grain() const override { return launcher ? launcher->grain() : INT64_MAX; }

  Traits adjust(Traits traits) const override {
    return launcher ? launcher->adjust(traits) : traits;
  }

private:
  Context &context;
  const StagePlan &plan;
  const size_t inputFields;
  std::optional<KernelLauncher> launcher;
};

} // namespace

Schema mapSchema(const StagePlan &plan, const Schema &input) {
  std::vector<ColumnSpec> fields;
  fields.reserve(plan.sources.size());
  for (FieldSource source : plan.sources)
    fields.push_back(source.isResult ? ColumnSpec::of(plan.kernel->results[source.index])
                                     : input.columns[source.index]);
  return {std::move(fields), input.marks, input.origins()};
}

void attachMapColumns(const StagePlan &plan, size_t inputFields, const Chunk &input,
                      const Results *results, Chunk &output) {
  output.columns.reserve(plan.sources.size() + input.columns.size() - inputFields);
  for (FieldSource source : plan.sources)
    output.columns.push_back(source.isResult ? results->column(source.index)
                                             : input.columns[source.index]);
  output.columns.insert(output.columns.end(), input.columns.begin() + inputFields,
                        input.columns.end());
}

std::unique_ptr<Transform> makeMap(Scope &scope, const StagePlan &plan, const Schema &input) {
  return std::make_unique<Map>(scope, plan, input);
}

} // namespace pipec::runtime
