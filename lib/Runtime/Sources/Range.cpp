// The source `range`.

#include "Core/Messages.h"
#include "Sources/Sources.h"

namespace pipec::runtime {
namespace {

/// An element's handle is its value, so one column is both field and origin.
class Range final : public SourceStage {
public:
  Range(Scope &scope, const StagePlan &plan, Marks wanted) : SourceStage(scope) {
    Arguments arguments(scope.values, plan);
    int64_t first = arguments.integer("start");
    int64_t stop = arguments.integer("stop");
    int64_t stride = arguments.integer("step");
    if (stride == 0)
      throw arguments.invalid("step", "must not be 0");
    __int128 span = stride > 0 ? __int128{stop} - first : __int128{first} - stop;
    __int128 length = span <= 0 ? 0 : (span - 1) / (stride > 0 ? stride : -__int128{stride}) + 1;
    if (length > INT64_MAX)
      throw arguments.invalid("stop", "makes more elements than an i64 can count");

    start = first;
    step = stride;
    outputTraits = {.length = static_cast<int64_t>(length), .isAddressable = true};
    setFields({plan.fields.size(), ColumnSpec::of({ScalarType::I64})}, wanted);
  }

  ChunkPtr pull(const Request &request) override {
    int64_t rows = request.rowsWithin(*traits().length);
    Column column = allocateHandles(rows);
    auto *values = column.cells<uint64_t>();
    if (request.picks) {
      for (int64_t row = 0; row < rows; ++row)
        values[row] = start + request.picks[row] * step;
    } else {
      uint64_t value = start + request.start * step;
      for (uint64_t row = 0, count = rows, stride = step; row < count; ++row, value += stride)
        values[row] = value;
    }
    return makeChunk(request, rows, {schema().fieldCount, column}, column);
  }

  std::string describe(int64_t handle) const override { return describeElement(handle); }
  Describer describer() const override { return describeElement; }

private:
  static std::string describeElement(int64_t value) {
    return fmt::format("element {} of the range", value);
  }

  // Unsigned, since a product may wrap on the way to a value that is in range.
  uint64_t start;
  uint64_t step;
};

} // namespace

StagePtr openRange(Scope &scope, const StagePlan &plan, Marks wanted) {
  return std::make_unique<Range>(scope, plan, wanted);
}

} // namespace pipec::runtime
