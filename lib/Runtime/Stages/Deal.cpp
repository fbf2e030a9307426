// The operators `shard` and `distribute`, which deal rows round-robin and keep one hand.

#include "Core/Rows.h"
#include "Stages/IndexView.h"
#include "Stages/KnownEnd.h"
#include "Stages/Order.h"

#include <utility>

namespace pipec::runtime {
namespace {

/// How many of `rows` rows the hand gets.
int64_t share(const Deal &deal, int64_t rows) {
  int64_t rest = rows % deal.hands;
  bool getsMore = deal.remainder == Remainder::Pad      ? rest > 0
                  : deal.remainder == Remainder::Uneven ? rest > deal.hand
                                                        : false;
  return rows / deal.hands + getsMore;
}

/// Where in the input the turn at this position of the output begins.
int64_t turnStart(const Deal &deal, const Pass &pass, int64_t position) {
  return saturatingSum(pass.dealt, saturatingProduct(position, deal.hands));
}

Schema withPadding(const Schema &input, bool marksPadding) {
  return {{input.fields().begin(), input.fields().end()},
          input.marks | Marks{.padding = marksPadding},
          input.origins()};
}

void markAsPadding(const Schema &schema, Chunk &chunk, int64_t row) {
  RowMarks marks = chunk.marks(schema, row);
  marks.isPadding = true;
  marks.skips = 0;
  chunk.setMarks(schema, row, marks);
}

class AddressedDeal final : public IndexView {
public:
  AddressedDeal(Context &context, StagePtr rows, Deal deal, bool marksPadding)
      : IndexView(std::move(rows)), context(context), deal(deal), marksPadding(marksPadding),
        length(input->traits().limit()) {
    outputSchema = withPadding(input->schema(), marksPadding);
    if (traits().length)
      outputTraits.length = share(deal, length);
  }

  ChunkPtr pull(const Request &request) override {
    Request within = request;
    // A pass that was dealt anew is shorter than the length, by which picks are chosen.
    if (request.picks && request.pass.dealt > 0)
      within.count =
          std::ranges::find_if(request.picks, request.picks + request.count,
                               [end = limit(request.pass)](int64_t pick) { return pick >= end; }) -
          request.picks;
    ChunkPtr chunk = IndexView::pull(within);
    chunk->isLast |= within.count < request.count;
    if (!marksPadding)
      return chunk;
    chunk = conformChunk(context, input->schema(), schema(), chunk);
    for (int64_t row = 0; row < chunk->rows; ++row)
      if (place(request, row) >= length)
        markAsPadding(schema(), *chunk, row);
    return chunk;
  }

private:
  int64_t place(const Request &request, int64_t row) const {
    return saturatingSum(turnStart(deal, request.pass, request.position(row)), deal.hand);
  }

  int64_t limit(const Pass &pass) const override {
    return share(deal, std::max<int64_t>(length - pass.dealt, 0));
  }

  void choose(const Request &request, std::span<int64_t> positions) override {
    for (size_t row = 0; row < positions.size(); ++row) {
      int64_t position = place(request, row);
      positions[row] = position < length || traits().isEndless ? position : position % length;
    }
  }

  Context &context;
  const Deal deal;
  const bool marksPadding;
  const int64_t length;
};

/// Pulls whole turns, so that its requests have no gaps and it knows whether a turn is complete.
class StreamedDeal final : public Stage {
public:
  StreamedDeal(Context &context, StagePtr rows, Deal deal, bool marksPadding)
      : context(context), input(std::move(rows)), deal(deal), marksPadding(marksPadding) {
    outputSchema = withPadding(input->schema(), marksPadding);
    outputTraits = input->traits();
    if (traits().length)
      outputTraits.length = share(deal, *traits().length);
  }

