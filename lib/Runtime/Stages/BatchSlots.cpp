// Stacks rows in any order, and reports faults as if they had come in order.

#include "Stages/BatchSlots.h"

#include "Core/Messages.h"

#include <algorithm>

namespace pipec::runtime {

BatchSlots::BatchSlots(BufferPool &pool, const StagePlan &plan, const Schema &input,
                       const std::vector<Type> &types, int64_t rows, int64_t size,
                       NumberMemory *numbers)
    : Results(pool, types, rows, numbers, Binding::Late), plan(plan), input(input), size(size) {
  for (size_t result = 0; result < types.size(); ++result)
    if (!types[result].isStatic())
      dynamicResults.push_back(result);
  if (!dynamicResults.empty())
    stacks.resize(ceilDivide(rows, size) * types.size());
}

void BatchSlots::addMembers(const Chunk &members) {
  if (dynamicResults.empty())
    return;
  ChunkPtr &kept = origins.emplace_back(Chunk::like(members));
  kept->columns.assign(members.columns.begin() + input.firstOrigin(), members.columns.end());
}

void BatchSlots::fail(int64_t row, const Failure &failure) {
  std::lock_guard lock(mutex);
  failures.emplace(row, failure);
}

std::byte *BatchSlots::place(size_t result, int64_t row, std::span<const int64_t> extents,
                             Arena &lasting, Arena &scratch) {
  int64_t bytes = types[result].denseBytes(extents);
  std::lock_guard lock(mutex);
  Stack &stack = stacks[row / size * types.size() + result];
  if (!stack.data) {
    stack.rows = std::min({size, rows, pool.budget() / std::max<int64_t>(bytes, 1)});
    // Only a chunk of several batches could be smaller.
    if (rows > size)
      lasting.count(stack.rows * bytes);
    stack.data = allocatePayload(result, stack.rows * bytes);
    stack.extents.assign(extents.begin(), extents.end());
  }
  if (row % size < stack.rows && std::ranges::equal(extents, stack.extents))
    return stack.data + row % size * bytes;
  // The batch will fail, but only its other rows can tell with which message.
  return scratch.allocate(bytes, PIPEC_ALIGNMENT);
}

void BatchSlots::attach(const Schema &schema, Chunk &output) {
  for (size_t result = 0; result < types.size(); ++result) {
    Column &column =
        output.columns.emplace_back(Column::allocate(pool, schema.columns[result], output.rows));
    if (payloads(result))
      column.payloads = payloads(result);
    // The cells of scalars and strings are the elements of their batches.
    if (!types[result].isTensor)
      column.payloads->adopt(takeCells(result));
  }
}

void BatchSlots::finish(int64_t written, const Schema &schema, Chunk &output) const {
  std::vector<int64_t> extents;
  for (int64_t batch = 0; batch < output.rows; ++batch) {
    int64_t begin = batch * size;
    int64_t count = std::min(size, written - begin);
    if (Failure fault = findFault(begin, begin + count)) {
      output.fail(batch, fault);
      continue;
    }
    for (size_t result = 0; result < types.size(); ++result) {
      Tensor first = value(result, begin);
      extents.assign(1, count);
      extents.insert(extents.end(), first.shape().begin(), first.shape().end());
      schema.columns[result].type.setCell(output.cell(schema, result, batch), first.data(),
                                          extents);
    }
  }
}

Failure BatchSlots::findFault(int64_t begin, int64_t end) const {
  auto failed = failures.lower_bound(begin);
  int64_t soundEnd = failed == failures.end() ? end : std::min(end, failed->first);
  for (int64_t row = begin + 1; row < soundEnd && !dynamicResults.empty(); ++row) {
    for (size_t result : dynamicResults) {
      std::span<const int64_t> expected = value(result, begin).shape();
      std::span<const int64_t> actual = value(result, row).shape();
      if (std::ranges::equal(expected, actual))
        continue;
      const std::string &name = plan.fields[result].name;
      return makeFailure(
          {ErrorKind::Data,
           fmt::format("cannot batch unequal shapes{}: {} has {}, but {} has {}; resize or crop "
                       "them, or use padded_batch",
                       name.empty() ? "" : " in the field '" + name + "'", describeRow(begin),
                       spellShape(expected), describeRow(row), spellShape(actual)),
           plan.location});
    }
  }
  if (soundEnd < end)
    return failed->second;
  for (size_t result : dynamicResults)
    if (stacks[begin / size * types.size() + result].rows < end - begin)
      return batchTooLarge(pool, plan, end - begin,
                           types[result].denseBytes(value(result, begin).shape()));
  return nullptr;
}

std::string BatchSlots::describeRow(int64_t row) const {
  if (input.origins().empty())
    return fmt::format("row {} of the batch", row % size);
  auto members = origins.begin();
  for (; row >= (*members)->rows; ++members)
    row -= (*members)->rows;
  return describeOrigin({{}, {}, input.origins()}, **members, row);
}

Failure batchTooLarge(const BufferPool &pool, const StagePlan &plan, int64_t rows,
                      int64_t rowBytes) {
  return makeFailure(pool.overBudget(fmt::format("a batch of {} elements", rows),
                                     saturatingProduct(rows, rowBytes), plan.location));
}

} // namespace pipec::runtime
