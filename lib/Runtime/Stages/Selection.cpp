// Gives the chosen rows of one chunk after another, and carries the skips of the others.

#include "Stages/Selection.h"

#include "Core/Rows.h"

#include <utility>

namespace pipec::runtime {

Selection::Selection(Scope &scope, const StagePlan &plan, StagePtr input, size_t fields,
                     Marks moreMarks)
    : StreamingStage(scope, plan), cursor(scope, std::move(input)) {
  const Schema &from = inputSchema();
  outputSchema = {{from.columns.begin(), from.columns.begin() + fields},
                  from.marks | moreMarks,
                  from.origins()};
  outputTraits = {.blocks = true};
}

/// What is in hand can be given without waiting, and the next chunk is likely to keep as many.
int64_t Selection::grain() const {
  return rowsInHand() > 0 ? rowsInHand() : std::max<int64_t>(std::ssize(kept), 1);
}

/// A hint is the position in the input, just after the last row that was given.
void Selection::restart(std::span<const int64_t> hint) {
  cursor.seek(pass(), hint.empty() ? 0 : hint[0]);
  candidates = last = nullptr;
  kept.clear();
  stop.reset();
  given = skips = 0;
}

void Selection::collectInputs(const Pass &pass, std::span<const int64_t> hint, Hints &hints) const {
  cursor.stage().collect(pass, hint[0], hints);
}

ChunkPtr Selection::noted(ChunkPtr output) {
  if (!output->isLast)
    note(position() + output->rows, std::array{cursor.position()});
  return output;
}

ChunkPtr Selection::produceSome() { return findRows() ? noted(take(rowsInHand())) : last; }

ChunkPtr Selection::produce(int64_t count) {
  std::vector<ChunkPtr> parts;
  ChunkLimit::Gathering gathering(context.guess(pass(), count));
  while (count > 0 && findRows()) {
    if (!parts.empty())
      gathering.check();
    parts.push_back(take(std::min(count, rowsInHand())));
    count -= parts.back()->rows;
  }
  if (count > 0)
    parts.push_back(last);
  return parts.empty() ? std::make_shared<Chunk>() : noted(joinChunks(context, schema(), parts));
}

bool Selection::findRows() {
  while (rowsInHand() == 0) {
    if (candidates)
      passOver(stop ? stop->row + 1 : candidates->rows);
    candidates = nullptr;
    if (stop || !cursor.load()) {
      last = Chunk::end(stop ? stop->breakage : cursor.chunk()->breakage);
      last->skipsAtEnd = skips + (stop ? 0 : cursor.chunk()->skipsAtEnd);
      return false;
    }
    kept.clear();
    given = 0;
    stop = choose(*cursor.chunk(), kept);
    candidates = conformChunk(context, inputSchema(), schema(), cursor.chunk());
    candidates->endLike({});
  }
  return true;
}

/// Drops the rows from the cursor to `end`.
void Selection::passOver(int64_t end) {
  const Chunk &chunk = *cursor.chunk();
  for (int64_t row = cursor.row(); row < end && inputSchema().marks.skips; ++row)
    skips += chunk.marks(inputSchema(), row).skips;
  for (int64_t row = cursor.row(); row < end && chunk.hasFailures(); ++row) {
    if (Failure failure = chunk.failure(row); failure && (!stop || row < stop->row)) {
      ++skips;
      noteSkip(*failure);
    }
  }
  cursor.advance(end - cursor.row());
}

ChunkPtr Selection::take(int64_t rows) {
  std::span<const int64_t> chosen = std::span(kept).subspan(given, rows);
  given += rows;
  bool givesAll = rows == candidates->rows;
  if (skips > 0 || (!givesAll && (inputSchema().marks.skips || candidates->hasFailures()))) {
    for (int64_t row : chosen) {
      passOver(row);
      cursor.advance();
      if (skips == 0)
        continue;
      RowMarks marks = candidates->marks(schema(), row);
      marks.skips += std::exchange(skips, 0);
      candidates->setMarks(schema(), row, marks);
    }
  }
  cursor.advance(chosen.back() + 1 - cursor.row());
  return givesAll ? candidates : selectRows(context, schema(), candidates, chosen);
}

} // namespace pipec::runtime
