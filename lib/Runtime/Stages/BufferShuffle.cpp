// The shuffles that hold rows: `shuffle(n)`, and `shuffle()` of an input that only streams.

#include "Core/Messages.h"
#include "Core/StreamingStage.h"
#include "Stages/Rows.h"
#include "Stages/Stages.h"

#include <utility>

namespace pipec::runtime {
namespace {

/// The stages downstream wait while a chunk is drawn.
constexpr int64_t kMostRowsAtOnce = 4096;

/// Takes rows from the input one at a time, into a table that must fit the budget.
class HoldingShuffle : public StreamingStage {
public:
  ~HoldingShuffle() override { context.pool->charge(-chargedBytes); }

  ChunkPtr produce(int64_t count) final {
    ChunkPtr output = Chunk::allocate(*context.pool, schema(), count);
    int64_t rows = 0;
    while (rows < count && emit(position() + rows, *output, rows))
      ++rows;
    output->rows = rows;
    output->isLast = rows < count;
    if (output->isLast) {
      output->breakage = breakage;
      output->skipsAtEnd = current ? current->skipsAtEnd : 0;
      table.clear();
    }
    int64_t tableBytes = table.size() * slotBytes;
    context.pool->charge(tableBytes - std::exchange(chargedBytes, tableBytes));
    return output;
  }

  int64_t grain() const final {
    if (takenRows == 0)
      return 1;
    int64_t rows = context.rowsPerChunk(slotBytes + takenBytes / takenRows);
    // Each output takes an input, so more outputs than there are inputs at hand would wait.
    if (current && !current->isLast && input->traits().blocks)
      rows = std::clamp<int64_t>(current->rows - currentRow, 1, rows);
    return std::min(kMostRowsAtOnce, rows);
  }

protected:
  HoldingShuffle(Scope &scope, const StagePlan &plan, StagePtr rows)
      : StreamingStage(scope, plan), table(rows->schema()), input(std::move(rows)),
        slotBytes(table.slotBytes() + sizeof(int64_t)) {
    outputSchema = input->schema();
    outputTraits = {.length = input->traits().length,
                    .blocks = input->traits().blocks || input->traits().defers,
                    .isEndless = input->traits().isEndless};
  }

  /// Begins a pass whose draws have this key.
  virtual void start(uint64_t key) = 0;
  /// Writes the output at `position` to a row of `output`, unless the stream is over.
  virtual bool emit(int64_t position, Chunk &output, int64_t row) = 0;
  virtual std::string describeOverflow() const = 0;

  /// Puts the next input row in a released slot, or a new one. False at the end or a breakage.
  bool take(int64_t slot) {
    while (!breakage && (!current || currentRow == current->rows)) {
      if (!pullInput())
        return false;
    }
    if (breakage)
      return false;
    int64_t row = currentRow++;
    // What a cache or a source keeps costs nothing more here.
    int64_t bytes =
        holdsPayloads && !current->failure(row) ? payloadBytes(schema(), *current, row) : 0;
    ++takenRows;
    takenBytes += bytes;
    heldBytes += slotBytes + bytes;
    if (heldBytes > context.pool->budget()) {
      breakage = makeFailure({ErrorKind::Memory, describeOverflow(), plan.location});
      return false;
    }
    if (bytes > 0 || slot < std::ssize(rowBytes)) {
      rowBytes.resize(std::max<size_t>(rowBytes.size(), slot + 1));
      rowBytes[slot] = bytes;
    }
    if (!mustDetach) {
      table.store(slot, *current, row);
      return true;
    }
    if (!detached || row >= detachedFrom + detached->rows)
      detachFrom(row, bytes);
    table.store(slot, *detached, row - detachedFrom);
    return true;
  }

  /// Fails at once if so many rows, which the input is known to have, cannot fit.
  void expectToHold(int64_t rows) {
    const Traits &above = input->traits();
    if ((above.length || above.isAddressable) &&
        std::min(rows, above.limit()) > context.pool->budget() / slotBytes)
      breakage = makeFailure({ErrorKind::Memory, describeOverflow(), plan.location});
  }

  void expect(int64_t slot) const {
    table.expect(slot);
    if (slot < std::ssize(rowBytes))
      __builtin_prefetch(&rowBytes[slot]);
  }

  void give(int64_t slot, Chunk &output, int64_t row) {
    table.load(slot, output, row);
    table.release(slot);
    heldBytes -= slotBytes + bytesOf(slot);
  }

  void closeGap(int64_t slot) {
    table.fillFromEnd(slot);
    if (slot < std::ssize(rowBytes))
      rowBytes[slot] = bytesOf(table.size());
  }

  RowTable table;
  Failure breakage;

private:
  int64_t bytesOf(int64_t slot) const { return slot < std::ssize(rowBytes) ? rowBytes[slot] : 0; }

