// `padded_batch`, `ragged_batch` and `window`: output n is made of the rows from n * shift on.

#include "Core/Messages.h"
#include "Core/Rows.h"
#include "Stages/Collator.h"
#include "Stages/LastPosition.h"
#include "Stages/Regrouping.h"

#include <numeric>
#include <utility>

namespace pipec::runtime {
namespace {

Collation collationOf(const StagePlan &plan) {
  return plan.name == "padded_batch"   ? Collation::Pad
         : plan.name == "ragged_batch" ? Collation::Ragged
                                       : Collation::Stack;
}

class Windows final : public Stage {
public:
  Windows(Builder &builder, const StagePlan &plan, Demand demand)
      : context(builder.context), plan(plan),
        input(builder.openRead(builder.inputOf(plan), demand)), isWindow(plan.name == "window"),
        keepsPartial(!isWindow && !plan.dropRemainder),
        size(Arguments(builder.scope.values, plan).integer("size", 1)),
        shift(isWindow ? Arguments(builder.scope.values, plan).integer("shift", 1) : size),
        collator(builder.scope, plan, builder.inputOf(plan), input->schema(), collationOf(plan)) {
    Marks marks = input->schema().marks & demand.marks;
    marks.name = false;
    outputSchema = {collator.outputFields(), marks, {}};
    const Traits &above = input->traits();
    outputTraits = {.isAddressable = above.isAddressable && shift == size && !marks.skips,
                    .blocks = above.blocks || !context.plan.chunked,
                    .defers = above.defers || context.plan.chunked,
                    .isEndless = above.isEndless};
    if (above.length)
      outputTraits.length = groupsIn(*above.length, shift, keepsPartial);
  }

  ChunkPtr pull(const Request &request) override {
    context.scheduler.throwIfCancelled();
    if (request.picks)
      return pullPicks(request);
    int64_t count = std::clamp<int64_t>(traits().limit() - request.start, 0, request.count);
    // Rows that fall in no output still count their skips.
    bool readsToEnd = count < request.count && schema().marks.skips;
    if (count == 0 && !readsToEnd)
      return Chunk::end();
    if (request.start == 0 || request.start != nextOutput || request.pass != pass)
      seek(request.pass, request.start);
    nextOutput = -1;
    int64_t last = saturatingProduct(saturatingSum(request.start, count - 1), shift);
    ChunkPtr members = gather(readsToEnd ? INT64_MAX : saturatingSum(last, size));
    ChunkPtr output = group(members, request, count);
    nextOutput = request.start + output->rows;
    return output;
  }

  void collect(const Pass &pass, int64_t output, Hints &hints) const override {
    input->collect(pass, firstRowFor(output), hints);
  }

  int64_t grain() const override {
    int64_t bytes = saturatingProduct(size, collator.memberBytes());
    if (bytes == 0)
      return 1;
    return std::clamp<int64_t>(input->grain() / shift, 1,
                               context.rowsPerChunk(saturatingSum(bytes, schema().rowBytes())));
  }

  const Traits &inputTraits() const { return input->traits(); }

private:
  int64_t groupsIn(int64_t rows, int64_t stride, bool withPartial) const {
    return withPartial ? ceilDivide(rows, size) : rows < size ? 0 : (rows - size) / stride + 1;
  }

  ChunkPtr pullPicks(const Request &request) {
    std::vector<ChunkPtr> outputs;
    for (int64_t row = 0; row < request.count && (outputs.empty() || !outputs.back()->isLast);
         ++row) {
      seek(request.pass, request.picks[row]);
      int64_t end = std::min(saturatingSum(position, size), input->traits().limit());
      outputs.push_back(group(gather(end, /*byPicks=*/true), {pass, request.picks[row], 1}, 1));
    }
    nextOutput = -1;
    return joinChunks(context, schema(), outputs);
  }

  /// An output counts the skips in the gap before its window.
  int64_t firstRowFor(int64_t output) const {
    int64_t gap = output > 0 && schema().marks.skips ? std::max<int64_t>(shift - size, 0) : 0;
    return saturatingProduct(output, shift) - gap;
  }

  void seek(const Pass &newPass, int64_t output) {
    pass = newPass;
    position = firstRowFor(output);
    firstOutput = output;
    gathered.clear();
    ending = nullptr;
    skips.clear();
  }

  /// The next rows before `end` that fall in an output, with the gaps between windows closed.
  /// `byPicks` keeps a prefetch upstream from going on to the rows that follow.
  ChunkPtr gather(int64_t end, bool byPicks = false) {
    std::vector<int64_t> picks;
    std::vector<RowTransfer> &transfers = gathered;
    int64_t rows = 0;
    for (const RowTransfer &run : transfers)
      rows += run.count;
    ChunkLimit::Gathering gathering(context.guess(pass, 1));
    size_t detachedRuns = 0;
    while (position < end && !ending) {
      requireRoom(transfers, rows);
      // So many bytes may mean that a few rows keep large chunks alive.
      if (gathering.growth() > 2 * context.pool->chunkBytes() && context.pool->isTight())
        for (; detachedRuns < transfers.size(); ++detachedRuns)
          detach(transfers[detachedRuns]);
      int64_t grain = input->grain();
      int64_t count = std::min(end - position, grain);
      if (shift - size >= grain && !schema().marks.skips) {
        // The gap is worth a seek.
        if (int64_t phase = position % shift; phase >= size)
          position = saturatingSum(position, shift - phase);
        count = std::min({end - position, grain, size - position % shift});
        if (count <= 0)
          break;
      }
      Request piece{pass, position, count};
      if (byPicks) {
        picks.resize(count);
        std::iota(picks.begin(), picks.end(), position);
        piece = {pass, 0, count, picks.data()};
      }
      take(input->pull(piece), transfers, rows);
    }
    if (transfers.size() == 1 && rows == transfers[0].from->rows)
      return transfers[0].from;
    ChunkPtr members = Chunk::allocate(*context.pool, input->schema(), rows);
    transferRows(context, input->schema(), transfers, members);
    return members;
  }

