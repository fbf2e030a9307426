// The memory of some consecutive batches, which jobs fill row by row.

#ifndef PIPEC_RUNTIME_STAGES_BATCH_SLOTS_H
#define PIPEC_RUNTIME_STAGES_BATCH_SLOTS_H

#include "Core/Plan.h"
#include "Core/Results.h"

namespace pipec::runtime {

class BatchSlots final : public Results {
public:
  /// Has room for `rows` rows of `types`, in batches of `size`. `input` is the schema of the rows
  /// that they are computed from.
  BatchSlots(BufferPool &pool, const StagePlan &plan, const Schema &input,
             const std::vector<Type> &types, int64_t rows, int64_t size, NumberMemory *numbers);

  /// Notes the next input rows, in case a message must name one.
  void addMembers(const Chunk &members);

  void fail(int64_t row, const Failure &failure) override;

  /// Gives `output` its field columns.
  void attach(const Schema &schema, Chunk &output);

  /// Once the `written` rows are done, fills those columns, or fails each batch with the fault of
  /// its earliest row.
  void finish(int64_t written, const Schema &schema, Chunk &output) const;

private:
  /// A result with a `?` extent takes its shape from whichever row of the batch comes first.
  struct Stack {
    std::vector<int64_t> extents;
    std::byte *data = nullptr;
    int64_t rows = 0;
  };

  std::byte *place(size_t result, int64_t row, std::span<const int64_t> extents, Arena &lasting,
                   Arena &scratch) override;
  Failure findFault(int64_t begin, int64_t end) const;
  std::string describeRow(int64_t row) const;

  const StagePlan &plan;
  const Schema &input;
  const int64_t size;
  std::vector<size_t> dynamicResults;
  /// Chunks that have origin columns alone.
  std::vector<ChunkPtr> origins;

  std::mutex mutex; ///< Guards what follows while jobs run.
  std::vector<Stack> stacks;
  std::map<int64_t, Failure> failures;
};

/// For a batch that does not fit the budget.
Failure batchTooLarge(const BufferPool &pool, const StagePlan &plan, int64_t rows,
                      int64_t rowBytes);

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_STAGES_BATCH_SLOTS_H
