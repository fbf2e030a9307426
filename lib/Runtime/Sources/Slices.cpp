// The source `from_slices`.

#include "Core/Messages.h"
#include "Sources/Listed.h"

#include <cstring>

namespace pipec::runtime {
namespace {

/// An element's handle is its index. Cells point into the tensors that were given.
class Slices final : public SourceStage {
public:
  Slices(Scope &scope, const StagePlan &plan, Marks wanted) : SourceStage(scope) {
    Arguments arguments(scope.values, plan);
    for (const std::string &name : arguments.numbered()) {
      Tensor whole = tensors.emplace_back(arguments.tensor(name));
      if (whole.rank() == 0)
        throw arguments.invalid(name, "has no axis to slice");
      if (whole.shape()[0] != tensors[0].shape()[0])
        throw arguments.invalid(name, fmt::format("has {} slices, but the first has {}",
                                                  whole.shape()[0], tensors[0].shape()[0]));
    }
    if (tensors.empty() || tensors.size() < plan.fields.size())
      throw dataError("the plan gives from_slices too few tensors");
    // A batch may outlive the loader, and with it the parameters.
    scope.keep(std::make_shared<Values>(scope.values));

    std::vector<ColumnSpec> fields;
    fields.reserve(plan.fields.size());
    for (const FieldPlan &field : plan.fields)
      fields.push_back(ColumnSpec::of(field.type));
    setFields(std::move(fields), wanted);
    outputTraits = {.length = tensors[0].shape()[0], .isAddressable = true};
  }

  ChunkPtr pull(const Request &request) override {
    int64_t rows = request.rowsWithin(*traits().length);
    Column handles = positionsOf(request, rows);
    std::vector<Column> fields;
    for (const ColumnSpec &spec : schema().fields()) {
      const Tensor &whole = tensors[fields.size()];
      fields.push_back(Column::allocate(*context.pool, spec, rows));
      if (rows > 0 && !request.picks)
        writeSlices(spec.type, fields.back().cells(), whole, request.start, rows);
      for (int64_t row = 0; row < rows && request.picks; ++row)
        writeSlices(spec.type, fields.back().cells() + row * spec.cellSize, whole,
                    request.picks[row], 1);
    }
    return makeChunk(request, rows, std::move(fields), handles);
  }

  std::string describe(int64_t handle) const override { return describeSlice(handle); }
  Describer describer() const override { return describeSlice; }

private:
  static std::string describeSlice(int64_t index) { return fmt::format("slice {}", index); }

  std::vector<Tensor> tensors;
};

} // namespace

StagePtr openSlices(Scope &scope, const StagePlan &plan, Marks wanted) {
  return std::make_unique<Slices>(scope, plan, wanted);
}

void writeSlices(const Type &type, std::byte *cells, const Tensor &whole, int64_t first,
                 int64_t count) {
  std::span<const int64_t> extents = whole.shape().subspan(1);
  int64_t bytes = type.denseBytes(extents);
  const std::byte *slice = static_cast<const std::byte *>(whole.data()) + first * bytes;
  if (!type.isTensor) {
    std::memcpy(cells, slice, count * bytes);
    return;
  }
  for (int64_t row = 0; row < count; ++row, cells += type.cellSize(), slice += bytes)
    type.setCell(cells, slice, extents);
}

} // namespace pipec::runtime