  ChunkPtr pull(const Request &request) override {
    if (ChunkPtr end = knownEnd.answer(request))
      return end;
    Pass pass = upstream(request.pass);
    int64_t first = turnStart(deal, request.pass, request.start);
    int64_t wanted = std::min(saturatingProduct(request.count, deal.hands), INT64_MAX - first);
    std::vector<ChunkPtr> parts;
    ChunkPtr ending;
    int64_t seen = 0;
    while (seen < wanted && !ending) {
      ChunkPtr chunk = input->pull({pass, first + seen, std::min(wanted - seen, input->grain())});
      if (ChunkPtr hand = selectHand(chunk, seen); hand->rows > 0)
        parts.push_back(std::move(hand));
      seen += chunk->rows;
      if (chunk->isLast)
        ending = Chunk::like(*chunk);
    }

    bool isBroken = ending && ending->breakage;
    int64_t rows = share(isBroken ? Deal{deal.hands, deal.hand, Remainder::Drop} : deal, seen);
    bool pads = rows > share({deal.hands, deal.hand}, seen);
    if (pads) {
      int64_t place = first + (rows - 1) * deal.hands + deal.hand;
      parts.push_back(input->pull({pass, place % (first + seen), 1}));
    }
    ChunkPtr output = parts.empty() ? Chunk::end() : joinChunks(context, input->schema(), parts);
    if (output->rows > rows || marksPadding)
      output = finish(output, rows, pads);
    if (ending)
      output->endLike(*ending);
    output->isLast = output->rows < request.count;
    if (ending)
      knownEnd.note(request, *output);
    return output;
  }

  void collect(const Pass &pass, int64_t position, Hints &hints) const override {
    input->collect(upstream(pass), turnStart(deal, pass, position), hints);
  }

  int64_t grain() const override { return std::max<int64_t>(1, input->grain() / deal.hands); }

private:
  static Pass upstream(Pass pass) {
    pass.dealt = 0;
    return pass;
  }

  /// `seen` rows lie between the start of a turn and the chunk.
  ChunkPtr selectHand(const ChunkPtr &chunk, int64_t seen) {
    picks.clear();
    int64_t first = deal.hand - seen % deal.hands;
    for (int64_t row = first < 0 ? first + deal.hands : first; row < chunk->rows;
         row = saturatingSum(row, deal.hands))
      picks.push_back(row);
    return selectRows(context, input->schema(), chunk, picks);
  }

  /// Drops the row of a turn that is not complete, or marks the one that completes it.
  ChunkPtr finish(ChunkPtr chunk, int64_t rows, bool pads) {
    if (chunk->rows > rows) {
      picks.resize(rows);
      for (int64_t row = 0; row < rows; ++row)
        picks[row] = row;
      chunk = selectRows(context, input->schema(), chunk, picks);
    }
    if (!marksPadding)
      return chunk;
    chunk = conformChunk(context, input->schema(), schema(), chunk);
    if (pads && chunk->rows == rows)
      markAsPadding(schema(), *chunk, rows - 1);
    return chunk;
  }

  Context &context;
  const StagePtr input;
  const Deal deal;
  const bool marksPadding;
  KnownEnd knownEnd;
  std::vector<int64_t> picks;
};

/// With one hand only the place of resuming is left to do, and requests stay in one piece.
class WholeDeal final : public Stage {
public:
  explicit WholeDeal(StagePtr rows) : input(std::move(rows)) {
    outputSchema = input->schema();
    outputTraits = input->traits();
  }

  ChunkPtr pull(const Request &request) override {
    Request shifted = request;
    shifted.start = saturatingSum(request.start, std::exchange(shifted.pass.dealt, 0));
    return input->pull(shifted);
  }

  void collect(const Pass &pass, int64_t position, Hints &hints) const override {
    input->collect({pass.epoch, pass.rounds}, saturatingSum(position, pass.dealt), hints);
  }

  int64_t grain() const override { return input->grain(); }

private:
  const StagePtr input;
};

} // namespace

StagePtr makeDeal(Context &context, StagePtr input, Deal deal, Marks wanted) {
  if (deal.hands == 1)
    return std::make_unique<WholeDeal>(std::move(input));
  bool marksPadding =
      deal.remainder == Remainder::Pad && (wanted.padding || input->schema().marks.skips);
  if (input->traits().isAddressable)
    return std::make_unique<AddressedDeal>(context, std::move(input), deal, marksPadding);
  return std::make_unique<StreamedDeal>(context, std::move(input), deal, marksPadding);
}

} // namespace pipec::runtime
