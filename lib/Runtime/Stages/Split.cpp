// The operator `split`, which keeps the rows whose names or identities hash into a range.

#include "Core/Messages.h"
#include "Core/Rows.h"
#include "Core/StreamingStage.h"
#include "Stages/IndexView.h"
#include "Stages/Order.h"

#include <utility>

namespace pipec::runtime {
namespace {

/// A longer input is split as it streams, so that opening it takes no noticeable time.
constexpr int64_t kLongestListed = 1 << 24;
constexpr int64_t kListingRows = 1024;
/// A row outstays this many turnovers of a shuffle's buffer with a chance of e^-64.
constexpr int64_t kTurnovers = 64;

struct Fraction {
  double from = 0, to = 1;

  bool contains(const RowMarks &marks) const {
    double point = splitPoint(marks);
    return from <= point && point < to;
  }
};

/// Lists its rows when it is opened, and so has a length and can be addressed.
class ListedSplit final : public IndexView {
public:
  ListedSplit(BufferPool &pool, StagePtr rows, Fraction fraction)
      : IndexView(std::move(rows)), pool(pool) {
    for (int64_t start = 0; start < input->traits().limit(); start += kListingRows) {
      ChunkPtr chunk = input->pull({{}, start, kListingRows});
      for (int64_t row = 0; row < chunk->rows; ++row)
        if (fraction.contains(chunk->marks(schema(), row)))
          kept.push_back(start + row);
    }
    kept.shrink_to_fit();
    outputTraits.length = std::ssize(kept);
    pool.charge(listBytes());
  }
  ~ListedSplit() override { pool.charge(-listBytes()); }

private:
  int64_t listBytes() const { return std::span(kept).size_bytes(); }

  void choose(const Request &request, std::span<int64_t> positions) override {
    for (size_t row = 0; row < positions.size(); ++row)
      positions[row] = kept[request.position(row)];
  }

  BufferPool &pool;
  std::vector<int32_t> kept;
};

class StreamedSplit final : public StreamingStage {
public:
  StreamedSplit(Scope &scope, const StagePlan &plan, StagePtr rows, Fraction fraction,
                std::optional<int64_t> heldInCycle)
      : StreamingStage(scope, plan), input(std::move(rows)), fraction(fraction),
        heldInCycle(heldInCycle) {
    outputSchema = input->schema();
    outputTraits = input->traits();
    outputTraits.length.reset();
    outputTraits.isAddressable = false;
  }

  int64_t grain() const override { return input->grain(); }

private:
  /// A hint is the position in the input.
  void restart(std::span<const int64_t> hint) override {
    inputPosition = hint.empty() ? 0 : hint[0];
    current = nullptr;
    rowsPastFirstRound = 0;
  }

  bool canRestart(std::span<const int64_t> hint) const override { return areCounts(hint, 1); }

  void collectInputs(const Pass &pass, std::span<const int64_t> hint, Hints &hints) const override {
    input->collect(pass, hint[0], hints);
  }

  ChunkPtr produce(int64_t count) override {
    note(position(), std::array{inputPosition});
    std::vector<ChunkPtr> parts;
    int64_t skips = 0;
    for (bool hasEnded = false; count > 0 && !hasEnded;) {
      if (!current) {
        context.scheduler.throwIfCancelled();
        current = input->pullSome(pass(), inputPosition);
        row = 0;
      }
      std::vector<int64_t> picks, skipsBefore;
      for (; row < current->rows && std::ssize(picks) < count; ++row, ++inputPosition) {
        RowMarks marks = current->marks(schema(), row);
        if (position() == 0 && parts.empty() && picks.empty() && hasSeenWholeRound(marks)) {
          ChunkPtr end = Chunk::end();
          end->skipsAtEnd = skips;
          return end;
        }
        skips += marks.skips;
        if (!fraction.contains(marks))
          continue;
        picks.push_back(row);
        if (schema().marks.skips)
          skipsBefore.push_back(std::exchange(skips, 0));
      }
      count -= std::ssize(picks);
      hasEnded = count > 0 && current->isLast;
      if (!picks.empty() || hasEnded)
        parts.push_back(select(picks, skipsBefore));
      if (row == current->rows && !current->isLast)
        current = nullptr;
    }
    ChunkPtr output = joinChunks(context, schema(), parts);
    if (count > 0)
      output->skipsAtEnd += skips;
    else
      output->endLike(Chunk());
    return output;
  }

  /// Call for each row until one is kept. What a whole round lacks, no later one has.
  bool hasSeenWholeRound(const RowMarks &marks) {
    if (!heldInCycle || (rowsPastFirstRound == 0 && marks.rounds == 0))
      return false;
    return ++rowsPastFirstRound > saturatingProduct(*heldInCycle, kTurnovers);
  }

  ChunkPtr select(std::span<const int64_t> picks, std::span<const int64_t> skips) {
    ChunkPtr chunk = selectRows(context, schema(), current, picks);
    for (size_t i = 0; i < skips.size(); ++i) {
      RowMarks marks = chunk->marks(schema(), i);
      marks.skips = skips[i];
      chunk->setMarks(schema(), i, marks);
    }
    return chunk;
  }

  const StagePtr input;
  const Fraction fraction;
  const std::optional<int64_t> heldInCycle;
  int64_t rowsPastFirstRound = 0;
  int64_t inputPosition = 0;
  ChunkPtr current;
  int64_t row = 0;
};

} // namespace

StagePtr makeSplit(Scope &scope, const StagePlan &plan, StagePtr input, bool keepsOrder,
                   std::optional<int64_t> heldInCycle) {
  Arguments arguments(scope.values, plan);
  Fraction fraction{arguments.real("from"), arguments.real("to")};
  if (!(fraction.from >= 0 && fraction.from <= 1))
    throw arguments.invalid("from", fmt::format("must be from 0 to 1, but is {}", fraction.from));
  if (!(fraction.to >= fraction.from && fraction.to <= 1))
    throw arguments.invalid(
        "to", fmt::format("must be from {} to 1, but is {}", fraction.from, fraction.to));
  if (fraction.from == fraction.to && !input->traits().length)
    return makeSlice(std::move(input), 0, 0);

  BufferPool &pool = *scope.context.pool;
  const Traits &traits = input->traits();
  // The list may take a sixteenth of the budget.
  int64_t longest = std::min<int64_t>(kLongestListed, pool.budget() / 16 / sizeof(int32_t));
  bool isCheapToList = traits.isAddressable && !traits.blocks && !traits.defers &&
                       traits.limit() <= longest &&
                       pool.hasRoom(16 * kListingRows * input->schema().rowBytes());
  if (keepsOrder && isCheapToList)
    return std::make_unique<ListedSplit>(pool, std::move(input), fraction);
  return std::make_unique<StreamedSplit>(scope, plan, std::move(input), fraction,
                                         traits.isEndless ? heldInCycle : std::nullopt);
}

} // namespace pipec::runtime
