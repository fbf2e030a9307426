// Rows of elements, stored by column: what stages exchange.

#ifndef PIPEC_RUNTIME_CORE_CHUNK_H
#define PIPEC_RUNTIME_CORE_CHUNK_H

#include "Core/BufferPool.h"
#include "Core/Marks.h"
#include "Core/Type.h"
#include "pipec/Runtime/Error.h"
#include <cstring>

namespace pipec::runtime {

class Source;
struct Job;
namespace cuda {
class Lease;
}

/// Takes the place of a row.
using Failure = std::shared_ptr<const Error>;

inline Failure makeFailure(Error error) { return std::make_shared<Error>(std::move(error)); }

/// Whether it is the row's own fault. Any other might not recur, so it must not decide positions.
inline bool isSkippable(const Failure &failure) { return failure->kind() == ErrorKind::Data; }

/// The usual sizes compile to one move.
inline void copyCell(std::byte *to, const std::byte *from, size_t size) {
  if (size == 8)
    std::memcpy(to, from, 8);
  else if (size == 16)
    std::memcpy(to, from, 16);
  else
    std::memcpy(to, from, size);
}

struct ColumnSpec {
  Type type;
  size_t cellSize = 0;
  /// If set, a cell is an i64 by which this source knows an element. Such a field is a reference:
  /// a string that has not been read yet.
  const Source *source = nullptr;

  static ColumnSpec of(const Type &type) { return {type, type.cellSize()}; }
  static ColumnSpec pointingTo(const Source &source) { return {{}, sizeof(int64_t), &source}; }
};

/// In an origin column: the row does not come from that source.
constexpr int64_t kNoHandle = INT64_MIN;

/// The columns of a stage's chunks: the fields, the marks, and an origin for each source that a
/// row was made from.
struct Schema {
  std::vector<ColumnSpec> columns;
  size_t fieldCount = 0;
  Marks marks;

  Schema() = default;
  Schema(std::vector<ColumnSpec> fields, Marks marks, std::span<const ColumnSpec> origins);

  std::span<const ColumnSpec> fields() const { return {columns.data(), fieldCount}; }
  size_t firstOrigin() const { return fieldCount + marks.count(); }
  std::span<const ColumnSpec> origins() const { return std::span(columns).subspan(firstOrigin()); }
  /// The bytes of one row's cells.
  int64_t rowBytes() const;
};

/// Keeps alive what the cells of a column point to.
class Payloads {
public:
  /// Each may be called from several jobs at once. The first returns the buffer's memory.
  std::byte *adopt(Buffer buffer);
  void adopt(Arena &arena);
  /// Returns the memory of the first buffer, which may have been only reserved.
  std::byte *bindFirst();
  /// `other` is more payloads, or whatever else owns the memory, such as a nested scope.
  void borrow(std::shared_ptr<const void> other);

  /// The bytes that it has adopted so far.
  int64_t bytes() const { return adoptedBytes.load(std::memory_order_relaxed); }

  /// Only once the column is ready.
  bool empty() const { return buffers.empty() && borrowed.empty(); }
  void leaveBudget();

private:
  std::mutex mutex;
  std::vector<Buffer> buffers;
  std::vector<std::shared_ptr<const void>> borrowed;
  std::atomic<int64_t> adoptedBytes = 0;
};

struct Column {
  std::shared_ptr<Buffer> buffer;
  /// Null if the cells point to nothing, or to memory that lasts as long as the loader.
  std::shared_ptr<Payloads> payloads;

  static Column allocate(BufferPool &pool, const ColumnSpec &spec, int64_t rows);

  template <typename Cell = std::byte>
  Cell *cells() const {
    return reinterpret_cast<Cell *>(buffer->data());
  }
};

/// A stage hands out a chunk as soon as it knows which rows are in it. Their number and their marks
/// can be read at once; their fields and failures only when the chunk is ready.
class Chunk {
public:
  int64_t rows = 0;
  std::vector<Column> columns;
  /// No rows follow in this pass.
  bool isLast = false;
  /// Why not, if the stream broke off. Unlike a failed row, this is never shuffled or dropped.
  Failure breakage;
  /// In the last chunk: the skips that no row follows.
  int64_t skipsAtEnd = 0;
  /// Set if its numbers are on a GPU. Such a chunk is delivered whole.
  std::shared_ptr<cuda::Lease> lease;

  /// Room for `rows` rows, with cells that are not yet written.
  static std::shared_ptr<Chunk> allocate(BufferPool &pool, const Schema &schema, int64_t rows);
  /// No columns yet, and the extent and ending of `model`.
  static std::shared_ptr<Chunk> like(const Chunk &model);
  /// No rows, and the end of the pass. A chunk with no rows needs no columns.
  static std::shared_ptr<Chunk> end(Failure breakage = nullptr);

  /// Takes on `isLast`, `breakage` and `skipsAtEnd`.
  void endLike(const Chunk &model);
  /// Appends columns for the marks of `schema`, after those of the fields.
  void allocateMarks(BufferPool &pool, const Schema &schema);

  /// Marks that the schema lacks are read as zero, and not written. Columns are shared between
  /// chunks, so write only to ones that you allocated.
  RowMarks marks(const Schema &schema, int64_t row) const;
  void setMarks(const Schema &schema, int64_t row, const RowMarks &marks);

  std::byte *cell(const Schema &schema, size_t column, int64_t row) const {
    return columns[column].cells() + row * schema.columns[column].cellSize;
  }
  Identity *identities(const Schema &schema) const {
    return columns[schema.fieldCount].cells<Identity>();
  }

  bool isReady() const { return unfinishedJobs.load(std::memory_order_acquire) == 0; }

  /// A row keeps its first failure. The fields of a failed row hold nothing.
  void fail(int64_t row, const Failure &failure);
  void failAll(const Failure &failure);
  /// Takes on the failures of `count` rows of `other`.
  void inheritFailures(const Chunk &other, int64_t otherRow, int64_t row, int64_t count);
  bool hasFailures() const { return !failures.empty(); }
  Failure failure(int64_t row) const { return failures.empty() ? nullptr : failures[row]; }

  /// Calls `visit(begin, end)` for each run of rows that have not failed.
  template <typename Visitor>
  void forEachSoundRun(Visitor visit) const {
    for (int64_t begin = 0, end = 0; begin < rows; begin = end + 1) {
      end = failures.empty() ? rows : begin;
      while (end < rows && !failures[end])
        ++end;
      if (begin < end)
        visit(begin, end);
    }
  }

  /// The first column that points to anything takes the arena's memory, and the others borrow it.
  void adopt(Arena &arena) const;

  /// The memory that it holds so far, less what it has borrowed.
  int64_t bytes() const;
  void leaveBudget();

private:
  friend class Scheduler;

  std::mutex failureMutex;
  std::vector<Failure> failures; ///< Empty, or one for each row.

  // The scheduler's lock guards these.
  std::atomic<int> unfinishedJobs = 0;
  std::vector<Job *> dependents;
};

using ChunkPtr = std::shared_ptr<Chunk>;

/// The files or records that a row was made from, or nothing.
std::string describeOrigin(const Schema &schema, const Chunk &chunk, int64_t row);

/// The bytes outside the cells that a sound row's fields point to.
int64_t payloadBytes(const Schema &schema, const Chunk &chunk, int64_t row);

/// Copies those bytes to `memory`, which is aligned for any scalar, and points the cells of `row`
/// in `target` there.
void copyRowDeeply(const Schema &schema, const Chunk &chunk, int64_t row, Chunk &target,
                   int64_t targetRow, std::byte *memory);

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_CORE_CHUNK_H
