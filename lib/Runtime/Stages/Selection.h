// The base of stages that keep some rows of their input, without copying payloads.

#ifndef PIPEC_RUNTIME_STAGES_SELECTION_H
#define PIPEC_RUNTIME_STAGES_SELECTION_H

#include "Core/StreamingStage.h"
#include "Stages/InputCursor.h"

namespace pipec::runtime {

class Selection : public StreamingStage {
public:
  int64_t grain() const final;

protected:
  /// The output has the first `fields` fields of the input, and its marks with `moreMarks`.
  Selection(Scope &scope, const StagePlan &plan, StagePtr input, size_t fields, Marks moreMarks);

  /// Where the stream ends inside a chunk.
  struct Stop {
    int64_t row = 0;
    Failure breakage;
  };

  /// Lists the rows to keep of a ready chunk, in order and only before the stop.
  virtual std::optional<Stop> choose(const Chunk &chunk, std::vector<int64_t> &kept) = 0;
  /// Is told of each failed row that the stream passes over, which counts as a skip.
  virtual void noteSkip(const Error &error) {}

  const Schema &inputSchema() const { return cursor.schema(); }

private:
  void restart(std::span<const int64_t> hint) final;
  bool canRestart(std::span<const int64_t> hint) const final { return areCounts(hint, 1); }
  ChunkPtr produce(int64_t count) final;
  ChunkPtr produceSome() final;
  void collectInputs(const Pass &pass, std::span<const int64_t> hint, Hints &hints) const final;

  int64_t rowsInHand() const { return std::ssize(kept) - given; }
  bool findRows();
  void passOver(int64_t end);
  ChunkPtr take(int64_t rows);
  ChunkPtr noted(ChunkPtr output);

  InputCursor cursor;
  /// The cursor's chunk in the schema of the output, and the choice among its rows.
  ChunkPtr candidates;
  std::vector<int64_t> kept;
  std::optional<Stop> stop;
  int64_t given = 0;
  /// Since the last row that was given.
  int64_t skips = 0;
  /// Is set once no row is left.
  ChunkPtr last;
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_STAGES_SELECTION_H
