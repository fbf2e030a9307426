// The shuffles that hold rows: `shuffle(n)`, and `shuffle()` of an input that only streams.

#include "Core/Messages.h"
#include "Core/Rows.h"
#include "Core/StreamingStage.h"
#include "Stages/RowTable.h"
#include "Stages/Stages.h"

#include <numeric>
#include <utility>

namespace pipec::runtime {
namespace {

/// The stages downstream wait while a chunk is drawn.
constexpr int64_t kMostRowsAtOnce = 4096;
/// Rows move in blocks of so many. No output depends on it.
constexpr int64_t kBlockRows = 256;

/// Takes rows from the input into a table that must fit the budget. Once the input holds them all,
/// as a full cache does, they stay there, and the slot of each is its position.
class HoldingShuffle : public StreamingStage {
public:
  ~HoldingShuffle() override { context.pool->charge(-chargedBytes); }

  ChunkPtr produce(int64_t count) final {
    ChunkPtr output = held ? pickFromInput(count) : moveFromTable(count);
    output->isLast = output->rows < count;
    if (output->isLast) {
      output->breakage = breakage;
      output->skipsAtEnd = held ? held->skipsAtEnd : current ? current->skipsAtEnd : 0;
      table.clear();
    }
    constexpr int64_t kPositionBytes = sizeof(int64_t);
    int64_t waiting = inputRows - position() - output->rows;
    int64_t tableBytes = held ? waiting * kPositionBytes : table.size() * slotBytes;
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
        slotBytes(table.slotBytes() + 2 * sizeof(int64_t)) {
    outputSchema = input->schema();
    outputTraits = {.length = input->traits().length,
                    .blocks = input->traits().blocks || input->traits().defers,
                    .isEndless = input->traits().isEndless};
  }

  /// Begins a pass whose draws have this key.
  virtual void start(uint64_t key) = 0;
  /// Puts the slots of up to `most` outputs in `block`, or none if the stream is over.
  virtual void choose(int64_t position, int64_t most) = 0;
  virtual std::string describeOverflow() const = 0;

  /// Stores up to `most` input rows, and returns their slots, which are yet to be admitted. There
  /// are none at the end or a breakage.
  std::span<const int64_t> take(int64_t most) {
    if (held) {
      arrivals.resize(std::min(most, held->count - inputRows));
      std::iota(arrivals.begin(), arrivals.end(), inputRows);
      inputRows += std::ssize(arrivals);
      return arrivals;
    }
    while (!breakage && (!current || currentRow == current->rows))
      if (!pullInput())
        return {};
    if (breakage)
      return {};
    if (mustDetach && (!detached || currentRow == detachedFrom + detached->rows))
      detachNextRows();
    int64_t end = mustDetach ? detachedFrom + detached->rows : current->rows;
    findSlots(std::min(most, end - currentRow));
    table.store(arrivals, mustDetach ? *detached : *current,
                currentRow - (mustDetach ? detachedFrom : 0));
    // What a cache or a source keeps costs nothing more here.
    if (holdsPayloads || !payloadOf.empty()) {
      payloadOf.resize(table.size());
      for (size_t i = 0; i < arrivals.size(); ++i)
        takenBytes += payloadOf[arrivals[i]] = payloadAt(currentRow + i);
    }
    currentRow += std::ssize(arrivals);
    takenRows += std::ssize(arrivals);
    return arrivals;
  }

  /// Counts a row against the budget, one at a time so that an overflow has an exact position.
  bool admit(int64_t slot) {
    heldBytes += bytesOf(slot);
    if (heldBytes <= budget)
      return true;
    breakOff();
    return false;
  }

  void give(int64_t slot) {
    block.push_back(slot);
    heldBytes -= bytesOf(slot);
  }

  /// Fails at once if so many rows, which the input is known to have, cannot fit.
  void expectToHold(int64_t rows) {
    const Traits &above = input->traits();
    if ((above.length || above.isAddressable) && std::min(rows, above.limit()) > budget / slotBytes)
      breakOff();
  }

  /// Lets `take` use the slots of `block` again.
  void freeBlock() {
    if (!held)
      emptySlots.insert(emptySlots.end(), block.begin(), block.end());
  }

  int64_t slotCount() const { return held ? inputRows : table.size(); }

  std::vector<int64_t> block;
  Failure breakage;

private:
  /// Calls `use(row)` with each block of up to `count` outputs, and returns how many there were.
  template <typename Use>
  int64_t forEachBlock(int64_t count, Use use) {
    int64_t rows = 0;
    for (; rows < count; rows += std::ssize(block)) {
      block.clear();
      choose(position() + rows, std::min(count - rows, kBlockRows));
      if (block.empty())
        break;
      use(rows);
    }
    return rows;
  }

  ChunkPtr moveFromTable(int64_t count) {
    ChunkPtr output = Chunk::allocate(*context.pool, schema(), count);
    output->rows = forEachBlock(count, [&](int64_t row) { table.moveOut(block, *output, row); });
    return output;
  }

  ChunkPtr pickFromInput(int64_t count) {
    picks.clear();
    forEachBlock(count, [&](int64_t) { picks.insert(picks.end(), block.begin(), block.end()); });
    return picks.empty() ? Chunk::end() : input->pull({pass(), 0, std::ssize(picks), picks.data()});
  }

  void breakOff() {
    breakage = makeFailure({ErrorKind::Memory, describeOverflow(), plan.location});
  }

  int64_t bytesOf(int64_t slot) const {
    return slotBytes + (slot < std::ssize(payloadOf) ? payloadOf[slot] : 0);
  }

  int64_t payloadAt(int64_t row) const {
    return holdsPayloads && !current->failure(row) ? payloadBytes(schema(), *current, row) : 0;
  }

  void findSlots(int64_t count) {
    int64_t reused = std::min(count, std::ssize(emptySlots));
    arrivals.assign(emptySlots.end() - reused, emptySlots.end());
    emptySlots.resize(emptySlots.size() - reused);
    arrivals.resize(count);
    std::iota(arrivals.begin() + reused, arrivals.end(), table.size());
    table.grow(count - reused);
  }

  /// Short rows share a copy, since each has an owner that takes more than they do.
  void detachNextRows() {
    constexpr int64_t kSharedBytes = 1024, kMostSharing = 64;
    int64_t end = currentRow + 1;
    for (int64_t bytes = payloadAt(currentRow);
         end < std::min(current->rows, currentRow + kMostSharing) && !current->failure(end); ++end)
      if (bytes += payloadAt(end); bytes > kSharedBytes)
        break;
    detached = detachRun(context, schema(), *current, currentRow, end - currentRow);
    detachedFrom = currentRow;
  }

  void restart(std::span<const int64_t> hint) final {
    if (!held) {
      held = input->findHeldRows();
      if (held)
        table = RowTable(schema());
    }
    table.clear();
    emptySlots.clear();
    payloadOf.clear();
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

  RowTable table;
  std::vector<int64_t> emptySlots;
  const StagePtr input;
  const int64_t slotBytes;
  const int64_t budget = context.pool->budget();
  std::optional<HeldRows> held;
  std::vector<int64_t> picks;
  int64_t inputRows = 0;
  ChunkPtr current;
  int64_t currentRow = 0;
  bool holdsPayloads = false;
  bool mustDetach = false;
  /// A copy of some rows of `current`.
  ChunkPtr detached;
  int64_t detachedFrom = 0;
  std::vector<int64_t> arrivals;
  std::vector<int64_t> payloadOf; ///< In bytes, for each slot up to the last that has had one.
  int64_t heldBytes = 0;
  int64_t chargedBytes = 0;
  int64_t takenRows = 0;
  int64_t takenBytes = 0;
};

/// Each output is a random place of a full buffer, which the next input row then takes.
class BufferShuffle final : public HoldingShuffle {
public:
  BufferShuffle(Scope &scope, const StagePlan &plan, StagePtr input)
      : HoldingShuffle(scope, plan, std::move(input)),
        capacity(Arguments(scope.values, plan).integer("buffer_size", 1)) {}

private:
  void start(uint64_t key) override {
    draws = Draws(key);
    buffer.clear();
    expectToHold(capacity);
  }

  /// Leaves the last place as the gap, so that the first output is like any other.
  void fill() {
    while (int64_t room = capacity - 1 - std::ssize(buffer)) {
      std::span<const int64_t> slots = take(std::min(room, kBlockRows));
      if (slots.empty() || !std::ranges::all_of(slots, [&](int64_t slot) { return admit(slot); }))
        break;
      buffer.insert(buffer.end(), slots.begin(), slots.end());
    }
    gap = std::ssize(buffer);
    buffer.push_back(0);
  }

  void choose(int64_t position, int64_t most) override {
    if (position == 0)
      fill();
    std::span<const int64_t> arrivals = take(most);
    if (breakage)
      return;
    bool isDraining = arrivals.empty();
    std::array<uint64_t, kBlockRows> storage;
    std::span words(storage.data(),
                    isDraining ? std::min<size_t>(most, buffer.size() - 1) : arrivals.size());
    draws.fill(words);
    for (size_t i = 0; i < words.size() && (isDraining || admit(arrivals[i])); ++i) {
      buffer[gap] = isDraining ? buffer.back() : arrivals[i];
      if (isDraining)
        buffer.pop_back();
      gap = scaleBelow(words[i], std::ssize(buffer));
      give(buffer[gap]);
    }
    if (!isDraining)
      freeBlock();
  }

  std::string describeOverflow() const override {
    return fmt::format("the {} elements of this shuffle's buffer do not fit the memory budget of "
                       "{}; shuffle fewer or smaller elements, or raise --memory",
                       capacity, spellBytes(context.pool->budget()));
  }

  const int64_t capacity;
  Draws draws;
  /// The table's slot for each place. That at `gap` has been given.
  std::vector<int64_t> buffer;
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
    for (std::span<const int64_t> slots; !(slots = take(kBlockRows)).empty();)
      if (!std::ranges::all_of(slots, [&](int64_t slot) { return admit(slot); }))
        break;
    order = {slotCount(), key};
  }

  void choose(int64_t position, int64_t most) override {
    block.resize(breakage ? 0 : std::min(most, slotCount() - position));
    std::iota(block.begin(), block.end(), position);
    order.apply(block);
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
