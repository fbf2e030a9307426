// Ownership, failures and deep copies of chunks.

#include "Core/Chunk.h"

#include "Core/Stage.h"

#include <cstring>

namespace pipec::runtime {
namespace {

int64_t padded(int64_t bytes) { return (bytes + 7) & -8; }

std::span<const PipecString> stringsOf(const Tensor &value) {
  size_t count = value.type() == ScalarType::String ? value.size() : 0;
  return {static_cast<const PipecString *>(value.data()), count};
}

std::byte *append(std::byte *&memory, const void *data, int64_t bytes) {
  std::byte *start = memory;
  if (bytes > 0)
    std::memcpy(start, data, bytes);
  memory += padded(bytes);
  return start;
}

/// Calls `visit` with each member of `row` that is among `marks`, in the order of the columns.
template <typename Row, typename Visitor>
void forEachMark(Marks marks, Row &row, Visitor visit) {
  if (marks.identity)
    visit(row.identity);
  if (marks.rounds)
    visit(row.rounds);
  if (marks.name)
    visit(row.name);
  if (marks.skips)
    visit(row.skips);
  if (marks.padding)
    visit(row.isPadding);
}

} // namespace

Schema::Schema(std::vector<ColumnSpec> fields, Marks marks, std::span<const ColumnSpec> origins)
    : columns(std::move(fields)), fieldCount(columns.size()), marks(marks) {
  const RowMarks model;
  forEachMark(marks, model, [&](const auto &mark) { columns.push_back({{}, sizeof mark}); });
  columns.insert(columns.end(), origins.begin(), origins.end());
}

int64_t Schema::rowBytes() const {
  int64_t bytes = 0;
  for (const ColumnSpec &column : columns)
    bytes += column.cellSize;
  return bytes;
}

std::byte *Payloads::adopt(Buffer buffer) {
  std::lock_guard lock(mutex);
  adoptedBytes += buffer.size();
  return buffers.emplace_back(std::move(buffer)).data();
}

void Payloads::adopt(Arena &arena) {
  for (Buffer &buffer : arena.takeBuffers())
    adopt(std::move(buffer));
}

std::byte *Payloads::bindFirst() {
  std::lock_guard lock(mutex);
  buffers.front().bind();
  return buffers.front().data();
}

void Payloads::borrow(std::shared_ptr<const void> other) {
  if (!other)
    return;
  std::lock_guard lock(mutex);
  if (borrowed.empty() || borrowed.back() != other)
    borrowed.push_back(std::move(other));
}

void Payloads::leaveBudget() {
  for (Buffer &buffer : buffers)
    buffer.leaveBudget();
}

Column Column::allocate(BufferPool &pool, const ColumnSpec &spec, int64_t rows) {
  return {std::make_shared<Buffer>(pool.allocate(saturatingProduct(rows, spec.cellSize))),
          spec.type.hasPayload() ? std::make_shared<Payloads>() : nullptr};
}

ChunkPtr Chunk::allocate(BufferPool &pool, const Schema &schema, int64_t rows) {
  auto chunk = std::make_shared<Chunk>();
  chunk->rows = rows;
  chunk->columns.reserve(schema.columns.size());
  for (const ColumnSpec &spec : schema.columns)
    chunk->columns.push_back(Column::allocate(pool, spec, rows));
  return chunk;
}

ChunkPtr Chunk::like(const Chunk &model) {
  auto chunk = std::make_shared<Chunk>();
  chunk->rows = model.rows;
  chunk->endLike(model);
  return chunk;
}

void Chunk::endLike(const Chunk &model) {
  isLast = model.isLast;
  breakage = model.breakage;
  skipsAtEnd = model.skipsAtEnd;
}

void Chunk::allocateMarks(BufferPool &pool, const Schema &schema) {
  for (size_t column = schema.fieldCount; column < schema.firstOrigin(); ++column)
    columns.push_back(Column::allocate(pool, schema.columns[column], rows));
}

RowMarks Chunk::marks(const Schema &schema, int64_t row) const {
  RowMarks result;
  size_t column = schema.fieldCount;
  forEachMark(schema.marks, result,
              [&]<typename Mark>(Mark &mark) { mark = columns[column++].cells<Mark>()[row]; });
  return result;
}

void Chunk::setMarks(const Schema &schema, int64_t row, const RowMarks &marks) {
  size_t column = schema.fieldCount;
  forEachMark(schema.marks, marks, [&]<typename Mark>(const Mark &mark) {
    columns[column++].cells<Mark>()[row] = mark;
  });
}

ChunkPtr Chunk::end(Failure breakage) {
  auto chunk = std::make_shared<Chunk>();
  chunk->isLast = true;
  chunk->breakage = std::move(breakage);
  return chunk;
}

void Chunk::fail(int64_t row, const Failure &failure) {
  std::lock_guard lock(failureMutex);
  failures.resize(rows);
  if (!failures[row])
    failures[row] = failure;
}

void Chunk::failAll(const Failure &failure) {
  for (int64_t row = 0; row < rows; ++row)
    fail(row, failure);
}

void Chunk::inheritFailures(const Chunk &other, int64_t otherRow, int64_t row, int64_t count) {
  for (int64_t i = 0; other.hasFailures() && i < count; ++i)
    if (const Failure &failure = other.failures[otherRow + i])
      fail(row + i, failure);
}

void Chunk::adopt(Arena &arena) const {
  std::shared_ptr<Payloads> owner;
  for (const Column &column : columns) {
    if (column.payloads && owner)
      column.payloads->borrow(owner);
    else if (column.payloads)
      (owner = column.payloads)->adopt(arena);
  }
}

int64_t Chunk::bytes() const {
  int64_t total = 0;
  for (const Column &column : columns)
    total += column.buffer->size() + (column.payloads ? column.payloads->bytes() : 0);
  return total;
}

void Chunk::leaveBudget() {
  for (Column &column : columns) {
    column.buffer->leaveBudget();
    if (column.payloads)
      column.payloads->leaveBudget();
  }
}

std::string describeOrigin(const Schema &schema, const Chunk &chunk, int64_t row) {
  std::string text;
  for (size_t column = schema.firstOrigin(); column < schema.columns.size(); ++column) {
    int64_t handle = chunk.columns[column].cells<int64_t>()[row];
    if (handle != kNoHandle)
      text += (text.empty() ? "" : " and ") + schema.columns[column].source->describe(handle);
  }
  return text;
}

int64_t payloadBytes(const Schema &schema, const Chunk &chunk, int64_t row) {
  int64_t bytes = 0;
  for (size_t field = 0; field < schema.fieldCount; ++field) {
    const Type &type = schema.columns[field].type;
    if (!type.hasPayload())
      continue;
    Tensor value = type.view(chunk.cell(schema, field, row));
    if (type.isTensor)
      bytes += padded(type.denseBytes(value.shape()));
    for (const PipecString &string : stringsOf(value))
      bytes += padded(string.size);
  }
  return bytes;
}

void copyRowDeeply(const Schema &schema, const Chunk &chunk, int64_t row, Chunk &target,
                   int64_t targetRow, std::byte *memory) {
  for (size_t field = 0; field < schema.fieldCount; ++field) {
    const Type &type = schema.columns[field].type;
    if (!type.hasPayload())
      continue;
    Tensor value = type.view(chunk.cell(schema, field, row));
    std::byte *copy = target.cell(schema, field, targetRow);
    if (type.isTensor) {
      std::byte *elements = append(memory, value.data(), type.denseBytes(value.shape()));
      type.setCell(copy, elements, value.shape());
      copy = elements;
    }
    auto *strings = reinterpret_cast<PipecString *>(copy);
    for (PipecString string : stringsOf(value))
      *strings++ = {reinterpret_cast<char *>(append(memory, string.data, string.size)),
                    string.size};
  }
}

} // namespace pipec::runtime
