// Writes each number of a group once. The bytes of strings are shared with the members.

#include "Stages/Collator.h"

#include "Core/Messages.h"

#include <algorithm>
#include <cstring>

namespace pipec::runtime {
namespace {

/// Copying less than this takes no longer than waking a worker.
constexpr int64_t kInlineBytes = 128 << 10;

using Extents = std::span<const int64_t>;

std::byte *append(std::byte *to, const void *from, int64_t bytes) {
  return std::copy_n(static_cast<const std::byte *>(from), bytes, to);
}

template <size_t Size>
void fillWith(std::byte *to, const std::byte *end, const std::byte *scalar) {
  std::array<std::byte, Size> value;
  std::memcpy(value.data(), scalar, Size);
  for (; to != end; to += Size)
    std::memcpy(to, value.data(), Size);
}

void fill(std::byte *to, const std::byte *end, const std::byte *scalar, size_t size) {
  switch (size) {
  case 1:
    return fillWith<1>(to, end, scalar);
  case 2:
    return fillWith<2>(to, end, scalar);
  case 4:
    return fillWith<4>(to, end, scalar);
  case 8:
    return fillWith<8>(to, end, scalar);
  default:
    return fillWith<sizeof(PipecString)>(to, end, scalar);
  }
}

/// Copies a tensor into the low corner of a larger one, fills the rest, and returns its end.
std::byte *appendPadded(std::byte *to, const std::byte *from, const Type &type, Extents shape,
                        Extents padded, const std::byte *pad) {
  std::byte *end = to + type.denseBytes(padded);
  Extents inner = shape.subspan(1);
  int64_t innerBytes = type.denseBytes(inner);
  if (std::ranges::equal(inner, padded.subspan(1))) {
    to = append(to, from, shape[0] * innerBytes);
  } else {
    for (int64_t slice = 0; slice < shape[0]; ++slice)
      to = appendPadded(to, from + slice * innerBytes, type, inner, padded.subspan(1), pad);
  }
  fill(to, end, pad, scalarSize(type.scalar));
  return end;
}

} // namespace

Collator::Collator(Scope &scope, const StagePlan &plan, const StagePlan &inputPlan,
                   const Schema &input, Collation collation)
    : context(scope.context), plan(plan), inputPlan(inputPlan), input(input) {
  Arguments arguments(scope.values, plan);
  size_t outputs = 0;
  int64_t fixedBytes = 1;
  for (const FieldPlan &planned : inputPlan.fields) {
    const Type &type = planned.type;
    Field &field = fields.emplace_back(Field{fields.size(), outputs});
    field.isRagged =
        collation == Collation::Ragged && !type.shape.empty() && type.shape[0] == kDynamic;
    outputs += field.isRagged ? 2 : 1;
    fixedBytes = type.isStatic() && fixedBytes > 0 ? fixedBytes + type.denseBytes(type.shape) : 0;
    if (collation != Collation::Pad || type.isStatic())
      continue;
    std::string name = std::to_string(field.input);
    Tensor pad = arguments.tensor(name);
    if (pad.type() != type.scalar || pad.rank() != 0)
      throw arguments.invalid(name, fmt::format("must be one {}", scalarName(type.scalar)));
    field.pad = static_cast<const std::byte *>(pad.data());
    if (type.scalar == ScalarType::String)
      scope.keep(std::make_shared<Values>(scope.values));
  }
  if (outputs != plan.fields.size())
    throw dataError("the plan gives {} the wrong number of fields", plan.name);
  estimate = fixedBytes;
}

std::vector<ColumnSpec> Collator::outputFields() const {
  std::vector<ColumnSpec> specs;
  specs.reserve(plan.fields.size());
  for (const FieldPlan &field : plan.fields)
    specs.push_back(ColumnSpec::of(field.type));
  return specs;
}

void Collator::launch(const ChunkPtr &members, std::vector<RowRange> groups, const Pass &pass,
                      const ChunkPtr &output) {
  // Nobody waits for a chunk with no rows, and no job may outlive its stage.
  if (groups.empty())
    return context.scheduler.waitUntilReady(*members);
  int64_t rows = 0;
  for (RowRange group : groups)
    rows += group.end - group.begin;
  int64_t bytes = std::min(saturatingProduct(rows, estimate), context.pool->budget());
  // The first job is waited for, since it tells how large the next ones are.
  Lane lane = estimate == 0 || !context.plan.chunked ? Lane::Caller
              : bytes < kInlineBytes                 ? Lane::Immediate
                                                     : Lane::Compute;
  context.scheduler.submit(
      lane, {&members, 1}, output,
      [this, members, groups = std::move(groups), guess = context.guess(pass, output->rows),
       &chunk = *output] { collate(*members, groups, guess, chunk); },
      lane == Lane::Compute ? bytes : 0);
}

void Collator::collate(const Chunk &members, std::span<const RowRange> groups,
                       ChunkLimit::Guess guess, Chunk &output) {
  int64_t rows = 0;
  for (int64_t row = 0; row < output.rows; ++row) {
    rows += groups[row].end - groups[row].begin;
    for (int64_t at = groups[row].begin; members.hasFailures() && at < groups[row].end; ++at)
      output.inheritFailures(members, at, row, 1);
  }
  int64_t bytes = 0;
  for (const Field &field : fields) {
    Arena arena = context.makeArena(guess);
    for (int64_t row = 0; row < output.rows; ++row) {
      try {
        if (!output.failure(row))
          collateField(field, members, groups[row], output, row, arena);
      } catch (const Error &error) {
        output.fail(row, makeFailure(located(error, plan.location)));
      }
    }
    bytes += arena.allocated();
    const std::shared_ptr<Payloads> &payloads = output.columns[field.output].payloads;
    payloads->adopt(arena);
    if (field.isRagged)
      output.columns[field.output + 1].payloads->borrow(payloads);
    if (const auto &strings = members.columns[field.input].payloads;
        strings && input.columns[field.input].type.scalar == ScalarType::String) {
      payloads->borrow(strings);
      bytes += strings->bytes();
    }
  }
  int64_t previous = estimate;
  estimate = std::max({bytes / rows, previous - previous / 16, int64_t{1}});
}

Tensor Collator::member(const Field &field, const Chunk &members, int64_t row) const {
  return input.columns[field.input].type.view(members.cell(input, field.input, row));
}

/// The first extent counts the members or, in a ragged field, their slices.
std::vector<int64_t> Collator::groupShape(const Field &field, const Chunk &members,
                                          RowRange group) const {
  Extents first = member(field, members, group.begin).shape();
  std::vector<int64_t> shape(field.isRagged ? 0 : 1, group.end - group.begin);
  shape.insert(shape.end(), first.begin(), first.end());
  for (int64_t row = group.begin + 1; row < group.end && !first.empty(); ++row) {
    Extents extents = member(field, members, row).shape();
    if (field.pad) {
      for (size_t axis = 0; axis < extents.size(); ++axis)
        shape[axis + 1] = std::max(shape[axis + 1], extents[axis]);
      continue;
    }
    if (field.isRagged)
      shape[0] += extents[0];
    if (std::ranges::equal(extents.subspan(field.isRagged), first.subspan(field.isRagged)))
      continue;
    auto describe = [&](int64_t at) {
      std::string origin = describeOrigin(input, members, at);
      return origin.empty() ? fmt::format("its element {}", at - group.begin) : origin;
    };
    const std::string &name = inputPlan.fields[field.input].name;
    throw dataError("{} cannot join shapes that differ{}{}: {} has {}, but {} has {}", plan.name,
                    field.isRagged ? " after the first axis" : "",
                    name.empty() ? "" : " in the field '" + name + "'", describe(group.begin),
                    spellShape(first), describe(row), spellShape(extents));
  }
  return shape;
}

std::byte *Collator::allocate(int64_t bytes, RowRange group, Arena &arena) const {
  if (bytes > context.pool->budget())
    throw context.pool->overBudget(fmt::format("a {} of {} elements",
                                               plan.name == "window" ? "window" : "batch",
                                               group.end - group.begin),
                                   bytes);
  return arena.allocate(bytes, bytes < 4 * PIPEC_ALIGNMENT ? alignof(int64_t) : PIPEC_ALIGNMENT);
}

void Collator::collateField(const Field &field, const Chunk &members, RowRange group, Chunk &output,
                            int64_t row, Arena &arena) const {
  auto place = [&](size_t column, Extents extents) {
    const Type &type = plan.fields[column].type;
    std::byte *data = allocate(type.denseBytes(extents), group, arena);
    type.setCell(output.columns[column].cells() + row * type.cellSize(), data, extents);
    return data;
  };
  const Type &type = input.columns[field.input].type;
  std::vector<int64_t> shape = groupShape(field, members, group);
  std::byte *to = place(field.output, shape);
  if (!type.isTensor) {
    append(to, members.cell(input, field.input, group.begin), type.denseBytes(shape));
    return;
  }
  int64_t *offset = nullptr;
  if (field.isRagged) {
    int64_t count = group.end - group.begin + 1;
    offset = reinterpret_cast<int64_t *>(place(field.output + 1, {&count, 1}));
    *offset = 0;
  }
  for (int64_t at = group.begin; at < group.end; ++at) {
    Tensor value = member(field, members, at);
    const auto *from = static_cast<const std::byte *>(value.data());
    to = field.pad
             ? appendPadded(to, from, type, value.shape(), Extents(shape).subspan(1), field.pad)
             : append(to, from, type.denseBytes(value.shape()));
    if (offset) {
      offset[1] = offset[0] + value.shape()[0];
      ++offset;
    }
  }
}

} // namespace pipec::runtime
