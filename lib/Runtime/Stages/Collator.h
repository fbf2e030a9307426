// Makes one element of each group of rows: stacked, padded or ragged.

#ifndef PIPEC_RUNTIME_STAGES_COLLATOR_H
#define PIPEC_RUNTIME_STAGES_COLLATOR_H

#include "Core/Scope.h"

namespace pipec::runtime {

enum class Collation { Stack, Pad, Ragged };

/// The rows [begin, end) of a chunk.
struct RowRange {
  int64_t begin = 0;
  int64_t end = 0;
};

class Collator {
public:
  /// `input` is the schema of the members, and `inputPlan` their stage. Throws Error.
  Collator(Scope &scope, const StagePlan &plan, const StagePlan &inputPlan, const Schema &input,
           Collation collation);

  std::vector<ColumnSpec> outputFields() const;
  /// An estimate of what one member adds to its group, or zero while there is none.
  int64_t memberBytes() const { return estimate; }

  /// Fills the fields of `output`, one row for each group, once `members` is ready. A group with a
  /// failed member fails.
  void launch(const ChunkPtr &members, std::vector<RowRange> groups, const Pass &pass,
              const ChunkPtr &output);

private:
  struct Field {
    size_t input = 0;
    /// A ragged field's offsets are the output after this one.
    size_t output = 0;
    bool isRagged = false;
    /// The scalar to pad with, if it is padded.
    const std::byte *pad = nullptr;
  };

  void collate(const Chunk &members, std::span<const RowRange> groups, ChunkLimit::Guess guess,
               Chunk &output);
  void collateField(const Field &field, const Chunk &members, RowRange group, Chunk &output,
                    int64_t row, Arena &arena) const;
  std::vector<int64_t> groupShape(const Field &field, const Chunk &members, RowRange group) const;
  std::byte *allocate(int64_t bytes, RowRange group, Arena &arena) const;
  Tensor member(const Field &field, const Chunk &members, int64_t row) const;

  Context &context;
  const StagePlan &plan;
  const StagePlan &inputPlan;
  const Schema &input;
  std::vector<Field> fields;
  std::atomic<int64_t> estimate = 0;
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_STAGES_COLLATOR_H
