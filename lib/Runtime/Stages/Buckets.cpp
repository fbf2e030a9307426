// The operator `bucket_by_length`. A bucket is emitted when it is full, and at the end those that
// are left are emitted from the shortest up.

#include "Core/Messages.h"
#include "Core/Rows.h"
#include "Core/StreamingStage.h"
#include "Stages/Collator.h"
#include "Stages/InputCursor.h"
#include "Stages/Regrouping.h"

namespace pipec::runtime {
namespace {

StagePtr openMeasured(Builder &builder, const StagePlan &plan, Demand demand) {
  if (!plan.kernel || plan.kernel->results.size() != 1)
    throw dataError("the plan gives bucket_by_length no length");
  Chain chain = builder.readAll(Chain(builder.openInput(plan, demand.forKernel(plan))));
  return builder.computeAhead(std::move(chain), plan, &*plan.kernel, plan.fields.size(), demand);
}

/// A hint is the position in the input, and that of the first row waiting in each bucket.
class Buckets final : public StreamingStage {
public:
  Buckets(Builder &builder, const StagePlan &plan, Demand demand)
      : StreamingStage(builder.scope, plan),
        input(builder.scope, openMeasured(builder, plan, demand)),
        collator(scope, plan, builder.inputOf(plan), input.schema(), Collation::Pad),
        ignoresErrors(demand.ignoresErrors) {
    Arguments arguments(scope.values, plan);
    boundaries = arguments.integers("boundaries");
    if (auto at = std::ranges::adjacent_find(boundaries, std::greater_equal());
        at != boundaries.end())
      throw arguments.invalid("boundaries",
                              fmt::format("must increase, but has {} before {}", at[0], at[1]));
    for (int64_t size : arguments.integers("batch_sizes", 1)) {
      buckets.push_back({size});
      largestSize = std::max(largestSize, size);
    }
    if (buckets.size() != boundaries.size() + 1)
      throw arguments.invalid(
          "batch_sizes", fmt::format("must have {} sizes, one more than the boundaries, but has {}",
                                     boundaries.size() + 1, buckets.size()));
    Marks marks = input.schema().marks & demand.marks;
    marks.name = false;
    outputSchema = {collator.outputFields(), marks, {}};
    outputTraits = {.blocks = true,
                    .defers = context.plan.chunked,
                    .isEndless = input.stage().traits().isEndless};
  }

  int64_t grain() const override {
    int64_t bytes = saturatingProduct(largestSize, collator.memberBytes());
    return bytes == 0 ? 1
                      : std::clamp<int64_t>(input.stage().grain() / largestSize, 1,
                                            context.rowsPerChunk(bytes));
  }

private:
  struct Bucket {
    int64_t size = 0;
    /// In the input: the first row that is waiting, or before which none will.
    int64_t first = 0;
    /// Single rows.
    std::vector<RowTransfer> waiting;
    int64_t bytes = 0;
  };

  /// The batches of one chunk.
  struct Batches {
    std::vector<RowTransfer> members;
    std::vector<RowRange> groups;
    int64_t rows = 0;

    void add(std::span<const RowTransfer> group) {
      groups.push_back({rows, rows + std::ssize(group)});
      for (const RowTransfer &member : group)
        addTransfer(members, member.from, member.fromRow, rows++);
    }
  };

  void restart(std::span<const int64_t> hint) override {
    resumedAt = hint.empty() ? 0 : hint[0];
    for (size_t index = 0; index < buckets.size(); ++index)
      buckets[index] = {buckets[index].size, hint.empty() ? 0 : hint[index + 1]};
    waitingBytes = 0;
    input.seek(pass(), hint.empty() ? 0 : std::ranges::min(hint));
  }

  bool canRestart(std::span<const int64_t> hint) const override {
    return areCounts(hint, 1 + buckets.size());
  }

  void collectInputs(const Pass &pass, std::span<const int64_t> hint, Hints &hints) const override {
    input.stage().collect(pass, std::ranges::min(hint), hints);
  }

  ChunkPtr produce(int64_t count) override {
    Batches batches;
    Failure breakage;
    ChunkLimit::Gathering gathering(context.guess(pass(), count));
    while (std::ssize(batches.groups) < count && !breakage && loadRow()) {
      if (!batches.groups.empty())
        gathering.check();
      breakage = placeRow(batches);
      input.advance();
    }
    bool hasInputEnded = std::ssize(batches.groups) < count && !breakage;
    if (hasInputEnded)
      breakage = input.chunk()->breakage;
    for (Bucket &bucket : buckets)
      if (hasInputEnded && !breakage && !plan.dropRemainder && !bucket.waiting.empty() &&
          std::ssize(batches.groups) < count)
        emit(bucket, batches);

    ChunkPtr output = assemble(std::move(batches));
    output->isLast = output->rows < count;
    if (!output->isLast) {
      notePlace(position() + count);
      return output;
    }
    output->breakage = breakage;
    output->skipsAtEnd = hasInputEnded ? input.chunk()->skipsAtEnd : 0;
    for (const Bucket &bucket : buckets)
      for (const RowTransfer &row : bucket.waiting)
        output->skipsAtEnd += row.from->marks(input.schema(), row.fromRow).skips;
    return output;
  }

