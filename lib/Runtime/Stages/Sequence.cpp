// Runs through parts: by arithmetic where their lengths are known, else as a stream.

#include "Stages/Sequence.h"

#include "Core/Rows.h"
#include "Core/StreamingStage.h"
#include "Stages/LastPosition.h"

#include <numeric>
#include <utility>

namespace pipec::runtime {
namespace {

using Place = Parts::Place;

class MeasuredSequence final : public Stage {
public:
  MeasuredSequence(Context &context, const StagePlan &plan, std::unique_ptr<Parts> given)
      : context(context), plan(plan), parts(std::move(given)) {
    outputSchema = parts->schema;
    outputTraits = parts->traits;
  }

  ChunkPtr pull(const Request &request) override {
    int64_t rows = request.rowsWithin(traits().limit());
    if (rows == 0)
      return Chunk::end();
    if (request.picks && std::count(request.picks, request.picks + rows, INT64_MAX) > 0)
      throw pastLastPosition(plan);
    ChunkPtr chunk = parts->pullAcross(request, rows);
    if (!chunk)
      chunk = request.picks ? pullPicks(request) : pullRun(request, rows);
    chunk->isLast = chunk->rows < request.count;
    return chunk;
  }

  void collect(const Pass &pass, int64_t position, Hints &hints) const override {
    if (position < traits().limit())
      parts->collect(pass, parts->locate(position), hints);
  }

  int64_t grain() const override { return parts->grain(); }

private:
  ChunkPtr pullRun(const Request &request, int64_t rows) {
    std::vector<ChunkPtr> pieces;
    for (int64_t row = 0; row < rows && (pieces.empty() || !pieces.back()->isLast);) {
      auto [part, position] = parts->locate(request.start + row);
      int64_t count = std::min(rows - row, parts->length(part).value_or(0) - position);
      pieces.push_back(parts->pull(part, {request.pass, position, count}));
      row += count;
    }
    return joinChunks(context, schema(), pieces);
  }

  /// Asks each part once.
  ChunkPtr pullPicks(const Request &request) {
    std::vector<Place> places(request.count);
    for (int64_t row = 0; row < request.count; ++row)
      places[row] = parts->locate(request.picks[row]);
    std::vector<int64_t> rows(request.count), picks;
    std::iota(rows.begin(), rows.end(), 0);
    auto partOf = [&](int64_t row) { return places[row].part; };
    if (!std::ranges::is_sorted(rows, {}, partOf))
      std::ranges::sort(rows, {}, [&](int64_t row) { return std::pair(partOf(row), row); });

    std::vector<RowTransfer> transfers;
    for (size_t first = 0; first < rows.size(); first += picks.size()) {
      int64_t part = places[rows[first]].part;
      picks.clear();
      for (size_t i = first; i < rows.size() && places[rows[i]].part == part; ++i)
        picks.push_back(places[rows[i]].position);
      ChunkPtr piece = parts->pull(part, {request.pass, 0, std::ssize(picks), picks.data()});
      if (picks.size() == rows.size())
        return piece;
      if (piece->isLast)
        return Chunk::end(piece->breakage);
      for (int64_t row = 0; row < piece->rows; ++row)
        addTransfer(transfers, piece, row, rows[first + row]);
    }
    ChunkPtr output = Chunk::allocate(*context.pool, schema(), request.count);
    transferRows(context, schema(), std::move(transfers), output);
    return output;
  }

  Context &context;
  const StagePlan &plan;
  const std::unique_ptr<Parts> parts;
};

class StreamedSequence final : public StreamingStage {
public:
  StreamedSequence(Scope &scope, const StagePlan &plan, std::unique_ptr<Parts> given)
      : StreamingStage(scope, plan), parts(std::move(given)) {
    outputSchema = parts->schema;
    outputTraits = parts->traits;
  }

  /// Starts small, since a long request may take very many rounds of a sparse input.
  int64_t grain() const override { return std::min(parts->grain(), 1 + madeRows); }

private:
  /// A hint is a place.
  void restart(std::span<const int64_t> hint) override {
    place = hint.empty() ? Place() : Place{hint[0], hint[1]};
  }

  bool canRestart(std::span<const int64_t> hint) const override { return areCounts(hint, 2); }

  void collectInputs(const Pass &pass, std::span<const int64_t> hint, Hints &hints) const override {
    if (hint[0] < parts->count)
      parts->collect(pass, {hint[0], hint[1]}, hints);
  }

  ChunkPtr discard(int64_t most) override {
    int64_t left =
        place.part < parts->count ? parts->length(place.part).value_or(0) - place.position : 0;
    if (left <= 0)
      return StreamingStage::discard(most);
    auto chunk = std::make_shared<Chunk>();
    chunk->rows = std::min(most, left);
    place.position += chunk->rows;
    return chunk;
  }

  ChunkPtr produce(int64_t count) override {
    note(position(), std::array{place.part, place.position});
    std::vector<ChunkPtr> pieces;
    std::vector<std::pair<int64_t, int64_t>> skipsBefore; // By row.
    Failure breakage;
    int64_t rows = 0;
    while (rows < count && place.part < parts->count && !breakage) {
      context.scheduler.throwIfCancelled();
      ChunkPtr piece = parts->pull(place.part, {pass(), place.position, count - rows});
      rows += piece->rows;
      place.position += piece->rows;
      breakage = piece->breakage;
      if (piece->skipsAtEnd > 0)
        skipsBefore.emplace_back(rows, piece->skipsAtEnd);
      if (piece->isLast)
        place = {place.position == 0 && parts->endWhenEmpty ? parts->count : place.part + 1, 0};
      if (piece->rows > 0)
        pieces.push_back(std::move(piece));
    }
    madeRows += rows;

    ChunkPtr output = pieces.empty() ? Chunk::end() : joinChunks(context, schema(), pieces);
    output->isLast = rows < count;
    output->breakage = breakage;
    output->skipsAtEnd = 0;
    return skipsBefore.empty() ? output : addSkips(output, skipsBefore);
  }

  ChunkPtr addSkips(const ChunkPtr &chunk,
                    std::span<const std::pair<int64_t, int64_t>> skipsBefore) {
    ChunkPtr output = conformChunk(context, schema(), schema(), chunk);
    for (auto [row, skips] : skipsBefore) {
      if (row == output->rows) {
        output->skipsAtEnd += skips;
        continue;
      }
      RowMarks marks = output->marks(schema(), row);
      marks.skips += skips;
      output->setMarks(schema(), row, marks);
    }
    return output;
  }

  const std::unique_ptr<Parts> parts;
  Place place;
  int64_t madeRows = 0;
};

} // namespace

StagePtr makeSequence(Scope &scope, const StagePlan &plan, std::unique_ptr<Parts> parts) {
  if (parts->areMeasured)
    return std::make_unique<MeasuredSequence>(scope.context, plan, std::move(parts));
  return std::make_unique<StreamedSequence>(scope, plan, std::move(parts));
}

} // namespace pipec::runtime