  void detach(RowTransfer &run) const {
    context.scheduler.waitUntilReady(*run.from);
    if (ownsPayloads(*run.from))
      run = {detachRun(context, input->schema(), *run.from, run.fromRow, run.count), 0, run.toRow,
             run.count};
  }

  /// Forgets the first rows that were gathered. The others stay in the chunks that they came in, so
  /// that no window keeps the one before it alive.
  void dropGathered(int64_t rows) {
    std::erase_if(gathered, [&](const RowTransfer &run) { return run.toRow + run.count <= rows; });
    for (RowTransfer &run : gathered) {
      int64_t dropped = std::max<int64_t>(rows - run.toRow, 0);
      run = {run.from, run.fromRow + dropped, run.toRow + dropped - rows, run.count - dropped};
    }
  }

  /// Refuses a group that is too large before it is gathered, where the input is known to fill it.
  void requireRoom(std::span<const RowTransfer> transfers, int64_t rows) const {
    const Traits &above = input->traits();
    bool isKnown = above.length || above.isAddressable;
    int64_t members = std::min(size, isKnown ? above.limit() - position + rows : rows);
    int64_t rowBytes = std::max<int64_t>(input->schema().rowBytes(), 1);
    if (members <= context.pool->budget() / rowBytes ||
        (!keepsPartial && isKnown && members < size))
      return;
    for (const RowTransfer &transfer : transfers)
      context.scheduler.waitUntilReady(*transfer.from);
    throw context.pool->overBudget(
        fmt::format("a {} of {} elements", isWindow ? "window" : "batch", members),
        saturatingProduct(members, rowBytes), plan.location);
  }

  void take(const ChunkPtr &piece, std::vector<RowTransfer> &transfers, int64_t &rows) {
    // Each row's skips go to the first output that ends at it or later.
    for (int64_t row = 0; row < piece->rows && schema().marks.skips; ++row) {
      int64_t count = piece->marks(input->schema(), row).skips;
      if (int64_t output = count > 0 ? groupsIn(position + row, shift, false) : -1;
          output >= firstOutput)
        skips[output] += count;
    }
    int64_t before = rows;
    for (int64_t row = 0; row < piece->rows;) {
      int64_t left = piece->rows - row;
      int64_t phase = (position + row) % shift;
      int64_t run = shift <= size ? left : std::min(left, (phase < size ? size : shift) - phase);
      if (phase < size) {
        transfers.push_back({piece, row, rows, run});
        rows += run;
      }
      row += run;
    }
    // No output waits for its jobs, which must not outlive their stages.
    if (rows == before)
      context.scheduler.waitUntilReady(*piece);
    position += piece->rows;
    if (piece->isLast)
      ending = Chunk::like(*piece);
  }

  ChunkPtr group(const ChunkPtr &members, const Request &request, int64_t most) {
    int64_t stride = std::min(shift, size);
    bool withPartial = keepsPartial && !(ending && ending->breakage);
    int64_t rows = std::min(most, groupsIn(members->rows, stride, withPartial));
    ChunkPtr output = Chunk::allocate(*context.pool, schema(), rows);
    std::vector<RowRange> groups(rows);
    for (int64_t row = 0; row < rows; ++row) {
      groups[row] = {row * stride, std::min(saturatingSum(row * stride, size), members->rows)};
      if (schema().marks.count() > 0)
        output->setMarks(schema(), row, marksOf(*members, groups[row], request.start + row));
    }
    if (rows < request.count) {
      output->isLast = true;
      if (ending) {
        output->breakage = ending->breakage;
        output->skipsAtEnd = std::exchange(ending->skipsAtEnd, 0);
      }
      for (auto [place, count] : std::exchange(skips, {}))
        output->skipsAtEnd += count;
    }
    dropGathered(rows == request.count && stride < size ? rows * stride : members->rows);
    collator.launch(members, std::move(groups), request.pass, output);
    return output;
  }

  RowMarks marksOf(const Chunk &members, RowRange range, int64_t ordinal) {
    for (int64_t row = range.begin; row < range.end && !isWindow; ++row)
      batchMarks.add(members.marks(input->schema(), row));
    RowMarks marks = isWindow ? ordinalMarks(members.marks(input->schema(), range.begin), ordinal)
                              : batchMarks.finish();
    auto counted = skips.extract(ordinal);
    marks.skips = counted ? counted.mapped() : 0;
    return marks;
  }

  Context &context;
  const StagePlan &plan;
  const StagePtr input;
  const bool isWindow;
  const bool keepsPartial;
  const int64_t size;
  const int64_t shift;
  Collator collator;
  GroupMarks batchMarks{Grouping::Batch};

  Pass pass;
  int64_t nextOutput = -1;
  /// Where it last sought. The outputs before that have counted their own skips.
  int64_t firstOutput = 0;
  /// In the input.
  int64_t position = 0;
  /// Between pulls, the rows before `position` that the next window begins with.
  std::vector<RowTransfer> gathered;
  /// By the output that will count them.
  std::map<int64_t, int64_t> skips;
  /// How the input ended, once it has.
  ChunkPtr ending;
};

} // namespace

StagePtr openWindows(Builder &builder, const StagePlan &plan, Demand demand) {
  auto windows = std::make_unique<Windows>(builder, plan, demand);
  Traits traits = windows->inputTraits();
  return guardLastPosition(plan, traits, std::move(windows));
}

} // namespace pipec::runtime
