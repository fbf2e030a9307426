// Splits batches along their first axis, and ragged fields at their offsets.

#include "Views/Preview/Samples.h"

#include "pipec/Cli/Halves.h"

#include <fmt/format.h>

#include <algorithm>

namespace pipec::cli {
namespace {

constexpr std::string_view kValues = "values", kOffsets = "offsets";

template <typename T, typename Widen>
std::vector<double> widenAll(const Slice &slice, Widen widen) {
  std::span values(static_cast<const T *>(slice.data), slice.size());
  std::vector<double> numbers(values.size());
  std::ranges::transform(values, numbers.begin(), widen);
  return numbers;
}

template <typename T>
std::vector<double> widenAll(const Slice &slice) {
  return widenAll<T>(slice, [](T value) { return static_cast<double>(value); });
}

std::vector<int64_t> parseExtents(const std::string &type) {
  std::vector<int64_t> extents;
  for (size_t at = type.find('['); at != std::string::npos; at = type.find(", ", at + 1)) {
    size_t start = type.find_first_not_of("[, ", at);
    extents.push_back(type[start] == '?' ? -1 : std::stoll(type.substr(start)));
  }
  return extents;
}

Slice sliceOf(const Tensor &tensor) {
  return {tensor.type(), {tensor.shape().begin(), tensor.shape().end()}, tensor.data()};
}

/// Whether the field and the next are named and typed as `ragged_batch` makes them.
bool isRagged(const PipelineInfo &pipeline, size_t field) {
  const std::vector<FieldInfo> &fields = pipeline.fields;
  const std::string &name = fields[field].name;
  return pipeline.batched && field + 1 < fields.size() &&
         (name == kValues || name.ends_with(".values")) &&
         fields[field + 1].name == name.substr(0, name.size() - kValues.size()).append(kOffsets) &&
         fields[field + 1].type.starts_with("i64[") && fields[field].type.ends_with(']') &&
         parseExtents(fields[field + 1].type).size() == 1;
}

/// One field of a batch. A field whose first axis does not count the samples belongs to them all.
struct BatchField {
  std::string name;
  std::vector<int64_t> extents;
  Slice whole;
  std::optional<std::span<const int64_t>> offsets;

  std::optional<int64_t> countRows() const {
    if (offsets)
      return std::max<int64_t>(std::ssize(*offsets) - 1, 0);
    return whole.shape.empty() ? std::nullopt : std::optional(whole.shape[0]);
  }

  Slice at(int64_t row) const {
    if (!offsets)
      return whole.row(row);
    int64_t begin = std::clamp<int64_t>((*offsets)[row], 0, whole.shape[0]);
    return whole.rows(begin, std::clamp((*offsets)[row + 1], begin, whole.shape[0]));
  }
};

std::vector<BatchField> listFields(const Batch &batch) {
  std::vector<BatchField> fields;
  for (size_t index = 0; index < batch.fieldCount(); ++index) {
    const FieldInfo &info = batch.pipeline().fields[index];
    BatchField field{info.name, parseExtents(info.type), sliceOf(batch[index])};
    if (isRagged(batch.pipeline(), index)) {
      field.name.resize(field.name.size() - std::min(field.name.size(), kValues.size() + 1));
      field.offsets = batch[++index].values<int64_t>();
    }
    if (field.name.empty())
      field.name = "value";
    fields.push_back(std::move(field));
  }
  return fields;
}

} // namespace

Slice Slice::rows(int64_t begin, int64_t end) const {
  Slice part = *this;
  part.shape[0] = 1;
  part.data = static_cast<const char *>(data) + begin * part.size() * scalarSize(type);
  part.shape[0] = end - begin;
  return part;
}

Slice Slice::row(int64_t index) const {
  Slice part = rows(index, index + 1);
  part.shape.erase(part.shape.begin());
  return part;
}

std::vector<double> Slice::numbers() const {
  switch (type) {
  case ScalarType::Bool:
  case ScalarType::U8:
    return widenAll<uint8_t>(*this);
  case ScalarType::U16:
    return widenAll<uint16_t>(*this);
  case ScalarType::U32:
    return widenAll<uint32_t>(*this);
  case ScalarType::I8:
    return widenAll<int8_t>(*this);
  case ScalarType::I16:
    return widenAll<int16_t>(*this);
  case ScalarType::I32:
    return widenAll<int32_t>(*this);
  case ScalarType::I64:
    return widenAll<int64_t>(*this);
  case ScalarType::F16:
    return widenAll<uint16_t>(*this, widenF16);
  case ScalarType::BF16:
    return widenAll<uint16_t>(*this, widenBF16);
  case ScalarType::F32:
    return widenAll<float>(*this);
  case ScalarType::F64:
    return widenAll<double>(*this);
  case ScalarType::String:
    break;
  }
  return {};
}

std::string Column::spellType() const {
  const std::vector<int64_t> &first = values.front().shape;
  std::vector<std::string> axes;
  for (size_t axis = 0; axis < first.size(); ++axis) {
    bool isFixed = std::ranges::all_of(values, [&](const Slice &value) {
      return value.shape.size() == first.size() && value.shape[axis] == first[axis];
    });
    isFixed &= axis >= extents.size() || extents[axis] >= 0;
    axes.push_back(isFixed ? std::to_string(first[axis]) : "?");
  }
  std::string name(scalarName(scalar()));
  return axes.empty() ? name : fmt::format("{}[{}]", name, fmt::join(axes, ", "));
}

void Samples::add(const Batch &batch, int64_t most) {
  std::vector<BatchField> fields = listFields(batch);
  std::optional<int64_t> rows;
  for (size_t index = 0; batch.pipeline().batched && !rows && index < fields.size(); ++index)
    rows = fields[index].countRows();
  int64_t taken = std::min(rows.value_or(1), most);
  if (taken == 0)
    return;

  table.resize(fields.size());
  for (size_t index = 0; index < fields.size(); ++index) {
    const BatchField &field = fields[index];
    Column &column = table[index];
    bool isSplit = rows && field.countRows() == rows;
    if (column.values.empty())
      column = {field.name,
                {field.extents.begin() + (isSplit && !field.offsets), field.extents.end()}};
    for (int64_t row = 0; row < taken; ++row)
      column.values.push_back(isSplit ? field.at(row) : field.whole);
  }
  batches.push_back(batch);
  sampleCount += taken;
}

} // namespace pipec::cli