  /// Short rows share a copy, since each has an owner that takes more than they do.
  void detachFrom(int64_t row, int64_t bytes) {
    constexpr int64_t kSharedBytes = 1024, kMostSharing = 64;
    int64_t end = row + 1;
    for (; end < std::min(current->rows, row + kMostSharing) && !current->failure(end); ++end)
      if (bytes += payloadBytes(schema(), *current, end); bytes > kSharedBytes)
        break;
    detached = detachRun(context, schema(), *current, row, end - row);
    detachedFrom = row;
  }

  void restart(std::span<const int64_t> hint) final {
    table.clear();
    breakage = nullptr;
    current = detached = nullptr;
    inputRows = heldBytes = 0;
    start(scope.streamKey(pass(), plan.site));
  }

  bool pullInput() {
    if (current && current->isLast) {
      breakage = current->breakage;
      return false;
    }
    current = detached = nullptr;
    ChunkPtr chunk = input->pullSome(pass(), inputRows);
    context.scheduler.waitUntilReady(*chunk);
    current = std::move(chunk);
    currentRow = 0;
    inputRows += current->rows;
    holdsPayloads = ownsPayloads(*current);
    mustDetach = holdsPayloads && context.pool->isTight();
    return true;
  }

  const StagePtr input;
  const int64_t slotBytes;
  int64_t inputRows = 0;
  ChunkPtr current;
  int64_t currentRow = 0;
  bool holdsPayloads = false;
  bool mustDetach = false;
  /// A copy of some rows of `current`.
  ChunkPtr detached;
  int64_t detachedFrom = 0;
  std::vector<int64_t> rowBytes; ///< The payload of each slot, up to the last that has had one.
  int64_t heldBytes = 0;
  int64_t chargedBytes = 0;
  int64_t takenRows = 0;
  int64_t takenBytes = 0;
};

/// Each output is a random slot of a full buffer, which the next input row then takes.
class BufferShuffle final : public HoldingShuffle {
public:
  BufferShuffle(Scope &scope, const StagePlan &plan, StagePtr input)
      : HoldingShuffle(scope, plan, std::move(input)),
        capacity(Arguments(scope.values, plan).integer("buffer_size", 1)) {}

private:
  void start(uint64_t key) override {
    draws = scout = Draws(key);
    for (int64_t i = 0; i < RowTable::kLookahead; ++i)
      scout.next();
    isDraining = false;
    expectToHold(capacity);
  }

  bool emit(int64_t position, Chunk &output, int64_t row) override {
    if (position == 0) {
      while (table.size() < capacity && take(table.size())) {
      }
    } else if (!take(gap)) {
      closeGap(gap);
      isDraining = true;
    }
    if (breakage || table.size() == 0)
      return false;
    expect(scout.below(std::max<int64_t>(1, table.size() - isDraining * RowTable::kLookahead)));
    gap = draws.below(table.size());
    give(gap, output, row);
    return true;
  }

  std::string describeOverflow() const override {
    return fmt::format("the {} elements of this shuffle's buffer do not fit the memory budget of "
                       "{}; shuffle fewer or smaller elements, or raise --memory",
                       capacity, spellBytes(context.pool->budget()));
  }

  const int64_t capacity;
  Draws draws;
  Draws scout; ///< The same draws, some way ahead.
  bool isDraining = false;
  int64_t gap = 0;
};

/// Gives the order that the same rows would have if they could be addressed.
class WholeShuffle final : public HoldingShuffle {
public:
  WholeShuffle(Scope &scope, const StagePlan &plan, StagePtr input)
      : HoldingShuffle(scope, plan, std::move(input)) {}

private:
  void start(uint64_t key) override {
    expectToHold(INT64_MAX);
    while (take(table.size())) {
    }
    order = {table.size(), key};
  }

  bool emit(int64_t position, Chunk &output, int64_t row) override {
    if (breakage || position == table.size())
      return false;
    if (position + RowTable::kLookahead < table.size())
      expect(order[position + RowTable::kLookahead]);
    give(order[position], output, row);
    return true;
  }

  std::string describeOverflow() const override {
    return fmt::format("shuffle() must hold its whole input, which can only be read in order, and "
                       "that does not fit the memory budget of {}; use shuffle(n) for a buffer of "
                       "n elements, or raise --memory",
                       spellBytes(context.pool->budget()));
  }

  Permutation order;
};

} // namespace

StagePtr makeBufferShuffle(Scope &scope, const StagePlan &plan, StagePtr input) {
  if (plan.arguments.contains("buffer_size"))
    return std::make_unique<BufferShuffle>(scope, plan, std::move(input));
  return std::make_unique<WholeShuffle>(scope, plan, std::move(input));
}

} // namespace pipec::runtime