  void notePlace(int64_t output) {
    std::vector<int64_t> hint{input.position()};
    for (const Bucket &bucket : buckets)
      hint.push_back(bucket.waiting.empty() ? input.position() : bucket.first);
    note(output, hint);
  }

  bool loadRow() {
    if (!input.isLoaded() && input.chunk() && !input.chunk()->isLast)
      detachFrom(input.chunk());
    return input.load();
  }

  /// Returns what breaks the stream, if anything does.
  Failure placeRow(Batches &batches) {
    RowTransfer row{input.chunk(), input.row()};
    if (Failure failure = row.from->failure(row.fromRow)) {
      if (!ignoresErrors || !isSkippable(failure))
        return failure;
      if (input.position() >= resumedAt)
        batches.add({&row, 1});
      return nullptr;
    }
    int64_t length = row.from->columns[plan.fields.size()].cells<int64_t>()[row.fromRow];
    Bucket &bucket = buckets[std::ranges::upper_bound(boundaries, length) - boundaries.begin()];
    if (input.position() < bucket.first)
      return nullptr;
    if (bucket.waiting.empty())
      bucket.first = input.position();
    int64_t bytes = payloadBytes(input.schema(), *row.from, row.fromRow) + sizeof row;
    bucket.bytes += bytes;
    waitingBytes += bytes;
    bucket.waiting.push_back(std::move(row));
    if (waitingBytes > context.pool->budget())
      return makeFailure(
          context.pool->overBudget("what waits in the buckets", waitingBytes, plan.location));
    if (std::ssize(bucket.waiting) == bucket.size)
      emit(bucket, batches);
    return nullptr;
  }

  void emit(Bucket &bucket, Batches &batches) {
    batches.add(bucket.waiting);
    bucket.waiting.clear();
    waitingBytes -= bucket.bytes;
    bucket.bytes = 0;
  }

  /// Copies the rows that still wait in a chunk, if they are few or memory is, so that they do not
  /// hold all its memory for as long as a rare bucket takes to fill.
  void detachFrom(const ChunkPtr &chunk) {
    std::vector<RowTransfer *> rows;
    for (Bucket &bucket : buckets)
      for (size_t at = bucket.waiting.size(); at > 0 && bucket.waiting[at - 1].from == chunk; --at)
        rows.push_back(&bucket.waiting[at - 1]);
    if (rows.empty() || (2 * std::ssize(rows) > chunk->rows && !context.pool->isTight()))
      return;
    std::vector<int64_t> places(rows.size());
    std::ranges::transform(rows, places.begin(), &RowTransfer::fromRow);
    ChunkPtr copy = detachRows(context, input.schema(), *chunk, places);
    for (int64_t to = 0; to < copy->rows; ++to)
      *rows[to] = {copy, to};
  }

  ChunkPtr assemble(Batches batches) {
    ChunkPtr members = Chunk::allocate(*context.pool, input.schema(), batches.rows);
    transferRows(context, input.schema(), std::move(batches.members), members);
    ChunkPtr output = Chunk::allocate(*context.pool, schema(), std::ssize(batches.groups));
    GroupMarks marks(Grouping::Batch);
    for (int64_t batch = 0; batch < output->rows && schema().marks.count() > 0; ++batch) {
      for (int64_t row = batches.groups[batch].begin; row < batches.groups[batch].end; ++row)
        marks.add(members->marks(input.schema(), row));
      output->setMarks(schema(), batch, marks.finish());
    }
    collator.launch(members, std::move(batches.groups), pass(), output);
    return output;
  }

  /// Its last field is the length.
  InputCursor input;
  Collator collator;
  const bool ignoresErrors;
  std::vector<int64_t> boundaries;
  std::vector<Bucket> buckets;
  int64_t largestSize = 1;
  int64_t waitingBytes = 0;
  /// The failed rows before this position have been emitted.
  int64_t resumedAt = 0;
};

} // namespace

StagePtr openBuckets(Builder &builder, const StagePlan &plan, Demand demand) {
  return std::make_unique<Buckets>(builder, plan, demand);
}

} // namespace pipec::runtime
