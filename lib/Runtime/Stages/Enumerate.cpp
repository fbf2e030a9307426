// The operator `enumerate`. The count is the position, so it can be addressed if its input can.

#include "Stages/Elements.h"

namespace pipec::runtime {
namespace {

class Enumerate final : public Stage {
public:
  Enumerate(Scope &scope, const StagePlan &plan, StagePtr rows)
      : context(scope.context), input(std::move(rows)),
        start(Arguments(scope.values, plan).integer("start")) {
    outputSchema = input->schema();
    outputSchema.columns.insert(outputSchema.columns.begin(), ColumnSpec::of({ScalarType::I64}));
    ++outputSchema.fieldCount;
    outputTraits = input->traits();
  }

  ChunkPtr pull(const Request &request) override { return number(input->pull(request), request); }
  ChunkPtr pullSome(const Pass &pass, int64_t position) override {
    return number(input->pullSome(pass, position), {pass, position});
  }
  void collect(const Pass &pass, int64_t position, Hints &hints) const override {
    input->collect(pass, position, hints);
  }
  int64_t grain() const override { return input->grain(); }

private:
  ChunkPtr number(const ChunkPtr &chunk, const Request &request) {
    ChunkPtr output = Chunk::like(*chunk);
    if (chunk->rows == 0)
      return output;
    output->columns.reserve(schema().columns.size());
    output->columns.push_back(Column::allocate(*context.pool, schema().columns[0], chunk->rows));
    output->columns.insert(output->columns.end(), chunk->columns.begin(), chunk->columns.end());
    auto *counts = output->columns[0].cells<uint64_t>();
    for (int64_t row = 0, rows = chunk->rows; row < rows; ++row)
      counts[row] = start + request.position(row);
    context.scheduler.submit(Lane::Immediate, {&chunk, 1}, output, [chunk, &target = *output] {
      target.inheritFailures(*chunk, 0, 0, chunk->rows);
    });
    return output;
  }

  Context &context;
  const StagePtr input;
  /// Unsigned, since integers wrap.
  const uint64_t start;
};

} // namespace

StagePtr makeEnumerate(Scope &scope, const StagePlan &plan, StagePtr input) {
  return std::make_unique<Enumerate>(scope, plan, std::move(input));
}

} // namespace pipec::runtime
